"""Real processes, and a real Dask cluster on loopback."""

import pandas as pd
import pytest

from driftsim.simulator import replay
from driftsim.simulator.cli import main
from driftsim.simulator.sweeps.cells import Cell
from driftsim.simulator.sweeps.running import run_cells
from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.streams.synthetic.edges import EdgeProcess

OPTIONS = {"nodes": 3, "steps": 10, "hidden": 8, "lemd_steps": 2}
MINE = """
from pathlib import Path
from driftsim.correctors import Corrector
from my_scale import SCALE

class Mine(Corrector):
    def predict(self, window):
        assert not Path(__file__).with_name("unsent.txt").exists()
        return SCALE * window.forecast

class Breaks(Corrector):
    def predict(self, window):
        return 1 / 0
"""


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    with (
        pytest.importorskip("dask").config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as cluster,
    ):
        yield cluster.scheduler_address


@pytest.fixture(params=["processes", "cluster"])
def workers(request):
    if request.param == "processes":
        return WorkerSettings(workers=2)
    return WorkerSettings(scheduler=request.getfixturevalue("scheduler"))


def test_both_ways_give_one_table_and_a_rerun_repeats_only_what_changed(tmp_path, scheduler, capsys):
    events = EdgeProcess(windows=30, nodes=30).events()
    frame = pd.DataFrame({"source": events.source, "target": events.target, "time": events.time})
    frame.to_csv(tmp_path / "edges.csv", index=False)
    (grids := tmp_path / "grids").mkdir()
    for name, text in {"mine.py": MINE, "my_scale.py": "SCALE = 0.5", "unsent.txt": ""}.items():
        (grids / name).write_text(text)
    (grids / "grid.toml").write_text(
        f"""
        data = [{{path = "../edges.csv", seed = [0, 1]}}, {{path = "../edges.csv", every = "1y"}}]
        every = "1d"
        correctors = ["anchor", '{grids / "mine.py"}:Mine', "mine.py:Breaks"]
        include = ["my_scale.py"]
        """
        + "\n".join(f"{name} = {value}" for name, value in OPTIONS.items())
    )

    def sweep(out, *options):
        assert main(["sweep", str(grids / "grid.toml"), "--out", str(tmp_path / out), *options]) == 1
        return pd.read_csv(tmp_path / out / "table.csv").fillna({"corrector": ""}).set_index("corrector")

    local, remote = sweep("local", "--workers", "1"), sweep("remote", "--scheduler", scheduler)
    pd.testing.assert_frame_equal(local, remote, check_exact=True)
    assert local["failure"].dropna().str.extract("(ZeroDivision|too few)")[0].to_dict() == {
        "Breaks": "ZeroDivision",
        "": "too few",
    }
    alone = [replay(frame, every="1d", seed=seed, correctors="anchor", **OPTIONS) for seed in (0, 1)]
    errors = [run.summary["correctors"]["anchor"]["squared_error"] for run in alone]
    anchor = local.loc["anchor"]
    assert anchor["squared_error_low"] < anchor["squared_error"] == pytest.approx(sum(errors) / 2)

    min((tmp_path / "remote/cells").iterdir()).write_text('{"format": 1, "resu')
    capsys.readouterr()
    pd.testing.assert_frame_equal(sweep("remote", "--scheduler", scheduler), local)
    assert "2 to run, 1 kept" in capsys.readouterr().err

    (grids / "my_scale.py").write_text("SCALE = 0.0")
    changed = sweep("remote", "--scheduler", scheduler)["squared_error"]
    assert changed["Mine"] > 2 * local.loc["Mine", "squared_error"]


def test_a_killed_worker_loses_nothing_and_a_deadly_cell_spoils_no_other(tmp_path, workers):
    kill = "import os, signal; os.kill(os.getpid(), signal.SIGKILL)"
    mark = f"__import__('pathlib').Path({str(tmp_path / 'died')!r})"
    once = f"if not {mark}.exists(): {mark}.touch(); {kill}"
    # `timeit` runs a statement, which keeps torch out of workers that start again and again.
    statements = ["import time; time.sleep(0.3)", once, kill, "1 / 0", "pass"]
    cells = [Cell("", "timeit:timeit", {"stmt": statement, "number": 1}, {}) for statement in statements]
    failures = [outcome.failure for outcome in run_cells(cells, tmp_path, workers, quiet=True)]
    assert [failure and failure[:15] for failure in failures] == [
        None,
        None,
        "its worker died",
        "ZeroDivisionErr",
        None,
    ]
    assert (tmp_path / "died").exists()
    assert len(list((tmp_path / "cells").iterdir())) == 3
