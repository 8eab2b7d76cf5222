"""A user's numbers about nodes, fixed or changing over time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.scaling import UNUSED, Scaling
from driftsim.streams.errors import DriftsimError
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

MOST_FEATURES = 32
"""More columns than this are reduced to their principal components."""


@dataclass(frozen=True, eq=False)
class NodeFeatures:
    """A row holds from its time until the node's next row. A row without a time has always held."""

    nodes: NodeIndex
    names: tuple[str, ...]
    times: NDArray[np.float64]
    """The distinct times, in order."""
    keys: Numbers
    """Each row's node number, times the count of `times`, plus its place in them; in order."""
    values: NDArray[np.float32]
    """(rows + 1, F) with NaN for an empty cell. The last row is that of a node that has none."""

    @classmethod
    def of(
        cls, ids: NDArray[np.object_], times: NDArray | None, values: NDArray, names: Sequence[str]
    ) -> "NodeFeatures":
        """From rows in any order, of which no two have the same id and time."""
        nodes = NodeIndex()
        nodes.add(np.array(sorted(set(ids.tolist())), object))
        times, places = np.unique(np.full(len(ids), -np.inf) if times is None else times, return_inverse=True)
        keys = nodes.find(ids) * len(times) + places
        order = np.argsort(keys)
        values = np.pad(values[order].astype(np.float32), ((0, 1), (0, 0)), constant_values=np.nan)
        return cls(nodes, tuple(names), times, keys[order], values)

    @property
    def stamped(self) -> bool:
        return bool(np.isfinite(self.times).any())

    def at(self, ids: NDArray[np.object_], time: float) -> NDArray[np.float32]:
        """(ids, F) each node's latest row that is stamped at or before `time`."""
        return self.values[self._rows(ids, time)]

    def as_of(self, time: float) -> "NodeFeatures":
        """The rows that hold at `time`, as a fixed table."""
        rows = self._rows(self.nodes.ids, time)
        return NodeFeatures.of(self.nodes.ids[rows >= 0], None, self.values[rows[rows >= 0]], self.names)

    def scaling(self, snapshots: Sequence[Snapshot]) -> Scaling:
        """Fitted to the rows of these snapshots' nodes that are stamped by the start of the last one."""
        seen = np.zeros(len(self.nodes) + 1, bool)
        for snapshot in snapshots:
            seen[self.nodes.find(snapshot.nodes)] = True
        nodes, places = np.divmod(self.keys, len(self.times))
        last = max((snapshot.start for snapshot in snapshots), default=-np.inf)
        rows = np.flatnonzero(seen[nodes] & (self.times[places] <= last))
        if not len(rows):
            when = ", with a time in the training period or before it" if self.stamped else ""
            raise DriftsimError(f"--node-features has no node that LEMD trains on{when}")
        return Scaling.fit(self.values[rows], self.names, MOST_FEATURES)

    def _rows(self, ids: NDArray[np.object_], time: float) -> Numbers:
        first = self.nodes.find(ids) * len(self.times)
        rows = self.keys.searchsorted(first + self.times.searchsorted(time, "right")) - 1
        return np.where(rows >= self.keys.searchsorted(first), rows, -1)


@dataclass(frozen=True, eq=False)
class ScaledFeatures:
    """Node features on the scale of training, with 0 for what is missing."""

    table: NodeFeatures | None = None
    scaling: Scaling = UNUSED

    def at(self, ids: NDArray[np.object_], time: float) -> NDArray[np.float32]:
        if self.table is None or not self.scaling.width:
            return np.zeros((len(ids), self.scaling.width), np.float32)
        return self.scaling.apply(self.table.at(ids, time), self.table.names)
