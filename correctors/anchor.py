"""The first paper's marginal anchor."""

from collections import deque

import numpy as np

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window


class Anchor(Corrector):
    """alpha times the mean of the last k windows, plus 1 - alpha times the forecast."""

    def __init__(self, k: int = 8, alpha: float = 1.0) -> None:
        if k < 1 or not 0 <= alpha <= 1:
            raise ValueError("k must be at least 1, and alpha between 0 and 1")
        self.alpha = alpha
        self.recent: deque[Marginal] = deque(maxlen=k)

    def predict(self, window: Window) -> Marginal:
        if not self.recent:
            return window.forecast
        return self.alpha * np.mean(self.recent, axis=0) + (1 - self.alpha) * window.forecast

    def update(self, observation: Observation) -> None:
        self.recent.append(observation.marginal)
