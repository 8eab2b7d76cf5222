"""The summary's one pair of a real and a generated snapshot, with numbers in place of ids."""

from typing import TypedDict

import numpy as np

from driftsim.models.graphs.shape import REPEATED, kinds_of
from driftsim.models.graphs.triangles import count_triangles
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.snapshots import Snapshot

MOST_NODES, MOST_EDGES = 120, 400


class Picture(TypedDict):
    nodes: int
    edges: int
    triangles: int
    """Like `nodes` and `edges`, of the whole snapshot."""
    shown: list[list[int]]
    """Edges among its busiest nodes. A number is the same node in both pictures."""
    repeated: list[bool]
    """Whether each of those was in the latest earlier snapshot with events."""


class Example(TypedDict):
    window: int
    start: str
    corrector: str
    observed: Picture
    generated: Picture


class GraphSummary(TypedDict, total=False):
    graphs: Example | None


def picture(snapshot: Snapshot, memory: GraphMemory, numbers: dict[str, int]) -> Picture:
    """`numbers` gains the nodes that are shown for the first time."""
    edges = snapshot.edges
    rank = np.argsort(-np.bincount(edges.ravel()), kind="stable").argsort()
    least_busy = rank[edges].max(axis=1)
    order = np.argsort(least_busy, kind="stable")[:MOST_EDGES]
    pairs = snapshot.nodes[edges[order[least_busy[order] < MOST_NODES]]]
    return Picture(
        nodes=len(snapshot.nodes),
        edges=len(edges),
        triangles=round(count_triangles(edges)),
        shown=[[numbers.setdefault(node, len(numbers)) for node in pair] for pair in pairs.tolist()],
        repeated=(kinds_of(memory, memory.nodes.find(pairs)) == REPEATED).tolist(),
    )
