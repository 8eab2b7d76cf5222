"""An online combination of cheap forecasts."""

import numpy as np

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window
from driftsim.streams.marginals.past import Past


class Auto(Corrector):
    past: Past | None = None

    def predict(self, window: Window) -> Marginal:
        if self.past is None:
            return window.forecast
        return self.past.regressors(window.index, window.forecast, window.covariates)["fast average"].clip(
            0, 1
        )

    def update(self, observation: Observation) -> None:
        window = observation.window
        self.past = self.past or Past(len(window.forecast))
        self.past.update(window.index, observation.marginal, window.forecast, np.asarray(window.covariates))
