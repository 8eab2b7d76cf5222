"""Events as a sequence of snapshots."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.limits import MAX_SNAPSHOTS, MAX_WINDOWS
from driftsim.streams.settings import Duration
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.spacing import Times, body, covered_until, stray_notes, suitable_width
from driftsim.streams.timeline import Timeline, Width

LONG_GAP = 10
"""A gap is pointed out from this many empty windows, if it is also a fifth as long as all the others."""


@dataclass(frozen=True, eq=False)
class Windows:
    """Events on a timeline."""

    events: Events
    timeline: Timeline
    count: int
    """One past the last whole window."""
    filled: NDArray[np.int64]
    """The indexes of the windows with events, in order. The last may be the partly covered one, `count`."""
    offsets: NDArray[np.int64]
    """How many events come before each of `filled`, and then how many there are."""
    notes: list[str]

    def snapshots(self, first: int = 0, last: int | None = None) -> Iterator[Snapshot]:
        """The windows from `first` up to but without `last`, empty ones too."""
        last = self.count if last is None else min(last, self.count)
        place = dict(zip(self.filled.tolist(), range(len(self.filled)), strict=True))
        for block in range(first, last, 4096):
            indexes = range(block, min(block + 4096, last))
            starts = self.timeline.starts(np.arange(block, indexes.stop + 1)).tolist()
            for index, start, end in zip(indexes, starts, starts[1:], strict=False):
                if index in place:
                    span = slice(*self.offsets[place[index] : place[index] + 2])
                    rows = span if self._order is None else self._order[span]
                    yield Snapshot.of(index, start, end, self.events.take(rows))
                else:
                    yield Snapshot(index, start, end)

    @cached_property
    def _order(self) -> NDArray[np.intp] | None:
        return None if _is_sorted(self.events.time) else np.argsort(self.events.time)


def bin_events(events: Events, every: Duration | None = None, timeline: Timeline | None = None) -> Windows:
    """Lay `events` on `timeline`, or on a new one. Unlike `cut`, this accepts however few windows result."""
    times = sorted_times(events)
    usual = body(times)
    strays = stray_notes(times, usual, events.axis, events.unit)
    if timeline is not None:
        width, how = timeline.width, " (the model's)"
    elif every is not None:
        width, how = Width.parse(every, events.axis, events.unit), ""
    else:
        width, how = workable_width(times, events), " (chosen; --every changes it)"
    if events.axis == "numbers" and width.kind != "steps":
        how += ", with the times read as seconds"

    def too_many(count: float, what: str, limit: int, times: Times) -> DriftsimError:
        cure = f"Try --every {workable_width(times, events)}."
        if strays and times[usual][-1] - times[usual][0] <= MAX_SNAPSHOTS * width.length:
            cure = " ".join(strays)
        return DriftsimError(
            f"--every {width} gives {count:,.0f} {what}, over the limit of {limit:,}. {cure}"
        )

    beginning = times[0] if timeline is None else min(times[0], timeline.start(0))
    if (count := (times[-1] - beginning) / width.length) > MAX_WINDOWS:
        raise too_many(count, "windows", MAX_WINDOWS, times)
    if max(-times[0], times[-1]) / width.length > 2**52:
        raise DriftsimError(f"--every {width} is finer than the precision of the times")
    timeline = timeline or Timeline.starting(times[0], width, events.axis)
    first, last = timeline.index(times[[0, -1]]).tolist()
    before = np.searchsorted(times, timeline.starts(np.arange(first, last + 2)))
    places = np.flatnonzero(np.diff(before))
    if len(places) > MAX_SNAPSHOTS:
        raise too_many(len(places), "snapshots with events", MAX_SNAPSHOTS, times)

    steps = width.kind == "steps" and not np.any(times % 1)
    whole = steps or covered_until(times) >= timeline.start(last + 1)
    filled, count = places + first, last + whole
    notes = [
        f"Windows: every {width}{how}; {count:,} from {timeline.label(timeline.start(0))}, "
        f"{np.count_nonzero(filled < count):,} with events."
    ]
    if not whole:
        notes[0] += f" Events in a partly covered last window, left out: {len(times) - before[-2]:,}."
    inner = timeline.index(times[usual][[0, -1]])
    notes += strays + _gap_notes(filled[(filled >= inner[0]) & (filled <= inner[1])], timeline)
    return Windows(events, timeline, count, filled, np.append(before[places], len(times)), notes)


def workable_width(times: Times, events: Events) -> Width:
    """The width that is chosen when none is given, widened if gaps would take it past the limit."""
    times = times[body(times)]
    width = suitable_width(times, events.axis)
    while (times[-1] - times[0]) / width.length > MAX_WINDOWS:
        width = Width(width.size * 10, width.kind)
    return width


def sorted_times(events: Events) -> Times:
    if not len(events):
        raise DriftsimError(f"{events.name} has no events")
    return events.time if _is_sorted(events.time) else np.sort(events.time)


def _gap_notes(filled: NDArray[np.int64], timeline: Timeline) -> list[str]:
    gaps = np.diff(filled) - 1
    long = np.count_nonzero(gaps >= max(LONG_GAP, len(filled) / 5))
    if not long:
        return []
    at = int(gaps.argmax())
    start, end = (timeline.label(timeline.start(index)) for index in (filled[at] + 1, filled[at + 1]))
    return [f"Long gaps: {long:,}. The longest is {gaps[at]:,} empty windows, from {start} to {end}."]


def _is_sorted(times: Times) -> bool:
    return bool(np.all(times[1:] >= times[:-1]))
