"""All pairs of known nodes, sorted by how long ago they last linked, and a sample that stands for them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import (
    cell_keys,
    last_windows,
    link_ends,
    link_keys,
    possible_keys,
    possible_links,
)
from driftsim.streams.arrays import Floats, spread_draws
from driftsim.streams.pairs import Numbers, pair_ends

AGES = np.array([1, 2, 4, 8, 32])
"""The greatest age in each of the first segments. Older pairs follow, and then those that never linked."""
OLD, NEVER, SEGMENTS = len(AGES), len(AGES) + 1, len(AGES) + 2
NEVER_SHARE = 4
"""How many times as many pairs are drawn from the last segment as from another."""
SHORTLIST = 16
"""A segment's pairs are picked by their importance from a uniform shortlist, this many times as long."""
UNIFORM = 0.25
"""The share of a draw that disregards how busy a node is, which bounds every weight."""
MANY_NODES, NEAR, NEAR_SHARE = 2000, 12, 0.3
"""Among many nodes, a share of the new pairs is drawn from contacts' contacts, which chance would miss."""


@dataclass(frozen=True)
class Sample:
    ends: Numbers
    """(n, 2) node numbers."""
    segments: Numbers
    weights: Floats
    """How many pairs each stands for. A segment's weights add up to its size."""

    def total(self, values: Floats) -> Floats:
        """(SEGMENTS,) the estimated sum, over each segment, of what the sample has these values of."""
        return np.bincount(self.segments, self.weights * values, SEGMENTS).astype(float)


class Segments:
    """As of the memory's next window. It holds until the memory observes that window."""

    def __init__(self, memory: GraphMemory) -> None:
        self._memory, last = memory, last_windows(memory)
        recent = last >= max(0, memory.window - AGES[-1])
        cells = np.flatnonzero(recent)
        self._ages, self._recent = memory.window - last[cells], cells
        segments = AGES.searchsorted(self._ages)
        self._cells = [*(cells[segments == s] for s in range(OLD)), np.flatnonzero((last >= 0) & ~recent)]
        sizes = [len(cells) for cells in self._cells]
        self.sizes = np.array([*sizes, possible_links(memory) - sum(sizes)], float)

    def of(self, ends: Numbers) -> Numbers:
        """The segment of each of (n, 2) node numbers. A pair with an unseen node has never linked."""
        last = self._memory.last_linked(ends)
        return np.where(last < 0, NEVER, AGES.searchsorted(self._memory.window - last))

    def sample(self, count: int, rng: np.random.Generator) -> Sample:
        """About `count` pairs a segment. It favours busy nodes, whose pairs hold most probability."""
        memory, parts = self._memory, list[tuple[Numbers, Floats]]()
        ends = pair_ends(cell_keys(memory, self._recent))
        busy: NDArray = np.bincount(ends.ravel(), np.repeat(1 / self._ages, 2), len(memory.nodes)) + 1e-9
        for cells in self._cells:
            if len(cells) > SHORTLIST * count:
                cells = cells[rng.choice(len(cells), SHORTLIST * count, replace=False)]
            keys = cell_keys(memory, cells)
            places, weights = pick(np.sqrt(busy[pair_ends(keys)].prod(axis=1)), count, rng, UNIFORM)
            parts.append((keys[places], weights * len(self._cells[len(parts)]) / max(len(cells), 1)))
        parts.append(self._never(NEVER_SHARE * count, busy, rng))
        return Sample(
            link_ends(memory, np.concatenate([keys for keys, _ in parts])),
            np.repeat(np.arange(SEGMENTS), [len(keys) for keys, _ in parts]),
            np.concatenate([_adding_up(w, size) for (_, w), size in zip(parts, self.sizes, strict=True)]),
        )

    def _never(self, count: int, busy: Floats, rng: np.random.Generator) -> tuple[Numbers, Floats]:
        memory, possible = self._memory, possible_links(self._memory)
        if possible <= SHORTLIST * count or possible > 2 * self.sizes[NEVER]:
            # Few enough to list, or so many have linked that a free draw would seldom find one that has not.
            listed = min(possible, SHORTLIST * count)
            keys = possible_keys(
                memory,
                rng.choice(possible, listed, replace=False) if listed < possible else np.arange(possible),
            )
            keys = keys[memory.last_linked(pair_ends(keys)) < 0]
            places, weights = pick(busy[pair_ends(keys)].prod(axis=1), count, rng, UNIFORM)
            return keys[places], weights * possible / max(listed, 1)

        chances, sides = np.zeros(len(busy)), [memory.side(0), memory.side(int(memory.bipartite))]
        for side in sides:
            chances[side] = UNIFORM / len(side) + (1 - UNIFORM) * busy[side] / busy[side].sum()
        draws = [side[rng.permutation(spread_draws(chances[side], count, rng.random()))] for side in sides]
        near = int(NEAR_SHARE * count) * (len(busy) > MANY_NODES and not memory.bipartite)
        if near:
            draws[1][:near] = self._contact(self._contact(draws[0][:near], rng), rng)
        ends = np.stack(draws, axis=1)
        ends = ends[(ends[:, 0] != ends[:, 1]) & (memory.last_linked(ends) < 0)]

        # How often each pair is expected among the draws, whichever end comes first if order is no matter.
        expected = np.zeros(len(ends))
        for first, second in (ends.T, ends.T[::-1])[: 1 if memory.directed or memory.bipartite else 2]:
            walks = near * self._walk_chances(first, second) if near else 0
            expected += chances[first] * ((count - near) * chances[second] + walks)
        return link_keys(memory, ends), 1 / expected

    def _contact(self, nodes: Numbers, rng: np.random.Generator) -> Numbers:
        """One of each node's latest contacts, or the node itself if all have been forgotten."""
        contacts = self._memory.contacts(nodes, NEAR)[1]
        chosen = contacts[np.arange(len(nodes)), rng.integers((contacts >= 0).sum(axis=1).clip(1))]
        return np.where(chosen >= 0, chosen, nodes)

    def _walk_chances(self, first: Numbers, second: Numbers) -> Floats:
        """That two steps of `_contact` lead from `first` to `second`."""
        middle = self._memory.contacts(first, NEAR)[1]
        last = self._memory.contacts(middle, NEAR)[1]
        onward = (last == second[:, None, None]).sum(axis=2) / (last >= 0).sum(axis=2).clip(1)
        return onward.sum(axis=1) / (middle >= 0).sum(axis=1).clip(1)


def pick(
    importance: Floats, count: int, rng: np.random.Generator, uniform: float = 0.0
) -> tuple[Numbers, Floats]:
    """`count` distinct places with chances in proportion to `importance`, and one over those chances."""
    if len(importance) <= count:
        return np.arange(len(importance)), np.ones(len(importance))
    order = np.argsort(-importance, kind="stable")
    sizes = (importance + uniform * importance.mean())[order]
    # The most important are certain, and the others share the draws that are left.
    scales = (count - np.arange(count)) / sizes[::-1].cumsum()[::-1][:count]
    chances = np.minimum(1, sizes * scales[np.argmax(sizes[:count] * scales < 1)])
    chosen = np.unique(spread_draws(chances, count, rng.random()))
    return order[chosen], 1 / chances[chosen]


def _adding_up(weights: Floats, size: float) -> Floats:
    """So that a constant is summed exactly. The largest weights take up the gap, since they caused it."""
    if not len(weights):
        return weights
    weights = weights * np.maximum(0.1, 1 + weights * (size - weights.sum()) / (weights @ weights))
    return weights * size / weights.sum()
