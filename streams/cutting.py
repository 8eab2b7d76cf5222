"""Where the source period and its parts end, and deployment starts."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from driftsim.streams.arrays import Floats
from driftsim.streams.binning import STRAY, Windows, bin_events, sorted_times
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.settings import DEFAULT_SPLIT, CutSettings, Moment
from driftsim.streams.snapshots import SourcePeriod
from driftsim.streams.strays import body
from driftsim.streams.timeline import Timeline, moment

HELD_BACK = 0.15
"""The share of the source period's snapshots for early stopping, and again for calibration."""

FEWEST_SOURCE = 4
"""One snapshot for each part, and one before them: the first has no past to learn from."""

_DEFAULTS = CutSettings()


@dataclass(frozen=True, eq=False)
class Stream(Windows):
    """Windows, divided into a source and a target period."""

    period: SourcePeriod
    first_scored: int
    """The first target window, or a later one if a saved model was given a later split."""


def cut(
    events: Events,
    settings: CutSettings = _DEFAULTS,
    *,
    timeline: Timeline | None = None,
    period: SourcePeriod | None = None,
    need_target: bool = True,
) -> Stream:
    """Choose the width and the split, or with a saved model's `timeline` and `period`, keep to those."""
    if timeline is not None and period is not None:
        return _cut_for_model(events, settings, timeline, period)
    split = DEFAULT_SPLIT if settings.split is None else settings.split
    windows = _without_strays(events, settings, split, timeline)
    times = sorted_times(windows.events)
    target = min(_split_index(split, times, windows), windows.count)
    period = _source_period(windows, target)
    if period is None or (need_target and not _filled(windows, target, windows.count)):
        raise _too_few(times, windows, split, target, need_target)
    when = windows.timeline.label(windows.timeline.start(target))
    _check_settled(windows, target)
    note = (
        f"Split: {split}, so the source period ends at {when}. Snapshots with events: "
        f"{_filled(windows, 0, period.stopping):,} for training, "
        f"{_filled(windows, period.stopping, period.calibration):,} for early stopping, "
        f"{_filled(windows, period.calibration, target):,} for calibration, "
        f"{_filled(windows, target, windows.count):,} in the target period."
    )
    return _stream(windows, period, target, note)


def _without_strays(
    events: Events, settings: CutSettings, split: Moment, timeline: Timeline | None
) -> Windows:
    """Early strays are judged by the source period alone, so that no later row changes what is trained on."""
    times = sorted_times(events)
    usual = _usual(times, events, settings)
    windows = None
    if str(split).strip().endswith("%"):
        # A share depends on all the rows in any case.
        windows = bin_events(events, settings.every, timeline, usual)
        end, least = windows.timeline.start(_split_index(split, times[usual], windows)), usual.start
    else:
        end, least = moment(split, "--split", events.axis, events.unit, events.format.timezone), 0
    source = times[least : min(int(times.searchsorted(end)), usual.stop)]
    start = least + (0 if settings.keep_strays else body(source).start)
    if windows and start == usual.start:
        return windows
    return bin_events(events, settings.every, timeline, slice(start, usual.stop))


def _usual(times: Floats, events: Events, settings: CutSettings) -> slice:
    usual = slice(0, len(times)) if settings.keep_strays else body(times)
    return slice(usual.start, len(times)) if events.goes_on else usual


def _stream(w: Windows, period: SourcePeriod, first_scored: int, note: str) -> Stream:
    return Stream(w.events, w.timeline, w.count, w.filled, w.offsets, [*w.notes, note], period, first_scored)


def _filled(windows: Windows, first: int, last: int) -> int:
    return int(np.count_nonzero((windows.filled >= first) & (windows.filled < last)))


def _split_index(split: Moment, times: Floats, windows: Windows) -> int:
    """The first window after that share of the events, or the first that starts at or after that time."""
    timeline, text = windows.timeline, str(split).strip()
    if text.endswith("%"):
        if not re.fullmatch(r"\d{1,3}(\.\d{1,20})? ?%", text) or not 0 < float(text[:-1]) <= 100:
            raise DriftsimError(f"--split {text} must be a share above 0% and up to 100%")
        return int(timeline.index(times[math.ceil(Fraction(text[:-1]) / 100 * len(times)) - 1])) + 1
    time = timeline.moment(split, "--split", windows.events.unit)
    time = min(max(time, timeline.start(-1)), timeline.start(windows.count + 1))
    index = int(timeline.index(time))
    return index + (timeline.start(index) < time)


