"""One corrector as the engine holds it: its output checked, and its faults kept from the others."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window
from driftsim.correctors.oracle import Oracle
from driftsim.correctors.runtime.guard import defined_at, describe
from driftsim.models.generator.protocols import Generator
from driftsim.streams.arrays import Arrays, frozen, prefixed, section
from driftsim.streams.errors import DriftsimError

ROUNDING = 1e-6


class Seat:
    def __init__(self, corrector: Corrector, generator: Generator) -> None:
        self.corrector: Any = corrector
        self.adapts = hasattr(corrector, "adapt")
        self.generator: Any = copy.deepcopy(generator) if self.adapts else generator
        self.offers_state = hasattr(corrector, "state") and callable(getattr(corrector, "restore", None))
        self.sees_present = isinstance(corrector, Oracle)
        self.target: Marginal | None = None
        self.failure: str | None = None

    @contextmanager
    def guard(self, index: int, doing: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.failure = f"window {index}, in {doing}: {describe(error)}"

    def predict(self, window: Window) -> None:
        with self.guard(window.index, "predict"):
            if self.corrector.reaims:
                self.target = self._checked(self.corrector.predict(window), window)

    def peek(self, observation: Observation) -> None:
        with self.guard(observation.window.index, "peek"):
            self.target = self._checked(
                self.corrector.peek(observation.window, observation.marginal), observation.window
            )

    def learn(self, observation: Observation) -> None:
        with self.guard(observation.window.index, "update"):
            self.corrector.update(observation)
        if self.adapts and observation.window.part == "target" and not self.failure:
            with self.guard(observation.window.index, "adapt"):
                self.corrector.adapt(self.generator, observation)

    def _checked(self, output: Any, window: Window) -> Marginal:
        target = np.asarray(output)
        if target.dtype.kind not in "biuf":
            fault = f"{type(output).__name__}, not an array of numbers"
        elif target.shape != window.forecast.shape:
            fault = f"shape {target.shape}, not {window.forecast.shape}"
        elif (outside := ~((target >= -ROUNDING) & (target <= 1 + ROUNDING))).any():
            slot = int(outside.argmax())
            fault = f"{target[slot]:.4g} in slot {slot}, outside [0, 1]".replace("nan", "NaN")
        else:
            return frozen(target.astype(np.float64).clip(0, 1))
        raise DriftsimError(f"returned {fault}{defined_at(self.corrector.predict)}")

    def state(self, index: int) -> Arrays:
        with self.guard(index, "state"):
            state = {name: np.array(value) for name, value in self.corrector.state().items()}
            if any(value.dtype.hasobject for value in state.values()):
                raise DriftsimError(
                    f"returned something other than plain arrays{defined_at(self.corrector.state)}"
                )
            weights = self.generator.state_dict() if self.adapts else {}
            return prefixed(state, "own") | prefixed(
                {k: v.cpu().numpy().copy() for k, v in weights.items()}, "weights"
            )
        return {}

    def restore(self, index: int, state: Arrays) -> None:
        with self.guard(index, "restore"):
            self.corrector.restore(section(state, "own"))
            if self.adapts:
                current, saved = self.generator.state_dict(), section(state, "weights")
                self.generator.load_state_dict(
                    {k: value.new_tensor(saved[k]) for k, value in current.items()}
                )
