"""Events in any batches and any order, to each window's snapshot once and in order. It does no I/O."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import run_starts
from driftsim.streams.columns import EventColumns, join
from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

COUNTS = ("accepted", "late", "source_period", "duplicate", "out_of_range")
REACH = 10
"""An event that is more than this many windows past all others does not move the watermark by itself."""
WITNESSES = 5
"""It takes so many such events in a row, at two times or more, to show that the stream has moved on."""
MOST_LOOSE = 512
REMEMBERED_WINDOWS = 2
"""Closed windows whose event ids are kept, so that an event sent again is not called late."""


@dataclass(eq=False)
class Waiting:
    """An open window's events. Small batches are joined now and then, since each costs about a kilobyte."""

    joined: list[EventColumns] = field(default_factory=list)
    loose: list[EventColumns] = field(default_factory=list)

    def add(self, events: EventColumns) -> None:
        self.loose.append(events)
        if len(self.loose) == MOST_LOOSE:
            self.before_save()

    def before_save(self) -> None:
        if self.loose:
            self.joined, self.loose = [*self.joined, join(self.loose)], []


class Windower:
    """A window closes when the watermark, the latest event time less the lateness, reaches its end."""

    def __init__(self, timeline: Timeline, first: int, lateness: float = 0.0) -> None:
        self._timeline, self._first, self._lateness = timeline, first, lateness
        self._reach = REACH * timeline.width.length + lateness
        self.counts = Counter(dict.fromkeys(COUNTS, 0))
        self._waiting: dict[int, Waiting] = {}
        self._seen: set[str] = set()
        self._seen_in: dict[int, list[str]] = {}
        self._latest = self._watermark = timeline.start(first)
        self._ahead: list[float] = []
        self._last_window = (0, 0.0, 0.0)
        self.skip_to(first)

    @property
    def waiting(self) -> int:
        """How many events are in windows that have not closed."""
        return sum(len(part) for each in self._waiting.values() for part in (*each.joined, *each.loose))

    @property
    def latest(self) -> float:
        """The latest time that is believed."""
        return self._latest

    def skip_to(self, index: int) -> None:
        """Make `index` the first window that is not closed."""
        self.index = index
        self._start, self._end = self._timeline.starts([index, index + 1]).tolist()
        self._latest = max(self._latest, self._start)
        self._seen.difference_update(self._seen_in.pop(index - 1 - REMEMBERED_WINDOWS, ()))

    def add(self, events: EventColumns, ids: Sequence[str | None] | None = None) -> None:
        """A batch arrives all at once, so none of its events makes another late. An id counts once."""
        if ids is not None:
            events = events.take(self._unseen(events.time, ids))
        if not len(events):
            return
        index, start, end = self._last_window
        if len(events) == 1 and index >= self.index and start <= (time := events.time.item()) < end:
            self._keep(index, events)
            self._witness([time])
            return
        first, last = self._timeline.starts([self._first, MAX_WINDOWS]).tolist()
        late, beyond = events.time < self._start, events.time >= last
        self.counts["late"] += int(late.sum())
        self.counts["source_period"] += int((events.time < first).sum())
        self.counts["out_of_range"] += int(beyond.sum())
        rows = np.flatnonzero(~(late | beyond))
        indexes = self._timeline.index(events.time[rows])
        order = indexes.argsort(kind="stable")
        starts = run_starts(indexes[order])
        for index, own in zip(
            indexes[order[starts]].tolist(), np.split(rows[order], starts[1:]), strict=False
        ):
            self._keep(index, events.take(own) if len(starts) == 1 else _compact(events.take(own)))
        if len(rows):
            start, end = self._timeline.starts([index, index + 1]).tolist()
            self._last_window = index, start, end
            self._witness(self._telling(events.time[rows]))

    def advance(self, time: float) -> None:
        """Time has reached this point, whatever the events say."""
        self._watermark, self._latest = max(self._watermark, time), max(self._latest, time)

    @property
    def due(self) -> bool:
        return self._end <= self._watermark

    def closed(self) -> Iterator[Snapshot]:
        """The windows that the watermark has passed, empty ones too."""
        while self.due:
            span, waiting = (self.index, self._start, self._end), self._waiting.pop(self.index, None)
            self.skip_to(self.index + 1)
            yield Snapshot.of(*span, join(waiting.joined + waiting.loose)) if waiting else Snapshot(*span)

    def _keep(self, index: int, events: EventColumns) -> None:
        if index not in self._waiting:
            self._waiting[index] = Waiting()
        self._waiting[index].add(events)
        self.counts["accepted"] += len(events)

    def _unseen(self, times: NDArray[np.float64], ids: Sequence[str | None]) -> NDArray[np.bool_]:
        unseen = np.ones(len(times), bool)
        indexes = self._timeline.index(times.clip(*self._timeline.starts([-1, MAX_WINDOWS])))
        for row, (index, name) in enumerate(zip(indexes.tolist(), ids, strict=True)):
            if name is not None:
                unseen[row] = name not in self._seen
                if unseen[row] and index >= self.index:
                    self._seen.add(name)
                    self._seen_in.setdefault(index, []).append(name)
        self.counts["duplicate"] += int((~unseen).sum())
        return unseen

    def _telling(self, times: NDArray[np.float64]) -> list[float]:
        """Of a batch's times, in order, enough to tell `_witness` all that the whole batch would."""
        if (latest := float(times.max())) <= self._latest + self._reach:
            return [latest]
        times = np.sort(times)
        # The ends of each stretch of half the reach, which show every gap, and a few events after each.
        starts = run_starts(np.floor((times - times[0]) / (self._reach / 2)))
        near = np.append(starts, len(times))[:, None] + np.arange(-1, WITNESSES)
        return times[np.unique(near.clip(0, len(times) - 1))].tolist()

    def _witness(self, times: list[float]) -> None:
        """Move the watermark. A mistyped date that moved it would make every later event late."""
        for time in times:
            if time <= self._latest + self._reach:
                self._latest, self._ahead = max(self._latest, time), []
            elif self._ahead.count(time) < WITNESSES - 1:
                self._ahead.append(time)
                if len(self._ahead) >= WITNESSES:
                    ahead = sorted(self._ahead)
                    self._latest, self._ahead = ahead[0], []
                    self._witness(ahead)
        self._watermark = max(self._watermark, self._latest - self._lateness)


def _compact(events: EventColumns) -> EventColumns:
    """Without the ids that only other rows have."""
    if len(events.ids) <= 2 * len(events):
        return events
    ends = np.arange(2 * len(events), dtype=np.int32).reshape(2, -1)
    ids = events.ids[np.concatenate([events.source, events.target])]
    return replace(events, ids=ids, source=ends[0], target=ends[1])
