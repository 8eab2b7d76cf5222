"""Decayed counts that cost nothing while their owner is idle."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import grown
from driftsim.streams.nodes import with_spare

RATES = np.array([0.0, 0.5, 0.8, 0.95, 0.99, 1.0])
"""From the latest snapshot alone to the whole past."""


@cache
def _decay(amounts: int) -> NDArray[np.float32]:
    """(ages, amounts, rates), repeated for each amount because numpy broadcasts slowly over short axes."""
    powers = RATES ** np.arange(2048)[:, None, None]
    # Denormal numbers would slow every product that they enter.
    return np.where(powers > 1e-12, powers, 0).astype(np.float32).repeat(amounts, axis=1)


class Activity:
    """For each node or pair: the sums of rate^age over its amounts, and when it was first and last active.

    Time is in ticks, one for each snapshot that has an edge. A row is brought up to date only when it is
    read or written. Row -1 is never written, so it stands for an owner that was never active.
    """

    def __init__(self, amounts: int) -> None:
        self._sums = np.zeros((1, amounts, len(RATES)), np.float32)
        self.first = np.zeros(1, np.int32)
        self.last = np.zeros(1, np.int32)

    def sums(self, rows: NDArray[np.integer], tick: int) -> NDArray[np.float32]:
        """(*rows, amounts, rates) as of `tick`."""
        sums = self._sums.take(rows, axis=0)
        sums *= _decay(sums.shape[-2]).take(tick - self.last.take(rows), axis=0, mode="clip")
        return sums

    def totals(self, rows: NDArray[np.integer], amount: int) -> NDArray[np.float32]:
        """One amount over the whole past."""
        return self._sums[rows, amount, -1]

    def add(self, rows: NDArray[np.int64], amounts: NDArray[np.float32], tick: int) -> None:
        """Count (rows, amounts) at `tick`, which is 1 or more. Rows are distinct."""
        room = int(rows.max()) + 2
        self._sums, self.first, self.last = (grown(a, room) for a in (self._sums, self.first, self.last))
        self._sums[rows] = self.sums(rows, tick) + amounts[..., None]
        self.first[rows[self.last[rows] == 0]] = tick
        self.last[rows] = tick

    def keep(self, rows: NDArray[np.int64]) -> None:
        self._sums, self.first, self.last = (with_spare(a, rows) for a in (self._sums, self.first, self.last))
