"""Events as a sequence of snapshots."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import Floats
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.limits import MAX_SNAPSHOTS, MAX_WINDOWS
from driftsim.streams.settings import Duration
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.spacing import covered_until, suitable_width
from driftsim.streams.strays import body
from driftsim.streams.timeline import Axis, Timeline, Width, label

STRAY = "stray time"

LONG_GAP = 10
"""A gap is pointed out from this many empty windows, if it is also a fifth as long as all the others."""


@dataclass(frozen=True, eq=False)
class Windows:
    """Events on a timeline."""

    events: Events
    """Without the strays, which its `skipped` counts."""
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


def bin_events(
    events: Events,
    every: Duration | None = None,
    timeline: Timeline | None = None,
    usual: slice | None = None,
) -> Windows:
    """Lay `events` on `timeline`, or on a new one. Unlike `cut`, this accepts however few windows result.

    Strays are left out: whatever lies outside `usual`, a part of the sorted times that is found if not given.
    """
    times = sorted_times(events)
    usual = body(times) if usual is None else usual
    zone = timeline.zone if timeline else events.format.timezone
    strays = _stray_notes(times, usual, events.axis, zone)
    if strays:
        times = times[usual]
        events = events.without({STRAY: (events.time < times[0]) | (events.time > times[-1])})
    if timeline is not None:
        width, how = timeline.width, " (the model's)"
    elif every is not None:
        width, how = Width.parse(every, events.axis, events.unit), ""
    else:
        width, how = workable_width(times, events), " (chosen; --every changes it)"
    if events.axis == "numbers" and width.kind != "steps":
        how += ", with the times read as seconds"

    def too_many(count: float, what: str, limit: int) -> DriftsimError:
        cure = f"Try --every {workable_width(times, events)}."
        return DriftsimError(
            f"--every {width} gives {count:,.0f} {what}, over the limit of {limit:,}. {cure}"
        )

    beginning = times[0] if timeline is None else min(times[0], timeline.start(0))
    if (count := ((events.end if events.goes_on else times[-1]) - beginning) / width.length) > MAX_WINDOWS:
        raise too_many(count, "windows", MAX_WINDOWS)
    if max(-times[0], times[-1]) / width.length > 2**52:
        raise DriftsimError(f"--every {width} is finer than the precision of the times")
    timeline = timeline or Timeline.starting(times[0], width, events.axis, zone)
    first, last = timeline.index(times[[0, -1]]).tolist()
    before = np.searchsorted(times, timeline.starts(np.arange(first, last + 2)))
    places = np.flatnonzero(np.diff(before))
    if len(places) > MAX_SNAPSHOTS:
        raise too_many(len(places), "snapshots with events", MAX_SNAPSHOTS)

    filled, count = places + first, _whole_windows(times, events, timeline)
    note = (
        f"Windows: every {width}{how}; {count:,} from {timeline.label(timeline.start(0))}, "
        f"{np.count_nonzero(filled < count):,} with events."
    )
    if count <= last:
        note += f" Events in a partly covered last window, left out: {len(times) - before[-2]:,}."
    if timeline.axis == "dates":
        note += f" Time zone: {zone or 'UTC (--timezone changes it)'}."
    notes = [note, *strays, *_gap_notes(filled, timeline)]
    return Windows(events, timeline, count, filled, np.append(before[places], len(times)), notes)


def _whole_windows(times: Floats, events: Events, timeline: Timeline) -> int:
    last = int(timeline.index(times[-1]))
    steps = timeline.width.kind == "steps" and not np.any(times % 1)
    if events.goes_on or events.end == timeline.start(last + 1):
        return int(timeline.index(np.ceil(events.end) if steps else events.end))
    return last + bool(
        steps or events.whole or covered_until(times, timeline.zone) >= timeline.start(last + 1)
    )


def workable_width(times: Floats, events: Events) -> Width:
    """The width that is chosen when none is given, widened if gaps would take it past the limit."""
    width = suitable_width(times, events.axis, events.format.timezone, events.whole)
    while (times[-1] - times[0]) / width.length > MAX_WINDOWS:
        width = Width(width.size * 10, width.kind)
    return width


def _stray_notes(times: Floats, usual: slice, axis: Axis, zone: str | None) -> list[str]:
    notes = []
    for side, strays in (("before", times[: usual.start]), ("after", times[usual.stop :])):
        if len(strays):
            span = " to ".join(dict.fromkeys(label(time, axis, zone) for time in strays[[0, -1]]))
            notes.append(
                f"Stray times, left out: {len(strays):,} at {span}, far {side} the rest. "
                "--keep-strays keeps them."
            )
    return notes


def sorted_times(events: Events) -> Floats:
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


def _is_sorted(times: Floats) -> bool:
    return bool(np.all(times[1:] >= times[:-1]))
