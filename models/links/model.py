"""What the built-in predictors share: scores by id or by number, and a short list of a node's partners."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.streams.arrays import Floats
from driftsim.streams.pairs import LOW, Numbers
from driftsim.streams.snapshots import SIDES, Snapshot

ALL_RANKED = 2000
"""Up to this many possible partners, all are scored."""
BUSIEST, STRONGEST, NEAR = 250, 400, 12


class LinkModel(ABC):
    """A predictor on a `GraphMemory`, which it may share with others."""

    def __init__(self, memory: GraphMemory) -> None:
        self.memory = memory

    def observe(self, snapshot: Snapshot) -> None:
        self.memory.observe(snapshot)

    @abstractmethod
    def score_numbers(self, ends: Numbers) -> Floats:
        """The scores of (n, 2) node numbers, with -1 for a node not seen yet."""

    def score(self, pairs: NDArray[np.object_]) -> Floats:
        """The scores of (n, 2) node ids."""
        return self.score_numbers(self.memory.nodes.find(pairs))

    @property
    def missing(self) -> tuple[str, ...]:
        """What training had, and the deployment lacks."""
        return ()

    def candidates(self, node: str, k: int) -> Numbers:
        """All possible partners, or among many: the node's own, its contacts' contacts and the busiest."""
        memory = self.memory
        own = memory.nodes.find(np.array([node], object))
        others = memory.side(int(memory.bipartite and not node.startswith(SIDES[1])))
        if len(others) > ALL_RANKED:
            keys = memory.pairs.keys
            pairs = np.flatnonzero((keys >> 32 == own) | (keys & LOW == own))
            ties = memory.pair_activity.sums(pairs, memory.tick)[:, 0, 3]
            strongest = keys[pairs[largest(ties, STRONGEST + k)]]
            near: NDArray[np.integer] = own
            for limit in (4, 6, 6) if memory.bipartite else (NEAR, NEAR):
                near = memory.contacts(near, limit)[1]
            degrees = memory.node_activity.sums(others, memory.tick)[:, 0]
            busiest = [others[largest(degrees[:, rate], BUSIEST + k)] for rate in (1, 3)]
            others = np.unique(np.concatenate([strongest >> 32, strongest & LOW, near.ravel(), *busiest]))
        return others[(others != own) & (others >= 0)]


def largest(values: NDArray[np.float32], count: int) -> Numbers:
    """The places of the `count` largest, with ties settled alike on every processor."""
    if len(values) <= count:
        return np.arange(len(values))
    least = np.partition(values, -count)[-count]
    return np.concatenate([np.flatnonzero(values > least), np.flatnonzero(values == least)])[:count]
