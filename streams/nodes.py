"""Dense numbers for node ids."""

from itertools import repeat

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.arrays import grown

FEWEST_INDEXED = 4096


class NodeIndex:
    """Numbers nodes in order of first appearance, so no number depends on a later snapshot.

    A pandas index finds many ids in half the time of a dict, but cannot grow. So the latest nodes wait in
    a dict, and the index is built again once they are a quarter of all.
    """

    def __init__(self) -> None:
        self._indexed = pd.Index([], dtype=object)
        self._latest: dict[str, int] = {}
        self._ids: NDArray[np.object_] = np.empty(0, object)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def ids(self) -> NDArray[np.object_]:
        return self._ids[: self._count]

    def find(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        """The numbers of `ids`, in their shape, with -1 for a node not seen yet."""
        flat = ids.ravel()
        if len(self._latest) == self._count:
            return self._among_latest(flat).reshape(ids.shape)
        numbers = self._indexed.get_indexer(pd.Index(flat, dtype=object, copy=False))
        missing = np.flatnonzero(numbers < 0)
        numbers[missing] = self._among_latest(flat[missing])
        return numbers.reshape(ids.shape)

    def add(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        """The numbers of distinct `ids`, giving the next free ones to those not seen yet."""
        numbers = self.find(ids)
        new = np.flatnonzero(numbers < 0)
        if len(new):
            first, self._count = self._count, self._count + len(new)
            numbers[new] = np.arange(first, self._count)
            self._ids = grown(self._ids, self._count, "")
            self._ids[first : self._count] = ids[new]
            if len(self._latest) + len(new) > max(FEWEST_INDEXED, self._count // 4):
                self._indexed, self._latest = pd.Index(self.ids, dtype=object), {}
            else:
                self._latest.update(zip(ids[new].tolist(), range(first, self._count), strict=True))
        return numbers

    def _among_latest(self, ids: NDArray[np.object_]) -> NDArray[np.int64]:
        return np.fromiter(map(self._latest.get, ids.tolist(), repeat(-1)), np.int64, len(ids))
