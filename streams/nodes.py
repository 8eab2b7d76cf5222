"""Dense numbers for node ids."""

from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import grown


class NodeIndex:
    """Numbers nodes in order of first appearance, so no number depends on a later snapshot."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._ids: NDArray[np.object_] = np.empty(0, object)

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def ids(self) -> NDArray[np.object_]:
        return self._ids[: len(self)]

    def find(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        """The numbers of `ids`, in their shape, with -1 for a node not seen yet."""
        numbers = map(self._numbers.get, ids.ravel().tolist(), repeat(-1))
        return np.fromiter(numbers, np.int64, ids.size).reshape(ids.shape)

    def add(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        """The numbers of distinct `ids`, giving the next free ones to those not seen yet."""
        numbers = self.find(ids)
        new = np.flatnonzero(numbers < 0)
        if len(new):
            first, last = len(self), len(self) + len(new)
            numbers[new] = np.arange(first, last)
            self._ids = grown(self._ids, last, "")
            self._ids[first:last] = ids[new]
            self._numbers.update(zip(ids[new].tolist(), range(first, last), strict=True))
        return numbers
