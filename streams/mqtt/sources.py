"""What a publisher sends: whole windows, or raw events. Each has a place, from which it can be sent again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.columns import EventColumns
from driftsim.streams.mqtt.control import Cursor
from driftsim.streams.mqtt.messages import FORMAT, dumps
from driftsim.streams.mqtt.payload import encode, footprint
from driftsim.streams.mqtt.raw_events import end_marker, records
from driftsim.streams.mqtt.settings import PublishSettings
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

BLOCK = 4096


class Parcel(NamedTuple):
    """Messages that are sent together, and taken together."""

    place: int
    """That of the window, or of the last event. The end marker's is one past all others."""
    window: int | None
    """The window by which it is paced, if it is."""
    messages: list[bytes]
    size: int
    """The memory that it takes at the other end."""


class Progress(NamedTuple):
    wanted: int
    """The first place that the consumer lacks."""
    safe: int
    """The first place that it has not finished with."""
    pulse: int
    """A number that changes while this sender's messages are arriving."""


class Source(Protocol):
    @property
    def unit(self) -> str: ...

    @property
    def ahead(self) -> int:
        """How many parcels may be under way. A broker's default queue is 1,000 messages."""

    @property
    def places(self) -> range:
        """Those that count as progress. The end marker's is its `stop`."""

    def progress(self, cursor: Cursor) -> Progress: ...

    def parcels(self, first: int, limit: int) -> Iterator[Parcel]:
        """From this place on, in messages of at most `limit` bytes."""


@dataclass(frozen=True)
class WindowSource:
    timeline: Timeline
    bipartite: bool
    places: range
    """The windows that are scored."""
    snapshots: Callable[[int], Iterator[Snapshot]]
    """From this window to the last, the empty ones too."""
    run: str
    settings: PublishSettings
    paced: bool
    unit = "window"
    ahead = 64

    def progress(self, cursor: Cursor) -> Progress:
        return Progress(cursor.window, cursor.scored, cursor.messages)

    def parcels(self, first: int, limit: int) -> Iterator[Parcel]:
        header = {"run": self.run, "every": self.timeline.every, "score_from": self.places.start}
        count = self.places.stop
        for snapshot in self.snapshots(first):
            index, scored = snapshot.index, snapshot.index in self.places
            if len(snapshot.edges) or index == count - 1 or (self.paced and scored):
                skipped = {"empty_before": index - first} if index > first else {}
                messages = encode(snapshot, header | skipped, self.bipartite, limit)
                ids = min(2 * len(snapshot.columns), len(messages) * len(snapshot.nodes))
                yield Parcel(index, index if scored else None, messages, footprint(messages, ids))
                first = index + 1
        if not self.settings.keep_open:
            yield Parcel(
                count, None, [dumps({"format": FORMAT, "run": self.run, "end": True, "window": count})], 0
            )


@dataclass(frozen=True, eq=False)
class EventSource:
    timeline: Timeline
    bipartite: bool
    events: EventColumns
    order: NDArray[np.intp]
    """The rows to send, in the order of sending."""
    windows: NDArray[np.int64]
    """The window during which each of them is sent."""
    count: int
    """One past the last whole window."""
    run: str
    settings: PublishSettings
    unit = "event"
    ahead = 500

    @classmethod
    def of(
        cls,
        events: EventColumns,
        timeline: Timeline,
        bipartite: bool,
        windows: range,
        delays: NDArray[np.float64] | float,
        run: str,
        settings: PublishSettings,
    ) -> "EventSource":
        """The events from the first of `windows` on, each sent so much after its own time."""
        sent = events.time + delays
        order = np.flatnonzero(events.time >= timeline.start(windows.start))
        order = order[sent[order].argsort(kind="stable")]
        return cls(
            timeline, bipartite, events, order, timeline.index(sent[order]), windows.stop, run, settings
        )

    @property
    def places(self) -> range:
        return range(len(self.order))

    def progress(self, cursor: Cursor) -> Progress:
        taken = (cursor.senders or {}).get(self.run, 0)
        return Progress(taken, taken, taken)

    def parcels(self, first: int, limit: int) -> Iterator[Parcel]:
        batch = self.settings.batch
        while first < len(self.order):
            window = int(self.windows[first])
            last = min(first + max(BLOCK, batch), int(self.windows.searchsorted(window, "right")))
            rows, at = records(self.events.take(self.order[first:last]), self.bipartite, self.run, first), 0
            while at < len(rows):
                own = rows[at : at + batch]
                message = dumps(own[0] if self.settings.batch == 1 else own)
                if len(message) > limit and len(own) > 1:
                    batch = max(1, int(0.9 * len(own) * limit / len(message)))
                else:
                    at += len(own)
                    yield Parcel(first + at - 1, window, [message], len(message))
            first = last
        if not self.settings.keep_open:
            yield Parcel(len(self.order), None, [end_marker(self.count, self.run, len(self.order))], 0)
