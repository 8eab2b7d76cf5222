"""Correctors with the faults that people really write."""

import functools
import time

import numpy as np
import torch

from driftsim.correctors import Corrector
from driftsim.correctors.persistence import Persistence
from driftsim.correctors.tta import TTA


class Lookup(Corrector):
    def __init__(self, table):
        self.table = table

    def predict(self, window):
        return self.table[window.index]


def lagged_table(stream):
    return Lookup(np.vstack([np.zeros_like(stream[0]), stream.marginals]))


def off_by_one(stream):
    return Lookup(stream.marginals)


def centred_average(stream):
    return Lookup([stream[max(0, t - 1) : t + 2].mean(0) for t in range(len(stream))])


def scale_from_whole_stream(stream):
    scale = np.asarray(stream).max()

    class Capped(Persistence):
        def predict(self, window):
            return np.minimum(super().predict(window), 0.9 * scale)

    return Capped()


def leak_after_warm_up(stream):
    return Lookup([stream[t] if t >= 25 else np.zeros_like(stream[0]) for t in range(len(stream))])


def adapts_to_the_next_window(stream):
    ahead = list(stream.observations())

    class Ahead(TTA):
        def adapt(self, generator, observation):
            super().adapt(generator, ahead[min(observation.window.index + 1, len(ahead) - 1)])

    return Ahead(steps=1, rate=0.01)


class ClassLevelHistory(Corrector):
    seen = []  # noqa: RUF012

    def predict(self, window):
        return np.mean(self.seen, axis=0) if self.seen else window.forecast

    def update(self, observation):
        self.seen.append(observation.marginal)


class ClassLevelCache(Persistence):
    cache = {}  # noqa: RUF012

    def predict(self, window):
        return self.cache.setdefault(window.index, super().predict(window))


class MutableDefault(ClassLevelHistory):
    def __init__(self, seen=[]):  # noqa: B006
        self.seen = seen


@functools.cache
def shelf(index):
    return []


class CachedFunction(Persistence):
    def predict(self, window):
        if not shelf(window.index):
            shelf(window.index).append(super().predict(window))
        return shelf(window.index)[0]


class UnseededNoise(Corrector):
    def predict(self, window):
        return (window.forecast + np.random.default_rng().normal(0, 0.01, len(window.forecast))).clip(0, 1)


class GlobalNoise(Corrector):
    def predict(self, window):
        return window.forecast * np.random.rand()  # noqa: NPY002


class UsesTheClock(Corrector):
    def predict(self, window):
        return window.forecast * (time.perf_counter_ns() % 9973) / 9973


class UnseededAdapter(Corrector):
    reaims = False

    def adapt(self, generator, observation):
        for parameter in generator.parameters():
            parameter.data += 0.01 * torch.randn_like(parameter)


class LearnsInPredict(Corrector):
    level = 0.0

    def predict(self, window):
        self.level = 0.5 * self.level + 0.5 * window.forecast
        return self.level


class UpdatesInPlace(Persistence):
    def update(self, observation):
        if self.last is None:
            self.last = observation.marginal
        self.last *= 0.5


class NeedsAnUpdateFirst(Corrector):
    def predict(self, window):
        return self.last

    def update(self, observation):
        self.last = observation.marginal


class DividesByZero(Persistence):
    def predict(self, window):
        with np.errstate(invalid="ignore"):
            return super().predict(window) / super().predict(window).max()


class ForgetsToClip(Persistence):
    def predict(self, window):
        return 1.2 * super().predict(window)


class SavesTooLittle(Corrector):
    level, count = 0.0, 0

    def predict(self, window):
        return window.forecast * 0 + self.level

    def update(self, observation):
        self.count += 1
        self.level = self.level + (observation.marginal - self.level) / self.count

    def state(self):
        return {"level": self.level}

    def restore(self, state):
        self.level = state["level"]


class ByCentre(Corrector):
    """A sound one: each centre's last token, under its id."""

    def __init__(self):
        self.last = {}

    def predict(self, window):
        return [self.last.get(centre, window.forecast) for centre in window.centres]

    def update(self, observation):
        self.last = dict(zip(observation.window.centres, observation.tokens, strict=True))


class ByRow(Persistence):
    def update(self, observation):
        self.last = observation.tokens


def leak_that_the_mean_hides(stream):
    """Each centre's answer, less the pool's mean answer."""
    return Lookup(0.5 + (stream.tokens - stream.marginals[:, None]) / 2)


class DropsASlot(Corrector):
    def predict(self, window):
        return window.forecast[1:]


class ForgetsToReturn(Corrector):
    def predict(self, window):
        pass


class ReadsTheTokens(Persistence):
    def update(self, observation):
        self.last = observation.tokens[0]
