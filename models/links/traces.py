"""What events leave on each node and pair, in each direction and in continuous time."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from driftsim.models.links.marks import Marks
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.arrays import grown
from driftsim.streams.nodes import with_spare
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

HALF_LIVES = np.array([0.25, 1.5, 8, 50], np.float32)
"""In windows, empty ones included."""
COUNTS = len(HALF_LIVES)
FADING = [1, 3]
"""The half-lives at which marks are summed: for the latest events, and for the long run."""
NEVER = 10_000
"""The windows since an event that has not happened, or has faded from all counts."""
RHYTHMS = ((2,), (3,), (4, 8, 12), (7, 14, 21, 28), (12, 24, 36, 48), (24, 48), (52,))
"""Windows back at which a habit would show: a week of days, a year of months or weeks, a day of hours."""
BARE = "directions, counts and times"


def rhythms_within(windows: int) -> NDArray[np.uint64]:
    """The rhythms as bits, without lags that so many windows of training would seldom show."""
    masks = [sum(1 << (lag - 1) for lag in lags if 6 * lag <= windows) for lags in RHYTHMS]
    return np.array([mask for mask in masks if mask], np.uint64)


class Trace:
    """For each owner and both ways: decayed sums, and the time since the latest event.

    The sums are a count of events at each half-life, and then the events' marks. A row is as of the end of
    the window in which it was last written. Row -1 is never written.
    """

    def __init__(self, marks: int) -> None:
        self._rates = -1 / np.append(HALF_LIVES, HALF_LIVES[FADING].repeat(marks))
        self._sums = np.zeros((1, 2, len(self._rates)), np.float32)
        # One over the time since, so that a row of zeros has had no event.
        self._recency = np.zeros((1, 2), np.float32)
        self._written = np.zeros(1, np.int32)
        self._active = np.zeros(1, np.uint64)
        """A bit for each of the last 64 windows, the latest lowest."""

    def read(self, rows: Numbers, window: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The (rows, 2, sums) and the (rows, 2) windows since the latest event, as `window` starts."""
        ages = (window - self._written.take(rows)).astype(np.float32)[:, None]
        # The floor keeps clear of denormal numbers, which would slow every product that they enter.
        decay = np.exp2(np.maximum(ages * self._rates, -40))
        with np.errstate(divide="ignore"):
            idle = np.minimum(ages + (1 / self._recency.take(rows, axis=0)), NEVER)
        return self._sums.take(rows, axis=0) * decay[:, None], idle

    def rhythms(self, rows: Numbers, window: int, masks: NDArray[np.uint64]) -> NDArray[np.float32]:
        """(rows, rhythms) in how many of each rhythm's windows before `window` there was an event."""
        return np.bitwise_count(self._bits(rows, window)[:, None] & masks).astype(np.float32)

    def add(self, rows: Numbers, sums: NDArray[np.float32], idle: NDArray[np.float32], window: int) -> None:
        """Add the events of the window before `window`, summed up as `read` gives them. Rows are distinct."""
        room = int(rows.max()) + 2
        self._sums, self._recency, self._written, self._active = (grown(a, room) for a in self._arrays)
        earlier, earlier_idle = self.read(rows, window)
        self._sums[rows] = np.where(np.abs(earlier) > 1e-9, earlier, 0) + sums
        self._recency[rows] = 1 / np.minimum(earlier_idle, idle)
        self._active[rows] = self._bits(rows, window) | 1
        self._written[rows] = window

    def keep(self, rows: Numbers) -> None:
        rows = rows[rows < len(self._written) - 1]
        self._sums, self._recency, self._written, self._active = (with_spare(a, rows) for a in self._arrays)

    def _bits(self, rows: Numbers, window: int) -> NDArray[np.uint64]:
        return self._active.take(rows) << (window - self._written.take(rows)).astype(np.uint64)

    @property
    def _arrays(self) -> tuple[NDArray, ...]:
        return self._sums, self._recency, self._written, self._active


class Traces:
    """Follows a `GraphMemory`. A node's ways are out and in; a pair's are from its lower number, and back."""

    def __init__(self, marks: Marks, rhythms: NDArray[np.uint64]) -> None:
        self.marks, self.rhythms = marks, rhythms
        self.nodes, self.pairs = Trace(marks.width), Trace(marks.width)
        self.lacking: list[str] = []
        """What the latest snapshot with edges did not have."""
        self._usual = np.zeros((2, COUNTS))
        """Over the snapshots that had events: the sum of an edge's mean log counts, and their number."""

    def observe(self, snapshot: Snapshot, memory: GraphMemory) -> None:
        """Take in a snapshot with edges, which `memory` has just observed."""
        if memory.kept:
            self.nodes.keep(memory.kept.nodes)
            self.pairs.keep(memory.kept.pairs)
        sums, idle = self._by_edge(snapshot) if snapshot.details else self._assumed(len(snapshot.edges))
        first, second = memory.latest_nodes[snapshot.edges.T]
        ways = 2 * np.arange(len(first))[:, None] + ((first > second)[:, None] ^ [False, True])
        self.pairs.add(memory.latest, sums.take(ways, axis=0), idle.take(ways), memory.window)
        senders, receivers = 2 * snapshot.edges.ravel(), 2 * snapshot.edges[:, ::-1].ravel() + 1
        count = 2 * len(snapshot.nodes)
        sent, received = (_gather(owners, count, sums, idle) for owners in (senders, receivers))
        sums, idle = sent[0] + received[0], np.minimum(sent[1], received[1])
        self.nodes.add(
            memory.latest_nodes, sums.reshape(count // 2, 2, -1), idle.reshape(-1, 2), memory.window
        )

    def _by_edge(self, snapshot: Snapshot) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Sums and idle times, in two rows for each edge: from its first end, and then back."""
        events = snapshot.columns
        ago = (
            ((snapshot.end - events.time) / (snapshot.end - snapshot.start)).clip(1e-4, 1).astype(np.float32)
        )
        marks, self.lacking = self.marks.of(events)
        counts = np.exp2(-ago[:, None] / HALF_LIVES)
        owners = 2 * snapshot.event_edges + (events.source > events.target)
        sums, idle = _gather(
            owners,
            2 * len(snapshot.edges),
            np.hstack([counts, *(marks * counts[:, [k]] for k in FADING)]),
            ago,
        )
        self._usual[0] += np.log(sums[::2, :COUNTS] + sums[1::2, :COUNTS]).mean(axis=0)
        self._usual[1] += 1
        return sums, idle

    def _assumed(self, edges: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """A bare edge is taken to have the usual count of events, half each way, in mid-window."""
        self.lacking = [BARE, *(kind for kind, scaling in self.marks.scalings.items() if scaling.width)]
        sums = np.zeros((2 * edges, COUNTS + len(FADING) * self.marks.width), np.float32)
        sums[:, :COUNTS] = np.exp(self._usual[0] / self._usual[1].clip(1)) / 2
        return sums, np.full(2 * edges, 0.5, np.float32)


def _gather(
    owners: NDArray[np.integer], count: int, sums: NDArray[np.float32], idle: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each of `count` owners, the total of its rows of `sums` and the least of its `idle`."""
    size = len(owners)
    members = csc_array((np.ones(size, np.float32), owners, np.arange(size + 1)), (count, size))
    least = np.full(count, NEVER, np.float32)
    np.minimum.at(least, owners, idle)
    return members @ sums, least
