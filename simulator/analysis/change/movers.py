"""For whom the stream changed: the nodes, categories and groups whose activity or error moved most."""

from typing import Any

import numpy as np
import pandas as pd

from driftsim.simulator.analysis.change import contrasts
from driftsim.simulator.analysis.change.ledger import ERROR, EVENTS, SCORED, Block, Ledger
from driftsim.simulator.analysis.change.measuring import hashed
from driftsim.simulator.analysis.change.memory import Keys
from driftsim.simulator.analysis.change.segments import Segments
from driftsim.streams.arrays import Floats
from driftsim.streams.snapshots import Snapshot, SourcePeriod

FALSE_DISCOVERIES = 0.1
SOURCE_BLOCKS, MOST_TARGET_BLOCKS = 16, 32
KINDS = ("group", "category", "node")
COLUMNS = ["kind", "name", "measure", "before", "after", "expected", "q_value"]
LISTED = 10
"""Of each kind and measure in the summary. The table has them all."""


class Movers:
    """Hand it every snapshot in order. It answers from whole blocks, so the last few windows may wait."""

    caches = ("_found",)

    def __init__(self, period: SourcePeriod, source_windows: int, segments: Segments | None = None) -> None:
        self._split, self._segments = period.target, segments
        self._width = max(1, -(-source_windows // SOURCE_BLOCKS))
        self._ledgers = {kind: Ledger() for kind in KINDS}
        self._starts = [0]
        """The first window of each block, and of the one that is open."""
        self._windows = [0]
        self._end = self._split - self._width * ((source_windows - 1) // self._width)
        self._found: tuple[tuple[int, int], pd.DataFrame] | None = None

    def update(self, snapshot: Snapshot, keys: Keys, errors: Floats | None = None) -> None:
        """`errors` has a prediction error from 0 to 1 for each edge, or NaN."""
        if snapshot.index >= self._end:
            # The windows in between are unknown.
            self._close(snapshot.index)
        self._windows[-1] += 1
        if len(keys):
            self._count(snapshot, keys, errors)
        if snapshot.index + 1 == self._end:
            self._close(self._end)

    def _count(self, snapshot: Snapshot, keys: Keys, errors: Floats | None) -> None:
        events, sums = snapshot.columns, np.zeros((3, len(keys)))
        sums[EVENTS] = sum(np.bincount(end, minlength=len(keys)) for end in (events.source, events.target))
        if errors is not None:
            scored = np.isfinite(errors)
            ends = snapshot.edges[scored].ravel()
            sums[ERROR] = np.bincount(ends, errors[scored].repeat(2), len(keys))
            sums[SCORED] = np.bincount(ends, minlength=len(keys))
        self._ledgers["node"].add(Block(keys, snapshot.nodes, sums))
        if self._segments:
            self._ledgers["group"].add(self._segments.totals(keys, sums))
        if events.category is not None:
            codes, names = pd.factorize(events.category)
            own = np.full(len(codes), np.nan) if errors is None else errors[snapshot.event_edges]
            sums = np.array([np.bincount(codes, row) for row in (None, np.nan_to_num(own), np.isfinite(own))])
            self._ledgers["category"].add(Block(hashed(names), names, sums.astype(float)))

    def _close(self, start: int) -> None:
        if self._windows[-1]:
            for ledger in self._ledgers.values():
                ledger.close()
            self._starts.append(start)
            self._windows.append(0)
        self._starts[-1] = start
        first = sum(begin < self._split for begin in self._starts)
        if len(self._starts) - 1 - first == MOST_TARGET_BLOCKS:
            for ledger in self._ledgers.values():
                ledger.halve(first)
            self._windows[first:] = np.add.reduceat(
                self._windows[first:], range(0, MOST_TARGET_BLOCKS + 1, 2)
            ).tolist()
            self._starts[first:], self._width = self._starts[first::2], 2 * self._width
        self._end = min(start + self._width, self._split) if start < self._split else start + self._width

    def since(self, at: int | None) -> int:
        """The start of the block nearest to a change, or without one, the split."""
        wanted = self._split if at is None else at
        return min(self._starts[1:-1], key=lambda start: abs(start - wanted), default=wanted)

    def table(self, at: int | None) -> pd.DataFrame:
        """Those that moved, the largest move of each kind and measure first."""
        key = self.since(at), self._starts[-1]
        if not self._found or self._found[0] != key:
            self._found = key, self._test(key[0])
        return self._found[1].copy()

    def _test(self, since: int) -> pd.DataFrame:
        late, windows = np.array(self._starts[:-1]) >= since, np.array(self._windows[:-1], float)
        tests = []
        for kind, ledger in (
            self._ledgers.items() if self._starts[-1] > self._split and 0 < late.mean() < 1 else ()
        ):
            names, sums = ledger.table()
            if len(names) > 1:
                missed = np.array([block.missed for block in ledger.blocks])
                tests.append(
                    (kind, "activity", names, contrasts.activity(sums[EVENTS], late, windows, missed))
                )
                tests.append((kind, "error", names, contrasts.error(sums[ERROR], sums[SCORED], late)))
        tests, found = [test for test in tests if len(test[-1].rows)], []
        for kind, measure, names, contrast in tests:
            # Each list gets an equal part of the rate, so that it holds over all of them together.
            q = contrast.q_values() * len(tests)
            for row in sorted(np.flatnonzero(q <= FALSE_DISCOVERIES), key=lambda row: -contrast.size[row]):
                figures = contrast.before[row], contrast.after[row], contrast.expected[row], q[row]
                found.append((kind, names[contrast.rows[row]], measure, *figures))
        return pd.DataFrame(found, columns=COLUMNS).astype(
            dict(zip(COLUMNS, [str] * 3 + [float] * 4, strict=True))
        )

    def answer(self, at: int | None) -> dict[str, Any]:
        """The summary's `movers`."""
        table = self.table(at)
        counts = {kind: int(table.loc[table["kind"] == kind, "name"].nunique()) for kind in KINDS}
        listed = table.groupby(["kind", "measure"]).head(LISTED).to_dict("records")
        return {"since": self.since(at), "counts": counts, "largest": listed}
