"""Message extrapolation (section 4.2) and the two losses that shape the gate (equations 15 and 22).

Messages are (nodes, M, d), and `present` is (nodes, M, 1): 1 for a message, 0 for padding.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

FLOOR = 1e-4
"""The least standard deviation of a counterfactual. Messages with less than this are only shifted."""


@dataclass(frozen=True)
class Counterfactuals:
    """Variant k of a message is m + shift[k] + stretch[k] * standard = sigma' (m - mu) / sigma + mu'."""

    standard: Tensor
    """(nodes, M, d) (m - mu) / sigma."""
    shift: Tensor
    """(K, nodes, 1, d) mu' - mu."""
    stretch: Tensor
    """(K, nodes, 1, d) sigma' - sigma."""


def extrapolate(
    messages: Tensor, present: Tensor, count: int, rng: np.random.Generator, beyond: bool = True
) -> Counterfactuals:
    """Draw `count` new summaries for each node, at the scale by which summaries differ between nodes.

    With `beyond` off nothing is extrapolated: each variant takes the observed summary of another node.
    """
    size = present.sum(dim=1, keepdim=True)
    mean = (messages * present).sum(dim=1, keepdim=True) / size
    centred = (messages - mean) * present
    deviation = (centred.square().sum(dim=1, keepdim=True) / size).clamp_min(FLOOR**2 / 4).sqrt()
    varied = deviation > FLOOR
    summary = torch.stack([mean, deviation * varied])
    if beyond:
        noise = torch.from_numpy(rng.standard_normal((count, *summary.shape), np.float32))
        drawn = summary + noise.to(summary) * summary.detach().std(dim=1, keepdim=True, correction=0)
    else:
        donors = torch.from_numpy(rng.integers(len(messages), size=(count, len(messages))))
        drawn = summary.detach()[:, donors.to(summary.device)].transpose(0, 1)
    stretch = (drawn[:, 1].clamp_min(FLOOR) - deviation) * varied
    return Counterfactuals(centred / deviation * varied, drawn[:, 0] - mean, stretch)


def invariance_loss(gate: Tensor, variants: Counterfactuals, present: Tensor) -> Tensor:
    """The variance of the causal part over the factual message and its K variants.

    The variants are affine in the message, so the variance follows from that of (shift, stretch).
    """

    def covariance(a: Tensor, b: Tensor) -> Tensor:
        # The factual variant has no shift and no stretch, so it only adds to the count.
        count = len(a) + 1
        return (a * b).sum(dim=0) / count - a.sum(dim=0) * b.sum(dim=0) / count**2

    z, shift, stretch = variants.standard, variants.shift, variants.stretch
    variance = covariance(shift, shift) + z * (
        2 * covariance(shift, stretch) + z * covariance(stretch, stretch)
    )
    return (gate.square() * variance * present).sum() / present.sum()


def correlation_loss(causal: Tensor, spurious: Tensor) -> Tensor:
    """The mean squared correlation between the coordinates of the two parts, each (messages, d)."""
    causal, spurious = (
        torch.nn.functional.normalize(part - part.mean(dim=0), dim=0, eps=1e-6) for part in (causal, spurious)
    )
    return (causal.T @ spurious).square().mean()
