"""The corrector under test, driven through the same group that the engine drives."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.contract import Corrector, Observation
from driftsim.correctors.runtime.building import create, maker, pieces
from driftsim.correctors.runtime.group import CorrectorGroup
from driftsim.correctors.runtime.plugins import label_of
from driftsim.correctors.testing.isolation import Isolation
from driftsim.correctors.testing.strategies import Stream
from driftsim.models.generator.sampler import WindowSampler
from driftsim.models.generator.settings import SamplerSettings
from driftsim.streams.tokens.context import Context
from driftsim.streams.tokens.layout import Layout

NAME = "subject"
Corrections = dict[int, NDArray[np.float64]]
"""By window: the target, and for a corrector that adapts, the generator's probabilities below it."""


class Broke(Exception):
    """The corrector raised, or returned something that is no target."""


class Flat:
    """A generator for correctors that only aim, which spares them loading torch."""

    def encode(self, context: Context) -> NDArray[np.uint16]:
        return context.packed

    def logits(
        self, encoded: NDArray[np.uint16], revealed: NDArray[np.int8], slots: NDArray
    ) -> NDArray[np.float64]:
        return (encoded[:, slots] & 1) - 0.5


@dataclass
class Run:
    parts: tuple[Corrector, ...]
    group: CorrectorGroup
    seed: int

    def teach(self, observations: Iterable[Observation]) -> None:
        for observation in observations:
            self.group.predict(observation.window)
            self.group.learn(observation)

    def play(self, observations: Iterable[Observation], twice: bool = False) -> Corrections:
        """The last window is sampled too, as a scored one would be."""
        (*earlier, last), corrections = observations, {}
        for observation in [*earlier, last]:
            window, own = observation.window, []
            for _ in range(1 + twice):
                self.group.predict(window)
            if observation is last:
                own = self._sample(observation)
            self._raise_failure()
            target = self.group.corrections([NAME])[NAME].target
            self.group.learn(observation)
            self._raise_failure()
            corrections[window.index] = np.array([window.forecast if target is None else target, *own])
        return corrections

    def _sample(self, observation: Observation) -> list[NDArray[np.float64]]:
        """The adapted generator's mean probabilities, if there is one."""
        window, layout = observation.window, Layout.of(len(observation.marginal))
        sampler = WindowSampler(window.context, layout, SamplerSettings(), self.seed, window.index)
        self.group.try_adapted(window.index, sampler.probe)
        self.group.peek(observation)
        self._raise_failure()
        correction = self.group.corrections([NAME])[NAME]
        generator, masked = correction.model, np.zeros(observation.tokens.shape, np.int8)
        sampler.draw([(generator, correction.target)])
        logits = generator.logits(generator.encode(window.context), masked, np.arange(layout.slots))
        return [] if isinstance(generator, Flat) else [(1 + np.tanh(logits / 2)).mean(0) / 2]

    def _raise_failure(self) -> None:
        if self.group.failures:
            raise Broke(self.group.failures[NAME])


class Subject:
    """A name, a spec, a class, an object, or a factory that is handed the whole stream."""

    def __init__(self, spec: Any, nodes: int, covariates: int, seed: int) -> None:
        self.name, self._seed = "+".join(map(label_of, pieces(spec))), seed
        self._makers: list[Any] = [maker(piece) for piece in pieces(spec)]
        self.is_factory = any(map(_wants_stream, self._makers))
        roots = [_root(make) for make in self._makers]
        self.isolated = Isolation(roots)
        sample = Stream(((4, 1), (2, 2), (6, 3)) * 12, 18, nodes, covariates)
        with self.isolated():
            self.adapts = hasattr(self._parts(sample)[0], "adapt")
        self._generator: Any = Flat()
        if self.adapts:
            from driftsim.models.generator.network import MaskedGenerator

            context = next(sample.observations()).window.context
            self._generator = MaskedGenerator(nodes, context.length, context.features.shape[1], 8, seed)

    def _parts(self, stream: Stream) -> tuple[Corrector, ...]:
        makers = [partial(make, stream) if _wants_stream(make) else make for make in self._makers]
        return tuple(create(make, self.name) for make in makers)

    def start(self, stream: Stream) -> Run:
        parts = self._parts(stream)
        return Run(parts, CorrectorGroup({NAME: parts}, self._generator), self._seed)

    def observations(self, stream: Stream, count: int | None = None) -> list[Observation]:
        return list(stream.observations(self._seed))[:count]

    def alone(self, stream: Stream, count: int | None = None, twice: bool = False) -> Corrections:
        """The corrections of a fresh corrector, untouched by any earlier one, over the first windows."""
        with self.isolated():
            return self.start(stream).play(self.observations(stream, count), twice)


def _wants_stream(make: Any) -> bool:
    needed = [p for p in inspect.signature(make).parameters.values() if p.default is p.empty]
    needed = [p for p in needed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    # A class with a required setting is not a factory, unless it calls that setting the stream.
    return len(needed) == 1 and (not inspect.isclass(_root(make)) or needed[0].name == "stream")


def _root(make: Any) -> Any:
    """The class or function behind a maker, which for a copied object is that object's class."""
    while isinstance(make, partial):
        make = type(make.args[0]) if make.args and isinstance(make.args[0], Corrector) else make.func
    return make
