from xml.etree import ElementTree

import numpy as np
import pytest

from driftsim.simulator import DriftsimError
from driftsim.simulator.sweeps import exports, ratios
from driftsim.simulator.sweeps.cells import Outcome
from driftsim.simulator.sweeps.table import grouped

HOSTILE = "50%_<b>&$x$\\.csv"
GAINS = {"a.csv": 0.5, HOSTILE: 0.98}


def cell(data, seed):
    """`anchor` has a fixed share of `none`'s error, however hard the window; LEMD has half the count's."""
    hard = np.random.default_rng(seed).lognormal(0, 1, 30)
    columns = {
        ("generator", "squared_error", "none"): hard,
        ("generator", "squared_error", "anchor"): GAINS[data] * hard,
        ("lemd", "loss", "none"): hard,
        ("decayed_count", "loss", "none"): 2 * hard,
    }
    errors = {
        "index": [[window, str(window)] for window in range(30)],
        "columns": list(map(list, columns)),
        "data": np.transpose(list(columns.values())).tolist(),
        "index_names": ["window", "start"],
        "column_names": ["model", "measure", "corrector"],
    }
    return {
        "errors": errors,
        "settings": {"seed": seed},
        "correctors": {key[2]: {"squared_error": own.mean()} for key, own in list(columns.items())[:2]},
        "links": {name: {"correctors": {"none": {"log_loss": 1.0}}} for name in ("lemd", "decayed_count")},
    }


@pytest.fixture(scope="module")
def groups():
    runs = [{"data": data, "every": data, "seed": seed} for data in GAINS for seed in (0, 1)]
    return grouped(runs, [Outcome(cell(run["data"], run["seed"])) for run in runs])


def test_ratios_are_paired_against_the_named_baselines_and_averaged_over_data_sets(groups):
    rows = ratios.ratio_rows(groups, ["decayed_count"])
    anchor = [row for row in rows if row["corrector"] == "anchor"]
    assert [(row["ratio"], row["finding"]) for row in anchor] == [
        (pytest.approx(g), "better") for g in GAINS.values()
    ]
    overall = {(row["model"], row["corrector"]): row for row in ratios.across_data(rows, ["data", "every"])}
    assert overall["generator", "anchor"]["ratio"] == pytest.approx(0.7)
    assert (overall["generator", "anchor"]["better"], overall["generator", "anchor"]["finding"]) == (
        2,
        "tied",
    )
    assert overall["lemd", "none"]["ratio"] == pytest.approx(0.5)
    assert {row["baseline"] for row in rows} == {"none", "decayed_count, none"}
    assert ratios.ratio_rows(groups, ["anchor"])[0]["ratio"] == pytest.approx(2)
    assert len(list(ratios.window_rows(groups))) == 4 * 4 * 30
    with pytest.raises(DriftsimError, match="choose from anchor"):
        ratios.ratio_rows(groups, ["ancor"])


def test_a_files_name_stays_text_in_the_figure_and_the_table(groups):
    rows = ratios.ratio_rows(groups, [])
    sections = exports.sections(rows, ratios.across_data(rows, ["data", "every"]))
    assert HOSTILE in "".join(ElementTree.fromstring(exports.as_figure(sections)).itertext())
    assert r"50\%\_\textless{}b\textgreater{}\&\$x\$\textbackslash{}.csv" in exports.as_latex(sections)
