"""One time bin of a stream, complete in itself so that it says nothing about any other."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import run_starts
from driftsim.streams.pairs import Numbers, pair_ends

# A bipartite stream keeps its two id spaces apart with these prefixes.
SIDES = ("source:", "target:")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The undirected edges in [start, end). Times are Unix seconds, or the file's own steps."""

    index: int
    start: float
    end: float
    nodes: NDArray[np.object_] = field(default_factory=lambda: np.empty(0, object))
    """(n,) ids of the nodes that have an edge, as text, in text order."""
    edges: NDArray[np.int32] = field(default_factory=lambda: np.empty((0, 2), np.int32))
    """(E, 2) positions in `nodes`, smaller first; sorted, and without repeats or self-loops."""
    held_out: NDArray[np.bool_] | None = None
    """(E,) edges that have an event of the held-out category, if the run has one."""

    def __post_init__(self) -> None:
        for array in (self.nodes, self.edges, self.held_out):
            if array is not None:
                array.flags.writeable = False

    @classmethod
    def from_pairs(cls, index: int, start: float, end: float, pairs: Iterable[tuple[str, str]]) -> "Snapshot":
        """Build a snapshot from id pairs in any order."""
        distinct = sorted({(u, v) if u < v else (v, u) for u, v in pairs if u != v})
        nodes = sorted({node for pair in distinct for node in pair})
        position = {node: i for i, node in enumerate(nodes)}
        edges = np.array([(position[u], position[v]) for u, v in distinct], np.int32).reshape(-1, 2)
        return cls(index, start, end, np.array(nodes, object), edges)

    @property
    def pairs(self) -> NDArray[np.object_]:
        """(E, 2) the edges as node ids."""
        return self.nodes[self.edges]


def simple_graph(
    ids: NDArray[np.object_], keys: Numbers, marked: NDArray[np.bool_] | None
) -> tuple[NDArray[np.object_], NDArray[np.int32], NDArray[np.bool_] | None]:
    """A snapshot's nodes, edges and marks, from its events' pair keys over `ids`, which are in text order."""
    distinct = _distinct(keys)
    ends = pair_ends(distinct).astype(np.int32)
    nodes, position = _distinct(ends.ravel()), np.empty(len(ids), np.int32)
    position[nodes] = np.arange(len(nodes))
    marks = None if marked is None else np.isin(distinct, keys[marked])
    return ids[nodes], position.take(ends), marks


def _distinct(values: NDArray) -> NDArray:
    """Several times faster than `np.unique`, which hashes integers before it sorts them."""
    values = np.sort(values)
    return values[run_starts(values)]


@dataclass(frozen=True)
class SourcePeriod:
    """Window indexes where the source period's parts begin. Training starts at 0."""

    stopping: int
    calibration: int
    target: int

    def part(self, index: int) -> str:
        if index >= self.target:
            return "target"
        if index >= self.calibration:
            return "calibration"
        return "stopping" if index >= self.stopping else "training"
