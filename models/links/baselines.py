"""Two predictors with nothing to train, which every run scores beside LEMD."""

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.streams.arrays import grown
from driftsim.streams.pairs import Numbers, pair_keys
from driftsim.streams.snapshots import Snapshot

DECAY = 0.9


def _find(memory: GraphMemory, pairs: NDArray[np.object_]) -> Numbers:
    return memory.pairs.find(pair_keys(*memory.nodes.find(pairs).T))


class EdgeBank:
    """1 for a pair that was ever linked, else 0."""

    def __init__(self, memory: GraphMemory) -> None:
        self._memory = memory

    def observe(self, snapshot: Snapshot) -> None:
        self._memory.observe(snapshot)

    def score(self, pairs: NDArray[np.object_]) -> NDArray[np.float64]:
        return (_find(self._memory, pairs) >= 0).astype(float)


class DecayedCount:
    """The sum of 0.9^age over a pair's snapshots. Age counts every window, and is 0 for the latest."""

    def __init__(self, memory: GraphMemory) -> None:
        self._memory = memory
        self._counts = np.zeros(1)
        self._windows = np.zeros(1, np.int32)

    def observe(self, snapshot: Snapshot) -> None:
        self._memory.observe(snapshot)
        if len(snapshot.edges):
            # The spare last row is the count of a pair never linked.
            room, latest = len(self._memory.pairs) + 1, self._memory.latest
            self._counts, self._windows = grown(self._counts, room), grown(self._windows, room)
            self._counts[latest] = self._decayed(latest) + 1
            self._windows[latest] = snapshot.index

    def score(self, pairs: NDArray[np.object_]) -> NDArray[np.float64]:
        return self._decayed(_find(self._memory, pairs))

    def _decayed(self, numbers: Numbers) -> NDArray[np.float64]:
        return self._counts[numbers] * DECAY ** (self._memory.window - 1 - self._windows[numbers])
