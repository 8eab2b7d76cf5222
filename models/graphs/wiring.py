"""Draw a snapshot of a given shape from candidate pairs."""

import numpy as np
from scipy.special import expit

from driftsim.models.graphs.candidates import Candidates
from driftsim.models.graphs.rewiring import Graph
from driftsim.models.graphs.shape import KINDS, REPEATED, Shape
from driftsim.streams.arrays import Floats
from driftsim.streams.pairs import Numbers

ROUNDS = 7
SHARPNESS = 2.0
"""Of the logistic curve that stands in for "among the best pairs" while the shifts are fitted."""
STEP = 0.6
"""The share of its gap that a node closes in a round. Its partners move as well."""


def wire(candidates: Candidates, shape: Shape, temperature: float, rng: np.random.Generator) -> Numbers:
    """(E, 2) positions in the candidates' nodes. Between two sides, the source comes first.

    A pair's merit is its log odds over the temperature, plus logistic noise. Taking those above 0 would draw
    the pairs independently. Here the merits are shifted to suit the shape, and the best that fit are taken.
    """
    noise = rng.logistic(size=len(candidates.ends))
    merits = candidates.log_odds / temperature + np.log(candidates.weights) + noise
    merits, degrees = _fit(candidates, shape, merits, rng)
    order = np.flatnonzero(degrees[candidates.ends].all(axis=1))
    order = order[np.argsort(-merits[order], kind="stable")]
    room = np.floor(shape.kinds + rng.random(KINDS))
    taken = order[_take(candidates.ends[order], candidates.kinds[order], degrees, room)]
    graph = Graph(candidates.ends[taken], candidates.kinds[taken] == REPEATED, candidates.sides, rng)
    graph.fill(degrees - np.bincount(candidates.ends[taken].ravel(), minlength=len(degrees)))
    if len(shape.degrees) == 1:
        graph.aim_triangles(shape.triangles)
    return graph.edges()


def _take(ends: Numbers, kinds: Numbers, degrees: Numbers, quotas: Floats) -> list[int]:
    """In order, each pair whose ends and kind have room. Then any kind but repeats may go over."""
    free, room, taken, waiting = degrees.tolist(), quotas.tolist(), [], list(range(len(ends)))
    for _ in range(2):
        passed = []
        for place, one, other, kind in zip(
            waiting, *ends[waiting].T.tolist(), kinds[waiting].tolist(), strict=True
        ):
            if not (free[one] and free[other]):
                continue
            if room[kind] < 1:
                passed.append(place)
                continue
            free[one], free[other], room[kind] = free[one] - 1, free[other] - 1, room[kind] - 1
            taken.append(place)
        waiting, room = passed, [room[kind] if kind == REPEATED else len(ends) for kind in range(KINDS)]
    return sorted(taken)


def _fit(
    candidates: Candidates, shape: Shape, merits: Floats, rng: np.random.Generator
) -> tuple[Floats, Numbers]:
    """Shift the merits by node and by kind until the best pairs have the shape. Also each node's degree."""
    first, second = np.ascontiguousarray(candidates.ends.T)
    kinds, count, merits = candidates.kinds, len(candidates.nodes), SHARPNESS * merits
    for kind, wanted in enumerate(shape.kinds):
        if len(own := merits[kinds == kind]):
            place = len(own) - int(np.clip(wanted + 0.5, 1, len(own)))
            merits[kinds == kind] = own - np.partition(own, place)[place]
    lots = 1e-9 * rng.random(count)
    for _ in range(ROUNDS):
        chances = expit(merits)
        expected = np.bincount(first, chances, count) + np.bincount(second, chances, count) + lots
        degrees = _ranked(candidates, shape, expected)
        by_node = STEP * SHARPNESS * np.log((degrees + 0.02) / (expected + 0.02)).clip(-2, 2)
        by_kind = np.log((shape.kinds + 0.3) / (np.bincount(kinds, chances, KINDS) + 0.3))
        # The nodes' shifts already see to the total.
        by_kind -= np.log((shape.edges + 0.3) / (chances.sum() + 0.3))
        merits += by_node.take(first) + by_node.take(second) + by_kind.take(kinds)
    return merits, degrees


def _ranked(candidates: Candidates, shape: Shape, expected: Floats) -> Numbers:
    """The shape's degrees, dealt out in order of the expected ones. Every new node gets one."""
    degrees, order = np.zeros(len(expected), np.int64), np.argsort(-expected)
    for side, (own, newcomers) in enumerate(zip(shape.degrees, shape.newcomers, strict=True)):
        nodes = order[candidates.sides[order] == side]
        known = candidates.nodes[nodes] >= 0
        degrees[nodes[~known | (known.cumsum() <= len(own) - newcomers)]] = own
    return degrees
