import json

import numpy as np
import pandas as pd

from driftsim.simulator.cli import main
from driftsim.simulator.cli import study as command
from driftsim.simulator.studies.lemd.plan import LemdPlan
from driftsim.simulator.studies.plan import EXPERIMENTS, Plan

TINY = Plan(
    seeds=1,
    checkpoints=(5, 10, 30),
    fitted_from=5,
    sizes=(3,),
    sampling_steps=(1, 3),
    draws=1,
    strengths=(0.5,),
    histories=(1, 4),
    tta_steps=1,
    most_windows=2,
    counts=(12, 30, 500),
)
TINY_LEMD = LemdPlan(
    seeds=2,
    recoveries=1,
    steps=3,
    width=4,
    strengths=(0.8,),
    weights=(0.1,),
    most_windows=5,
    recovery_steps=10,
)
MARKUP = "<b>play</b>"


def test_a_study_runs_every_experiment_of_both_papers_and_draws_it(visit, tmp_path, monkeypatch, capsys):
    rng, days = np.random.default_rng(0), np.repeat(np.arange(32), 60)
    source = np.maximum(25 * days + rng.integers(-60, 25, len(days)), 0)
    events = {"source": source, "target": source + rng.integers(1, 4, len(days)), "time": days}
    events["category"] = rng.choice(["work", MARKUP], len(days), p=[0.7, 0.3])
    pd.DataFrame(events).to_csv(tmp_path / "mail.csv", index=False)
    pd.DataFrame({"id": range(900), "class": np.arange(900) // 9 % 2}).to_csv(tmp_path / "c.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "QUICK", TINY)
    monkeypatch.setattr(command, "LEMD_QUICK", TINY_LEMD)
    options = "--quick --nodes 3 --pool 40 --every 1 --split 15 --early-split 8 --labels c.csv --workers 1"
    assert main(["study", "mail.csv", "--out", "out", *options.split()]) == 0
    found, page = json.loads((tmp_path / "out/study.json").read_text()), visit(tmp_path / "out/study.html")

    assert not found["skipped"]
    cases = [case for case, _ in found["cells"]["correction"]]
    assert [(c["split"], c["control"]) for c in cases] == [
        (s, c) for s in ("early", "late") for c in (False, True)
    ]
    for _, losses in found["cells"]["training"]:
        assert losses["training"][-1] < losses["training"][0]
    assert {replay["windows"] for _, replay in found["cells"]["correction"]} == {2}
    assert [row["count"] for row in found["cells"]["increments"][0][1]["rows"]] == [12, 30]
    for _, replay in found["cells"]["recovery"]:
        assert replay["auc"]["kept"][:6] == replay["auc"]["flipped"][:6]
        assert replay["auc"]["kept"][6:] != replay["auc"]["flipped"][6:]

    statuses = page.locator(".claims .badge").all_inner_texts()
    assert statuses == [claim["status"] for claim in found["claims"]]
    for name in EXPERIMENTS:
        assert page.locator(f"#{name} .plot").count() >= 2
        assert page.locator(f"#{name} table").count() == 1
    assert MARKUP in page.locator("#categories .lede").inner_text()
    assert "reduced study" in page.locator(".warning").inner_text()

    capsys.readouterr()
    assert main(found["command"].split()[1:]) == 0
    assert " 0 to run" in capsys.readouterr().err
