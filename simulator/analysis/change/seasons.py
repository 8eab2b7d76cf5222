"""The season that the source period shows, and each signal's part in it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import fdtrc

from driftsim.streams.arrays import Floats
from driftsim.streams.timeline import DAY, YEAR

LONGEST = 168
CALENDAR = (3600, DAY, 7 * DAY, YEAR)
# How rarely chance may give a season: one that the calendar suggests, and any other.
LIKELY, UNLIKELY = 1e-3, 1e-6


@dataclass(frozen=True)
class Season:
    profile: Floats
    """(length, columns) what each phase adds to a signal. Window 0 has phase 0."""

    @property
    def length(self) -> int:
        return len(self.profile)

    def at(self, indexes: np.ndarray | int) -> Floats:
        return self.profile[indexes % self.length]

    @classmethod
    def fit(cls, indexes: np.ndarray, values: Floats, seconds: float | None) -> "Season":
        """From (windows, columns) values with NaN, in consecutive windows that last `seconds` each."""
        known = np.isfinite(values)
        filled = np.where(known, values, _means(np.zeros_like(indexes), values, 1))
        low, high = np.quantile(filled, [0.03, 0.97], axis=0)
        filled = filled.clip(low, high)
        # Autocorrelation is taken out first, or any slow wander would pass for a long season.
        filled -= filled.mean(0)
        alike = ((filled[1:] * filled[:-1]).sum(0) / ((filled**2).sum(0) + 1e-12)).clip(0, 0.6)
        fresh = np.where(known[1:], filled[1:] - alike * filled[:-1], np.nan)
        calendar = {round(cycle / seconds) for cycle in CALENDAR} if seconds else set()
        others = [length for length in range(2, LONGEST + 1) if length not in calendar]
        length = 1
        # A week is looked for on top of a day.
        while True:
            chances = {
                longer: _chance(indexes[1:], fresh, length, longer).min()
                / (LIKELY if longer in calendar else UNLIKELY)
                for longer in (*calendar, *others)
                if length < longer <= len(values) / 2 and longer % length == 0
            }
            if min(chances.values(), default=1) >= 1:
                break
            length = min(chances, key=lambda longer: (chances[longer], longer))
        if length == 1:
            return cls(np.zeros((1, values.shape[1])))
        gaps = np.where(known, filled - uniform_filter1d(filled, length, axis=0, mode="reflect"), np.nan)
        profile = _means(indexes % length, gaps, length)
        seasonal = _chance(indexes[1:], fresh, 1, length) < 0.05
        return cls((profile - profile.mean(0)) * seasonal)


def _means(phases: np.ndarray, values: Floats, length: int) -> Floats:
    """(length, columns), and 0 where nothing is known."""
    known, width = np.isfinite(values), values.shape[1]
    cells = (phases[:, None] * width + np.arange(width))[known]
    sums, counts = (np.bincount(cells, weights, length * width) for weights in (values[known], None))
    return (sums / np.maximum(counts, 1)).reshape(length, width)


def _chance(indexes: np.ndarray, values: Floats, shorter: int, longer: int) -> Floats:
    """For each column, the F test's p-value for the longer season's means against the shorter's."""
    rough, fine = (
        np.nansum((values - _means(indexes % length, values, length)[indexes % length]) ** 2, axis=0) + 1e-9
        for length in (shorter, longer)
    )
    freedom = np.isfinite(values).sum(0) - longer
    ratio = (rough - fine).clip(0) / (longer - shorter) / (fine / np.maximum(freedom, 1))
    return np.where(
        freedom >= max(longer - 1, 6), fdtrc(longer - shorter, np.maximum(freedom, 1), ratio), 1.0
    )