def _source_period(windows: Windows, target: int) -> SourcePeriod | None:
    """The three parts, from the source period's own events."""
    filled = windows.filled[windows.filled < target]
    if len(filled) < FEWEST_SOURCE:
        return None
    part = max(1, round(HELD_BACK * len(filled)))
    return SourcePeriod(int(filled[-2 * part]), int(filled[-part]), target)


def _too_few(times: Floats, windows: Windows, split: Moment, target: int, need_target: bool) -> DriftsimError:
    """Say what falls short, with settings that have been tried and would do."""
    events, timeline = windows.events, windows.timeline
    problem = (
        f"too few snapshots: --every {timeline.every} --split {split} leaves {_filled(windows, 0, target):,} "
        f"with events before the split and {_filled(windows, target, windows.count):,} after it, "
        f"and at least {FEWEST_SOURCE} and {int(need_target)} are needed"
    )
    if strays := events.skipped.get(STRAY):
        problem += f" (stray times, left out: {strays:,}; --keep-strays keeps them)"
    suitable = bin_events(events, usual=slice(0, len(times)))
    for other in dict.fromkeys((split, DEFAULT_SPLIT, "80%", "40%", "20%")):
        for trial in (windows, suitable):
            at = min(_split_index(other, times, trial), trial.count)
            if _source_period(trial, at) and (not need_target or _filled(trial, at, trial.count)):
                cure = f"--every {trial.timeline.every}" + ("" if other == split else f" --split {other}")
                if events.axis == "numbers" and timeline.seconds and trial is suitable:
                    cure += ", or --time-unit if the times are not seconds"
                return DriftsimError(f"{problem}. Try {cure}")
    distinct = 1 + np.count_nonzero(np.diff(times))
    return DriftsimError(f"{problem}. The data hold {len(times):,} events at {distinct:,} different times")


def _check_settled(windows: Windows, first_scored: int) -> None:
    """How a scored window's dates are read must not hang on rows that come after it."""
    if windows.events.settled >= windows.timeline.start(first_scored + 1):
        raise DriftsimError(
            "only dates after the split tell day from month: add --date-format dmy or --date-format mdy"
        )


def _cut_for_model(events: Events, settings: CutSettings, timeline: Timeline, period: SourcePeriod) -> Stream:
    times, end = sorted_times(events), timeline.start(period.target)
    usual = _usual(times, events, settings)
    if end <= times[0] < timeline.start(period.target + 1):
        # Events that carry straight on from the model's are no strays, whatever gap follows them.
        usual = slice(0, usual.stop)
    times = times[usual]
    ends = f"the model's source period ends at {timeline.label(end)}"
    # Numbers that carry on from the model's may have grown to look like years or Unix times.
    carries_on = events.unit == 1 and abs(times[0] - end) <= abs(end) / 2
    if events.axis != timeline.axis and not carries_on:
        raise DriftsimError(
            f"the model's times are {timeline.axis}, but those of {events.name} are {events.axis}"
        )
    timeline.check_every(settings.every, events.unit)
    windows = bin_events(events, timeline=timeline, usual=usual)
    if not _filled(windows, period.target, windows.count):
        raise DriftsimError(f"{ends}, and {events.name} has no whole window with events after that")
    first = period.target if settings.split is None else _split_index(settings.split, times, windows)
    if first < period.target:
        raise DriftsimError(
            f"--split {settings.split} would score the model on its own source period: {ends}"
        )
    if not _filled(windows, first, windows.count):
        raise DriftsimError(f"--split {settings.split} leaves no whole window with events to score")
    _check_settled(windows, max(first, int(windows.filled[0])))
    return _stream(
        windows, period, first, f"Split: {ends}; scoring starts at {timeline.label(timeline.start(first))}."
    )
