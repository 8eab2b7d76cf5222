"""Which bit of a token means what."""

from math import isqrt

import numpy as np
from numpy.typing import NDArray


class Layout:
    """N presence slots, then the strict upper triangle row by row: D = N + N(N-1)/2.

    >>> Layout(3).names
    ['centre', 'node 1', 'node 2', 'edge 0-1', 'edge 0-2', 'edge 1-2']
    """

    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        self.slots = nodes * (nodes + 1) // 2
        # The two places of each edge slot.
        self.first, self.second = np.triu_indices(nodes, 1)
        self.contacts = np.arange(1, nodes)
        # A spoke is a contact's edge to the centre, so it repeats that contact's presence bit.
        self.spokes = np.arange(nodes, 2 * nodes - 1)
        self.links = np.arange(2 * nodes - 1, self.slots)
        # (2, D) the presence slots that must be on for each slot to be on.
        self.needs = np.hstack([np.zeros((2, nodes), np.int64), [self.first, self.second]])

    @classmethod
    def of(cls, slots: int) -> "Layout":
        return cls((isqrt(8 * slots + 1) - 1) // 2)

    @property
    def names(self) -> list[str]:
        edges = [f"edge {i}-{j}" for i, j in zip(self.first, self.second, strict=True)]
        return ["centre", *(f"node {i}" for i in self.contacts), *edges]

    def possible(self, tokens: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(P, D) the slots whose ends are present."""
        return tokens.take(self.needs[0], 1) & tokens.take(self.needs[1], 1)

    def valid(self, tokens: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(P,) which tokens are ego-networks: no edge without its ends, no contact without its spoke."""
        # Slot-major, so that the gathers copy whole rows.
        slots = np.ascontiguousarray(tokens.T)
        dangling = (slots > slots[self.needs[0]] & slots[self.needs[1]]).any(0)
        return ~dangling & (slots[self.contacts] == slots[self.spokes]).all(0)

    def feasible(self, target: NDArray[np.float64]) -> NDArray[np.float64]:
        """Cap each slot's marginal by those it depends on. The slots are the last axis."""
        capped = target.copy()
        contacts = np.minimum((target[..., self.contacts] + target[..., self.spokes]) / 2, target[..., :1])
        capped[..., self.contacts] = capped[..., self.spokes] = contacts
        return np.minimum(capped, capped[..., self.needs].min(-2))

    def decode(
        self, tokens: NDArray[np.bool_], rosters: NDArray[np.object_]
    ) -> tuple[NDArray[np.int64], NDArray[np.object_]]:
        """Each edge's token, and its (E, 2) ids. A free place, filled by a newcomer, gets a placeholder."""
        placeholders = np.array([f"new:{place}" for place in range(self.nodes)], object)
        ids = np.where(np.equal(rosters, np.array(None)), placeholders, rosters)
        rows, edges = np.nonzero(tokens[:, self.nodes :])
        return rows, ids[rows[:, None], self.needs[:, self.nodes + edges].T]
