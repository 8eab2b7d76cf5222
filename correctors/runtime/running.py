"""One corrector as the engine holds it: its output checked, and its faults kept from the others."""

import copy
from typing import Any

import numpy as np

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window
from driftsim.correctors.oracle import Oracle
from driftsim.correctors.runtime.guard import Guarded, blaming, defined_at
from driftsim.streams.arrays import frozen
from driftsim.streams.errors import DriftsimError

ROUNDING = 1e-6


class RunningCorrector(Guarded):
    def __init__(self, corrector: Corrector, model: Any) -> None:
        super().__init__(corrector)
        self.adapts = hasattr(corrector, "adapt")
        with blaming("cannot copy the model for a corrector that adapts it"):
            self.model = copy.deepcopy(model) if self.adapts else model
        self.sees_present = isinstance(corrector, Oracle)
        self.target: Marginal | None = None

    def predict(self, window: Window) -> None:
        with self.guard(window.index, "predict"):
            if self.plug_in.reaims:
                self.target = self._checked(self.plug_in.predict(window), window)

    def peek(self, observation: Observation) -> None:
        window = observation.window
        with self.guard(window.index, "peek"):
            self.target = self._checked(self.plug_in.peek(window, observation.marginal), window)

    def learn(self, observation: Observation) -> None:
        with self.guard(observation.window.index, "update"):
            self.plug_in.update(observation)
        if self.adapts and observation.window.part == "target" and not self.failure:
            with self.guard(observation.window.index, "adapt"):
                self.plug_in.adapt(self.model, observation)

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
        raise DriftsimError(f"returned {fault}{defined_at(self.plug_in.predict)}")
