"""What the best linear predictor in hindsight leaves unexplained."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.simulator.analysis.bound.batches import Batches, Fit
from driftsim.simulator.analysis.bound.effects import SEASONS, Levels, Means, Trends
from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.streams.errors import DriftsimError
from driftsim.streams.marginals.past import Past

WARM_UP = 3
FEWEST_WINDOWS = 10
LEAK_SHARE = 0.1
# Beside a mean fitted in hindsight, a slow average would tell which side of it the later windows lie.
SHORT_MEMORY = ("lag 1", "lag 2", "forecast", "forecast lag")
Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Bound:
    """An estimate of the mean of Var(q[t] | past), with a 90% interval. It is a floor under squared error."""

    variance: float
    low: float
    high: float
    windows: int


@dataclass(frozen=True)
class Foresight:
    share: float
    """The share of the floor that goes when a corrector's output joins the regression."""
    leak_suspected: bool


class BoundEstimator:
    """Constant time and memory a window. `probes` are correctors' outputs, which never reach the bound."""

    def __init__(self, slots: int, covariates: int = 0, probes: int = 0, relative: bool = False) -> None:
        self.relative, self._errors = relative, np.zeros(probes)
        self.past, self.windows, self._slots = Past(slots, covariates), 0, slots
        names, self._size = self.past.names, 0.0
        side = [name.startswith("covariate") for name in names]
        # Column 0 is the marginal itself; the regressors follow, and then the probes.
        self._side = np.array([False, *side])
        self._short = np.flatnonzero([True, *(name in SHORT_MEMORY for name in names)] | self._side)
        self._probes = len(self._side) + np.arange(probes)
        shape = (slots, len(self._short))
        self._effects = (Levels(shape), Trends(shape), Means(np.append(1, SEASONS), shape))
        self._pooled, self._own = Batches(1, len(self._side) + probes), Batches(3 + len(SEASONS), shape[1])

    def update(
        self,
        index: int,
        marginal: Vector,
        forecast: Vector,
        covariates: Vector,
        probes: ArrayLike = (),
        counted: bool = True,
    ) -> None:
        """Take in a window. One that is not `counted` only fills the lags and averages."""
        if counted and self.past.count >= WARM_UP:
            columns = np.array([marginal, *self.past.regressors(index, forecast, covariates).values()])
            outputs = np.reshape(probes, (-1, self._slots))
            self._errors += ((outputs - marginal) ** 2).mean(1)
            self._pooled.add(np.concatenate([columns, outputs]).T[None], np.array([True]))
            short = np.ascontiguousarray(columns[self._short].T)
            gaps, free = zip(*(effect.remove(index, short) for effect in self._effects), strict=True)
            self._own.add(np.concatenate(gaps), np.concatenate(free))
            self.windows, self._size = self.windows + 1, self._size + float(marginal @ marginal)
        self.past.update(index, marginal, forecast, covariates)

    def errors(self) -> list[float]:
        """Each probe's mean squared error, over the bound's windows and on its scale."""
        return (self._errors / max(self.windows, 1)).tolist()

    def bound(self, with_covariates: bool = True) -> Bound | None:
        """The least of the family's fits, or None with too few windows."""
        if self.windows < FEWEST_WINDOWS:
            return None
        allowed, output = with_covariates | ~self._side, np.array([0])
        fits = [self._pooled.fit(0, np.flatnonzero(allowed)[1:], output)]
        season = 3 + np.flatnonzero(self.past.seasons.season == SEASONS)
        short = np.flatnonzero(allowed[self._short])[1:]
        fits += [self._own.fit(regression, short, output) for regression in (0, 1, 2, *season)]
        best = min((fit for fit in fits if fit.windows.sum() >= 0.4 * self.windows), key=self._penalised)
        squares, windows = best.products.ravel() / self._slots, best.windows
        variance = float(squares.sum() / windows.sum())
        if variance * self.windows * self._slots <= 1e-14 * self._size:
            return Bound(0.0, 0.0, 0.0, self.windows)
        spread = ((squares / variance - windows) ** 2).sum() * len(windows) / (len(windows) - 1)
        # The second term, in windows, is what the correction for fitted means can itself be off by.
        error = np.hypot(spread**0.5, 2.5 + (self.windows - windows.sum()) / 10) / windows.sum()
        low, high = np.exp(Mean(np.log(variance), error, len(windows) - 1).interval())
        return Bound(variance, float(low), float(high), self.windows)

    def _penalised(self, fit: Fit) -> float:
        """The least of several fits is too low, so each pays for the windows that its means used up.

        A mean fitted to a persistent series soaks up about four windows' worth of its innovations.
        """
        freedom, persistence = fit.windows.sum(), np.clip(fit.slopes.sum(), 0, 1)
        return fit.products.sum() / freedom * (self.windows / freedom) ** (0.25 + 5 * persistence**3)

    def foresight(self) -> list[Foresight] | None:
        """For each probe. A leak is suspected if the share is large, and shows batch after batch."""
        if self.windows < FEWEST_WINDOWS:
            return None
        products = self._pooled.fit(0, np.arange(1, len(self._side)), np.append(0, self._probes)).products
        products = np.concatenate([products.sum(0)[None], products])
        squares = np.maximum(products.diagonal(axis1=1, axis2=2), 0)
        # A probe that the regressors already span leaves only rounding, which must not count.
        # Nor must the rounding that is left of a stream which they predict exactly.
        scale = (
            np.sqrt(squares[:, :1] * (squares[:, 1:] + 1e-6 * squares[:, :1])) + 1e-12 * self._size + 1e-300
        )
        whole, *batches = ((products[:, 0, 1:] + products[:, 1:, 0]) / 2 / scale).clip(-1, 1)
        shares = np.maximum(whole, 0) ** 2
        return [
            Foresight(float(share), bool(share > LEAK_SHARE and Mean.of(series).interval(0.998)[0] > 0))
            for share, series in zip(shares, np.transpose(batches), strict=True)
        ]


def estimate_bound(
    marginals: ArrayLike, forecast: ArrayLike | None = None, index: ArrayLike | None = None
) -> Bound:
    """The bound for a (windows, slots) array, by the same steps as the live estimate.

    `forecast`, of the same shape, must have been made without each row's own window. `index` gives the rows'
    window indexes, where some windows are missing.
    """
    rows = np.asarray(marginals, float)
    forecasts = np.zeros_like(rows) if forecast is None else np.asarray(forecast, float)
    if rows.ndim != 2 or not rows.shape[1] or forecasts.shape != rows.shape:
        raise DriftsimError("marginals must be a windows-by-slots array, and forecast of the same shape")
    if not (np.isfinite(rows).all() and np.isfinite(forecasts).all()):
        raise DriftsimError(
            "marginals and forecast must be finite: leave missing windows out, and give index"
        )
    indexes = np.arange(len(rows)) if index is None else np.asarray(index)
    if indexes.shape != (len(rows),) or (indexes % 1).any() or (indexes[1:] <= indexes[:-1]).any():
        raise DriftsimError("index must give each row a whole number, in increasing order")
    estimator = BoundEstimator(rows.shape[1])
    for window, marginal, predicted in zip(indexes.astype(int).tolist(), rows, forecasts, strict=True):
        estimator.update(window, marginal, predicted, np.empty(0))
    bound = estimator.bound()
    if bound is None:
        raise DriftsimError(f"the bound needs at least {WARM_UP + FEWEST_WINDOWS} windows, not {len(rows)}")
    return bound
