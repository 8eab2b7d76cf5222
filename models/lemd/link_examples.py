"""A window's links as examples to learn from: sources, each with some true partners and some false ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from driftsim.models.lemd.link_inputs import LinkInputs, PairBatch
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.paths import two_steps
from driftsim.streams.arrays import run_starts, spread_draws
from driftsim.streams.pairs import LOW, Numbers, pair_ends
from driftsim.streams.snapshots import SIDES, Snapshot

POSITIVES, NEGATIVES = 4, 12
"""The most of each that a group has."""
ANY_SOURCE = 0.3
"""Groups drawn without regard to who is active, for each that is drawn for its links. They set the level."""
FEWEST_GROUPS = 4
NEAR = (0.4, 0.15)
"""The shares of negatives from a source's contacts and from theirs. The rest are from all nodes."""
UNIFORM = 0.35
"""Of a draw from all nodes, the share that disregards how busy they are."""
WAITING = 10
"""How many unseen nodes there are taken to be for each that arrives, since no stream shows the others."""


@dataclass(frozen=True)
class Groups:
    """Column by column, a group has its POSITIVES and then its NEGATIVES."""

    pairs: PairBatch
    rows: Tensor
    """(groups, columns) rows of `pairs`, or -1."""
    weights: Tensor
    """(groups, columns) in proportion to how many pairs each stands for."""
    log_rates: Tensor
    """(groups, columns) the log of the chance with which each would be drawn as a negative."""


@dataclass(frozen=True)
class LinkExamples:
    """With the fields of `Groups`. Drawn by their `chances`, groups stand for all pairs of their windows."""

    pairs: PairBatch
    rows: Numbers
    weights: NDArray[np.float32]
    log_rates: NDArray[np.float32]
    chances: NDArray[np.float64]
    """(groups,) in proportion to how often each is drawn."""

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def join(cls, parts: "Sequence[LinkExamples]") -> "LinkExamples":
        offsets = np.cumsum([0] + [len(part.pairs.ends) for part in parts[:-1]])
        return cls(
            PairBatch.join([part.pairs for part in parts]),
            np.concatenate(
                [np.where(p.rows < 0, -1, p.rows + at) for p, at in zip(parts, offsets, strict=True)]
            ),
            *(
                np.concatenate([getattr(part, name) for part in parts])
                for name in ("weights", "log_rates", "chances")
            ),
        )

    def draw(self, groups: int, rng: np.random.Generator, among: slice = slice(None)) -> Groups:
        chosen = (among.start or 0) + spread_draws(self.chances[among], groups, rng.random(groups))
        rows, weights = self.rows[chosen], self.weights[chosen]
        present, device = rows >= 0, self.pairs.ends.device
        pairs = self.pairs.take(torch.as_tensor(rows[present], device=device))
        rows = np.where(present, present.cumsum().reshape(rows.shape) - 1, -1)
        return Groups(
            pairs, *(torch.as_tensor(a, device=device) for a in (rows, weights, self.log_rates[chosen]))
        )


def link_examples(
    inputs: LinkInputs, snapshot: Snapshot, limit: int, rng: np.random.Generator, worth: float = 1.0
) -> LinkExamples | None:
    """At most `limit` groups from a snapshot that `inputs` has not observed. None if no node is known."""
    memory, known = inputs.memory, len(inputs.memory.nodes)
    if not known:
        return None
    # Newcomers are numbered after the known nodes, so that LEMD learns to score nodes that it has not seen.
    numbers = memory.nodes.find(snapshot.nodes)
    strangers = snapshot.nodes[numbers < 0]
    numbers[numbers < 0] = known + np.arange(len(strangers))
    is_target = np.append(memory.is_target(np.arange(known)), [s.startswith(SIDES[1]) for s in strangers]) > 0
    links = _from_each_source(memory, numbers[memory.links_of(snapshot)], is_target)
    busy = np.append(
        memory.node_activity.sums(np.arange(known), memory.tick)[:, 0, 2:4].mean(axis=1),
        np.ones(len(strangers)),
    )
    as_source = _anyone(busy, ~is_target if memory.bipartite else np.ones(len(busy), bool))
    as_target = _anyone(busy, is_target) if memory.bipartite else as_source

    # A source is drawn about once for every POSITIVES of its links.
    degrees = np.bincount(links >> 32, minlength=len(busy))
    needed = (degrees + POSITIVES - 1) // POSITIVES
    expected = needed + as_source * max(ANY_SOURCE * needed.sum(), FEWEST_GROUPS)
    count = min(round(expected.sum()), max(limit, FEWEST_GROUPS))
    sources = spread_draws(expected, count, rng.random())
    positives = _positives(links, sources, degrees[sources], rng)
    targets, rates = _with_negatives(memory, sources, positives, as_target, rng)

    keys = sources[:, None] << 32 | targets
    present = (targets >= 0) & (targets != sources[:, None])
    present[:, POSITIVES:] &= (np.append(links, -1)[links.searchsorted(keys)] != keys)[:, POSITIVES:]
    if not present.any():
        return None
    unseen = np.where(targets >= known, WAITING, 1)
    weights = np.where(sources >= known, WAITING, 1)[:, None] * unseen / (NEGATIVES * rates)
    weights[:, :POSITIVES] = np.maximum(degrees[sources, None] / POSITIVES, 1)
    rows = np.full(present.shape, -1)
    distinct, rows[present] = np.unique(keys[present], return_inverse=True)
    return LinkExamples(
        inputs.describe(pair_ends(distinct), strangers),
        rows,
        (weights * present / expected[sources, None]).astype(np.float32),
        np.log(rates / unseen).astype(np.float32),
        np.full(count, worth * expected.sum() / count),
    )


