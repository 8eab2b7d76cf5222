"""What a release stored opens in every later one. Never remake these files: a new format gets a folder."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from driftsim.simulator import Deployment, Model, Result, replay
from driftsim.simulator.report import write_report

STORED = Path(__file__).with_name("stored")
FOLDERS = sorted(STORED.glob("format-*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_run_opens_and_draws(folder, tmp_path):
    result = Result.load(folder)
    assert len(result.windows) == result.summary["windows"] * len(result.correctors)
    write_report(result, tmp_path / "report.html")
    assert "persistence" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_model_gives_the_forecasts_and_link_scores_that_it_gave(folder):
    then, now = (
        Result.load(folder),
        replay(folder / "events.csv", model=Model.load(folder), correctors="persistence"),
    )
    assert np.array_equal(now.marginals["observed"], then.marginals["observed"])
    assert np.allclose(now.marginals["forecast"], then.marginals["forecast"], atol=0.02)
    # Format 1's figure for LEMD had a term that is gone. Its log odds are compared in tests/models.
    names = then.links.index.drop(["lemd"] * (then.summary["format"] == 1))
    assert np.allclose(now.links.loc[names, "auc_random"], then.links.loc[names, "auc_random"], atol=0.01)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_checkpoint_resumes(folder, tmp_path, capsys):
    for file in (folder / "model.npz", *(folder / "interrupted").iterdir()):
        shutil.copy(file, tmp_path)
    resumed = replay(folder / "events.csv", tmp_path, quiet=False, **SETTINGS[folder.name])
    assert "at window 30" in capsys.readouterr().err
    then = Result.load(folder).windows.query("window < 30")
    assert np.allclose(resumed.windows.query("window < 30")["squared_error"], then["squared_error"])
    assert resumed.summary["windows"] == Result.load(folder).summary["windows"] and not resumed.failures


@pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.name)
def test_a_stored_deployment_carries_on_with_the_events_that_were_waiting(folder, tmp_path):
    shutil.copytree(folder / "deployed", tmp_path, dirs_exist_ok=True)
    shutil.copy(folder / "model.npz", tmp_path)
    arguments = {"corrector": "persistence", "link_corrector": "anchor", "lateness": "12h"}
    with Deployment(folder / "model.npz", out=tmp_path, **arguments) as live:
        live.add(pd.read_csv(folder / "events.csv").query("time >= '2024-01-30 12'"))
        live.advance("2024-02-09")
    then, now = Result.load(folder).marginals["observed"], live.result().marginals["observed"]
    assert len(now) == 15 and np.array_equal(now, then[:15])


FIRST = {
    "every": "1d",
    "split": "2024-01-25",
    "nodes": 4,
    "steps": 200,
    "hidden": 8,
    "lemd_steps": 50,
    "lemd_width": 4,
    "correctors": ["persistence", "tta(steps=2)"],
}
SETTINGS = {
    "format-1": FIRST,
    "format-2": FIRST
    | {
        "correctors": ["persistence", "tta(steps=2)", "auto"],
        "link_correctors": ["auto", "tta(steps=2,k=2)"],
        "directed": True,
    },
}
