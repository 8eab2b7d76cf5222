"""Find a stream's season from its past."""

import numpy as np
from numpy.typing import NDArray

LONGEST = 168
SPAN = 256
LAGS = np.arange(2, LONGEST + 1)


class SeasonFinder:
    """A season is a lag at which windows are closer to each other than at the lags around it.

    The contrast is in log distance and centred on the lag, so that neither bursts nor a trend pass for one.

    >>> finder = SeasonFinder()
    >>> for index in range(40):
    ...     finder.update(index, np.array([0.1, 0.2]) * (1 + (index % 7 < 5)))
    >>> finder.season
    7
    """

    def __init__(self) -> None:
        self.season: int | None = None
        self._rows: NDArray[np.float64] | None = None
        self._indexes = np.full(SPAN, np.iinfo(np.int64).min)
        self._moments = np.zeros((3, len(LAGS)))

    def update(self, index: int, marginal: NDArray[np.float64]) -> None:
        if self._rows is None:
            self._rows = np.zeros((SPAN, len(marginal)))
        wanted = index - np.arange(SPAN)
        known = self._indexes[wanted % SPAN] == wanted
        gaps = self._rows - marginal
        distances = np.einsum("ij,ij->i", gaps, gaps)[wanted % SPAN] * known
        self._rows[index % SPAN], self._indexes[index % SPAN] = marginal, index
        if not distances.any():
            return
        logs = np.log(distances + 0.02 * distances.sum() / known.sum()) * known
        sums, counts = np.cumsum(logs), np.cumsum(known)
        reach = np.minimum(LAGS // 2, np.flatnonzero(known)[-1] - LAGS).clip(0)
        low, high = LAGS - reach - 1, LAGS + reach
        around = counts[high] - counts[low] - 1
        usable = known[LAGS] & (around > 0) & (reach >= LAGS // 4)
        contrast = (sums[high] - sums[low] - logs[LAGS]) / np.maximum(around, 1) - logs[LAGS]
        self._moments += usable * np.array([np.ones(len(LAGS)), contrast, contrast**2])
        self.season = self._best()

    def _best(self) -> int | None:
        count, total, squares = self._moments
        # With the reach of the contrast, that is two whole seasons.
        enough = count >= np.maximum(8, 0.75 * LAGS)
        count = np.maximum(count, 2)
        depth = total / count
        error = np.sqrt(np.maximum(squares / count - depth**2, 0) / (count - 1))
        found = enough & (depth > 0.08) & (depth > 5 * error)
        if not found.any():
            return None
        best = LAGS[np.argmax(np.where(found, depth - 2 * error, -np.inf))]
        # Every multiple of a season dips too, so take the shortest divisor that dips about as far.
        divisors = found & (best % LAGS == 0) & (depth > 0.6 * depth[best - LAGS[0]])
        return int(LAGS[np.argmax(divisors)])
