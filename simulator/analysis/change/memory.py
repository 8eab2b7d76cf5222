"""Which pairs, nodes or categories were seen lately, in bounded space."""

from collections import deque
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import Floats, run_starts

Keys = NDArray[np.uint64]

MOST_KEYS = 2048
"""Of one window. Past that, a hash picks a sample, which is the same in every window."""
FEWEST_WAITING, FEWEST_KEPT = 6, 3


@dataclass(frozen=True)
class Horizon:
    """What "lately" means, in windows."""

    lag: int
    """The latest windows do not count, so that a break stays in sight this long."""
    span: int

    @classmethod
    def of(cls, source_windows: int) -> "Horizon":
        """Short enough to leave most of the source period as a reference."""
        return cls(min(max(source_windows // 4, FEWEST_WAITING), 20), min(max(source_windows // 7, 3), 20))


class Memory:
    """Hashed keys, each with the balance of its direction, from before the latest `lag` windows.

    It holds a fixed number of sightings, as many as its first `span` windows had, and not a fixed number
    of windows. Otherwise everything would look new after a quiet spell.
    """

    def __init__(self, horizon: Horizon) -> None:
        self._horizon = horizon
        self._limit = np.uint64(2**64 - 1)
        self._waiting: deque[tuple[int, Keys, Floats]] = deque()
        self._keys: Keys = np.empty(0, np.uint64)
        self._balances: Floats = np.empty(0)
        self._filling: list[int] | None = []

    def sample(self, keys: Keys) -> NDArray[np.intp]:
        """The positions of the distinct keys to `recall`.

        Their share halves when three windows running have too many, so that no burst thins it for good.
        """
        latest = [keys, *(waiting for _, waiting, _ in list(self._waiting)[-2:])]
        while all(np.count_nonzero(self.holds(each)) > MOST_KEYS for each in latest):
            self._limit >>= np.uint64(1)
        return np.flatnonzero(self.holds(keys))

    def holds(self, keys: Keys) -> NDArray[np.bool_]:
        """Whether each key is in the sample."""
        return keys <= self._limit

    def recall(self, index: int, keys: Keys, balances: Floats) -> tuple[NDArray[np.bool_], Floats] | None:
        """Whether each distinct key was seen lately, and its usual direction from -1 to 1.

        None until the memory has filled. The keys are then remembered.
        """
        while len(self._waiting) >= FEWEST_WAITING and self._waiting[0][0] <= index - self._horizon.lag:
            self._keep(*self._waiting.popleft())
        self._waiting.append((index, keys, balances))
        if self._filling is not None or not len(self._keys):
            return None
        order = self._keys.argsort()
        ordered = self._keys[order]
        starts = run_starts(ordered)
        places = ordered[starts].searchsorted(keys).clip(max=len(starts) - 1)
        seen = ordered[starts[places]] == keys
        # Drawn towards 0 where there are few sightings.
        usual = np.add.reduceat(self._balances[order], starts) / (np.diff(starts, append=len(order)) + 2)
        return seen, seen * usual[places]

    def _keep(self, index: int, keys: Keys, balances: Floats) -> None:
        size = int(np.count_nonzero(self.holds(self._keys)))
        # A burst must not crowd the memory. Nor may the oldest window always lose the same keys first.
        most = 1 + int(1.5 * median(len(waiting) for _, waiting, _ in self._waiting))
        order = np.random.default_rng(abs(index)).permutation(len(keys))[:most]
        keys, balances = np.append(self._keys, keys[order]), np.append(self._balances, balances[order])
        kept = np.flatnonzero(keys <= self._limit)
        if self._filling is None:
            kept = kept[-max(size, 1) :]
        else:
            self._filling.append(index)
            if len(self._filling) >= FEWEST_KEPT and index - self._filling[0] + 1 >= self._horizon.span:
                self._filling = None
        self._keys, self._balances = keys[kept], balances[kept]
