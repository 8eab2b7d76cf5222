"""Errors of generated tokens against the real ones (appendix C of the first paper)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.tokens.layout import Layout

JOINT_SLOTS = 24


@dataclass(frozen=True)
class Errors:
    marginal_error: float
    """Mean absolute gap between the per-slot frequencies."""
    squared_error: float
    """Mean squared gap: the error that the bound lies under."""
    kl: float
    """Mean Bernoulli KL(real || generated), each frequency smoothed by half a count."""
    joint_error: float
    """Mean absolute gap between co-occurrence frequencies, over pairs of the busiest slots."""
    valid: float
    """Share of the generated tokens that are ego-networks."""
    loss: float | None
    """The generator's loss on a sample of the real tokens, in nats. Re-aiming does not change it."""
    brier: float | None = None
    """Mean squared gap between each centre's probabilities and its real token."""
    brier_marginals: float | None = None
    """The same, if every centre had the pool's mean probabilities."""


def busiest_slots(tokens: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.argsort(-tokens.sum(0), kind="stable")[:JOINT_SLOTS]


def score(
    real: NDArray[np.bool_],
    generated: list[NDArray[np.bool_]],
    losses: list[float | None],
    layout: Layout,
    joint_slots: NDArray[np.int64],
) -> tuple[NDArray[np.float64], list[Errors]]:
    """The (pools, D) marginals of the generated pools, and each one's errors."""
    tokens, size = np.stack([real, *generated]), len(real)
    counts = tokens.sum(1, dtype=np.int32)
    gaps = (counts[1:] - counts[0]) / size
    p, q = np.split((counts + 0.5) / (size + 1), [1])
    busy = tokens.take(joint_slots, axis=2).astype(np.float32)
    first, second = np.triu_indices(len(joint_slots), 1)
    together = (busy.transpose(0, 2, 1) @ busy)[:, first, second].astype(np.float64)
    columns = (
        np.abs(gaps).mean(1),
        (gaps**2).mean(1),
        (p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))).mean(1),
        np.abs(together[1:] - together[0]).sum(1) / (size * len(first)),
        layout.valid(tokens[1:].reshape(-1, layout.slots)).reshape(-1, size).mean(1),
    )
    rows = zip(*(column.tolist() for column in columns), losses, strict=True)
    return counts[1:] / size, [Errors(*row) for row in rows]
