"""An exponentially weighted moving average."""

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window


class Ewma(Corrector):
    """Moves `rate` of the way to each new observation."""

    def __init__(self, rate: float = 0.3) -> None:
        if not 0 < rate <= 1:
            raise ValueError("rate must be above 0 and at most 1")
        self.rate = rate
        self.level: Marginal | None = None

    def predict(self, window: Window) -> Marginal:
        return window.forecast if self.level is None else self.level

    def update(self, observation: Observation) -> None:
        level = observation.marginal if self.level is None else self.level
        self.level = level + self.rate * (observation.marginal - level)
