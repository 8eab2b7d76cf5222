"""What the best of a family of predictors in hindsight leaves unexplained."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.simulator.analysis.bound.batches import Batches, Fit
from driftsim.simulator.analysis.bound.curves import LAGS, Curves
from driftsim.simulator.analysis.bound.effects import SEASONS, Levels, Means, Trends
from driftsim.simulator.analysis.bound.foresight import Foresight, measure
from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.streams.arrays import Floats
from driftsim.streams.errors import DriftsimError
from driftsim.streams.marginals.past import Past
from driftsim.streams.marginals.spread import Spread

WARM_UP = 3
FEWEST_WINDOWS = 10
CURVE_DOUBT = 0.1
"""How far a curve's figure may be off, as a logarithm, beyond the spread between windows."""
# Beside a mean fitted in hindsight, a slow average would tell which side of it the later windows lie.
SHORT_MEMORY = ("lag 1", "lag 2", "forecast", "forecast lag")


@dataclass(frozen=True)
class Bound:
    """An estimate of the mean of Var(q[t] | past), with a 90% interval. It is a floor under squared error."""

    variance: float
    low: float
    high: float
    windows: int


@dataclass(frozen=True, eq=False)
class Columns:
    """One window's share of the regressions. Each row has D numbers."""

    index: int
    known: NDArray[np.float64]
    """The marginal, then the regressors, of which the first is the last marginal."""
    outputs: NDArray[np.float64]
    weights: Floats
    counted: bool


class BoundEstimator:
    """Constant time and memory a window. `probes` are correctors' outputs, which never reach the bound.

    If `relative`, each slot is measured in units of its own usual change, so that a rate of 1e-5 counts as
    much as one of 0.5.
    """

    def __init__(self, slots: int, covariates: int = 0, probes: int = 0, relative: bool = False) -> None:
        self.past, self.windows, self._slots = Past(slots, covariates, relative), 0, slots
        self.latest: Columns | None = None
        names, self._size = self.past.names, 0.0
        side = [name.startswith("covariate") for name in names]
        # Column 0 is the marginal itself; the regressors follow, and then the probes.
        self._side = np.array([False, *side])
        self._short = np.flatnonzero([True, *(name in SHORT_MEMORY for name in names)] | self._side)
        self._errors, self._spread = np.zeros(probes), Spread(slots) if relative else None
        shape = (slots, len(self._short))
        self._effects = (Levels(shape), Trends(shape), Means(np.append(1, SEASONS), shape))
        self._pooled, self._own = Batches(1, len(self._side) + probes), Batches(3 + len(SEASONS), shape[1])
        self._curves = Curves()

    def update(
        self,
        index: int,
        marginal: Floats,
        forecast: Floats,
        covariates: Floats,
        probes: ArrayLike = (),
        counted: bool = True,
    ) -> None:
        """Take in a window. One that is not `counted` is only learnt from."""
        if self.past.count >= WARM_UP:
            regressors = self.past.regressors(index, forecast, covariates)
            weights = (
                self._spread.weights(marginal - regressors["average"])
                if self._spread
                else np.ones(self._slots)
            )
            lags = [self.past.lag(index, 1 + back)[0] for back in range(len(LAGS))]
            self._curves.add(marginal, lags, regressors, weights, counted)
            known = np.array([marginal, *regressors.values()])
            self.latest = Columns(index, known, np.reshape(probes, (-1, self._slots)), weights, counted)
            if counted:
                self._count(self.latest)
        self.past.update(index, marginal, forecast, covariates)

    def _count(self, columns: Columns) -> None:
        self.windows += 1
        weighted = np.concatenate([columns.known, columns.outputs]) * columns.weights
        self._pooled.add(weighted.T[None], np.array([True]))
        self._errors += ((weighted[len(columns.known) :] - weighted[0]) ** 2).mean(1)
        self._size += float(weighted[0] @ weighted[0])
        short = np.ascontiguousarray(columns.known[self._short].T)
        gaps, free = zip(*(effect.remove(columns.index, short) for effect in self._effects), strict=True)
        self._own.add(np.concatenate(gaps) * columns.weights[:, None], np.concatenate(free))
        if self._curves.is_due(self.windows) and (linear := self._linear(True)):
            self._curves.review(self.windows, linear.variance)

    def errors(self) -> list[float]:
        """Each probe's mean squared error, over the bound's windows and on its scale."""
        return (self._errors / max(self.windows, 1)).tolist()

    def bound(self, with_covariates: bool = True) -> Bound | None:
        """The least of the family's fits, or None with too few windows."""
        linear, ratio = self._linear(with_covariates), self._curves.ratio
        if not linear or ratio == 1:
            return linear
        whole = linear if with_covariates else self._linear(True) or linear
        if not whole.variance or ratio * whole.variance >= linear.variance:
            return linear
        variance = ratio * whole.variance
        reach = np.exp(np.hypot(np.log(whole.high / whole.variance), CURVE_DOUBT))
        return Bound(variance, float(variance / reach), float(variance * reach), self.windows)

    def _linear(self, with_covariates: bool) -> Bound | None:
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
        """For each probe, against the linear fit alone. `LeakWatch` tells a leak from a pattern."""
        if self.windows < FEWEST_WINDOWS:
            return None
        return measure(self._pooled, len(self.past.names), len(self._errors), self._size)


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
