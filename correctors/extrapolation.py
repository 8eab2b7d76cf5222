"""Carry the last change forward."""

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window


class Extrapolation(Corrector):
    """2 q[t-1] - q[t-2], clipped to [0, 1]."""

    recent: tuple[Marginal, ...] = ()

    def predict(self, window: Window) -> Marginal:
        return (2 * self.recent[-1] - self.recent[0]).clip(0, 1) if self.recent else window.forecast

    def update(self, observation: Observation) -> None:
        self.recent = (*self.recent[-1:], observation.marginal)
