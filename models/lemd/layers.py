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
    """Centres and scales columns as they were in training."""

    mean: Tensor
    scale: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("scale", torch.ones(columns))

    def fit(self, rows: Tensor) -> None:
        """A column that never varied is switched off, since no weight was trained for it."""
        spread, self.mean = torch.std_mean(rows, dim=0, correction=0)
        self.scale = torch.where(spread > 1e-6, 1 / spread, 0)

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) * self.scale).clamp(-6, 6)
