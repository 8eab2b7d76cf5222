"""Paths of length two and three between two nodes, along the contacts that each node keeps."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from driftsim.models.links.memory import CONTACTS, GraphMemory
from driftsim.streams.pairs import Numbers

PLACES = 2 * CONTACTS
"""Two nodes' lists are merged in a row of at most this length."""
STEPS = (4, 6, 8)
"""A path of length three takes one of the latest 4 contacts, one of its latest 6, and one of the end's 8."""
REACH = STEPS[0] * STEPS[1]
_BITS = 1 << np.arange(64, dtype=np.uint64)

Weights = NDArray[np.float32]


class Lists:
    """Some nodes' lists of distinct other nodes, each member with a row of weights."""

    def __init__(self, members: NDArray[np.int32], weights: Weights) -> None:
        """`members` are padded with -1, and `weights` has a row for each true one, in order."""
        present = members >= 0
        self.sizes = present.sum(axis=1)
        self.starts = self.sizes.cumsum() - self.sizes
        owners, true = np.repeat(np.arange(len(members)), self.sizes), members[present]
        places = np.arange(len(true)) - self.starts.take(owners)
        # A member's place rides in its lowest bits. Padding is negative.
        self.tagged = np.full(members.shape, -1, np.int32)
        self.tagged.put(owners * members.shape[1] + places, true * PLACES + places)
        self.weights = weights
        self.signature = np.zeros(len(members), np.uint64)
        """Lists whose signatures share no bit share no member."""
        np.bitwise_or.at(self.signature, owners, _BITS.take(true & 63))

    def products(self, other: "Lists", first: Numbers, second: Numbers) -> Weights:
        """For each own list and other's list, the sum over their common members of the product of weights."""
        asked = np.flatnonzero(self.signature.take(first) & other.signature.take(second))
        count, first, second = len(first), first.take(asked), second.take(asked)
        # Sorting both lists together puts a common member twice in a row, and the other's second.
        merged = np.hstack([self.tagged.take(first, axis=0), other.tagged.take(second, axis=0) | CONTACTS])
        merged.sort(axis=1)
        flat, width = merged.ravel(), merged.shape[1]
        at = np.flatnonzero(((flat[1:] ^ flat[:-1]).view(np.uint32) < PLACES) & (flat[1:] >= 0))
        at = at[(at + 1) & (width - 1) > 0]
        pair = at // width
        own = self.starts.take(first).take(pair) + (flat.take(at) & (CONTACTS - 1))
        theirs = other.starts.take(second).take(pair) + (flat.take(at + 1) & (CONTACTS - 1))
        terms = self.weights.take(own, axis=0) * other.weights.take(theirs, axis=0)
        return _totals(terms, np.bincount(asked.take(pair), minlength=count))


class Paths:
    """What some nodes' contacts say of any pair of them."""

    def __init__(self, memory: GraphMemory, nodes: Numbers) -> None:
        pairs, partners = memory.contacts(nodes)
        present = pairs >= 0
        ties = memory.pair_activity.sums(pairs[present], memory.tick)[:, 0]
        degrees = memory.node_activity.totals(partners[present], 2)[:, None]
        weights = np.sqrt(np.concatenate([np.ones_like(degrees), 4 / degrees, ties], axis=1))
        self._contacts = Lists(partners, weights)
        self.degrees = self._contacts.sizes
        self._scales = 1 / np.sqrt(_totals(ties, self._contacts.sizes) + np.float32(0.01))
        near = np.broadcast_to(np.arange(CONTACTS) < STEPS[2], present.shape)[present]
        self._near = Lists(partners[:, : STEPS[2]], weights[near][:, [0, 1, 4]])
        self._reach = _reach(two_steps(memory, nodes, partners))

    def between(self, first: Numbers, second: Numbers) -> tuple[Weights, Weights, Weights]:
        """For pairs of rows: paths of length two, the cosines of the ends' ties, and paths of length three.

        Paths are counted plainly, with less weight on those through hubs, and by the strength of their ties.
        """
        two = self._contacts.products(self._contacts, first, second)
        cosines = two[:, 2:] * (self._scales.take(first, axis=0) * self._scales.take(second, axis=0))
        return two, cosines, self._reach.products(self._near, first, second)


def two_steps(memory: GraphMemory, nodes: Numbers, partners: NDArray[np.int32]) -> NDArray[np.int32]:
    """(nodes, REACH) where paths of length two end, with repeats; -1 if there is none or it leads back."""
    reached = memory.contacts(partners[:, : STEPS[0]], STEPS[1])[1].reshape(len(nodes), REACH)
    return np.where(reached == nodes[:, None], -1, reached)


def _reach(reached: NDArray[np.int32]) -> Lists:
    reached.sort(axis=1)
    fresh = np.ones(reached.shape, bool)
    fresh[:, 1:] = reached[:, 1:] != reached[:, :-1]
    starts = np.flatnonzero(fresh)
    counts = np.diff(starts, append=fresh.size)[reached.take(starts) >= 0]
    return Lists(np.where(fresh, reached, -1), counts.astype(np.float32)[:, None])


def _totals(rows: Weights, sizes: Numbers) -> Weights:
    """The sums of runs of rows. A sparse product is several times faster than `np.add.reduceat`."""
    starts = np.append(0, sizes.cumsum())
    return (
        csr_array((np.ones(len(rows), np.float32), np.arange(len(rows)), starts), (len(sizes), len(rows)))
        @ rows
    )
