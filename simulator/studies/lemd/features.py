"""Node features that leak a window's links on purpose, so that a model comes to lean on them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import softplus

from driftsim.models.lemd.node_features import NodeFeatures
from driftsim.streams.snapshots import Snapshot

Values = NDArray[np.float32]
"""(windows, nodes, columns), for `everyone` in each window from the first."""

COLUMNS = 32
AFTER_FLIP = 0.1
SWING = 0.05
FITTING_STEPS = 40
WRONG = 0.1
"""How often the feature that names the active nodes is wrong."""


def everyone(snapshots: Sequence[Snapshot]) -> NDArray[np.object_]:
    return np.unique(np.concatenate([snapshot.nodes for snapshot in snapshots]))


def spurious(snapshots: Sequence[Snapshot], strength: float, flip: int, seed: int) -> tuple[Values, Values]:
    """COLUMNS features whose dot products pick out as many pairs as each window has edges: kept, and flipped.

    A share `strength` + 0.05 cos t of the pairs are its edges. Flipped, from window `flip` on, a tenth are.
    """
    ids, rng = everyone(snapshots), np.random.default_rng([seed, *b"spurious"])
    shares = [strength + SWING * np.cos(snapshot.index) for snapshot in snapshots]
    kept = _fit(snapshots, shares, ids, rng)
    later = _fit(snapshots[flip:], [AFTER_FLIP] * len(snapshots[flip:]), ids, rng)
    return kept, np.concatenate([kept[:flip], later])


def _fit(
    snapshots: Sequence[Snapshot], shares: list[float], ids: NDArray[np.object_], rng: np.random.Generator
) -> Values:
    parts = []
    for place, (snapshot, share) in enumerate(zip(snapshots, shares, strict=True)):
        pairs = ids.searchsorted(snapshot.nodes)[snapshot.edges]
        false = rng.random(len(pairs)) >= share
        pairs[false] = rng.integers(len(ids), size=(false.sum(), 2))
        parts.append(pairs + place * len(ids))
    chosen = np.concatenate(parts)
    values = torch.from_numpy(0.3 * rng.standard_normal((len(snapshots) * len(ids), COLUMNS), np.float32))
    optimiser = torch.optim.Adam([values.requires_grad_()], 0.1, fused=True)

    def products(pairs: NDArray[np.int64]) -> torch.Tensor:
        first, second = torch.from_numpy(pairs.T.copy())
        return (values.index_select(0, first) * values.index_select(0, second)).sum(dim=1)

    for _ in range(FITTING_STEPS):
        others = chosen // len(ids) * len(ids) + rng.integers(len(ids), size=chosen.shape)
        optimiser.zero_grad()
        (softplus(-products(chosen)) + softplus(products(others))).sum().backward()
        optimiser.step()
    return values.detach().numpy().reshape(len(snapshots), len(ids), COLUMNS)


def reversing(snapshots: Sequence[Snapshot], flip: int, seed: int) -> tuple[Values, Values]:
    """+1 for a node that will have an edge and -1 for the rest: kept, and with its sign flipped."""
    ids, rng = everyone(snapshots), np.random.default_rng([seed, *b"reversing"])
    active = np.array([np.isin(np.arange(len(ids)), ids.searchsorted(s.nodes)) for s in snapshots])
    kept = np.where(active ^ (rng.random(active.shape) < WRONG), 1, -1).astype(np.float32)[..., None]
    return kept, np.concatenate([kept[:flip], -kept[flip:]])


def as_table(snapshots: Sequence[Snapshot], values: Values) -> NodeFeatures:
    """Each window's rows are stamped with its start."""
    ids, starts = everyone(snapshots), np.array([snapshot.start for snapshot in snapshots], float)
    names = [f"x{column}" for column in range(values.shape[2])]
    return NodeFeatures.of(
        np.tile(ids, len(starts)), starts.repeat(len(ids)), values.reshape(-1, len(names)), names
    )
