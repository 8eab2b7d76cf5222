"""A sweep with two workers, beside the same sweep with one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from distributed import LocalCluster

GRID = 'data = "synthetic:seasonal"\nseed = [0, 1, 2, 3, 4, 5]\n'
# As docs/sweeps.md starts its workers.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": "67108864", "MALLOC_MMAP_THRESHOLD_": "33554432"}
COMMAND = [sys.executable, "-c", "from driftsim.simulator.cli import main; raise SystemExit(main())", "sweep"]


def timed(*options: str) -> float:
    """The whole command, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "grid.toml").write_text(GRID)
        start = time.perf_counter()
        subprocess.run(
            [*COMMAND, "grid.toml", "--out", "out", *options], cwd=folder, check=True, capture_output=True
        )
        return time.perf_counter() - start


def on_cluster(workers: int) -> float:
    with (
        mock.patch.dict(os.environ, ALLOCATOR),
        LocalCluster(
            n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
    ):
        return timed("--scheduler", cluster.scheduler_address)


def measure() -> list[tuple[str, float, float]]:
    """(work, seconds with two workers, seconds with one)."""
    return [
        ("sweep six default runs: local processes", timed("--workers", "2"), timed("--workers", "1")),
        ("sweep six default runs: Dask on loopback", on_cluster(2), on_cluster(1)),
    ]


if __name__ == "__main__":
    for work, two, one in measure():
        print(f"{work:45} two workers {two:6.1f} s   one {one:6.1f} s   {one / two:4.2f} times")
