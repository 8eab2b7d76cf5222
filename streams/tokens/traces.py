"""Fading sums of what each node and each pair has done: what a token's bits leave out."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import grown
from driftsim.streams.pairs import Numbers

if TYPE_CHECKING:  # pandas, which `--help` must not load
    from driftsim.streams.snapshots import Snapshot

Traces = NDArray[np.float32]
LATE = 0.2
"""An event this share of a window before the window's end counts 1/e as late as one at the very end."""
# What is left of each sum after one window. The first three need the events, and a bare edge adds nothing.
EVENTS = {"sent": 0.7, "received": 0.7, "late events": float(np.exp(-1 / LATE))}
PAIR = EVENTS | {"windows linked": 0.93}
NODE = EVENTS | {"degree": 0.5, "slow degree": 0.9, "new contacts": 0.8, "windows active": 0.93}
PAIR_DECAYS, NODE_DECAYS = (np.array([*kind.values()], np.float32) for kind in (PAIR, NODE))


def filled_share(windows: int) -> Traces:
    """How much of each of a place's sums, the pair's and then the node's, a stream so young can have reached.

    Unless it is divided out, the slow sums grow all through training, which reads as a trend.
    """
    return 1 - np.concatenate([PAIR_DECAYS, NODE_DECAYS]) ** np.float32(windows)


def edge_traces(snapshot: "Snapshot") -> Traces:
    """(2E, len(PAIR)) what a snapshot adds to each of its edges, seen from each end in turn."""
    count = len(snapshot.edges)
    added = np.zeros((2 * count, len(PAIR)), np.float32)
    added[:, -1] = 1
    if events := snapshot.details:
        edges = snapshot.event_edges
        sent = np.bincount(2 * edges + (events.source > events.target), minlength=2 * count)
        lateness = np.exp((events.time - snapshot.end) / (LATE * (snapshot.end - snapshot.start)))
        added[:, 0], added[:, 1] = sent, sent.reshape(-1, 2)[:, ::-1].ravel()
        added[:, 2] = np.bincount(edges, lateness, count).repeat(2)
        # Logarithms, so that one burst does not outweigh a steady tie.
        np.log1p(added[:, :3], out=added[:, :3])
    return added


class NodeTraces:
    """A node's sums are faded when they are read, so a window costs nothing for the idle."""

    def __init__(self) -> None:
        self._sums: Traces = np.zeros((0, len(NODE)), np.float32)
        self._updated = np.zeros(0, np.int64)

    def at(self, nodes: Numbers, index: int) -> Traces:
        """(n, len(NODE)) the sums at the end of window `index`."""
        ages = (index - self._updated.take(nodes)).astype(np.float32)
        return self._sums.take(nodes, 0) * np.exp(ages[:, None] * np.log(NODE_DECAYS))

    def observe(self, nodes: Numbers, offsets: Numbers, pairs: Traces, new: NDArray, index: int) -> None:
        """The rows of `pairs` between two offsets are one node's, and `new` marks those not seen lately."""
        room, starts, degrees = nodes[-1] + 1, offsets[:-1], np.diff(offsets)
        self._sums, self._updated = grown(self._sums, room), grown(self._updated, room)
        sums = self.at(nodes, index)
        sums[:, :3] += np.add.reduceat(pairs[:, :3], starts)
        sums[:, 3:5] += degrees[:, None]
        sums[:, 5] += np.add.reduceat(new, starts, dtype=np.int32)
        sums[:, 6] += 1
        self._sums[nodes], self._updated[nodes] = sums, index

    def keep(self, nodes: Numbers) -> None:
        self._sums, self._updated = self._sums[nodes], self._updated[nodes]
