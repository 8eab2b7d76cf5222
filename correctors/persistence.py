"""Trust the last observation."""

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window


class Persistence(Corrector):
    """q[t-1]."""

    last: Marginal | None = None

    def predict(self, window: Window) -> Marginal:
        return window.forecast if self.last is None else self.last

    def update(self, observation: Observation) -> None:
        self.last = observation.marginal
