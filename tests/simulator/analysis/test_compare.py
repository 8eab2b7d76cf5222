import json

import numpy as np
import pandas as pd
import pytest

from driftsim.simulator import DriftsimError, compare, replay
from driftsim.simulator.analysis.paired import Ratio, log_ratio
from driftsim.simulator.cli import main


def test_a_paired_interval_covers_the_true_ratio_and_sees_a_gain_that_the_windows_spread_would_hide():
    rng, covered, clear = np.random.default_rng(0), 0, 0
    for _ in range(300):
        hard = rng.lognormal(0, 0.7, 60)
        ratio = Ratio.of(log_ratio(0.9 * hard * rng.gamma(50, 1 / 50, 60), hard), 0.9)
        covered, clear = covered + (ratio.low < 0.9 < ratio.high), clear + (ratio.finding == "better")
    assert 0.85 < covered / 300 < 0.96 and clear > 290


@pytest.fixture(scope="module")
def runs(events, small_model, tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("runs"), {"model": small_model, "link_correctors": "anchor"}
    replay(events, folder / "a", correctors=["anchor", "persistence"], **options)
    replay(events, folder / "b", correctors="anchor", seed=1, split="2024-01-30", **options)
    return folder


def test_two_runs_are_compared_on_the_windows_and_correctors_that_both_have(runs, capsys):
    assert main(["compare", str(runs / "a"), str(runs / "b"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    rows = {(row["model"], row["measure"], row["corrector"]): row for row in found["rows"]}
    first, second = (
        pd.read_csv(runs / name / "windows.csv").query("corrector == 'anchor' and window >= 29")
        for name in "ab"
    )
    assert found["windows"] == 11 and not found["notes"]
    assert rows["generator", "squared_error", "anchor"]["ratio"] == pytest.approx(
        second["squared_error"].sum() / first["squared_error"].sum()
    )
    assert ("lemd", "loss", "anchor") in rows and ("generator", "squared_error", "persistence") not in rows
    assert main(["compare", str(runs / "a"), str(runs / "a")]) == 0
    assert not {"better", "worse"} & set(compare(runs / "a", runs / "a").table["finding"])


def test_runs_that_measure_other_things_are_not_compared(runs, events, quick):
    cheap = quick | {"correctors": "anchor", "link_correctors": "none"}
    other = compare(runs / "a", replay(events[events["source"] != "3"], **cheap | {"nodes": 3}))
    assert "generator" not in set(other.table["model"])
    assert "their data differ" in other.notes[0] and "differ in nodes" in other.notes[1]
    with pytest.raises(DriftsimError, match="cannot be paired"):
        compare(runs / "a", replay(events, **cheap | {"every": "2d"}))
