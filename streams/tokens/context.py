"""What a generator may know about each centre before a window is revealed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import grown, sealed
from driftsim.streams.timeline import DAY

WEEKDAYS = slice(-7, None)


@dataclass(frozen=True, eq=False)
class Context:
    packed: NDArray[np.uint16]
    """(P, D) each slot's history; bit k is the snapshot k + 1 windows ago."""
    length: int
    features: NDArray[np.float32]
    """(P, F) each centre's recent degree, then 8 harmonics of the time of day and the 7 weekdays."""

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, rows: NDArray | slice) -> "Context":
        return Context(self.packed[rows], self.length, self.features[rows])

    @cached_property
    def histories(self) -> NDArray[np.bool_]:
        """(P, L, D) the earlier tokens over each roster, oldest first."""
        narrow: type[np.unsignedinteger] = np.uint8 if self.length <= 8 else np.uint16
        ages = (1 << np.arange(self.length)[::-1, None]).astype(narrow)
        return sealed((self.packed.astype(narrow)[:, None, :] & ages) != 0)

    @staticmethod
    def join(parts: Sequence["Context"]) -> "Context":
        packed = np.concatenate([part.packed for part in parts])
        return Context(packed, parts[0].length, np.concatenate([part.features for part in parts]))


class RecentDegrees:
    """Each node's degree, halved with each window. Unlike a token, it is not capped at N - 1.

    Slower averages were worse inputs: they are still filling up while the generator is trained.
    """

    def __init__(self) -> None:
        self._sums, self._updated = np.zeros(0), np.zeros(0, np.int64)

    def at(self, nodes: NDArray[np.int64], index: int) -> NDArray[np.float64]:
        return self._sums[nodes] * np.exp2(self._updated[nodes] - index)

    def observe(self, nodes: NDArray[np.int64], degrees: NDArray[np.int64], index: int) -> None:
        room = nodes.max() + 1
        self._sums, self._updated = grown(self._sums, room), grown(self._updated, room)
        self._sums[nodes], self._updated[nodes] = self.at(nodes, index) + degrees, index


def pool_features(degrees: NDArray[np.float64], start: float, seconds: float | None) -> NDArray[np.float32]:
    """`Context.features`. The calendar's are zero where a window of `seconds` spans their whole cycle."""
    features = np.zeros((len(degrees), 16), np.float32)
    features[:, 0] = np.log1p(degrees) / 2
    if seconds is not None and seconds < DAY:
        angles = 2 * np.pi * np.arange(1, 5) * (start % DAY) / DAY
        features[:, 1:9] = np.concatenate([np.sin(angles), np.cos(angles)])
    if seconds is not None and seconds < 7 * DAY:
        features[:, 9 + int(start // DAY) % 7] = 1
    return features