def _from_each_source(memory: GraphMemory, links: Numbers, is_target: NDArray[np.bool_]) -> Numbers:
    """The links as sorted keys, source first. Either end of an undirected link is a source."""
    if not memory.directed:
        links = np.concatenate([links, links[:, ::-1]])
        links = links[~is_target[links[:, 0]]] if memory.bipartite else links
    return np.sort(links[:, 0] << 32 | links[:, 1])


def _positives(links: Numbers, sources: Numbers, degrees: Numbers, rng: np.random.Generator) -> Numbers:
    """(sources, POSITIVES) true targets, or -1. A source's groups go round its links from a random start."""
    starts = run_starts(sources)
    draws = np.diff(starts, append=len(sources))
    steps = np.repeat(rng.integers(2**30, size=len(starts)), draws) + POSITIVES * np.arange(len(sources))
    columns, degrees = np.arange(POSITIVES), degrees[:, None]
    places = links.searchsorted(sources << 32)[:, None] + (steps[:, None] + columns) % degrees.clip(1)
    return np.where(columns < degrees, np.append(links, 0)[places] & LOW, -1)


def _anyone(busy: NDArray[np.float64], allowed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each node's chance in a draw from those allowed."""
    busy = (busy + 1e-9) * allowed
    return UNIFORM * allowed / allowed.sum() + (1 - UNIFORM) * busy / busy.sum()


def _with_negatives(
    memory: GraphMemory,
    sources: Numbers,
    positives: Numbers,
    anyone: NDArray[np.float64],
    rng: np.random.Generator,
) -> tuple[Numbers, NDArray[np.float64]]:
    """The positives and then NEGATIVES draws for each source, and the chance that one draw gives each."""
    own = np.where(sources < len(memory.nodes), sources, -1)
    pairs, contacts = memory.contacts(own)
    ties = np.sqrt(memory.pair_activity.sums(pairs, memory.tick)[:, :, 0, 2] + 0.05, dtype=float) * (
        pairs >= 0
    )
    # Two steps from a source lead to its own side.
    further = two_steps(memory, own, contacts)[:, : 0 if memory.bipartite else None]
    near = np.concatenate([contacts, further], axis=1)
    chances = np.concatenate(
        [
            share * w / w.sum(axis=1, keepdims=True).clip(1e-9)
            for share, w in zip(NEAR, (ties, further >= 0), strict=True)
        ],
        axis=1,
    )
    totals = chances.cumsum(axis=1)
    draws = (np.arange(NEGATIVES) + rng.random((len(sources), 1))) / NEGATIVES
    places = (totals[:, None, :] <= draws[:, :, None]).sum(axis=2)
    local = np.take_along_axis(near, places.clip(max=near.shape[1] - 1), axis=1)
    negatives = np.where(places < near.shape[1], local, rng.choice(len(anyone), local.shape, p=anyone))
    targets = np.concatenate([positives, negatives], axis=1)
    rates = np.einsum("gtn,gn->gt", targets[:, :, None] == near[:, None, :], chances)
    return targets, np.where(targets >= 0, rates + (1 - totals[:, -1:]) * anyone[targets], 1)
