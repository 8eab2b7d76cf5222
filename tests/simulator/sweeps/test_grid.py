import csv
from importlib.metadata import version

import numpy as np
import pytest
from scipy import stats

from driftsim.simulator.cli import main
from driftsim.simulator.sweeps import table
from driftsim.simulator.sweeps.cells import Cell, Packer, work
from driftsim.simulator.sweeps.grid import Grid


def test_lists_are_axes_and_a_data_set_can_have_its_own(tmp_path):
    (tmp_path / "grid.toml").write_text("""
        data = ["a.csv", {path = "b.csv", every = "1w"}]
        every = ["1d", 6]
        seeds = [0, 1, 1]
        split = 2001-05-14
        corrector = ["anchor", "auto"]
    """)
    shared = {"split": "2001-05-14", "correctors": ["anchor", "auto"]}
    assert Grid.read(tmp_path / "grid.toml").runs == [
        {"data": data, "every": every, "seed": seed, **shared}
        for data, every in (("a.csv", "1d"), ("a.csv", 6), ("b.csv", "1w"))
        for seed in (0, 1)
    ]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("nodes = 8", "say what to run"),
        ("data = [", "grid.toml: Invalid value"),
        ("data = 'absent.csv'", "no such file"),
        ("data = 'synthetic'\ncorrectors = ['absent.py:Mine']", "no such file"),
        ("data = 'synthetic'\nnode = 8", "did you mean nodes?"),
        ("data = 'synthetic'\nnodes = [8, '16']", "nodes takes a whole number, not '16'"),
        ("data = 'synthetic'\nnodes = [8, 99]", "between 2 and 64"),
        ("data = 'synthetic'\nnodes = []", "nodes has no values"),
        ("data = 'synthetic'\npace = 1", "no meaning in a sweep"),
        (f"data = 'synthetic'\nseed = {[*range(101)]}\npool = {[*range(1, 101)]}", "10,100 cells"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_grid_is_refused_before_anything_runs(grid, message, tmp_path, capsys):
    (tmp_path / "grid.toml").write_text(grid)
    assert main(["sweep", str(tmp_path / "grid.toml"), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_seeds_that_agree_do_not_narrow_the_interval_over_windows():
    assert table.mean_and_interval([[5.0, 1.0, 30]] * 4) == pytest.approx(
        (5, *stats.t.interval(0.9, 30, 5, 1))
    )


def test_seeds_that_differ_give_students_interval():
    values = [4.0, 5.0, 7.0]
    expected = stats.t.interval(0.9, 2, np.mean(values), stats.sem(values))
    assert table.mean_and_interval([[value, 0.0, 30] for value in values])[1:] == pytest.approx(expected)


def test_a_file_name_cannot_become_a_formula():
    lines = table.as_csv([{"data": "=1+1.csv", "failure": None, "oracle_share": -0.5}]).splitlines()
    assert list(csv.reader(lines))[1] == ["'=1+1.csv", "-0.5", ""]


@pytest.mark.parametrize(("data", "message"), [("table.csv", "is an input"), ("synthetic", "did not write")])
def test_a_sweep_replaces_no_table_that_it_did_not_write(data, message, tmp_path, capsys):
    (mine := tmp_path / "table.csv").write_text("source,target,time\na,b,1\n")
    (tmp_path / "grid.toml").write_text(f"data = '{data}'")
    assert main(["sweep", str(tmp_path / "grid.toml"), "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert mine.read_text() == "source,target,time\na,b,1\n"


def test_a_cell_carries_a_folder_of_snapshots(tmp_path):
    (tmp_path / "days").mkdir()
    for day in (1, 2, 3):
        (tmp_path / "days" / f"2021-03-0{day}.csv").write_text("source,target\na,b\nb,c\n")
    cell = Cell("days", "driftsim.simulator:inspect", *Packer(tmp_path).pack({"data": "days"}, []))
    (tmp_path / "days").rename(tmp_path / "gone")
    assert work(cell, version("driftsim")).result["events"] == 6
