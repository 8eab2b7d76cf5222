"""Dense numbers for pairs of nodes."""

import numpy as np

from driftsim.streams.arrays import grown
from driftsim.streams.pairs import Numbers, buckets


class PairIndex:
    """Numbers pair keys in order of first appearance.

    A hash table with linear probing, in arrays: a dict would take five times the memory, and a sorted
    array would make each window cost as much as all the pairs before it.
    """

    def __init__(self) -> None:
        self._count = 0
        self._keys = np.zeros(1, np.int64)
        self._table = np.full(1024, -1, np.int32)

    def __len__(self) -> int:
        return self._count

    @property
    def keys(self) -> Numbers:
        return self._keys[: self._count]

    def find(self, keys: Numbers) -> Numbers:
        """The numbers of `keys`, with -1 for a pair not seen yet."""
        return self._table.take(self._places(keys)).astype(np.int64)

    def add(self, keys: Numbers) -> Numbers:
        """The numbers of distinct `keys`, giving the next free ones to those not seen yet."""
        numbers = self.find(keys)
        new = np.flatnonzero(numbers < 0)
        waiting = numbers[new] = self._count + np.arange(len(new))
        self._count += len(new)
        self._keys = grown(self._keys, self._count)
        self._keys[waiting] = keys[new]
        if 3 * self._count > len(self._table):
            self._table = np.full(1 << (3 * self._count).bit_length(), -1, np.int32)
            waiting = np.arange(self._count)
        while len(waiting):
            places = self._places(self._keys[waiting])
            self._table[places] = waiting
            waiting = waiting[self._table[places] != waiting]
        return numbers

    def _places(self, keys: Numbers) -> Numbers:
        """Where each key is, or the empty place where it would go."""
        size = len(self._table)
        places = buckets(keys, size)
        held = self._table.take(places)
        waiting = np.flatnonzero((held >= 0) & (self._keys.take(held) != keys))
        while len(waiting):
            places[waiting] = moved = (places.take(waiting) + 1) & (size - 1)
            held = self._table.take(moved)
            waiting = waiting[(held >= 0) & (self._keys.take(held) != keys.take(waiting))]
        return places
