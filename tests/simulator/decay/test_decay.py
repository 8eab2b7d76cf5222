import json
from itertools import combinations

import numpy as np
import pytest

from driftsim.simulator import replay
from driftsim.simulator.cli import main
from driftsim.simulator.decay.policies import Ageing, policy_rows, schedules
from driftsim.simulator.decay.text import sentences
from driftsim.streams.timeline import Timeline

POINTS, WINDOWS = np.arange(10, 50, 10), np.arange(10, 50)


def ageing(rate, noise=0.02, seed=0):
    """Each window has a hardness of its own, and a model's error grows by `rate` for each window of age."""
    rng, ages = np.random.default_rng(seed), WINDOWS - POINTS[:, None]
    errors = rng.lognormal(0, 0.5, 40) * np.exp(rate * ages + rng.normal(0, noise, ages.shape))
    return Ageing(POINTS, WINDOWS, np.where(ages >= 0, errors, np.nan))


def test_error_against_age_recovers_a_known_rate():
    found = ageing(0.01).by_age(POINTS.tolist())
    assert [(row["age"], row["windows"]) for row in found] == [(10, 30), (20, 20), (30, 10)]
    assert [row["value"] for row in found] == pytest.approx(np.exp([0.1, 0.2, 0.3]), rel=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_schedule_is_the_best_of_all(seed):
    own = ageing(0.0, 0.3, seed)
    every = [[10, *more] for count in range(4) for more in combinations([20, 30, 40], count)]
    assert own.best_schedule() == min(every, key=lambda schedule: own.under(schedule).sum())


@pytest.mark.parametrize(
    ("rate", "advice"), [(0.02, "--corrector 'retrain(every=10)'"), (0.0, "No schedule")]
)
def test_retraining_is_advised_only_where_models_age(rate, advice):
    own = ageing(rate)
    policies = policy_rows(own, own, schedules(POINTS.tolist(), [30]), 40)
    counts = {row["policy"]: row["uncorrected"]["retrainings"] for row in policies[:-1]}
    assert counts == {"never": 0, 10: 3, 20: 1, "on a change": 1}
    model = {"model": "generator", "measure": "brier", "corrector": "none", "policies": policies}
    (said,) = sentences({"timeline": Timeline.starting(0, "1w").to_json(), "models": [model]})
    assert advice in said and " weeks " in said


def test_each_models_errors_are_those_of_a_run_split_at_its_point(events, quick, tmp_path, capsys):
    events.to_csv(tmp_path / "mail.csv", index=False)
    words = [
        "decay",
        str(tmp_path / "mail.csv"),
        f"--out={tmp_path}",
        "--points=2",
        "--workers=1",
        "--corrector=anchor",
    ]
    words += [f"--{name.replace('_', '-')}={value}" for name, value in quick.items()]
    (page := tmp_path / "decay.html").write_text("mine\n")
    assert main(words) == 2 and page.read_text() == "mine\n"
    page.unlink()
    assert main(words) == 0
    assert "LEMD (log loss): retraining every 8 days" in capsys.readouterr().out
    found = json.loads((tmp_path / "decay.json").read_text())
    old, new = (
        replay(events, **quick | {"split": split}, correctors="anchor").windows.query("corrector == 'none'")
        for split in ("2024-01-25", "2024-02-02")
    )
    assert found["points"] == [24, 32] and len(found["changes"]) == 1
    expected = [*old["squared_error"][:8], *new["squared_error"]]
    assert found["models"][0]["by_window"]["retrained"] == expected
    assert "Error against age" in page.read_text() and str(tmp_path) not in page.read_text()
