"""What sorted times say about themselves: their resolution and a width that suits them."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from driftsim.streams.arrays import Floats
from driftsim.streams.timeline import DAY, Axis, Width
from driftsim.streams.zones import from_local, to_local

MOST_WINDOWS, FEWEST_WINDOWS, EVENTS_PER_WINDOW = 200, 24, 20
# Plain numbers that span more than this are too many for steps, so their automatic width is a duration.
STEP_SPAN = 20_000
_DURATIONS = "1ms 0.1s 1s 5s 20s 1min 5min 10min 30min 1h 2h 6h 12h 1d 1w 2w 1mo 3mo 1y 2y 5y 10y 50y"


def covered_until(times: Floats, zone: str | None) -> float:
    """Where the data end. A time written as a date stands for its whole day, and a month for its month."""
    sample = _sample(times, zone)
    for width in (Width(Fraction(12), "months"), Width(Fraction(1), "months")):
        if np.array_equal(width.edges(width.bins(sample)), sample):
            return float(from_local(width.edges(width.bins(sample[-1]) + 1), zone))
    return max(float(from_local(sample[-1] + _resolution(sample), zone)), times[-1])


def _resolution(times: Floats) -> int:
    """The greatest whole number that divides every difference, or 0."""
    if np.any(times % 1):
        return 0
    return int(np.gcd.reduce((times - times[0]).astype(np.int64)))


def _sample(times: Floats, zone: str | None) -> Floats:
    return np.unique(to_local(np.append(times[:: 1 + len(times) // 50_000], times[-1000:]), zone))


def suitable_width(times: Floats, axis: Axis, zone: str | None = None, whole: bool = False) -> Width:
    """The narrowest round width at which the events fill few enough windows, most of them in a row.

    Only windows with events count, so a long gap changes nothing. If each time is a `whole` window
    already, no number of them is too many.
    """
    most = np.inf if whole else np.clip(len(times) // EVENTS_PER_WINDOW, FEWEST_WINDOWS, MOST_WINDOWS)
    sample = _sample(times, zone)
    for width in _round_widths(sample, axis):
        steps = np.diff(width.bins(sample))
        filled = np.count_nonzero(steps)
        if filled < most and np.count_nonzero(steps == 1) >= 0.6 * filled:
            break
    return width


def _round_widths(times: Floats, axis: Axis) -> Iterator[Width]:
    span = times[-1] - times[0]
    if not span:
        yield Width.parse("1d" if axis == "dates" else 1, axis)
    elif axis != "years" and len(times) > 3 and (step := _resolution(times)) >= 28 * DAY and span < 1e11:
        # Steps of 30 or 365 days drift against the calendar, whose months or years would merge some of them.
        yield from (Width(Fraction(step * count), "seconds") for count in (1, 2, 5, 10, 20, 50, 100))
    elif axis == "dates" or (axis == "numbers" and STEP_SPAN < span < 1e11):
        yield from (Width.parse(every, axis) for every in _DURATIONS.split())
    else:
        smallest = _resolution(times) or Fraction(10) ** int(np.floor(np.log10(span)) - 4)
        for power in range(20):
            yield from (Width(Fraction(smallest * digit * 10**power), "steps") for digit in (1, 2, 5))
