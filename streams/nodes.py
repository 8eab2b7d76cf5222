"""Dense numbers for node ids, and the rule by which idle nodes and pairs are forgotten."""

from itertools import repeat

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.arrays import grown

FEWEST_INDEXED = 4096
CAPACITY = {"nodes": 250_000, "pairs": 4_000_000}
"""Nothing is forgotten until more than this many are remembered."""
IDLE_WINDOWS = 500
"""Nothing is forgotten that was active within this many windows with events."""
KEPT_SHARE, LEAST_SHARE = 0.8, 0.02


def rows_to_keep(last: NDArray[np.integer], now: int, kind: str = "nodes") -> NDArray[np.int64] | None:
    """The rows that stay, in order, or None if all do. `last` and `now` count windows with events.

    Past the capacity, the longest idle are forgotten until 80% of it is left. Forgetting copies all that
    stays, so it waits until it can free 2% of the capacity.
    """
    capacity = CAPACITY[kind]
    if len(last) <= capacity:
        return None
    idle = np.flatnonzero(last < now - IDLE_WINDOWS)
    if len(idle) <= LEAST_SHARE * capacity:
        return None
    excess = len(last) - int(KEPT_SHARE * capacity)
    return np.delete(np.arange(len(last)), idle[np.argsort(last[idle], kind="stable")[:excess]])


def renumbering(kept: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """The new number of each of `count` rows, or -1 if it is not kept. Looking up -1 gives -1 too."""
    numbers = np.full(count + 1, -1)
    numbers[kept] = np.arange(len(kept))
    return numbers


def with_spare(array: NDArray, kept: NDArray[np.int64]) -> NDArray:
    """The kept rows of an array whose last row is never written, and then that row."""
    return array[np.append(kept, -1)]


class NodeIndex:
    """Numbers nodes in order of first appearance, so no number depends on a later snapshot.

    A pandas index finds many ids in half the time of a dict, but cannot grow. So the latest nodes wait in
    a dict, and the index is built again once they are a quarter of all.
    """

    caches = ("_last",)

    def __init__(self) -> None:
        self._last: tuple[NDArray, NDArray[np.int64]] | None = None
        """The latest read-only ids: those of a snapshot or a question are looked up more than once."""
        self._indexed = pd.Index([], dtype=object)
        self._latest: dict[str, int] = {}
        self._ids: NDArray[np.object_] = np.empty(0, object)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def ids(self) -> NDArray[np.object_]:
        return self._ids[: self._count]

    def find(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        """The numbers of `ids`, in their shape, with -1 for a node not seen yet."""
        if self._last and self._last[0] is ids:
            return self._last[1].copy()
        numbers = self._look_up(ids)
        if not ids.flags.writeable:
            self._last = ids, numbers.copy()
        return numbers

    def _look_up(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        flat = ids.ravel()
        if len(self._latest) == self._count:
            return self._among_latest(flat).reshape(ids.shape)
        numbers = self._indexed.get_indexer(pd.Index(flat, dtype=object, copy=False))
        missing = np.flatnonzero(numbers < 0)
        numbers[missing] = self._among_latest(flat[missing])
        return numbers.reshape(ids.shape)

    def add(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        """The numbers of distinct `ids`, giving the next free ones to those not seen yet."""
        numbers = self.find(ids)
        new = np.flatnonzero(numbers < 0)
        if len(new):
            self._last = None
            first, self._count = self._count, self._count + len(new)
            numbers[new] = np.arange(first, self._count)
            self._ids = grown(self._ids, self._count, "")
            self._ids[first : self._count] = ids[new]
            if len(self._latest) + len(new) > max(FEWEST_INDEXED, self._count // 4):
                self._indexed, self._latest = pd.Index(self.ids, dtype=object), {}
            else:
                self._latest.update(zip(ids[new].tolist(), range(first, self._count), strict=True))
        return numbers

    def keep(self, rows: NDArray[np.int64]) -> None:
        """Forget all other nodes, and number these from 0 in their order."""
        self._ids, self._count, self._last = self._ids[rows], len(rows), None
        self._indexed, self._latest = pd.Index(self._ids, dtype=object), {}

    def _among_latest(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        return np.fromiter(map(self._latest.get, ids.tolist(), repeat(-1)), np.int64, len(ids))
