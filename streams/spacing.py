"""What sorted times say about themselves: strays, gaps, their resolution and a width that suits them."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.timeline import DAY, Axis, Width, label

Times = NDArray[np.float64]

STRAY_SHARE = 0.05
MOST_WINDOWS, FEWEST_WINDOWS, EVENTS_PER_WINDOW = 200, 24, 20
# Plain numbers that span more than this are too many for steps, so their automatic width is a duration.
STEP_SPAN = 20_000
_DURATIONS = "1ms 0.1s 1s 5s 20s 1min 5min 10min 30min 1h 2h 6h 12h 1d 1w 2w 1mo 3mo 1y 2y 5y 10y 50y"


def body(times: Times) -> slice:
    """The times without strays: the few at either end that are further off than the rest is long."""
    few = int(STRAY_SHARE * len(times)) or int(len(times) >= 10)
    first, last = few, len(times) - 1 - few
    if not few or times[first] == times[last]:
        return slice(0, len(times))
    head, tail = times[: first + 1], times[last:]
    before = np.flatnonzero(np.diff(head) > times[last] - head[1:])
    after = np.flatnonzero(np.diff(tail) > tail[:-1] - times[first])
    return slice(
        int(before[-1]) + 1 if len(before) else 0, last + int(after[0]) + 1 if len(after) else len(times)
    )


def stray_notes(times: Times, usual: slice, axis: Axis, unit: float) -> list[str]:
    notes = []
    if usual.start:
        edge = label(_floor(times[usual.start], times[usual.start - 1], axis), axis)
        notes.append(_stray_note(times[: usual.start], "before", f"--start {edge}", axis))
    if usual.stop < len(times):
        edge = label(-_floor(-times[usual.stop - 1] - unit, -times[usual.stop], axis), axis)
        notes.append(_stray_note(times[usual.stop :], "after", f"--end {edge}", axis))
    return notes


def _floor(time: float, stray: float, axis: Axis) -> float:
    """`time`, moved back to midnight if that still leaves the stray out."""
    midnight = time // DAY * DAY
    return midnight if axis == "dates" and midnight > stray else time


def _stray_note(strays: Times, side: str, cure: str, axis: Axis) -> str:
    span = " to ".join(dict.fromkeys(label(time, axis) for time in (strays[0], strays[-1])))
    return f"Stray times: {len(strays):,} at {span}, far {side} the rest. {cure} leaves them out."


def covered_until(times: Times) -> float:
    """Where the data end. A time written as a date stands for its whole day, and a month for its month."""
    sample = _sample(times)
    for width in (Width(Fraction(12), "months"), Width(Fraction(1), "months")):
        if np.array_equal(width.edges(width.bins(sample)), sample):
            return float(width.edges(width.bins(times[-1]) + 1))
    return float(times[-1]) + _resolution(sample)


def _resolution(times: Times) -> int:
    """The greatest whole number that divides every difference, or 0."""
    if np.any(times % 1):
        return 0
    return int(np.gcd.reduce((times - times[0]).astype(np.int64)))


def _sample(times: Times) -> Times:
    return np.unique(np.append(times[:: 1 + len(times) // 50_000], times[-1000:]))


def suitable_width(times: Times, axis: Axis) -> Width:
    """The narrowest round width at which the events fill few enough windows, most of them in a row.

    Only windows with events count, so a long gap changes nothing.
    """
    most = np.clip(len(times) // EVENTS_PER_WINDOW, FEWEST_WINDOWS, MOST_WINDOWS)
    sample = _sample(times)
    for width in _round_widths(sample, axis):
        steps = np.diff(width.bins(sample))
        filled = np.count_nonzero(steps)
        if filled < most and np.count_nonzero(steps == 1) >= 0.6 * filled:
            break
    return width


def _round_widths(times: Times, axis: Axis) -> Iterator[Width]:
    span = times[-1] - times[0]
    if not span:
        yield Width.parse("1d" if axis == "dates" else 1, axis)
    elif axis == "dates" or (axis == "numbers" and STEP_SPAN < span < 1e11):
        yield from (Width.parse(every, axis) for every in _DURATIONS.split())
    else:
        smallest = _resolution(times) or Fraction(10) ** int(np.floor(np.log10(span)) - 4)
        for power in range(20):
            yield from (Width(Fraction(smallest * digit * 10**power), "steps") for digit in (1, 2, 5))
