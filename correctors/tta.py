"""Test-time adaptation."""

import torch

from driftsim.correctors.contract import Corrector, Observation
from driftsim.models.generator.examples import Examples
from driftsim.models.generator.protocols import OffersLoss
from driftsim.streams.arrays import Arrays

BATCH = 64


class TTA(Corrector):
    """After each window, `steps` gradient steps on the tokens of the last `k` target windows.

    `TTA(steps=200, reset=True)` is the paper's arm, which starts from the source weights each time.
    """

    reaims = False

    def __init__(self, steps: int = 20, k: int = 8, rate: float = 3e-4, reset: bool = False) -> None:
        if steps < 0 or k < 1 or rate <= 0:
            raise ValueError("steps must be at least 0, k at least 1, and rate above 0")
        self.steps, self.k, self.rate, self.reset = steps, k, rate, reset
        self.recent: list[Examples] = []
        self.source: Arrays = {}

    def adapt(self, generator: OffersLoss, observation: Observation) -> None:
        window = observation.window
        self.recent = [*self.recent, Examples(window.context, observation.tokens)][-self.k :]
        if self.reset:
            self.source = self.source or {
                k: v.cpu().numpy().copy() for k, v in generator.state_dict().items()
            }
            generator.load_state_dict({name: torch.tensor(value) for name, value in self.source.items()})
        examples, rng = Examples.join(self.recent), window.rng()
        optimiser = torch.optim.Adam(generator.parameters(), self.rate, fused=True)
        for _ in range(self.steps):
            batch = examples.draw(BATCH, rng)
            optimiser.zero_grad()
            generator.loss(batch.context, batch.tokens, rng).backward()
            optimiser.step()
