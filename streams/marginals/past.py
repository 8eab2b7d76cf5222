"""Cheap forecasts of a window's marginals from earlier windows: the inputs of a linear predictor."""

import numpy as np

from driftsim.streams.arrays import Floats
from driftsim.streams.marginals.seasons import LONGEST, SeasonFinder

SPAN = 3 * LONGEST
DECAYS = np.array([0.5, 0.8, 0.95])
# Regressors whose names begin so are corrections around zero; the others are whole forecasts.
TERMS = ("season", "covariate")


class Past:
    """Lags count in window index; across unscored windows the last marginals seen stand in."""

    def __init__(self, slots: int, covariates: int = 0, relative: bool = False) -> None:
        """`relative` adds regressors that treat a slot alike whatever its size."""
        self._relative = relative
        self.seasons, self.count, self._index = SeasonFinder(), 0, 0
        # Axis 1 holds the observed marginals, then the forecast that was made of them.
        self._rows = np.zeros((SPAN, 2, slots))
        self._indexes = np.full(SPAN, np.iinfo(np.int64).min)
        self.averages = np.zeros((len(DECAYS) + 1, 2, slots))
        """Fast, middle and slow moving averages of the rows, then their mean."""
        # Each covariate's last value, its mean, and its furthest reach from that mean.
        self._side = np.zeros((3, covariates))
        self.names = list(self.regressors(0, np.zeros(slots), np.zeros(covariates)))

    def update(self, index: int, marginal: Floats, forecast: Floats, covariates: Floats) -> None:
        row = np.array([marginal, forecast])
        if not self.count:
            self._rows[:] = row
        else:
            self._rows[np.arange(max(self._index + 1, index - SPAN), index) % SPAN] = self.lag(index, 1)
        self._rows[index % SPAN], self._indexes[index % SPAN] = row, index
        self._index, self.count = index, self.count + 1
        mean = self._side[1] + (covariates - self._side[1]) / self.count
        self._side = np.array([covariates, mean, np.maximum(self._side[2], np.abs(covariates - mean))])
        rates = np.maximum(np.append(1 - DECAYS, 0), 1 / self.count)
        self.averages += rates[:, None, None] * (row - self.averages)
        self.seasons.update(index, marginal)

    def lag(self, index: int, lag: int) -> Floats:
        """(2, D) the marginals `lag` windows before this one, and their forecast."""
        return self._rows[min(index - lag, self._index) % SPAN]

    def regressors(self, index: int, forecast: Floats, covariates: Floats) -> dict[str, Floats]:
        """(D,) forecasts of window `index`, or terms of one, by name."""
        (last, last_forecast), (fast, middle, slow, mean) = self.lag(index, 1), self.averages
        terms = {
            "lag 1": last,
            "lag 2": self.lag(index, 2)[0],
            "lag 3": self.lag(index, 3)[0],
            "lag 4": self.lag(index, 4)[0],
            # The level that all slots share has a longer memory than their own noise.
            "shared lag": middle[0] * (last @ middle[0] / (middle[0] @ middle[0] + 1e-18)),
            "fast average": fast[0],
            "average": middle[0],
            "slow average": slow[0],
            "mean": mean[0],
            "forecast": forecast,
            "forecast lag": last_forecast,
            "forecast average": middle[1],
            "slow forecast average": slow[1],
            "rescaled forecast": forecast * ratio(middle[0], middle[1]),
            **self._seasonal(index, forecast),
            **(self._factors(index, forecast) if self._relative else {}),
        }
        # Scaled by each slot's level, a covariate acts on all slots in proportion.
        return terms | {name: z * slow[0] for name, z in self.side(covariates).items()}

    def side(self, covariates: Floats) -> dict[str, float]:
        """This window's covariates and the last one's, centred and within [-1, 1]."""
        before, usual, reach = self._side
        reach = np.maximum(reach, np.abs(covariates - usual)) + 1e-300
        scaled = (np.array([covariates, before]) - usual) / reach
        return {f"covariate {k} lag {lag}": float(z) for (lag, k), z in np.ndenumerate(scaled)}

    def same_phase(self, index: int) -> tuple[Floats, Floats, Floats] | None:
        """Rows at this phase of the season: the last, their average, and that of the windows before them."""
        season = self.seasons.season or SPAN
        wanted = np.arange(index - season, index - SPAN + 1, -season)[:12]
        wanted = wanted[self._indexes[wanted % SPAN] == wanted]
        if not len(wanted):
            return None
        weights = 0.85 ** np.arange(len(wanted))
        same, before = (
            np.tensordot(weights / weights.sum(), self._rows[(wanted - back) % SPAN], 1) for back in (0, 1)
        )
        return self._rows[wanted[0] % SPAN], same, before

    def _factors(self, index: int, forecast: Floats) -> dict[str, Floats]:
        """The forecast times each slot's own recent surprise, and times that of the middle slot."""
        rows = np.array([self.lag(index, 1), *self.averages[:3]])
        cushion = 0.1 * np.abs(self.averages[2, 1]) + 1e-300
        factors = ((np.abs(rows[:, 0]) + cushion) / (np.abs(rows[:, 1]) + cushion)).clip(0.1, 10)
        own = {f"own factor {k}": forecast * factors[k] for k in (1, 2, 3)}
        return own | {f"shared factor {k}": forecast * np.median(factors[k]) for k in (0, 1)}

    def _seasonal(self, index: int, forecast: Floats) -> dict[str, Floats]:
        names = ("season lag", "season mean", "season scale", "season one back")
        if not (rows := self.same_phase(index)):
            return dict.fromkeys(names, np.zeros_like(forecast))
        (last, same, before), level = (row[0] for row in rows), self.averages[2, 0]
        terms = (last - level, same - level, level * (ratio(same, level) - 1), before - level)
        return dict(zip(names, terms, strict=True))


def ratio(observed: Floats, expected: Floats) -> Floats:
    """Observed over expected, pulled towards 1 where both are small."""
    cushion = 0.05 * np.abs(expected).mean() + 1e-12
    return (np.abs(observed) + cushion) / (np.abs(expected) + cushion)
