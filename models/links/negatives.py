"""The pairs on which a window is scored: its edges, and two kinds of pairs that are not edges."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.streams.pairs import Numbers, pair_keys
from driftsim.streams.snapshots import Snapshot

KINDS = ("positive", "random", "historical")


@dataclass(frozen=True)
class LabelledPairs:
    keys: Numbers
    """Pair keys, in the order of KINDS."""
    kinds: Numbers
    """Each pair's place in KINDS."""
    eligible: int
    """Edges between nodes seen before, of which the positives are all or a sample."""
    left_out: int
    """Edges with an end that is new in this window."""


def draw_pairs(
    memory: GraphMemory,
    snapshot: Snapshot,
    rng: np.random.Generator,
    limit: int,
    among: NDArray[np.bool_] | None = None,
    ratio: int = 1,
) -> LabelledPairs:
    """Up to `limit` positives from the edges `among`, and `ratio` negatives of each kind for every one.

    `memory` has not observed `snapshot` yet. Negatives repeat only where there are too few, and a kind
    is missing only where there is none at all.
    """
    ends = memory.nodes.find(snapshot.nodes)[snapshot.edges]
    seen = (ends[:, 0] >= 0) & (ends[:, 1] >= 0)
    among = np.ones(len(ends), bool) if among is None else among
    edges = pair_keys(*ends[seen].T)
    positives = eligible = edges[among[seen]]
    if len(eligible) > limit:
        positives = rng.choice(eligible, limit, replace=False)
    edges.sort()
    wanted = ratio * len(positives)
    groups = (
        positives,
        _draw(memory.possible_pairs, lambda picks: possible_keys(memory, picks), edges, wanted, rng),
        _draw(len(memory.pairs), memory.pairs.keys.take, edges, wanted, rng),
    )
    kinds = np.repeat(np.arange(len(KINDS)), [len(group) for group in groups])
    return LabelledPairs(np.concatenate(groups), kinds, len(eligible), int((among & ~seen).sum()))


def possible_keys(memory: GraphMemory, picks: Numbers) -> Numbers:
    """Each number below `memory.possible_pairs` names a different pair of seen nodes."""
    sources = memory.side(0)
    step, first = np.divmod(picks, len(sources))
    if memory.bipartite:
        return pair_keys(sources[first], memory.side(1)[step])
    # With the nodes on a circle, every pair is one node and a step of at most half-way round.
    return pair_keys(first, (first + step + 1) % len(sources))


def _draw(
    population: int,
    keys_of: Callable[[Numbers], Numbers],
    edges: Numbers,
    wanted: int,
    rng: np.random.Generator,
) -> Numbers:
    """`wanted` keys from the population, uniformly and outside the sorted `edges`."""
    if not wanted:
        return np.empty(0, np.int64)
    # The second size cannot fall short; the first spares a large window from drawing that many.
    for size in (min(2 * wanted, wanted + len(edges)), wanted + len(edges)):
        keys = keys_of(rng.choice(population, min(size, population), replace=False))
        keys = keys[edges.take(np.searchsorted(edges, keys), mode="clip") != keys]
        if len(keys) >= wanted:
            break
    return np.resize(keys, wanted) if len(keys) else keys
