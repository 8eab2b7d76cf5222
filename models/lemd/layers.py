"""Layers that draw random numbers from a given generator, never from torch's global one."""

import numpy as np
import torch
from torch import Tensor, nn


def uniform(rng: np.random.Generator, fan_in: int, *shape: int) -> nn.Parameter:
    bound = fan_in**-0.5
    return nn.Parameter(torch.from_numpy(rng.uniform(-bound, bound, shape).astype(np.float32)))


def drop(x: Tensor, share: float, rng: np.random.Generator | None) -> Tensor:
    """Dropout, or nothing without a generator."""
    if rng is None:
        return x
    kept = (rng.random(tuple(x.shape), np.float32) >= share) / np.float32(1 - share)
    return x * torch.from_numpy(kept).to(x)


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.weight = uniform(rng, inputs, outputs, inputs)
        self.bias = uniform(rng, inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, self.weight, self.bias)


class Standardise(nn.Module):
    """Centres and scales columns as they were in training, and holds them within the range seen there.

    A network extrapolates wildly where a drifting stream takes a feature further than training did.
    """

    statistics: Tensor
    """(4, columns) least, greatest, mean and standard deviation."""

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("statistics", torch.zeros(4, columns))

    def fit(self, rows: Tensor, least_spread: float = 0.02) -> None:
        spread, mean = torch.std_mean(rows, dim=0, correction=0)
        self.statistics = torch.stack([*rows.aminmax(dim=0), mean, spread.clamp_min(least_spread)])

    def forward(self, x: Tensor) -> Tensor:
        low, high, mean, spread = self.statistics
        return (x.clamp(low, high) - mean) / spread
