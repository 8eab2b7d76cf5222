"""A sample of pairs that stands for all pairs, so that a draw costs as much as its edges and no more."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.models.graphs.shape import RETURNING, Shape, kinds_of
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.arrays import Floats, run_starts, spread_draws
from driftsim.streams.pairs import LOW, Numbers, pair_ends, pair_keys

LogOdds = Callable[[Numbers], Floats]
"""A predictor's log odds of a link, for (n, 2) node numbers with -1 for a new node."""

TIES, STRANGERS, NEIGHBOURS = 8, 3, 1
"""Candidates for each expected edge: among pairs that have linked, among all, and two steps apart."""
FEWEST = 1500
SHORTLIST = 1.3
"""Known nodes that are offered new partners, for each that is expected to be active."""
BUSY = np.array([0, 0.2, 0.06, 0.01, 0.001, 1e-5], np.float32)
"""A rough guess of a node's next degree, from its decayed degrees. It only decides who is scored."""


@dataclass(frozen=True)
class Candidates:
    nodes: Numbers
    """The memory's numbers, with -1 for each new node."""
    sides: Numbers
    ends: Numbers
    """(n, 2) positions in `nodes`."""
    kinds: Numbers
    log_odds: Floats
    """Of an edge, whichever way it goes."""
    weights: Floats
    """How many pairs each stands for."""


def gather(
    memory: GraphMemory, shape: Shape, log_odds: LogOdds, breadth: float, rng: np.random.Generator
) -> Candidates:
    """With a `breadth` above 1, it takes that many times more ties and shortlisted nodes."""
    known = len(memory.nodes)
    busy = (memory.node_activity.sums(np.arange(known), memory.tick)[:, 0] @ BUSY).astype(float)
    # While they are candidates, new nodes are numbered on from the known ones.
    new = np.split(known + np.arange(sum(shape.newcomers)), shape.newcomers[:-1])
    lists = [
        _shortlist(memory.side(side), busy, breadth * len(degrees), new[side], rng)
        for side, degrees in enumerate(shape.degrees)
    ]
    tied = shape.kinds[: RETURNING + 1].sum()
    ties, tie_weights = _ties(memory, busy, breadth * max(FEWEST, TIES * tied), rng)
    count = max(FEWEST, STRANGERS * shape.edges)
    far, far_weights = _strangers(lists[0], lists[-1], count, rng)
    near = _neighbours(memory, lists[0], count * NEIGHBOURS // STRANGERS, rng)
    untried = np.concatenate([near, far])
    weights = np.concatenate([np.ones(len(near)), far_weights])
    order = np.argsort(untried, kind="stable")
    order = order[run_starts(untried[order])]
    order = order[(untried[order] >> 32 != untried[order] & LOW) & (memory.pairs.find(untried[order]) < 0)]
    pairs = pair_ends(np.concatenate([ties, untried[order]]))
    listed = np.concatenate([part.nodes for part in lists])
    nodes, places = np.unique(np.concatenate([pairs.ravel(), listed]), return_inverse=True)
    sides = np.append(memory.is_target(np.arange(known)), np.arange(len(new)).repeat(shape.newcomers))[nodes]
    nodes[nodes >= known], pairs[pairs >= known] = -1, -1
    odds = log_odds(pairs) if len(pairs) else np.empty(0)
    if memory.directed and len(pairs):
        odds = np.logaddexp(odds, log_odds(pairs[:, ::-1]))
    weights = np.concatenate([tie_weights, weights[order]])
    return Candidates(
        nodes, sides, places[: pairs.size].reshape(-1, 2), kinds_of(memory, pairs), odds, weights
    )


@dataclass(frozen=True)
class Shortlist:
    nodes: Numbers
    stands_for: Floats
    chances: Floats
    """With which each is drawn as an end."""


def _chances(weights: Floats, count: float) -> Floats:
    """In proportion to the weights, but at most 1, with a sum of about `count`."""
    if len(weights) <= count:
        return np.ones(len(weights))
    scale = count / weights.sum()
    for _ in range(3):
        scale *= count / np.minimum(scale * weights, 1).sum()
    return np.minimum(scale * weights, 1)


def _shortlist(
    nodes: Numbers, busy: Floats, active: float, new: Numbers, rng: np.random.Generator
) -> Shortlist:
    chances = _chances(busy[nodes], SHORTLIST * active + 100)
    luck = rng.random(len(nodes)) / chances
    chosen = np.flatnonzero(luck < 1)
    if len(chosen) < active:
        chosen = np.argsort(luck)[: int(active)]
    weights = busy[nodes[chosen]] / chances[chosen]
    weights = np.append(weights, np.full(len(new), np.median(weights) if len(weights) else 1))
    stands_for = np.append(1 / chances[chosen], np.ones(len(new)))
    return Shortlist(np.append(nodes[chosen], new), stands_for, weights / weights.sum())


def _ties(
    memory: GraphMemory, busy: Floats, count: float, rng: np.random.Generator
) -> tuple[Numbers, Floats]:
    """Keys of pairs that have linked, by how lately and by how busy their ends are, and their weights."""
    keys, roots = memory.pairs.keys, np.sqrt(busy, dtype=np.float32)
    ages = (memory.tick + 1 - memory.pair_activity.last[: len(keys)]).astype(np.float32)
    chances = _chances(
        np.minimum(roots.take(keys >> 32), roots.take(keys & LOW)) / np.where(ages > 1, ages, 0.25), count
    )
    chosen = np.flatnonzero(rng.random(len(keys), np.float32) < chances)
    return keys[chosen], 1 / chances[chosen]


def _strangers(
    first: Shortlist, second: Shortlist, count: int, rng: np.random.Generator
) -> tuple[Numbers, Floats]:
    """Keys of any two shortlisted nodes, with repeats, and their weights."""
    one, other = (_ends(part, count, rng) for part in (first, second))
    draws = count * (1 + (first is second)) * first.chances[one] * second.chances[other]
    weights = first.stands_for[one] * second.stands_for[other] / -np.expm1(-draws)
    return pair_keys(first.nodes[one], second.nodes[other]), weights


def _neighbours(memory: GraphMemory, first: Shortlist, count: int, rng: np.random.Generator) -> Numbers:
    """Keys of pairs that a short walk along recent contacts joins: of two steps, or between sides three."""
    starts = first.nodes[_ends(first, count, rng)]
    starts = reached = starts[starts < len(memory.nodes)]
    for _ in range(2 + memory.bipartite):
        contacts = memory.contacts(reached, 8)[1]
        places = rng.random(len(reached)) * np.count_nonzero(contacts >= 0, axis=1)
        reached = contacts[np.arange(len(reached)), places.astype(int)]
    return pair_keys(starts, reached)[reached >= 0]


def _ends(part: Shortlist, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Each node comes as often as its chance says, give or take one."""
    return rng.permutation(spread_draws(part.chances, count, rng.random()))
