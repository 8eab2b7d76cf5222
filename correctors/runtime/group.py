"""The engine's half that faces correctors. No corrector is called from anywhere else."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.contract import Marginal, Observation, Window
from driftsim.correctors.runtime.building import Lineup
from driftsim.correctors.runtime.running import Seat
from driftsim.models.generator.protocols import Generator, OffersLoss
from driftsim.models.generator.sampler import WindowSampler
from driftsim.streams.arrays import Arrays, prefixed, section
from driftsim.streams.errors import DriftsimError


@dataclass(frozen=True, eq=False)
class Commitment:
    generator: Generator
    target: Marginal | None
    tokens: NDArray[np.bool_]


class Panel:
    """Correctors side by side. One that fails drops out, and the others go on."""

    def __init__(self, lineup: Lineup, generator: Generator) -> None:
        seats = {id(part): Seat(part, generator) for parts in lineup.values() for part in parts}
        self._seats = list(seats.values())
        self._lanes = {name: [seats[id(part)] for part in parts] for name, parts in lineup.items()}
        for name, lane in self._lanes.items():
            if lane[0].adapts and not isinstance(generator, OffersLoss):
                raise DriftsimError(f"{name} adapts the generator, which needs a torch module with a loss()")
        self.names = list(lineup)
        self.oracles = [name for name, lane in self._lanes.items() if lane[-1].sees_present]

    @property
    def failures(self) -> dict[str, str]:
        return {name: seat.failure for name, lane in self._lanes.items() for seat in lane if seat.failure}

    @property
    def targets(self) -> dict[str, Marginal | None]:
        """What each corrector last aimed at."""
        return {name: lane[-1].target for name, lane in self._lanes.items()}

    def aim(self, window: Window) -> None:
        for seat in self._working():
            if not seat.sees_present:
                seat.predict(window)

    def commit(self, window: Window, sampler: WindowSampler) -> dict[str, Commitment]:
        """Each honest corrector's tokens, before the snapshot is revealed."""
        self.aim(window)
        return self._draw([name for name in self.names if name not in self.oracles], window, sampler)

    def peek(self, observation: Observation, sampler: WindowSampler) -> dict[str, Commitment]:
        """The oracles' tokens, after it."""
        for seat in self._working():
            if seat.sees_present:
                seat.peek(observation)
        return self._draw(self.oracles, observation.window, sampler)

    def learn(self, observation: Observation) -> None:
        for seat in self._working():
            seat.learn(observation)

    def rehearse(self, observation: Observation, restored: bool = False) -> None:
        """Predict and learn without sampling: a window of the source period, or one before a checkpoint."""
        for seat in self._working():
            if not (restored and seat.offers_state):
                seat.predict(observation.window)
                if not seat.failure:
                    seat.learn(observation)

    def _working(self) -> list[Seat]:
        return [seat for seat in self._seats if not seat.failure]

    def _draw(self, names: list[str], window: Window, sampler: WindowSampler) -> dict[str, Commitment]:
        lanes = {name: self._lanes[name] for name in names}
        for adapter, *_ in lanes.values():
            if adapter.adapts and not adapter.failure:
                # Weights that have blown up are this corrector's fault, so try them apart from the others.
                with adapter.guard(window.index, "its adapted generator"):
                    sampler.probe(adapter.generator)
        failures = self.failures
        requests = {
            name: (lane[0].generator, lane[-1].target) for name, lane in lanes.items() if name not in failures
        }
        samples = sampler.draw(list(requests.values()))
        return {
            name: Commitment(*request, sample.tokens)
            for (name, request), sample in zip(requests.items(), samples, strict=True)
        }

    def state(self, index: int) -> Arrays:
        """What `rehearse` cannot rebuild: who has failed, and the state of those that offer it."""
        state: Arrays = {}
        for number, seat in enumerate(self._seats):
            if seat.offers_state and not seat.failure:
                state |= prefixed(seat.state(index), str(number))
        return state | {"failures": np.array([seat.failure or "" for seat in self._seats])}

    def restore(self, index: int, state: Arrays) -> None:
        for number, seat in enumerate(self._seats):
            seat.failure = str(state["failures"][number]) or None
            if seat.offers_state and not seat.failure:
                seat.restore(index, section(state, str(number)))
