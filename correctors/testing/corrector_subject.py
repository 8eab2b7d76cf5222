"""A corrector under test, driven through the same group that the engine drives."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.contract import Observation, Window
from driftsim.correctors.runtime.check_settings import CheckSettings
from driftsim.correctors.runtime.group import CorrectorGroup
from driftsim.correctors.testing.strategies import Stream, as_links, sample_stream, with_changing_pool
from driftsim.correctors.testing.subject import Answer, Answers, Broke, Run, Subject
from driftsim.models.generator.sampler import WindowSampler
from driftsim.models.generator.settings import SamplerSettings
from driftsim.streams.errors import DriftsimError
from driftsim.streams.tokens.context import Context
from driftsim.streams.tokens.layout import Layout

NAME = "subject"


class Flat:
    """A generator for correctors that only aim, which spares them loading torch."""

    def encode(self, context: Context) -> NDArray[np.uint16]:
        return context.packed

    def logits(
        self, encoded: NDArray[np.uint16], revealed: NDArray[np.int8], slots: NDArray
    ) -> NDArray[np.float64]:
        return (encoded[:, slots] & 1) - 0.5


class CorrectorRun(Run):
    def __init__(self, group: CorrectorGroup) -> None:
        self.root = self._group = group

    def teach(self, windows: Sequence[Observation]) -> None:
        for observation in windows:
            self._group.predict(observation.window)
            self._group.learn(observation)

    def play(self, windows: Sequence[Observation], asks: int = 1) -> Answers:
        """An answer is the target for each centre. The last window is sampled, as a scored one would be."""
        answers = {}
        for observation in windows:
            window, adapted = observation.window, np.empty(0)
            for _ in range(asks):
                self._group.predict(window)
            if observation is windows[-1]:
                self._group.peek(observation)
                adapted = self._sample(observation) if window.pairs is None else adapted
            self._raise_failure()
            correction = self._group.corrections([NAME])[NAME]
            target = window.forecast if correction.target is None else correction.target
            by_centre = correction.by_centre is not None
            rows = np.resize(
                target if correction.by_centre is None else correction.by_centre, (_rows(window), len(target))
            )
            answers[window.index] = Answer(np.append(rows, adapted), partial(_name, window, by_centre))
            self._group.learn(observation)
            self._raise_failure()
        return answers

    def _sample(self, observation: Observation) -> NDArray[np.float64]:
        """The adapted generator's mean probabilities, if there is one."""
        window, layout = observation.window, Layout.of(len(observation.marginal))
        sampler = WindowSampler(window.context, layout, SamplerSettings(), window.seed, window.index)
        self._group.try_adapted(window.index, sampler.probe)
        self._raise_failure()
        correction = self._group.corrections([NAME])[NAME]
        generator, masked = correction.model, np.zeros(observation.tokens.shape, np.int8)
        sampler.draw([(generator, correction.target)])
        logits = generator.logits(generator.encode(window.context), masked, np.arange(layout.slots))
        return np.empty(0) if isinstance(generator, Flat) else (1 + np.tanh(logits / 2)).mean(0) / 2

    def _raise_failure(self) -> None:
        for part in self._group.parts(NAME):
            if part.failure:
                raise Broke(part)


def _rows(window: Window) -> int:
    return max(len(window.centres), 1)


def _name(window: Window, by_centre: bool, position: int) -> str:
    row, slot = divmod(position, len(window.forecast))
    if window.pairs is not None:
        return f"the correction for window {window.index}, segment {slot},"
    place = f"window {window.index}, slot {slot} ({Layout.of(len(window.forecast)).names[slot]}),"
    if row == _rows(window):
        return f"the adapted generator's probability for {place}"
    return f"the correction for {f'centre {window.centres[row]}, ' * by_centre}{place}"


class CorrectorSubject(Subject):
    kind = "corrector"
    other_asks = (2,)
    legend = "A stream is shown as the share of active centres in each window."
    random_cure = "use window.rng()"

    def __init__(self, name: str, makers: list[Any], settings: CheckSettings, first: Any) -> None:
        super().__init__(name, makers, settings)
        self._generator: Any = Flat()
        self.slow = hasattr(first, "adapt")
        if self.slow and settings.links:
            raise DriftsimError(f"{name} adapts its model, and --links checks only correctors that aim it")
        if self.slow:
            from driftsim.models.generator.network import MaskedGenerator

            context = next(sample_stream(settings).observations()).window.context
            self._generator = MaskedGenerator(
                settings.nodes, context.length, context.features.shape[1], 8, settings.seed
            )

    def start(self, stream: Stream) -> Run:
        return CorrectorRun(CorrectorGroup({NAME: tuple(self.made(stream))}, self._generator))

    def windows(self, stream: Stream) -> list[Observation]:
        observations = stream.observations(self.settings.seed)
        return list(map(as_links, observations) if self.settings.links else observations)

    def cases(self, stream: Stream) -> dict[str, Sequence[Any]]:
        # A factory has been shown the stream's tokens, and may rely on their shape.
        if self.settings.links or self.is_factory:
            return {}
        return {"With a pool that changes, on the": list(map(with_changing_pool, self.windows(stream)))}

    def arrays(self, window: Observation) -> list[NDArray]:
        known = window.window
        return [window.marginal, window.tokens, known.forecast, known.covariates, known.context.packed]

    def spell(self, stream: Stream) -> str:
        return "[" + ", ".join(f"{value:g}" for value in stream.marginals[:, 0]) + "]"
