"""Reveal a pool's tokens block by block, for several aims at once and from the same random numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from driftsim.models.generator.aiming import LOGIT_LIMIT, aimed, sigmoid, systematic
from driftsim.models.generator.protocols import OFF, ON
from driftsim.streams.tokens.layout import Layout

Denoiser = Callable[[NDArray[np.int64], NDArray[np.int8], NDArray[np.int64]], NDArray[np.floating]]
"""(rows of the pool, their revealed slots, the slots wanted) -> logits."""


@dataclass(frozen=True)
class Aim:
    denoiser: Denoiser
    target: NDArray[np.float64] | None = None
    opening: dict[int, NDArray[np.floating]] = field(default_factory=dict)
    """The first two blocks' logits, which no target changes. Aims of one denoiser and seed share them."""


@dataclass(frozen=True)
class Sample:
    tokens: NDArray[np.bool_]
    expected: NDArray[np.float64]
    """(D,) the mean probability with which each slot was drawn: the marginals, less the last draw's noise."""
    chances: NDArray
    """(P, D) the probability with which each bit was drawn, given the blocks before it."""


def ordered_blocks(layout: Layout, steps: int, rng: np.random.Generator) -> list[NDArray[np.int64]]:
    """The centre, the contacts, then the links. Each has its own blocks, so there are at least three."""
    link_steps = max(1, steps // 3)
    contact_steps = min(max(1, steps - 1 - link_steps), len(layout.contacts))
    contacts = np.array_split(rng.permutation(layout.contacts), contact_steps)
    links = np.array_split(rng.permutation(layout.links), max(1, steps - 1 - contact_steps))
    return [np.array([0]), *contacts, *(block for block in links if len(block))]


def sample_ordered(
    aims: Sequence[Aim], layout: Layout, size: int, steps: int, rng: np.random.Generator
) -> list[Sample]:
    """Valid ego-networks whose marginals meet each aim's target, as far as the pool allows."""
    free = np.full(layout.slots, np.nan)
    counts = size * np.array([free if aim.target is None else layout.feasible(aim.target) for aim in aims])
    # The nearest whole count is the best a pool can do. Below one it is left to chance, or rare slots would
    # never be generated.
    counts = np.where(counts > 1, np.rint(counts), counts)
    revealed = np.zeros((len(aims), size, layout.slots), np.int8)
    chances = np.zeros(revealed.shape, np.float32)
    expected = np.zeros((len(aims), layout.slots))
    offsets = rng.random(layout.slots)
    for step, block in enumerate(ordered_blocks(layout, steps, rng)):
        possible = np.ones((len(aims), 1, size), bool)
        if block[0] > 0:
            present = np.ascontiguousarray(revealed[:, :, : layout.nodes].transpose(0, 2, 1)) == ON
            possible = present[:, layout.needs[0, block]] & present[:, layout.needs[1, block]]
        logits = _block_logits(aims, revealed, possible, block, step)
        revealed[:, :, block] = OFF
        if possible.any():
            groups, centres = np.divmod(np.flatnonzero(possible), size)
            probabilities = aimed(np.concatenate(logits), groups, counts[:, block].ravel())
            on = systematic(probabilities, groups, np.tile(offsets[block], len(aims)))
            origins = np.arange(len(aims))[:, None] * size * layout.slots + block
            cells = origins.take(groups) + centres * layout.slots
            revealed.ravel()[cells[on]], chances.ravel()[cells] = ON, probabilities
            sums = np.bincount(groups, probabilities, len(aims) * len(block))
            expected[:, block] = sums.reshape(len(aims), -1) / size
        if 0 < block[0] < layout.nodes:
            spokes = block + layout.nodes - 1
            revealed[:, :, spokes], expected[:, spokes] = revealed[:, :, block], expected[:, block]
    chances[:, :, layout.nodes : 2 * layout.nodes - 1] = chances[:, :, 1 : layout.nodes]
    return [Sample(*parts) for parts in zip(revealed == ON, expected, chances, strict=True)]


def _block_logits(
    aims: Sequence[Aim],
    revealed: NDArray[np.int8],
    possible: NDArray[np.bool_],
    block: NDArray[np.int64],
    step: int,
) -> list[NDArray[np.floating]]:
    """The logits of the possible slots: by aim, then slot, then centre."""
    if step < 2:
        # Every token that is asked about looks the same so far.
        same = np.zeros_like(revealed[0])
        same[:, :step] = ON
        for aim in aims:
            if step not in aim.opening:
                aim.opening[step] = aim.denoiser(np.arange(len(same)), same, block).T
        return [aim.opening[step][mask] for aim, mask in zip(aims, possible, strict=True)]
    # One call for each aim: in a shared batch, rounding would depend on the others' rows.
    asked = [np.flatnonzero(mask.any(0)) for mask in possible]
    return [
        aim.denoiser(rows, tokens[rows], block).T[mask.take(rows, 1)]
        for aim, tokens, mask, rows in zip(aims, revealed, possible, asked, strict=True)
        if len(rows)
    ]


def sample_free(
    aims: Sequence[Aim], layout: Layout, size: int, steps: int, rng: np.random.Generator
) -> list[Sample]:
    """The paper's sampler: any order, independent draws, and one fixed logit shift for each slot."""
    turns, uniforms = rng.integers(steps, size=(size, layout.slots)), rng.random((size, layout.slots))

    def draw(denoiser: Denoiser, shift: NDArray | float) -> Sample:
        revealed, used = np.zeros(turns.shape, np.int8), np.zeros(turns.shape)
        for step in range(steps):
            now = turns == step
            logits = (
                np.clip(
                    denoiser(np.arange(size), revealed, np.arange(layout.slots)), -LOGIT_LIMIT, LOGIT_LIMIT
                )
                + shift
            )
            used[now] = sigmoid(logits[now])
            revealed[now] = np.where(uniforms[now] < used[now], ON, OFF)
        return Sample(revealed == ON, used.mean(0), used)

    def odds(marginal: NDArray[np.float64]) -> NDArray[np.float64]:
        return (marginal * size + 0.5) / ((1 - marginal) * size + 0.5)

    plain = {denoiser: draw(denoiser, 0.0) for denoiser in {aim.denoiser for aim in aims}}
    return [
        plain[aim.denoiser]
        if aim.target is None
        else draw(aim.denoiser, np.log(odds(aim.target) / odds(plain[aim.denoiser].expected)))
        for aim in aims
    ]
