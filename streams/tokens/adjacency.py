"""Who was linked to whom, in one snapshot or in each of the last few."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import run_starts
from driftsim.streams.pairs import LOW, Numbers, buckets
from driftsim.streams.tokens.traces import PAIR_DECAYS, Traces


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Each pair has a bit for each snapshot, so a single look-up gives a slot's whole history."""

    pairs: Numbers
    """(E,) owner << 32 | neighbour, in both directions, sorted."""
    bits: NDArray
    """(E,) bit k is the snapshot k windows before the latest."""
    traces: Traces
    """(E, len(PAIR)) fading sums, which last for as long as the pair has a bit."""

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

    def followed_by(self, new: "Adjacency", length: int) -> tuple["Adjacency", NDArray[np.bool_]]:
        """The last `length` snapshots once `new` has come, and which of its pairs were in none before."""
        bits = np.concatenate([(self.bits << 1) & np.uint16((1 << length) - 1), new.bits])
        pairs = np.concatenate([self.pairs, new.pairs])
        traces = np.concatenate([self.traces * PAIR_DECAYS, new.traces])
        order = pairs.argsort(kind="stable")
        pairs = pairs.take(order)
        renewed = (pairs[1:] == pairs[:-1]).nonzero()[0]
        earlier, later = order.take(renewed), order.take(renewed + 1)
        bits[later] |= bits.take(earlier)
        traces[later] = traces.take(later, 0) + traces.take(earlier, 0)
        bits[earlier] = 0
        unseen = np.ones(len(new), bool)
        unseen[later - len(self)] = False
        rows = bits.take(order).nonzero()[0]
        kept = order.take(rows)
        return Adjacency(pairs.take(rows), bits.take(kept), traces.take(kept, 0)), unseen

    def renumbered(self, numbers: Numbers) -> "Adjacency":
        """With new numbers for its nodes, in the same order as the old."""
        return replace(self, pairs=numbers[self.pairs >> 32] << 32 | numbers[self.pairs & LOW])

    def owners(self) -> tuple[Numbers, Numbers]:
        """The nodes that have a pair, and the offsets between which their pairs lie."""
        owners = self.pairs >> 32
        starts = run_starts(owners)
        return owners[starts], np.append(starts, len(self))
