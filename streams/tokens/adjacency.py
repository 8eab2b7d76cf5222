"""Who was linked to whom, in one snapshot or in each of the last few."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import run_starts
from driftsim.streams.pairs import LOW, Numbers, buckets


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Each pair has a bit for each snapshot, so a single look-up gives a slot's whole history."""

    pairs: Numbers
    """(E,) owner << 32 | neighbour, in both directions, sorted."""
    bits: NDArray
    """(E,) bit k is the snapshot k windows before the latest."""

    def __len__(self) -> int:
        return len(self.pairs)

    def between(self, first: Numbers, second: Numbers, nodes: int) -> NDArray:
        """The bits of these pairs, or 0. All node numbers are below `nodes`."""
        # Filling a table costs about as much for 200 cells as a binary search does for one pair.
        if nodes * nodes < 200 * len(first):
            table = np.zeros(nodes * nodes, self.bits.dtype)
            table[(self.pairs >> 32) * nodes + (self.pairs & LOW)] = self.bits
            return table[first * nodes + second]
        wanted, found = first << 32 | second, np.zeros(len(first), self.bits.dtype)
        asked: Numbers | slice = slice(None)
        if 4 * len(wanted) > len(self):
            # Most pairs were never linked, and a table of hashes rules them out without a search.
            occupied = np.zeros(8 << len(self).bit_length(), bool)
            occupied[buckets(self.pairs, len(occupied))] = True
            asked = np.flatnonzero(occupied.take(buckets(wanted, len(occupied))))
        wanted = wanted[asked]
        at = self.pairs[:-1].searchsorted(wanted)
        found[asked] = self.bits[at] * (self.pairs[at] == wanted)
        return found

    def followed_by(self, new: Numbers, length: int) -> "Adjacency":
        """The last `length` snapshots, once one with the sorted pairs `new` has come."""
        bits = (self.bits << 1) & np.uint16((1 << length) - 1)
        pairs, bits = np.concatenate([self.pairs, new]), np.concatenate([bits, np.ones(len(new), np.uint16)])
        order = pairs.argsort(kind="stable")
        pairs, bits = pairs.take(order), bits.take(order)
        renewed = pairs[1:] == pairs[:-1]
        bits[:-1] |= renewed
        kept = bits != 0
        kept[1:] &= ~renewed
        rows = kept.nonzero()[0]
        return Adjacency(pairs.take(rows), bits.take(rows))

    def owners(self) -> tuple[Numbers, Numbers]:
        """The nodes that have a pair, and the offsets between which their pairs lie."""
        owners = self.pairs >> 32
        starts = run_starts(owners)
        return owners[starts], np.append(starts, len(self))
