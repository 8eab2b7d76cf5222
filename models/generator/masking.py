"""The masks and weights that turn cross-entropy into the masked flow-matching loss."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.tokens.layout import Layout


@dataclass(frozen=True)
class Masking:
    rows: NDArray[np.int64]
    """(n,) the token behind each row."""
    shown: NDArray[np.bool_]
    """(n, D) the slots that the denoiser sees."""
    weights: NDArray[np.float32]
    """(n, D) the weight of each slot's cross-entropy."""

    def __add__(self, other: "Masking") -> "Masking":
        rows, shown = np.concatenate([self.rows, other.rows]), np.vstack([self.shown, other.shown])
        return Masking(rows, shown, np.vstack([self.weights, other.weights]))


def any_order(count: int, slots: int, rng: np.random.Generator) -> Masking:
    """Loss (1), E_s E[sum of the masked slots' losses / (1 - s)], with the flow time s integrated out.

    The number k of masked slots is then uniform on 1..D and its weight is D / k. The mean is the
    same, and the weight is bounded without cutting s short of 1.
    """
    keys = rng.random((count, slots), np.float32)
    masked = keys <= keys[np.arange(count), rng.integers(slots, size=count), None]
    weights = masked * (slots / masked.sum(1, keepdims=True)).astype(np.float32)
    return Masking(np.arange(count), ~masked, weights)


def sampler_order(tokens: NDArray[np.bool_], layout: Layout, rng: np.random.Generator) -> Masking:
    """The same loss over the orders that the ordered sampler uses: centre, contacts, then links.

    Random masks almost never hide every slot that gives the centre away, yet that is the first
    question the sampler asks, and the one on which every marginal depends.
    """
    shown, weights = np.zeros(tokens.shape, bool), np.zeros(tokens.shape, np.float32)
    weights[:, 0] = 1
    masking = Masking(np.arange(len(tokens)), shown, weights)
    possible = layout.possible(tokens)
    for stage, known in ((layout.contacts, 1), (layout.links, 2 * layout.nodes - 1)):
        rows = np.flatnonzero(possible[:, stage].any(1))
        if not len(rows):
            continue
        inner = any_order(len(rows), len(stage), rng)
        shown, weights = np.zeros_like(tokens[rows]), np.zeros((len(rows), layout.slots), np.float32)
        shown[:, :known], shown[:, stage], weights[:, stage] = True, inner.shown, inner.weights
        shown[:, layout.spokes] = shown[:, layout.contacts]
        masking += Masking(rows, shown, weights * possible[rows])
    return masking
