"""The same window of earlier seasons."""

import numpy as np

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window
from driftsim.streams.marginals.seasons import LONGEST, SeasonFinder


class Seasonal(Corrector):
    """The mean of q[t - period], ..., q[t - k period]. Without a period it looks for one in the past."""

    def __init__(self, period: int | None = None, k: int = 3) -> None:
        if k < 1 or (period is not None and period < 1):
            raise ValueError("period and k must be at least 1")
        self.period, self.k, self.finder = period, k, SeasonFinder()
        self.seen: dict[int, Marginal] = {}

    def predict(self, window: Window) -> Marginal:
        period = self.period or self.finder.season or 1
        earlier = [window.index - period * back for back in range(1, self.k + 1)]
        known = [self.seen[index] for index in earlier if index in self.seen]
        return np.mean(known, axis=0) if known else window.forecast

    def update(self, observation: Observation) -> None:
        self.finder.update(observation.window.index, observation.marginal)
        self.seen[observation.window.index] = observation.marginal
        if len(self.seen) > self.k * (self.period or LONGEST):
            del self.seen[next(iter(self.seen))]
