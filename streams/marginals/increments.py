"""The increments of the marginals, and what Theorem 7 makes of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class IncrementStatistics:
    mean: float
    mean_squared: float
    """mu^2. Pooled, it is the mean of the slots' squares, since each slot has its own trend."""
    variance: float
    autocorrelation: float | None
    sign_persistence: float | None
    """How often an increment has the sign of the one before, where either is not zero."""
    threshold: float
    """v (1 - 2 rho), which mu^2 must pass."""
    extrapolation_wins: bool


class Increments:
    """Running sums over runs of three consecutive windows."""

    def __init__(self, slots: int) -> None:
        self.count = 0
        self._recent: dict[int, NDArray[np.float64]] = {}
        self._sums = np.zeros((5, slots))

    def update(self, index: int, marginal: NDArray[np.float64]) -> None:
        self._recent = {i: row for i, row in self._recent.items() if i >= index - 2} | {index: marginal}
        if len(self._recent) == 3:
            before, now = np.diff(list(self._recent.values()), axis=0)
            moved = (before != 0) | (now != 0)
            self._sums += [
                (before + now) / 2,
                (before**2 + now**2) / 2,
                before * now,
                before * now > 0,
                moved,
            ]
            self.count += 1

    def statistics(self, slot: int | None = None) -> IncrementStatistics | None:
        """For one slot, or pooled over all. None before there are two runs."""
        if self.count < 2:
            return None
        means, squares, products, kept, moved = (
            self._sums[:, slice(None) if slot is None else [slot]] / self.count
        )
        variance, covariance = float((squares - means**2).mean()), float((products - means**2).mean())
        mean_squared, threshold = float((means**2).mean()), variance - 2 * covariance
        return IncrementStatistics(
            mean=float(means.mean()),
            mean_squared=mean_squared,
            variance=max(variance, 0.0),
            autocorrelation=covariance / variance if variance > 1e-12 * mean_squared else None,
            sign_persistence=float(kept.sum() / moved.sum()) if moved.any() else None,
            threshold=threshold,
            extrapolation_wins=mean_squared > threshold,
        )
