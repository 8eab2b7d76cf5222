"""Any river forecaster or regressor as a corrector."""

import pkgutil
from typing import Any

import numpy as np

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window
from driftsim.streams.marginals.past import TERMS, Past

INPUTS = ("lag 1", "lag 2", "slow average", "forecast", "rescaled forecast")


class River(Corrector):
    """`River(time_series.HoltWinters(alpha=0.3))`, or by name: `river(model="linear_model.PARegressor")`.

    A forecaster is cloned for each slot, and first asked after `warm_up` windows, because some raise when
    asked early. A regressor is shared by all slots. It learns how far a marginal lies from its moving
    average, from how far `auto`'s inputs do, in units of the recent error.
    """

    opaque = True
    """A checkpoint cannot hold river's models, so a resumed run teaches them again."""

    def __init__(
        self, model: Any = "linear_model.BayesianLinearRegression", warm_up: int = 3, **settings: Any
    ) -> None:
        self.model = (
            pkgutil.resolve_name(f"river.{model}")(**settings) if isinstance(model, str) else model.clone()
        )
        if not hasattr(self.model, "forecast") and not hasattr(self.model, "predict_one"):
            raise TypeError(f"{type(self.model).__name__} is neither a forecaster nor a regressor")
        self.warm_up = max(warm_up, getattr(self.model, "seasonality", 0) + 1)
        self.forecasters: list[Any] = []
        self.past: Past | None = None
        self.variance = 0.0

    def _rows(self, past: Past, window: Window) -> tuple[Marginal, float, list[dict[str, float]]]:
        terms = past.regressors(window.index, window.forecast, window.covariates)
        level, scale = terms["average"], max(self.variance**0.5, 1e-4)
        gaps = [(terms[name] - level) / scale for name in INPUTS]
        gaps += [terms[name] / scale for name in terms if name.startswith(TERMS)]
        # Gradient-descent regressors diverge on the few busy slots unless their inputs are bounded.
        rows = np.clip(gaps, -5, 5).T.tolist()
        return level, scale, [{str(k): value for k, value in enumerate(row)} for row in rows]

    def predict(self, window: Window) -> Marginal:
        if self.past is None or self.past.count < self.warm_up:
            return window.forecast
        if self.forecasters:
            target = np.array([model.forecast(1)[0] for model in self.forecasters], float)
        else:
            level, scale, rows = self._rows(self.past, window)
            target = level + scale * np.array([self.model.predict_one(row) for row in rows], float)
        return target.clip(0, 1)

    def update(self, observation: Observation) -> None:
        window, marginal = observation.window, observation.marginal
        if hasattr(self.model, "forecast"):
            self.forecasters = self.forecasters or [self.model.clone() for _ in marginal]
            for model, value in zip(self.forecasters, marginal.tolist(), strict=True):
                model.learn_one(value)
        elif self.past is not None:
            level, scale, rows = self._rows(self.past, window)
            if self.variance:
                for row, gap in zip(rows, ((marginal - level) / scale).clip(-10, 10).tolist(), strict=True):
                    self.model.learn_one(row, gap)
            self.variance += (((marginal - level) ** 2).mean() - self.variance) / min(self.past.count, 20)
        self.past = self.past or Past(len(marginal), len(window.covariates))
        self.past.update(window.index, marginal, window.forecast, window.covariates)
