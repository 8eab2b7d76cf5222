"""Each signal's latest windows, cleaned of seasons and bursts, and held against its reference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.analysis.change import steps
from driftsim.simulator.analysis.change.measuring import SHOWN, SIZE, TESTED
from driftsim.simulator.analysis.change.seasons import Season
from driftsim.simulator.analysis.change.signals import COLUMNS, COUNTS
from driftsim.streams.arrays import Floats

RECENT = 128
"""How many windows back a change can be dated."""
LASTING = 5
"""A change holds for this many windows. Anything shorter is a burst, and is trimmed."""
TRIM = 2.0
"""In standard deviations from the median of the neighbouring windows."""
FEWEST_BEFORE = 8
_COUNTED = 2 * len(COUNTS)
"""The first columns are counts, whose noise follows from their expected size."""

LEAST = np.array([signal.least for signal in COLUMNS])
_LOG = np.array([signal.scale == "log" for signal in COLUMNS])
_TRUST, _ODDS = np.array([(0.9 if signal.lingers else 1, signal.odds) for signal in COLUMNS]).T[..., None]
_RAW, _CLEAN, _NOISE, _SHOWN, _SHARE = range(5)


@dataclass(frozen=True)
class Dates:
    """(columns, dates) for a step at each of `windows`."""

    windows: NDArray[np.int64]
    evidence: Floats
    """The log of the Bayes factor times the date's prior chance, or -inf where the date is ruled out."""
    size: Floats
    error: Floats
    enough: NDArray[np.bool_]
    """Whether there are enough known windows on both sides."""


