"""Paths of length two and three between two nodes, along the contacts that each node keeps."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from driftsim.models.links.memory import CONTACTS, GraphMemory
from driftsim.streams.pairs import Numbers

PLACES = 2 * CONTACTS
"""Two nodes' lists are merged in a row of this length."""
STEPS = (6, 8)
"""A node reaches the latest 8 contacts of each of its latest 6."""
REACH = STEPS[0] * STEPS[1]


class Lists:
    """A few nodes' lists of distinct other nodes, each member with a row of weights."""

    def __init__(self, members: Numbers, weights: NDArray[np.float32], first_place: int = 0) -> None:
        """`members` are padded with -1, and `weights` has a row for each true one, in order."""
        places = np.arange(members.shape[1]) + first_place
        present = members >= 0
        # A member's place rides in its lowest bits. Padding differs by place, so it never matches.
        self.tagged = (np.where(present, members, -1 - places) * PLACES + places).astype(np.int32)
        self.rows = present.cumsum(dtype=np.int32).reshape(members.shape) - 1
        self.weights = weights
        bits = np.left_shift(present.astype(np.uint64), (members % 64).astype(np.uint64))
        self.signature = np.bitwise_or.reduce(bits, axis=1)
        """Lists whose signatures share no bit share no member."""

    def products(self, other: "Lists", ends: Numbers) -> NDArray[np.float32]:
        """For each (own list, other's list), the sum over their common members of the product of weights."""
        asked = np.flatnonzero(self.signature.take(ends[:, 0]) & other.signature.take(ends[:, 1]))
        first, second = ends[asked, 0], ends[asked, 1]
        # Sorting both lists together puts a common member twice in a row.
        merged = np.concatenate([self.tagged.take(first, axis=0), other.tagged.take(second, axis=0)], axis=1)
        merged.sort(axis=1)
        flat = merged.ravel()
        at = np.flatnonzero((flat[1:] ^ flat[:-1]).view(np.uint32) < PLACES)
        at = at[at & (PLACES - 1) != PLACES - 1]
        pair, width = at // PLACES, self.tagged.shape[1]
        own = self.rows.take(first.take(pair) * width + (flat.take(at) & (PLACES - 1)))
        theirs = other.rows.take(
            second.take(pair) * (PLACES - width) + (flat.take(at + 1) & (PLACES - 1)) - width
        )
        terms = self.weights.take(own, axis=0) * other.weights.take(theirs, axis=0)
        starts = np.bincount(asked.take(pair) + 1, minlength=len(ends) + 1).cumsum()
        return (
            csr_array((np.ones(len(at), np.float32), np.arange(len(at)), starts), (len(ends), len(at)))
            @ terms
        )


class Paths:
    """What some nodes' contacts say of any pair of them."""

    def __init__(self, memory: GraphMemory, nodes: Numbers) -> None:
        pairs, partners = memory.contacts(nodes)
        present = pairs >= 0
        ties = memory.pair_activity.sums(pairs[present], memory.tick)[:, 0]
        degrees = memory.node_activity.sums(partners[present], memory.tick)[:, 2, -1:]
        weights = np.sqrt(np.concatenate([np.ones_like(degrees), 4 / degrees, ties], axis=1))
        self._contacts = Lists(partners, weights), Lists(partners, weights, CONTACTS)
        starts = np.append(0, present.sum(axis=1).cumsum())
        owners = csr_array(
            (np.ones(len(ties), np.float32), np.arange(len(ties)), starts), (len(nodes), len(ties))
        )
        self._norms = np.sqrt(owners @ ties + np.float32(0.01))
        near = present[:, : PLACES - REACH]
        chosen = self._contacts[0].rows[:, : PLACES - REACH][near]
        self._near = Lists(partners[:, : PLACES - REACH], weights[chosen][:, [0, 1, 4]], REACH)
        self._reach = _reach(memory, nodes, partners)

    def between(self, ends: Numbers) -> list[NDArray[np.float32]]:
        """For (pairs, 2) rows: paths of length two, the cosines of the ends' ties, and paths of length three.

        Paths are counted plainly, with less weight on those through hubs, and by the strength of their ties.
        """
        two = self._contacts[0].products(self._contacts[1], ends)
        cosines = two[:, 2:] / (self._norms.take(ends[:, 0], axis=0) * self._norms.take(ends[:, 1], axis=0))
        return [two, cosines, self._reach.products(self._near, ends)]


def two_steps(memory: GraphMemory, nodes: Numbers, partners: Numbers) -> Numbers:
    """(nodes, REACH) where paths of length two end, with repeats; -1 if there is none or it leads back."""
    reached = memory.contacts(partners[:, : STEPS[0]], STEPS[1])[1].reshape(len(nodes), REACH)
    return np.where(reached == nodes[:, None], -1, reached)


def _reach(memory: GraphMemory, nodes: Numbers, partners: Numbers) -> Lists:
    reached = np.sort(two_steps(memory, nodes, partners), axis=1)
    fresh = np.ones(reached.shape, bool)
    fresh[:, 1:] = reached[:, 1:] != reached[:, :-1]
    starts = np.flatnonzero(fresh)
    counts = np.diff(starts, append=fresh.size)[reached.take(starts) >= 0]
    return Lists(np.where(fresh, reached, -1), counts.astype(np.float32)[:, None])
