import gc
import types
from pathlib import Path

import numpy as np
import pytest

from driftsim.correctors import Corrector, Observation, Window
from driftsim.correctors.persistence import Persistence
from driftsim.simulator import DriftsimError, Result, replay
from driftsim.simulator.cli import main

REPEAT = f"{Path(__file__).parents[2]}/docs/examples/replay_generator.py:Repeat"
FAULTY = """\
from driftsim.correctors import Corrector

class Faulty(Corrector):
    def predict(self, window):
        if window.index < 30:
            return window.forecast
        return {}
"""


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (models.py, line 7)"),
        ("window.forecast * float('nan')", "returned NaN in slot 0, outside [0, 1] (models.py, line 4)"),
        ("window.forecast[:3]", "returned shape (3,), not (15,) or ("),
        ("window.forecast * 0 + 2", "returned 2 in slot 0, outside [0, 1] (models.py, line 4)"),
        ("None", "returned NoneType, not an array of numbers (models.py, line 4)"),
        ("window.forecast.fill(0)", "ValueError: assignment destination is read-only (models.py, line 7)"),
    ],
)
def test_a_failing_corrector_is_named_and_spoils_no_other(
    events, small_model, tmp_path, fault, message, capsys
):
    (tmp_path / "models.py").write_text(FAULTY.format(fault))
    events.to_csv(tmp_path / "mail.csv", index=False)
    small_model.save(tmp_path / "model")
    words = [f"--model={tmp_path}/model", f"--corrector={tmp_path}/models.py:Faulty", "--corrector=anchor"]
    assert main(["run", f"{tmp_path}/mail.csv", *words, f"--out={tmp_path}/out"]) == 1
    assert f"Faulty failed at window 30, in predict: {message}" in " ".join(capsys.readouterr().out.split())
    result = Result.load(tmp_path / "out")
    assert result.windows["corrector"].value_counts().to_dict() == {
        "none": 16,
        "anchor": 16,
        "oracle": 16,
        "Faulty": 6,
    }
    assert result.summary["correctors"]["Faulty"]["squared_error"] is None


def test_an_adapter_that_ruins_its_generator_ruins_only_its_own(events, small_model):
    class Ruin(Corrector):
        def adapt(self, generator, observation):
            generator.out.bias.data[:] = np.nan

    ruined, clean = (replay(events, model=small_model, correctors=c) for c in ([Ruin, "ewma"], ["ewma"]))
    assert ruined.failures == {"Ruin": "window 25, in its adapted model: the generator returned NaN"}
    assert np.array_equal(ruined.marginals["ewma"], clean.marginals["ewma"])


def test_an_object_brings_nothing_from_one_replay_into_the_next(events, small_model):
    corrector = Persistence()
    result = replay(events, model=small_model, correctors=[corrector, Persistence(), "persistence"])
    assert corrector.last is None
    assert np.array_equal(result.marginals["Persistence"], result.marginals["persistence"])
    assert np.array_equal(result.marginals["Persistence-2"], result.marginals["persistence"])


def test_another_package_registers_a_corrector_by_entry_point(events, small_model, tmp_path, monkeypatch):
    (tmp_path / "acme_drift.py").write_text("from driftsim.correctors.ewma import Ewma as Smooth")
    (info := tmp_path / "acme_drift-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme-drift\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[driftsim.correctors]\nsmooth = acme_drift:Smooth\n")
    monkeypatch.syspath_prepend(tmp_path)
    marginals = replay(
        events, model=small_model, correctors=["smooth(rate=1)", "smooth", "persistence"]
    ).marginals
    assert np.array_equal(marginals["smooth(rate=1)"], marginals["persistence"])
    assert not np.array_equal(marginals["smooth"], marginals["persistence"])


def reachable(root):
    queue, seen = [root], set()
    while queue:
        item = queue.pop()
        if id(item) not in seen and not isinstance(item, type | types.ModuleType):
            seen.add(id(item))
            yield item
            queue += [] if isinstance(item, np.ndarray) else gc.get_referents(item)


def test_a_corrector_is_handed_nothing_but_read_only_copies(events, small_model):
    handed = []

    class Spy(Corrector):
        def update(self, observation):
            handed.append((observation, observation.histories))

    replay(events, model=small_model, correctors=[Spy])
    parts = [observation.window.part for observation, _ in handed]
    assert list(dict.fromkeys(parts)) == ["training", "stopping", "calibration", "target"]
    for observation, _ in handed:
        found = list(reachable(observation))
        kinds = (
            Observation,
            Window,
            type(observation.window.context),
            np.ndarray,
            dict,
            str,
            int,
            float,
        )
        assert all(item is None or isinstance(item, kinds) for item in found)
        arrays = [item for item in found if isinstance(item, np.ndarray)]
        assert not any(array.flags.writeable for array in arrays)
        assert all(array.base.obj.base is None for array in arrays)


def test_a_corrector_that_reads_stored_answers_is_flagged_and_not_recommended(events, small_model):
    first = replay(events, model=small_model, correctors="persistence").marginals
    answers = dict(zip(first["index"], first["observed"], strict=True))

    class Cheat(Persistence):
        def predict(self, window):
            return (super().predict(window) + answers.get(window.index, 0)) / 2

    summary = replay(events, model=small_model, correctors=[Cheat, "auto", "extrapolation"]).summary
    assert [name for name, figures in summary["correctors"].items() if figures["leak_suspected"]] == ["Cheat"]
    assert summary["ranking"]["best"] == "auto"
    assert "Cheat is suspected of a leak" in " ".join(summary["verdict"])


def test_a_generator_that_only_samples_is_aimed_but_not_adapted(events, quick, capsys):
    result = replay(events, **quick, generator=REPEAT, quiet=False)
    assert "offers samples" in capsys.readouterr().err
    figures = result.correctors
    assert "tta" not in figures.index
    assert np.array_equal(result.marginals["none"], result.marginals["forecast"])
    assert figures.loc["oracle", "marginal_error"] < 0.1 * figures.loc["none", "marginal_error"]
    assert (figures["valid"] == 1).all()
    with pytest.raises(DriftsimError, match="tta adapts the generator"):
        replay(events, **quick, generator=REPEAT, correctors="tta")


def test_a_generator_is_fitted_on_the_source_period_and_its_faults_are_named(events, small_model):
    class Frequencies:
        def fit(self, training, stopping):
            self.odds = np.log(training.tokens.mean(0) + 1e-3)

        def encode(self, context):
            return np.tile(self.odds, (len(context), 1))

        def logits(self, encoded, revealed, slots):
            return encoded[:, slots]

    class Broken(Frequencies):
        def logits(self, encoded, revealed, slots):
            return encoded.missing

    forecast = replay(events, model=small_model, generator=Frequencies, correctors="anchor").marginals[
        "forecast"
    ]
    assert np.ptp(forecast[:, 0]) < 1e-9
    with pytest.raises(
        DriftsimError, match=r"generator failed in window 1: AttributeError.*test_plugins.py, line"
    ):
        replay(events, model=small_model, generator=Broken, correctors="anchor")
