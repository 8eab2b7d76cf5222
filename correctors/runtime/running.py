"""One corrector as the engine holds it: its output checked, and its faults kept from the others."""

from collections.abc import Callable
from typing import Any

import numpy as np

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window
from driftsim.correctors.oracle import Oracle
from driftsim.correctors.runtime.guard import (
    NOT_FINITE,
    UNCOPYABLE,
    BadOutput,
    Guarded,
    as_numbers,
    blaming,
    returned_by,
)
from driftsim.streams.arrays import frozen

ROUNDING = 1e-6


class RunningCorrector(Guarded):
    def __init__(self, corrector: Corrector, model: Any, copy: Callable[[Any], Any]) -> None:
        super().__init__(corrector)
        self.adapts = hasattr(corrector, "adapt")
        self.model = model
        if self.adapts:
            with blaming(f"cannot copy the model for {type(corrector).__name__} to adapt", UNCOPYABLE):
                self.model = copy(model)
        self.sees_present = isinstance(corrector, Oracle)
        self.target: Marginal | None = None
        """(D,) or (P, D), from `predict` until the window has been learnt from."""

    def predict(self, window: Window) -> None:
        with self.guard(window.index, "predict"):
            if self.plug_in.reaims:
                self.target = self._checked(self.plug_in.predict(window), window)

    def peek(self, observation: Observation) -> None:
        window = observation.window
        with self.guard(window.index, "peek"):
            self.target = self._checked(self.plug_in.peek(window, observation.marginal), window)

    def learn(self, observation: Observation) -> None:
        self.target = None
        with self.guard(observation.window.index, "update"):
            self.plug_in.update(observation)
        if self.adapts and observation.window.part == "target" and not self.failure:
            with self.guard(observation.window.index, "adapt"):
                self.plug_in.adapt(self.model, observation)

    def _checked(self, output: Any, window: Window) -> Marginal:
        shapes = [window.forecast.shape, window.context.packed.shape][: 1 + (window.pairs is None)]
        with returned_by(self.plug_in.predict):
            return checked_target(output, shapes)


def checked_target(output: Any, shapes: list[tuple[int, ...]]) -> Marginal:
    target = as_numbers(output, "predict")
    if target.shape not in shapes:
        raise BadOutput(
            f"returned shape {target.shape}, not {' or '.join(map(str, shapes))}",
            "Return an array shaped like window.forecast, or one such row for each of window.centres.",
        )
    if len(outside := np.argwhere(~((target >= -ROUNDING) & (target <= 1 + ROUNDING)))):
        value = target[tuple(outside[0])]
        raise BadOutput(
            f"returned {value:.4g} in slot {outside[0, -1]}, outside [0, 1]".replace("nan", "NaN"),
            "Clip the result to [0, 1]." if np.isfinite(value) else NOT_FINITE,
        )
    return frozen(target.clip(0, 1))
