"""One time bin of a stream, complete in itself so that it says nothing about any other."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.arrays import run_starts
from driftsim.streams.columns import EventColumns
from driftsim.streams.pairs import Numbers, pair_ends, pair_keys

# A bipartite stream keeps its two id spaces apart with these prefixes.
SIDES = ("source:", "target:")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The events in [start, end), and their undirected edges. Times are Unix seconds, or the file's steps."""

    index: int
    start: float
    end: float
    nodes: NDArray[np.object_] = field(default_factory=lambda: np.empty(0, object))
    """(n,) ids of the nodes that have an edge, as text, in text order."""
    edges: NDArray[np.int32] = field(default_factory=lambda: np.empty((0, 2), np.int32))
    """(E, 2) positions in `nodes`, smaller first; sorted, and without repeats or self-loops."""
    held_out: NDArray[np.bool_] | None = None
    """(E,) edges that have an event of the held-out category, if the run has one."""
    details: EventColumns | None = None
    """None if the snapshot came as bare edges, whose directions, counts and times are unknown."""

    def __post_init__(self) -> None:
        details = self.details.arrays().values() if self.details else ()
        for array in (self.nodes, self.edges, self.held_out, *details):
            if array is not None:
                array.flags.writeable = False

    @classmethod
    def of(cls, index: int, start: float, end: float, events: EventColumns) -> "Snapshot":
        """From events in any order, whose ids are distinct and in text order. Some ids may have no event."""
        if not len(events):
            return cls(index, start, end)
        ends = pair_ends(_distinct(pair_keys(events.source, events.target))).astype(np.int32)
        used, position = _distinct(ends.ravel()), np.empty(len(events.ids), np.int32)
        position[used] = np.arange(len(used))
        columns = {name: column[events.fixed_order] for name, column in events.arrays().items()}
        columns |= {name: position.take(columns[name]) for name in ("source", "target")}
        details = EventColumns(events.ids[used], **columns, feature_names=events.feature_names)
        return cls(index, start, end, details.ids, position.take(ends), None, details)

    @classmethod
    def from_pairs(cls, index: int, start: float, end: float, pairs: Iterable[tuple[str, str]]) -> "Snapshot":
        """Bare edges, from id pairs in any order."""
        distinct = sorted({(u, v) if u < v else (v, u) for u, v in pairs if u != v})
        nodes = sorted({node for pair in distinct for node in pair})
        position = {node: i for i, node in enumerate(nodes)}
        edges = np.array([(position[u], position[v]) for u, v in distinct], np.int32).reshape(-1, 2)
        return cls(index, start, end, np.array(nodes, object), edges)

    @property
    def pairs(self) -> NDArray[np.object_]:
        """(E, 2) the edges as node ids."""
        return self.nodes[self.edges]

    @cached_property
    def columns(self) -> EventColumns:
        """The events in time order, as positions in `nodes`. A bare edge is one event at `start`."""
        source, target = self.edges.T
        return self.details or EventColumns(
            self.nodes, source, target, np.full(len(source), float(self.start))
        )

    @property
    def events(self) -> pd.DataFrame:
        """A fresh table: `source`, `target` and `time`, then any `weight`, `category` and features."""
        return self.columns.to_frame()

    @cached_property
    def event_edges(self) -> Numbers:
        """(events,) the row of `edges` that each event belongs to."""
        return pair_keys(*self.edges.T).searchsorted(pair_keys(self.columns.source, self.columns.target))

    def with_held_out(self, events: NDArray[np.bool_]) -> "Snapshot":
        """Mark the edges that have one of these events."""
        return replace(self, held_out=np.bincount(self.event_edges[events], minlength=len(self.edges)) > 0)

    def with_edges(self, kept: NDArray[np.bool_]) -> "Snapshot":
        """As if the other edges, and the nodes that only they have, had never been."""
        part = Snapshot.of(self.index, self.start, self.end, self.columns.take(kept[self.event_edges]))
        return part if self.details else replace(part, details=None)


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