class Scan:
    """Bounded in memory and in time. A window that leaves the latest RECENT joins the reference's sums if
    it is part of the reference, and is otherwise forgotten."""

    def __init__(
        self, indexes: NDArray[np.int64], source: Floats, seconds: float | None, earliest: int
    ) -> None:
        """`source` is (windows, 3, columns). It sets the season and the scales, and is yet to be added."""
        width = len(COLUMNS)
        self.season = Season.fit(indexes, source[:, TESTED], seconds)
        self._later = earliest - max(indexes[-1] + 1 - earliest, FEWEST_BEFORE)
        self._patience = max(len(indexes), 20)
        self._earliest, self._reference_end = np.full(width, earliest), np.full(width, indexes[-1] + 1)
        self._windows = indexes[:1] - 1
        self._rows = np.full((5, width, 1), np.nan)
        self._sums, self._totals = np.zeros((4, len(steps.PHI), width)), np.zeros((2, width))
        self._centre, self._extra, self._spread = np.zeros(width), np.ones(width), np.ones(width)
        values = source[:, TESTED] - self.season.at(indexes)
        values[indexes < self._later, : len(COUNTS)] = np.nan
        self._centre = _median(values.T)
        rows = np.stack(
            [self._row(index, reading) for index, reading in zip(indexes, source, strict=True)], -1
        )
        for column in range(width):
            self._measure_noise(column, rows[:, column])

    def add(self, index: int, reading: Floats) -> None:
        if len(self._windows) > RECENT:
            kept = self._windows[1] < self._reference_end
            self._sums += steps.terms(*self._series(slice(2)))[..., 0] * kept
            self._totals += self._amounts(slice(1, 2)) * kept
            self._windows, self._rows = self._windows[1:], self._rows[..., 1:]
        self._windows = np.append(self._windows, index)
        self._rows = rows = np.concatenate([self._rows, self._row(index, reading)[..., None]], -1)
        # A window's neighbours are all known LASTING - 1 windows later, and until then it is trimmed afresh.
        median = _median(rows[_RAW, :, 1 - 2 * LASTING :])[:, None]
        latest = slice(-LASTING, None)
        # Counts of a few things come in jumps, which are no bursts.
        reach = np.maximum(TRIM * self._deviations(latest), 3 * rows[_NOISE, :, latest] ** 0.5)
        rows[_CLEAN, :, -LASTING:] = rows[_RAW, :, -LASTING:].clip(median - reach, median + reach)

    def dates(self) -> Dates:
        values, weights = self._series(slice(None))
        windows, known = self._windows[1:], weights[:, 1:] > 0
        before = self._sums[0, 0, :, None] + known.cumsum(1) - known
        enough = (before >= FEWEST_BEFORE) & (known[:, ::-1].cumsum(1)[:, ::-1] >= LASTING)
        evidence, size, error = np.zeros((3, *known.shape))
        if (live := enough.any(1)).any():
            floor = (0.5 - self._spread**2).clip(0) + (LEAST / 4) ** 2 * np.max(weights, axis=1) ** 2
            found = steps.Steps.of(values[live], weights[live], self._sums[..., live], floor[live])
            evidence[live], size[live], error[live] = found.evidence, found.size, found.error
        evidence = _TRUST * evidence + np.log(_ODDS)
        # These chances sum to 1 over all dates to come.
        waited = (windows - self._earliest[:, None]).clip(0) + self._patience
        evidence += np.log(self._patience / (waited * (waited + 1.0)))
        allowed = enough & known & (windows >= self._earliest[:, None]) & (np.abs(size) >= LEAST[:, None])
        return Dates(windows, np.where(allowed, evidence, -np.inf), size, error, enough)

    def around(self, window: int) -> tuple[Floats, Floats]:
        """Each signal's mean in its own unit, before a window and from it on. NaN if it has none."""
        place = max(int(self._windows.searchsorted(window)), 1)
        before, after = self._totals + self._amounts(slice(1, place)), self._amounts(slice(place, None))
        with np.errstate(invalid="ignore"):
            return before[0] / before[1], after[0] / after[1]

    def holds(self, column: int, window: int) -> bool:
        """Whether the latest windows are still at the level that began in this one."""
        values = self._rows[_CLEAN, column]
        known = np.isfinite(values)
        before, after = values[known & (self._windows < window)], values[known & (self._windows >= window)]
        level = np.median(before) if len(before) >= FEWEST_BEFORE else 0
        step = after.mean() - level
        # What is left of a trimmed burst looks like a small step.
        trimmed = np.count_nonzero(((self._rows[_RAW, column] - values) * step)[-2 * LASTING :] > step**2)
        return bool(trimmed < 2 and (after[-LASTING:].mean() - level) * step >= step**2 / 2)

    def far_off(self) -> NDArray[np.bool_]:
        """Whether the latest three windows may be the start of a break."""
        scores = self._rows[_RAW, :, -3:] / self._deviations(slice(-3, None))
        far = np.abs(self._rows[_RAW, :, -3:]) > LEAST[:, None]
        return ((scores > 4) & far).all(1) | ((scores < -4) & far).all(1)

    def restart(self, column: int, window: int) -> None:
        """The windows from this one to the latest become the signal's reference."""
        rows = self._rows[:, column]
        rows[:, self._windows < window] = np.nan
        level = np.nan_to_num(_median(rows[None, _RAW])[0])
        rows[[_RAW, _CLEAN]] -= level
        self._centre[column] += level
        self._sums[..., column], self._totals[:, column] = 0, 0
        self._earliest[column] = self._reference_end[column] = self._windows[-1] + 1
        self._measure_noise(column, rows)

    def _row(self, index: int, reading: Floats) -> Floats:
        self._centre = np.where(np.isnan(self._centre), reading[TESTED], self._centre)
        expected = self._centre + self.season.at(index)
        value, size, share = reading[TESTED] - expected, reading[SIZE].copy(), reading[SIZE].copy()
        size[:_COUNTED], share[:_COUNTED] = np.exp(expected[:_COUNTED]), np.sign(share[:_COUNTED])
        if index < self._later:
            value[: len(COUNTS)] = share[: len(COUNTS)] = np.nan
        # Nights that are always empty have no noise, and would make the days look calmer than they are.
        value[:_COUNTED][(size[:_COUNTED] < 2) & (self.season.at(index)[:_COUNTED] < 0)] = np.nan
        return np.stack([value, value, np.where(_LOG, 1, 0.25) / size, reading[SHOWN], share])

    def _measure_noise(self, column: int, rows: Floats) -> None:
        """A window's variance is that of its sampling, plus an extra that all windows share."""
        values, noise = rows[[_RAW, _NOISE]][:, np.isfinite(rows[_RAW])]
        if len(values) < 3:
            self._extra[column], self._spread[column] = LEAST[column] ** 2, 1
            return
        extras = np.median(noise) * 2 ** np.arange(-2, 30, 0.5)
        # Three quarters of a normal distribution lie within 1.15 standard deviations.
        spreads = np.quantile(np.abs(values) / np.sqrt(extras[:, None] + noise), 0.75, axis=1) / 1.15
        best = np.argmax(spreads <= 1)
        self._extra[column], self._spread[column] = extras[best], spreads[best]

    def _deviations(self, rows: slice) -> Floats:
        return np.maximum(self._spread, 0.7)[:, None] * np.sqrt(
            self._extra[:, None] + self._rows[_NOISE, :, rows]
        )

    def _series(self, rows: slice) -> tuple[Floats, Floats]:
        values, noise = self._rows[_CLEAN, :, rows], self._rows[_NOISE, :, rows]
        known = np.isfinite(values)
        return np.where(known, values, 0), np.where(known, (self._extra[:, None] + noise) ** -0.5, 0)

    def _amounts(self, rows: slice) -> Floats:
        shown, share = self._rows[_SHOWN, :, rows], self._rows[_SHARE, :, rows]
        return np.nansum([shown * share, share], axis=-1)


def _median(rows: Floats) -> Floats:
    """Of each row's known values, or NaN. Many times faster than `np.nanmedian`."""
    ordered, place = np.sort(rows, axis=1), (np.isfinite(rows).sum(1) - 1).clip(0) / 2
    each = np.arange(len(rows))
    return (ordered[each, np.floor(place).astype(int)] + ordered[each, np.ceil(place).astype(int)]) / 2
