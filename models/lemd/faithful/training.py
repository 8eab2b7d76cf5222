"""The faithful head's objective, for links and for classes: L_sup and the two regularisers."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np
from torch import Tensor, nn

from driftsim.models.lemd.encoder import Encoding
from driftsim.models.lemd.faithful.encoder import FaithfulEncoder
from driftsim.models.lemd.training import fit

MOST_BATCHES = 64
"""Each holds two hops around its nodes, so their number bounds the memory."""
STOPPING_BATCHES = 8

Batch = TypeVar("Batch")


class Batches(Generic[Batch]):
    """Batches that were described beforehand, each from one window."""

    def __init__(self) -> None:
        self.items: list[Batch] = []
        self.sizes: list[int] = []
        self.windows: list[int] = []
        self.stopping: list[bool] = []

    def add(self, batch: Batch, size: int, window: int, stopping: bool) -> None:
        self.items.append(batch)
        self.sizes.append(size)
        self.windows.append(window)
        self.stopping.append(stopping)


def fit_batches(
    network: nn.Module,
    encoder: FaithfulEncoder,
    risk: Callable[[Batch], tuple[Tensor, Sequence[Encoding]]],
    batches: Batches[Batch],
    rng: np.random.Generator,
    progress: bool = False,
    steadying: float = 0.0,
) -> None:
    """`steadying` is not in the paper. It weighs the variance of the risk over windows, as V-REx does."""
    # A stream of its own, so that an ablation starts from the same weights and sees the same batches.
    (noise,) = rng.spawn(1)
    sizes, windows, stopping = map(np.array, (batches.sizes, batches.windows, batches.stopping))
    training = ~stopping if 0 < stopping.sum() < len(stopping) else np.ones(len(stopping), bool)
    held = np.flatnonzero(~training if stopping.any() and not training.all() else training)
    held = held[np.argsort(-sizes[held], kind="stable")[:STOPPING_BATCHES]]
    latest: dict[int, float] = {}

    def batch_loss(both: bool) -> Tensor:
        chances = sizes * (training | both)
        place = rng.choice(len(sizes), p=chances / chances.sum())
        supervised, hops = risk(batches.items[place])
        if steadying:
            # The variance's gradient is 2 (R_w - mean R) times that of R_w, and the others' latest R serve.
            latest[windows[place]] = own = supervised.item()
            supervised = supervised * (1 + 2 * steadying * (own - np.mean(list(latest.values()))))
        return supervised + encoder.penalty(hops, noise)

    def stopping_loss() -> float:
        return float(
            np.average([float(risk(batches.items[place])[0]) for place in held], weights=sizes[held])
        )

    fit(network, batch_loss, stopping_loss, encoder.settings.lemd_steps, progress)
