"""From a shape to a snapshot with ids and, in a directed stream, directions."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftsim.models.graphs.candidates import Candidates, LogOdds, gather
from driftsim.models.graphs.shape import Shape
from driftsim.models.graphs.wiring import wire
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.columns import EventColumns, join
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import SIDES, Snapshot


def draw_snapshot(
    window: Snapshot,
    shape: Shape,
    memory: GraphMemory,
    log_odds: LogOdds,
    temperature: float,
    rng: np.random.Generator,
) -> Snapshot:
    """The empty `window`, filled with bare edges, or if they have directions with one event for each link."""
    # A cold draw leans on the likeliest pairs, so fewer of them may be left out.
    candidates = gather(memory, shape, log_odds, 1 / temperature, rng)
    ends = wire(candidates, shape, temperature, rng)
    if memory.directed and len(ends):
        ends = _directed(ends, candidates.nodes[ends], shape.mutual, log_odds, temperature, rng)
    source, target = ends.T.astype(np.int32)
    times = rng.uniform(window.start, window.end, len(ends))
    events = join([EventColumns(_ids(candidates, memory, window.index), source, target, times)])
    snapshot = Snapshot.of(window.index, window.start, window.end, events)
    return snapshot if memory.directed else replace(snapshot, details=None)


def _directed(
    edges: Numbers,
    numbers: Numbers,
    mutual: float,
    log_odds: LogOdds,
    temperature: float,
    rng: np.random.Generator,
) -> Numbers:
    """Each edge the likelier way, give or take chance. Those whose way back is likeliest go both ways."""
    forth, back = log_odds(numbers) / temperature, log_odds(numbers[:, ::-1]) / temperature
    turned = back - forth > rng.logistic(size=len(edges))
    links = np.where(turned[:, None], edges[:, ::-1], edges)
    order = np.argsort(-np.minimum(forth, back) - rng.logistic(size=len(edges)))
    return np.concatenate([links, links[order[: int(mutual * len(edges) + rng.random())], ::-1]])


def _ids(candidates: Candidates, memory: GraphMemory, index: int) -> NDArray[np.object_]:
    """New nodes are named after their window, by a word that no known id has in that place."""
    ids, new, word = memory.nodes.ids[candidates.nodes], np.flatnonzero(candidates.nodes < 0), "new"
    sides = [SIDES[side] * memory.bipartite for side in candidates.sides[new]]
    while True:
        ids[new] = [f"{side}{word}-{index}-{count}" for count, side in enumerate(sides, 1)]
        if (memory.nodes.find(ids[new]) < 0).all():
            return ids
        word += "er"
