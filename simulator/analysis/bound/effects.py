"""Take each slot's own mean, trend or season out of a window's columns.

Each gives recursive residuals: the gap from the fit on earlier windows, scaled so that the squares sum to
those of the fit in hindsight. A window that only starts a mean gives zeros, and no degree of freedom.
"""

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import Floats

SEASONS = np.array([*range(2, 32), 48, 52, 96, 168])


class Means:
    """A mean for each slot and each phase of each period. Period 1 is the plain mean."""

    def __init__(self, periods: NDArray[np.int64], shape: tuple[int, int]) -> None:
        self._periods, self._offsets = periods, np.cumsum(periods) - periods
        self._means, self._counts = np.zeros((periods.sum(), *shape)), np.zeros(periods.sum())

    def remove(self, index: int, columns: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        phases = self._offsets + index % self._periods
        counts = self._counts[phases, None, None]
        gaps = columns - self._means[phases]
        self._means[phases] += gaps / (counts + 1)
        self._counts[phases] += 1
        gaps *= np.sqrt(counts / (counts + 1))
        return gaps, counts.ravel() > 0


class Levels(Means):
    """A mean for each slot that starts again after a jump. The jump itself still counts as unpredicted."""

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__(np.array([1]), shape)
        self._typical, self._seen = 0.0, 0

    def remove(self, index: int, columns: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        gaps, counted = super().remove(index, columns)
        # The median, so that a jump has to move most slots and not just the busiest.
        size = float(np.median(gaps[0, :, 0] ** 2))
        if self._seen >= 5 and size > 5 * self._typical > 0 and self._counts[0] > 5:
            self._counts[:], self._means[:] = 0, 0
        elif counted[0]:
            self._seen += 1
            self._typical += (size - self._typical) / self._seen
        return gaps, counted


class Trends:
    """A straight line in the window index for each slot."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._moments, self._sums = np.zeros((2, 2)), np.zeros((2, *shape))
        self._origin: int | None = None

    def remove(self, index: int, columns: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        self._origin = index if self._origin is None else self._origin
        time, gaps = np.array([1.0, index - self._origin]), np.zeros_like(columns)
        counted = self._moments[0, 0] >= 2
        if counted:
            weights = np.linalg.solve(self._moments, time)
            gaps = (columns - np.tensordot(weights, self._sums, 1)) / np.sqrt(1 + weights @ time)
        self._moments += np.outer(time, time)
        self._sums += time[:, None, None] * columns
        return gaps[None], np.array([counted])
