"""How large the next snapshot will be: exponential smoothing of its counts, and the seasons' silences."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import Floats
from driftsim.streams.timeline import DAY, YEAR

CYCLES = (DAY, 7 * DAY, YEAR)
UNDATED = (2, 4, 7, 12, 24)
"""The seasons that are tried where the calendar suggests none, as in steps and years."""
LONGEST = 2016
RATES = (0.05, 0.15, 0.3, 0.5, 0.7, 1.0)
"""How much of an error moves the level."""
SEASON_RATE, MEMORY, DOUBT = 0.1, 0.97, 0.5
KEPT_ERRORS, WILD = 48, 3.5


def seasons_of(seconds: float | None) -> list[int]:
    """The lengths, in windows, of the seasons to try. A length of 1 is no season."""
    lengths = [cycle / seconds for cycle in CYCLES] if seconds else []
    whole = [round(n) for n in lengths if 1.5 < n <= LONGEST and abs(n - round(n)) < n / 250]
    return [1, *(whole or UNDATED)]


class Sizes:
    """Forecasts logarithms of counts, from windows with events alone, so that nights do not drag down days.

    Each forecaster is a level and a season of one length. They are weighted by their recent absolute errors.
    """

    def __init__(self, counts: int, seconds: float | None) -> None:
        grid = np.array(list(product(seasons_of(seconds), RATES)))
        self._lengths, self._rates = grid[:, 0].astype(np.int64), grid[:, 1:]
        self._levels, self._losses = np.zeros((len(grid), counts)), np.zeros((len(grid), counts))
        self._profiles = np.zeros((self._lengths.sum(), counts))
        self._visits = np.zeros((self._lengths.sum(), 1))
        self._typical = np.zeros(counts)
        self._errors = np.zeros((KEPT_ERRORS, counts))
        self._seen = 0

    def expected(self, index: int) -> Floats:
        """The logarithms for a window that has events, however far ahead it is."""
        weights = np.exp(self._losses.min(0) - self._losses)
        return (weights * self._forecasts(index)).sum(0) / weights.sum(0)

    def past_error(self, rng: np.random.Generator) -> Floats:
        """One of the recent errors of `expected`, centred so that it adds no drift.

        The wildest are pulled in: they come from the stream's start or from a break, and would not recur.
        """
        errors = self._errors[: min(self._seen, KEPT_ERRORS)]
        errors = errors - np.median(errors, axis=0)
        limits = WILD * np.median(np.abs(errors), axis=0)
        errors = errors.clip(-limits, limits)
        return rng.choice(errors) - errors.mean(0)

    def observe(self, index: int, logs: Floats) -> None:
        if not self._seen:
            self._levels[:] = logs
        self._errors[self._seen % KEPT_ERRORS] = logs - self.expected(index)
        self._seen += 1
        gaps, phases = logs - self._forecasts(index), _phases(self._lengths, index)
        middle = np.median(np.abs(gaps), axis=0)
        self._typical += (middle - self._typical) * max(0.05, 1 / self._seen)
        self._losses = MEMORY * self._losses + np.abs(gaps) / np.maximum(self._typical, middle / 2 + 1e-9)
        self._visits[phases] += 1
        seasonal = np.maximum(1 / self._visits[phases], SEASON_RATE) * gaps * (self._lengths > 1)[:, None]
        self._profiles[phases] += seasonal
        self._levels += self._rates * (gaps - seasonal)

    def _forecasts(self, index: int) -> Floats:
        return self._levels + self._profiles[_phases(self._lengths, index)]


class Silences:
    """Forecasts whether a window has events, from its place in a season and from the window before it."""

    def __init__(self, seconds: float | None) -> None:
        self._lengths = np.array(seasons_of(seconds))
        self._outcomes = np.zeros((self._lengths.sum(), 2, 2))
        """By phase, and by whether the window before had events: how often there were none, and some."""
        self._misses = np.zeros(len(self._lengths))

    def chance(self, index: int, silent: int) -> float:
        """That the window has events, after `silent` windows without."""
        return self._chances(index, silent)[self._best(index)]

    def draw(self, index: int, silent: int, rng: np.random.Generator) -> bool:
        """Whether a made-up window has events. Rare outages are not replayed, and no silence lasts."""
        chance = 2 * self.chance(index, silent) - 0.5
        if silent >= 2 * self._lengths[self._best(index)]:
            chance = max(chance, 0.25)
        return rng.random() < chance

    def observe(self, index: int, silent: int, events: bool) -> None:
        self._misses = 0.998 * self._misses + (np.array(self._chances(index, silent)) - events) ** 2
        cells = _phases(self._lengths, index), int(not silent)
        self._outcomes[cells] = MEMORY * self._outcomes[cells] + (not events, events)

    def _best(self, index: int) -> int:
        """The season that has missed least, of those that have come round twice."""
        return int(self._misses[: max(1, np.count_nonzero(2 * self._lengths <= index))].argmin())

    def _chances(self, index: int, silent: int) -> list[float]:
        """For each season. A phase that has hardly been seen falls back on the next shorter one."""
        chances = [0.9]
        for none, some in self._outcomes[_phases(self._lengths, index), int(not silent)].tolist():
            chances.append((some + DOUBT * chances[-1]) / (none + some + DOUBT))
        return chances[1:]


def _phases(lengths: NDArray[np.int64], index: int) -> NDArray[np.int64]:
    """Each season's row for this window, where the seasons lie end to end."""
    return lengths.cumsum() - lengths + index % lengths
