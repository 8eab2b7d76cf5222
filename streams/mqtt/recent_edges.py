"""The edges of recent windows, as hashes, to tell a window that comes again from edges that come late."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.snapshots import Snapshot

MOST_WINDOWS, MOST_BYTES = 5000, 2**22
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class RecentEdges:
    def __init__(self, stored: Mapping[int, bytes] | None = None) -> None:
        self._hashes = dict(stored or {})
        self._size = sum(map(len, self._hashes.values()))
        self.changes: dict[int, bytes | None] = {}
        """Since they were last saved. None is a window that has been forgotten."""

    def add(self, snapshot: Snapshot) -> None:
        hashes = _hashes(snapshot).tobytes()
        self._size += len(hashes) - len(self._hashes.get(snapshot.index, b""))
        self._hashes[snapshot.index] = self.changes[snapshot.index] = hashes
        while len(self._hashes) > 1 and (len(self._hashes) > MOST_WINDOWS or self._size > MOST_BYTES):
            oldest = next(iter(self._hashes))
            self._size -= len(self._hashes.pop(oldest))
            self.changes[oldest] = None

    def new_in(self, snapshot: Snapshot) -> int:
        """How many of these edges their window is not known to have had."""
        known = np.frombuffer(self._hashes.get(snapshot.index, b""), np.uint32)
        return int(np.isin(_hashes(snapshot), known, invert=True).sum())


def _hashes(snapshot: Snapshot) -> NDArray[np.uint32]:
    first, second = pd.util.hash_array(snapshot.nodes.copy(), categorize=False)[snapshot.edges].T
    return ((first * _MIXER + second) >> np.uint64(32)).astype(np.uint32)
