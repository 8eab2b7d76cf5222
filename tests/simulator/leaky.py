"""Correctors that know more than a linear predictor does, honestly and otherwise."""

import numpy as np

from driftsim.correctors import Corrector
from driftsim.correctors.auto import Auto
from driftsim.correctors.persistence import Persistence
from driftsim.correctors.runtime.building import build_correctors
from driftsim.correctors.runtime.group import CorrectorGroup
from driftsim.simulator.analysis.bound.estimator import BoundEstimator
from driftsim.simulator.analysis.bound.leaks import LeakWatch


class Analogue(Corrector):
    """What followed the k past windows that were most like the last one."""

    def __init__(self, k=12):
        self.k, self.past = k, []

    def predict(self, window):
        if len(self.past) < 2 * self.k:
            return window.forecast
        past = np.array(self.past)
        level = past.mean(1)
        return past[np.argsort(abs(level[:-1] - level[-1]), kind="stable")[: self.k] + 1].mean(0)

    def update(self, observation):
        self.past.append(observation.marginal)


class Standardising(Analogue):
    """A polynomial in the last level. It divides by the spread, so a constant past would break it."""

    def predict(self, window):
        if len(self.past) < 20:
            return window.forecast
        past = np.array(self.past)
        level = past.mean(1)
        powers = np.vander(np.tanh((level - level.mean()) / level.std()), 5)
        return (powers[-1] @ np.linalg.lstsq(powers[:-1], past[1:])[0]).clip(0, 1)


class SharesItsPast(Analogue):
    past = []  # noqa: RUF012

    def __init__(self):
        self.k = 12


class Echo(Analogue):
    """The window k ago."""

    def predict(self, window):
        return self.past[-self.k] if len(self.past) >= self.k else window.forecast


class KnowsTheWeek(Corrector):
    """Each weekday's usual marginals, as someone who knows the stream would write them down."""

    def __init__(self, week):
        self.week = week

    def predict(self, window):
        return self.week[window.index % 7]


class Leak(Corrector):
    """A share of the stored answer, mixed into an honest corrector's target."""

    def __init__(self, answers, share, honest=Persistence, key="index", noise=0.0):
        self.answers, self.share, self.honest, self.key, self.noise = answers, share, honest(), key, noise
        self.count = 0

    def predict(self, window):
        own = self.honest.predict(window).clip(0, 1)
        answer = self.answers.get(self.count if self.key == "count" else getattr(window, self.key), own)
        jitter = self.noise * np.sqrt(own * (1 - own) / window.pool_size) * window.rng().normal(size=len(own))
        return (self.share * answer + (1 - self.share) * own + jitter).clip(0, 1)

    def update(self, observation):
        self.honest.update(observation)
        self.count += 1


class Centred(Leak):
    def predict(self, window):
        around = range(window.index - 1, window.index + 2)
        return np.mean([self.answers[index] for index in around if index in self.answers], 0)


class ByHeart(Persistence):
    """A nearest neighbour that was fitted to the whole stream."""

    def __init__(self, answers):
        self.rows = np.array(list(answers.values()))

    def predict(self, window):
        return self.rows[1 + ((self.rows[:-1] - super().predict(window)) ** 2).sum(1).argmin()]


def planted(observations):
    by_index = {each.window.index: each.marginal for each in observations}
    by_date = {each.window.start: each.marginal for each in observations}
    return {
        "half the answer": Leak(by_index, 0.5),
        "centred": Centred(by_index, 0),
        "clean 2%": Leak(by_index, 0.02),
        "noisy 20%": Leak(by_index, 0.2, noise=0.5),
        "by date, with auto": Leak(by_date, 0.2, Auto, "start"),
        "by count, with an analogue": Leak(dict(enumerate(by_index.values())), 0.3, Analogue, "count"),
        "by heart": ByHeart(by_index),
    }


class Watched:
    """Correctors, the bound and the watch for leaks, as a task drives them."""

    def __init__(self, correctors, slots):
        self.group = CorrectorGroup(build_correctors(correctors), None)
        self.estimator = BoundEstimator(slots, 0, len(self.group.names))
        self.leaks = LeakWatch(self.group, self.estimator)

    def run(self, observations):
        for observation in observations:
            window = observation.window
            self.group.predict(window)
            self.group.peek(observation)
            targets = [each.target for each in self.group.corrections(self.group.names).values()]
            probes = [window.forecast if target is None else target for target in targets]
            counted = window.part == "target"
            self.estimator.update(
                window.index, observation.marginal, window.forecast, np.empty(0), probes, counted
            )
            self.group.learn(observation)
            self.leaks.update(observation)
        return self.leaks.foresight()
