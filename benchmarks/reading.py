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
from driftsim.streams.reading.batches import read_batch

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


def fastest(work: Callable[[], object], clock: Callable[[], float]) -> float:
    seconds = []
    for _ in range(REPEATS):
        start = clock()
        work()
        seconds.append(clock() - start)
    return min(seconds)


def measure(
    rows: int = ROWS, clock: Callable[[], float] = time.perf_counter
) -> list[tuple[str, float, float]]:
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
            ours = fastest(partial(read_events, path), clock)
            peer = fastest(partial(pd.read_csv, path, engine="pyarrow", **options), clock)
            results.append((f"read {rows:,} rows: {spelling}", ours, peer))
    return results


def batches(rows: int = 1_000_000, singles: int = 10_000) -> list[tuple[str, float]]:
    """(work, seconds for each event) of what a service hands to a deployment."""
    results = []
    for spelling, table, options in tables(rows):
        if not options:
            frame = table.to_pandas()
            read = partial(read_batch, format=read_events(frame[:1000]).format)
            whole = fastest(partial(read, frame), time.perf_counter)
            first = frame[:singles].itertuples(index=False, name=None)
            apart = fastest(partial(_each, read, list(first)), time.perf_counter)
            results += [
                (f"one batch: {spelling}", whole / rows),
                (f"row by row: {spelling}", apart / singles),
            ]
    return results


def _each(work: Callable[[Any], object], items: list[Any]) -> None:
    for item in items:
        work(item)


if __name__ == "__main__":
    for work, ours, peer in measure(*map(int, sys.argv[1:])):
        print(f"{work:50} {ours:6.2f} s   pandas {peer:6.2f} s   {ours / peer:4.1f} times")
    for work, seconds in batches():
        print(f"{work:50} {1e6 * seconds:6.2f} microseconds an event")
