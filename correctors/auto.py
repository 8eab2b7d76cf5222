"""An online combination of cheap forecasts."""

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.auto_links import AutoLinks
from driftsim.correctors.contract import Corrector, Marginal, Observation, Window
from driftsim.streams.marginals.past import TERMS, Past

# Chosen on source periods alone. The regressions are pulled towards this blend.
PRIOR = {"lag 1": 0.12, "fast average": 0.1, "average": 0.2, "rescaled forecast": 0.43, "forecast": 0.15}
# Four regressions: a long and a short memory, each with a weak and a strong pull, counted in windows.
FORGETTING = np.array([0.995, 0.995, 0.92, 0.92])[:, None, None]
PULL = np.array([0.5, 10.0, 1.5, 10.0])[:, None, None]
FALLBACKS = ("lag 1", "fast average", "average", "rescaled forecast", "forecast")
EAGERNESS, MEMORY = 3.0, 0.97
TINY = 1e-18


class Regressions:
    """Ridge regressions with forgetting, pooled over slots."""

    def __init__(self, terms: int, slots: int) -> None:
        self._products = np.zeros((len(PULL), terms, terms + 1))
        self._noise, self._windows = np.zeros(slots), 0
        self.slopes = np.zeros((len(PULL), terms))

    def update(self, inputs: NDArray[np.float64], output: Marginal, trust: float) -> None:
        """Every window counts the same, and a burst less; otherwise a few busy slots would set the slopes."""
        squares = (output - self.slopes.mean(0) @ inputs) ** 2
        self._windows += 1
        self._noise += (squares - self._noise) * max(0.1, 1 / self._windows)
        weights = (self._noise / (self._noise.mean() + TINY) + 0.1) ** -0.75
        weights *= trust / max(weights @ self._noise, weights @ squares, 1e-9)
        self._products = FORGETTING * self._products + (inputs * weights) @ np.vstack([inputs, output]).T
        ridged = self._products[:, :, :-1] + PULL * np.eye(len(inputs))
        self.slopes = np.linalg.solve(ridged, self._products[:, :, -1:])[:, :, 0]


class Auto(Corrector):
    """Regressions on lags, averages, the forecast and the season found, beside a few plain forecasts.

    Each is weighted by its recent squared error, so a change of regime moves the weight to whichever copes.
    """

    def __init__(self) -> None:
        self.past: Past | None = None
        self.losses = np.concatenate([np.zeros(len(PULL)), np.full(len(FALLBACKS), 1 / EAGERNESS)])
        self.typical = 0.0
        self.links = AutoLinks()

    def _experts(
        self, past: Past, window: Window
    ) -> tuple[Marginal, NDArray[np.float64], NDArray[np.float64]]:
        terms = past.regressors(window.index, window.forecast, window.covariates)
        prior = np.sum([weight * terms[name] for name, weight in PRIOR.items()], axis=0)
        inputs = np.array(
            [0.2 * prior, *(t if name.startswith(TERMS) else t - prior for name, t in terms.items())]
        )
        experts = np.vstack([prior + self.regressions.slopes @ inputs, *(terms[name] for name in FALLBACKS)])
        return prior, inputs, experts.clip(0, 1)

    def predict(self, window: Window) -> Marginal:
        if window.pairs is not None:
            return self.links.predict(window)
        if self.past is None:
            return window.forecast
        weights = np.exp(-EAGERNESS * (self.losses - self.losses.min()))
        return weights @ self._experts(self.past, window)[2] / weights.sum()

    def update(self, observation: Observation) -> None:
        window, marginal = observation.window, observation.marginal
        if window.pairs is not None:
            self.links.update(observation)
            return
        if self.past is None:
            self.past = Past(len(marginal), len(window.covariates))
            self.regressions = Regressions(1 + len(self.past.names), len(marginal))
        else:
            prior, inputs, experts = self._experts(self.past, window)
            errors = ((experts - marginal) ** 2).mean(1)
            middle = float(np.median(errors))
            self.typical += (middle - self.typical) * max(0.1, 1 / self.past.count)
            self.losses = MEMORY * self.losses + errors / max(self.typical, middle, TINY)
            # On the windows it was fitted to, the forecast looks better than it will be.
            self.regressions.update(inputs, marginal - prior, 0.5 if window.part == "training" else 1.0)
        self.past.update(window.index, marginal, window.forecast, window.covariates)
