"""The labels revealed so far, and what they say about the nodes of a new snapshot."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from driftsim.streams.arrays import grown
from driftsim.streams.nodes import NodeIndex, rows_to_keep, with_spare
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot


@dataclass(frozen=True, eq=False)
class NodeLabels:
    """A user's table of classes."""

    nodes: NodeIndex
    classes: NDArray[np.object_]
    """One for each node, and then "" for a node that has none."""

    def __call__(self, ids: NDArray[np.object_]) -> NDArray[np.object_]:
        return self.classes[self.nodes.find(ids)]


@dataclass(frozen=True)
class Evidence:
    """One snapshot and the labels of earlier windows. Rows follow the snapshot's nodes."""

    adjacency: csr_array
    new: NDArray[np.bool_]
    known: NDArray[np.float32]
    """(nodes, classes) one-hot; all zero for a node that is new or has no label."""
    past: NDArray[np.float32]
    """(nodes, classes) the node's labelled contacts in earlier windows."""


class LabelMemory:
    """Classes are numbered as they are revealed, so not even their count comes from a later window."""

    def __init__(self) -> None:
        self.nodes = NodeIndex()
        self.classes = NodeIndex()
        self.totals = np.zeros(0)
        """Labelled nodes of each class."""
        # Row -1 is never written, and stands for a new node.
        self._labels: Numbers = np.full(1, -1)
        self._past = np.zeros((1, 0), np.float32)
        self._last = np.zeros(1, np.int32)
        self._tick = 0

    def evidence(self, snapshot: Snapshot) -> Evidence:
        numbers = self.nodes.find(snapshot.nodes)
        return Evidence(_adjacency(snapshot), numbers < 0, self._one_hot(numbers), self._past[numbers])

    def declare(self, names: NDArray[np.object_]) -> None:
        """Give the next numbers to those of these distinct classes that have none."""
        self.classes.add(names)
        if extra := len(self.classes) - len(self.totals):
            self.totals = np.pad(self.totals, (0, extra))
            self._past = np.pad(self._past, ((0, 0), (0, extra)))

    def observe(self, snapshot: Snapshot, labels: NDArray[np.object_]) -> int:
        """Take in a snapshot with edges and its nodes' labels, with "" for none. Count the new nodes."""
        seen = len(self.nodes)
        numbers = self.nodes.add(snapshot.nodes)
        revealed = (numbers >= seen) & (labels != "")
        self.declare(np.unique(labels[revealed]))
        room = len(self.nodes) + 1
        self._labels, self._past = grown(self._labels, room, -1), grown(self._past, room)
        self._labels[numbers[revealed]] = classes = self.classes.find(labels[revealed])
        self.totals += np.bincount(classes, minlength=len(self.totals))
        self._past[numbers] += _adjacency(snapshot) @ self._one_hot(numbers)
        self._tick, self._last = self._tick + 1, grown(self._last, room)
        self._last[numbers] = self._tick
        if (kept := rows_to_keep(self._last[: len(self.nodes)], self._tick)) is not None:
            self.nodes.keep(kept)
            self._labels, self._past, self._last = (
                with_spare(array, kept) for array in (self._labels, self._past, self._last)
            )
        return int((numbers >= seen).sum())

    def _one_hot(self, numbers: Numbers) -> NDArray[np.float32]:
        return (self._labels[numbers, None] == np.arange(len(self.totals))).astype(np.float32)


def _adjacency(snapshot: Snapshot) -> csr_array:
    ends, size = (snapshot.edges.ravel(), snapshot.edges[:, ::-1].ravel()), len(snapshot.nodes)
    return csr_array((np.ones(snapshot.edges.size, np.float32), ends), shape=(size, size))


def census(snapshots: Iterable[Snapshot], labels: NodeLabels) -> tuple[Numbers, NodeIndex]:
    """How many labelled nodes are new in each of these snapshots with edges, and the classes met."""
    memory, totals = LabelMemory(), [0]
    for snapshot in snapshots:
        memory.observe(snapshot, labels(snapshot.nodes))
        totals.append(int(memory.totals.sum()))
    return np.diff(totals), memory.classes
