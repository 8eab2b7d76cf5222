"""The shape of the next snapshot, apart from who is in it: degrees, triangles, and how much of it is new."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.models.graphs.sizes import Sizes
from driftsim.models.graphs.triangles import count_triangles
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.arrays import Floats, run_starts
from driftsim.streams.pairs import Numbers, pair_keys
from driftsim.streams.snapshots import SIDES, Snapshot

REPEATED, RETURNING, UNTRIED, WITH_NEWCOMER = range(KINDS := 4)
"""An edge was in the latest snapshot with events, or in an earlier one, or never; or it has a new end."""
DECAY = 0.8
CUSHION = 3.0
"""Added to what the tokens hold, so that a pool that is nearly empty says little."""
YIELDED = 0.15
DEGREE_DECAY, KEPT_DEGREES, LIKENESS = 0.85, 16, 2.0
SAMPLED = 2000
"""Of a larger snapshot, about this many edges and nodes are looked up to find its shares."""


@dataclass(frozen=True)
class Shape:
    degrees: list[Numbers]
    """For each side, the degrees of its active nodes, largest first."""
    newcomers: list[int]
    """For each side, how many of those nodes are new."""
    kinds: Floats
    """How many edges are of each kind."""
    triangles: int
    mutual: float
    """The share of edges that go both ways, in a directed stream."""

    @property
    def edges(self) -> int:
        return sum(int(side.sum()) for side in self.degrees) // 2


def kinds_of(memory: GraphMemory, ends: Numbers) -> Numbers:
    """The kind of each of (n, 2) pairs of node numbers, with -1 for a new node."""
    pairs = memory.pairs.find(pair_keys(*ends.T))
    known = np.where(memory.pair_activity.last[pairs] == memory.tick, REPEATED, RETURNING)
    return np.where((ends < 0).any(axis=1), WITH_NEWCOMER, np.where(pairs < 0, UNTRIED, known))


class ShapeForecast:
    """Learns from each snapshot with events, before `memory` has observed it.

    Its counts are the edges, the triangles, and each side's nodes. A pool's tokens hold a part of each: the
    centres' contacts, the links between those, and the centres that are present. These are `in_tokens`.
    """

    def __init__(self, memory: GraphMemory, seconds: float | None) -> None:
        self._memory, self._sides = memory, 1 + memory.bipartite
        self._sizes = Sizes(2 * (2 + self._sides), seconds)
        """The counts, and then their ratios to what the tokens hold."""
        self._degrees: deque[tuple[int, list[Numbers]]] = deque(maxlen=KEPT_DEGREES)
        self._kinds, self._repeatable = np.zeros(KINDS), 0.0
        self._nodes = np.zeros((2, self._sides))
        """Decayed counts of new nodes, and of all."""
        self._ways = np.zeros(2)
        """Decayed counts of links, and of edges."""

    @property
    def usual_edges(self) -> float:
        return float(np.median([size for size, _ in self._degrees]))

    def logs(self, index: int, in_tokens: Floats | None) -> Floats:
        """The logarithms of 1 + the counts: from what a corrector expects in the tokens, and from the past.

        The mean of the two forecasts beats either. So they meet half-way, but the corrector yields little.
        """
        own, ratios = np.split(self._sizes.expected(index), 2)
        if in_tokens is None:
            return own
        aimed = self._cushioned(in_tokens) + ratios
        return aimed + ((own - aimed) / 2).clip(-YIELDED, YIELDED)

    def varied_logs(self, index: int, rng: np.random.Generator) -> Floats:
        """For a window any way ahead: the forecast from the past, with an error such as it has made."""
        return (self._sizes.expected(index) + self._sizes.past_error(rng))[: 2 + self._sides]

    def shift(self, in_tokens: Floats, reference: Floats) -> Floats:
        """What to add to the logarithms, where the tokens hold this much in place of the reference."""
        return self._cushioned(in_tokens) - self._cushioned(reference)

    def observe(self, snapshot: Snapshot, in_tokens: Floats) -> None:
        memory, edges = self._memory, snapshot.edges
        # Ids are in text order, which puts the sources first.
        cuts = [snapshot.nodes.searchsorted(SIDES[1])] * memory.bipartite
        degrees = np.split(np.bincount(edges.ravel()), cuts)
        counts = [len(edges), 0 if memory.bipartite else count_triangles(edges), *map(len, degrees)]
        logs = np.log1p(counts)
        self._sizes.observe(snapshot.index, np.append(logs, logs - self._cushioned(in_tokens)))
        self._degrees.appendleft((len(edges), [_curve(side) for side in degrees]))
        self._ways = DECAY * self._ways + (len(memory.links_of(snapshot)), len(edges))
        if not memory.tick:
            return
        kinds = kinds_of(memory, memory.nodes.find(snapshot.nodes[_some(edges)]))
        self._kinds = DECAY * self._kinds + np.bincount(kinds, minlength=KINDS) * len(edges) / len(kinds)
        self._repeatable = DECAY * self._repeatable + min(len(edges), len(memory.latest))
        new = [np.mean(memory.nodes.find(_some(ids)) < 0) for ids in np.split(snapshot.nodes, cuts)]
        self._nodes = DECAY * self._nodes + np.array([new, np.ones(self._sides)]) * counts[2:]

    def shape(self, logs: Floats, rng: np.random.Generator) -> Shape | None:
        """For the counts that have these logarithms. None if they leave no edge."""
        counts = np.expm1(logs).clip(0)
        if (edges := round(counts[0])) < 1:
            return None
        nodes = _room_for(edges, counts[2:])
        limits = nodes[::-1] if self._memory.bipartite else [nodes[0] - 1]
        ends = 2 * edges // self._sides
        degrees = [
            _whole(self._usual_degrees(side, nodes[side], edges), ends, limits[side])
            for side in range(self._sides)
        ]
        expected = nodes * self._nodes[0] / self._nodes[1].clip(1e-9)
        known = [len(self._memory.side(side)) for side in range(self._sides)]
        newcomers = np.maximum(np.floor(expected + rng.random(self._sides)), nodes - known).astype(int)
        kinds = self._kinds + 1e-9
        kinds[WITH_NEWCOMER] = 0
        # Each new node brings as many edges as new nodes have lately.
        brought = newcomers.sum() * (self._kinds[WITH_NEWCOMER] + 1) / (self._nodes[0].sum() + 1)
        repeated = min(edges, len(self._memory.latest)) * kinds[REPEATED] / max(self._repeatable, 1)
        kinds[REPEATED] = 0
        kinds *= max(edges - repeated - brought, 0) / kinds.sum()
        kinds[[REPEATED, WITH_NEWCOMER]] = repeated, brought
        mutual = self._ways[0] / self._ways[1] - 1
        return Shape(degrees, newcomers.tolist(), kinds * edges / kinds.sum(), round(counts[1]), mutual)

    def _cushioned(self, in_tokens: Floats) -> Floats:
        return np.log(in_tokens[[0, 1, 2, 2][: 2 + self._sides]] + CUSHION)

    def _usual_degrees(self, side: int, nodes: int, edges: int) -> Floats:
        """The mean, rank by rank, over recent snapshots. Those of a like size count most."""
        ranks, total, weights = np.linspace(0, 1, nodes + 1), np.zeros(nodes), 0.0
        for age, (size, curves) in enumerate(self._degrees):
            weight = DEGREE_DECAY**age * (min(size, edges) / max(size, edges)) ** LIKENESS
            places, sums = curves[side] / curves[side][0, -1]
            total += weight * nodes * np.diff(np.interp(ranks, places, sums))
            weights += weight
        return total / weights


def _some(rows: NDArray) -> NDArray:
    return rows[:: 1 + len(rows) // SAMPLED]


def _curve(degrees: Numbers) -> Numbers:
    """(2, k) the corners of the curve of ranks, busiest first, against the sum of their degrees."""
    falling = np.sort(degrees)[::-1]
    corners = np.append(run_starts(falling), len(falling))
    return np.array([corners, np.append(0, falling.cumsum())[corners]])


def _room_for(edges: int, nodes: Floats) -> Numbers:
    """Each side's nodes: enough to hold the edges, and few enough for each to have one."""
    if len(nodes) == 1:
        return np.array([np.clip(round(nodes[0]), np.ceil(0.5 + np.sqrt(0.25 + 2 * edges)), 2 * edges)], int)
    nodes = nodes.round().clip(1, edges)
    return np.ceil(nodes * max(1, np.sqrt(edges / nodes.prod()))).clip(max=edges).astype(int)


def _whole(degrees: Floats, total: int, most: int) -> Numbers:
    """Whole degrees from 1 to `most` that add up to `total`, by stretching what each has above 1."""
    above = (degrees - 1).clip(0) + np.linspace(2e-3, 1e-3, len(degrees))
    low, high = 0.0, 1e3 * most
    for _ in range(50):
        middle = np.sqrt(low * high) if low else high / 100
        whole = np.minimum(np.floor(1.5 + middle * above), most).astype(np.int64)
        if (short := total - whole.sum()) == 0:
            break
        low, high = (middle, high) if short > 0 else (low, middle)
    return whole
