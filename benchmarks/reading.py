"""Reading an edge list, beside a bare `pandas.read_csv` with the pyarrow engine."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from driftsim.streams.reading import read_events

ROWS, NODES, REPEATS = 10_000_000, 200_000, 3


def tables(rows: int) -> Iterator[tuple[str, pa.Table, dict[str, Any]]]:
    """One stream in several spellings, each with the options that pandas needs for it."""
    rng = np.random.default_rng(0)
    # Squaring makes a few nodes busy and most quiet. About one row in 50,000 is a self-loop.
    source, target = (NODES * rng.random((2, rows)) ** 2).astype(np.int64)
    seconds = np.sort(rng.integers(1_500_000_000, 1_600_000_000, rows))
    table = pa.table({"source": source, "target": target, "time": seconds})
    yield "numeric ids, Unix times", table, {}
    yield "no header, spaces", table, {"sep": " ", "header": None}
    yield "ISO dates", table.set_column(2, "time", pa.array(seconds.astype("M8[s]"))), {}
    for at, name in enumerate(("source", "target")):
        table = table.set_column(
            at, name, pc.binary_join_element_wise("user", table[name].cast(pa.string()), "")
        )
    yield "text ids", table, {}


def fastest(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def measure(rows: int = ROWS) -> list[tuple[str, float, float]]:
    """(work, our seconds, pandas' seconds) for each spelling."""
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.csv"
        for spelling, table, options in tables(rows):
            written = csv.WriteOptions(
                include_header="header" not in options,
                delimiter=options.get("sep", ","),
                quoting_style="none",
                quoting_header="none",
            )
            csv.write_csv(table, path, written)
            ours = fastest(partial(read_events, path))
            peer = fastest(partial(pd.read_csv, path, engine="pyarrow", **options))
            results.append((f"read {rows:,} rows: {spelling}", ours, peer))
    return results


if __name__ == "__main__":
    for work, ours, peer in measure(*map(int, sys.argv[1:])):
        print(f"{work:50} {ours:6.2f} s   pandas {peer:6.2f} s   {ours / peer:4.1f} times")
