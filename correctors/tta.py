"""Test-time adaptation."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from driftsim.correctors.adapting import batch_loss, examples_of, network_of, reset_to
from driftsim.correctors.contract import Corrector, Observation
from driftsim.streams.arrays import Arrays

BATCH = 64
SMALL_POOL = 256
LINK_FADING = 0.8
"""After a window with links, LEMD draws on each earlier window this much as often as before."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    k: int
    rate: float


# Those for the generator and for links were chosen on source periods alone.
GENERATOR, LINKS, PAPER = Schedule(10, 8, 1.2e-4), Schedule(10, 16, 5e-4), Schedule(20, 8, 3e-4)


class TTA(Corrector):
    """After each window, `steps` gradient steps on the last `k` target windows, for a generator or LEMD.

    `TTA(steps=200, reset=True)` is the paper's arm, which starts from the source weights each time.
    """

    reaims = False

    def __init__(
        self, steps: int | None = None, k: int | None = None, rate: float | None = None, reset: bool = False
    ) -> None:
        if (steps or 0) < 0 or (k is not None and k < 1) or (rate is not None and not rate > 0):
            raise ValueError("steps must be at least 0, k at least 1, and rate above 0")
        self.steps, self.k, self.rate, self.reset = steps, k, rate, reset
        self.recent: list[Any] = []
        self.source: Arrays = {}

    def adapt(self, model: Any, observation: Observation) -> None:
        window, rng = observation.window, observation.window.rng()
        usual = LINKS if window.pairs is not None else PAPER if self.reset else GENERATOR
        steps, rate = usual.steps if self.steps is None else self.steps, usual.rate
        network, examples = network_of(model, window), examples_of(observation, steps * BATCH, rng)
        if usual is GENERATOR:
            # The steps' noise moves all centres together, and its variance grows with the rate. A pool's own
            # noise falls as 1 / P, so on a large one the steps' would be most of the error.
            rate *= min(1.0, SMALL_POOL / window.pool_size)
        if examples is None or not steps:
            return
        if usual is LINKS and observation.marginal.any():
            self.recent = [replace(each, chances=each.chances * LINK_FADING) for each in self.recent]
        self.recent = [*self.recent, examples][-(self.k or usual.k) :]
        if self.reset:
            self.source = reset_to(self.source, network)
        joined = type(examples).join(self.recent)
        optimiser = torch.optim.Adam(network.parameters(), self.rate or rate, fused=True)
        for _ in range(steps):
            optimiser.zero_grad()
            batch_loss(network, joined.draw(BATCH, rng), rng, ordered=not self.reset).backward()
            optimiser.step()
