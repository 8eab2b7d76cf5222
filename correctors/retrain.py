"""Retraining on a schedule, from a bounded buffer."""

from typing import Any

import numpy as np
import torch

from driftsim.correctors.adapting import batch_loss, examples_of, network_of, reset_to
from driftsim.correctors.contract import Corrector, Observation
from driftsim.streams.arrays import Arrays

BATCH = 128
TOKENS_A_WINDOW = 256


class Retrain(Corrector):
    """Every so many target windows, train the source weights on a buffer of at most `windows` windows."""

    reaims = False

    def __init__(self, every: int = 10, steps: int = 300, windows: int = 64, rate: float = 1e-3) -> None:
        if every < 1 or steps < 1 or windows < 4 or not rate > 0:
            raise ValueError("every and steps must be at least 1, windows at least 4, and rate above 0")
        self.every, self.steps, self.windows, self.rate = every, steps, windows, rate
        self.buffer: list[Any] = []
        self.source: Arrays = {}
        self.due: int | None = None

    def update(self, observation: Observation) -> None:
        if (examples := examples_of(observation, TOKENS_A_WINDOW, observation.window.rng())) is not None:
            self.buffer.append(examples)
        if len(self.buffer) > self.windows:
            # Every other window of the older half goes, so the buffer reaches far back and favours the new.
            del self.buffer[1 : self.windows // 2 : 2]

    def adapt(self, model: Any, observation: Observation) -> None:
        window = observation.window
        self.due = window.index + self.every if self.due is None else self.due
        if window.index + 1 < self.due or not self.buffer:
            return
        self.due += self.every * ((window.index + 1 - self.due) // self.every + 1)
        network, rng = network_of(model, window), window.rng()
        # From the source weights each time, or the oldest windows would be learnt again and again.
        self.source = reset_to(self.source, network)
        examples = type(self.buffer[0]).join(self.buffer)
        optimiser = torch.optim.Adam(network.parameters(), self.rate, fused=True)
        for share in np.linspace(1, 0, self.steps, endpoint=False).tolist():
            optimiser.param_groups[0]["lr"] = self.rate * share
            optimiser.zero_grad()
            batch_loss(network, examples.draw(BATCH, rng), rng).backward()
            optimiser.step()
