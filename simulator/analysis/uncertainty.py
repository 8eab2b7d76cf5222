"""Means over windows, with errors that allow for neighbouring windows being alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


def known_mean(values: Iterable[float | None]) -> float | None:
    """An undefined figure stays out of a mean."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


@dataclass(frozen=True)
class Mean:
    value: float
    error: float
    freedom: float

    @classmethod
    def of(cls, series: ArrayLike, most_alike: float = 0.9) -> "Mean":
        """With lag-one autocorrelation r, n windows are worth n (1 - r) / (1 + r) independent ones."""
        values = np.asarray(series, float)
        gaps = values - values.mean()
        if len(values) < 3:
            return cls(float(values.mean()), np.inf, 1.0)
        alike = np.clip(gaps[1:] @ gaps[:-1] / (gaps @ gaps), 0, most_alike) if gaps.any() else 0.0
        worth = max(len(values) * (1 - alike) / (1 + alike), 2.0)
        return cls(float(values.mean()), float(values.std(ddof=1) / worth**0.5), worth - 1)

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        reach = float(stdtrit(self.freedom, (1 + level) / 2)) * self.error
        return self.value - reach, self.value + reach

    def log_ratio(self, other: "Mean") -> "Mean":
        """log(self / other) for two separate spans, with Welch's degrees of freedom."""
        mine, theirs = (self.error / self.value) ** 2, (other.error / other.value) ** 2
        known = 0 < mine + theirs < np.inf
        freedom = (
            (mine + theirs) ** 2 / (mine**2 / self.freedom + theirs**2 / other.freedom) if known else 1.0
        )
        return Mean(float(np.log(self.value / other.value)), (mine + theirs) ** 0.5, freedom)
