"""Strays: a few times that lie far outside the rest, such as a mistyped year or a 0 for "unknown"."""

import numpy as np

from driftsim.streams.arrays import Floats

SHARE = 0.05
"""Up to this share of the events may be strays, if they lie further from the rest than the rest is long."""

LONE_SHARE, LONE = 0.001, 3
"""Up to this share, or this many, are also strays after a gap that is `FAR` times any other."""

FAR = 10
BUSY = 20
"""This many events, at times as close together as those of the rest, are activity and no accident."""


def body(times: Floats) -> slice:
    """Sorted times without their strays."""
    few = _few(len(times))
    # Each end is measured against a rest that no stray of the other end can stretch.
    stop = len(times) - _last(times[few:], len(times))
    start = _last(-times[:stop][::-1], len(times))
    return slice(start, len(times) - _last(times[start:], len(times)))


def _few(count: int) -> int:
    return int(SHARE * count) or int(count >= 10)


def _last(times: Floats, total: int) -> int:
    """How many of the last times are strays."""
    few, count = _few(total), len(times)
    if not few or times[0] == times[-few - 1]:
        return 0
    gaps = np.diff(times)
    # A placeholder is one time that many rows may share.
    pile = count - int(times.searchsorted(times[-1]))
    if few < pile < total / 2 and gaps[-pile] > FAR * (times[-pile - 1] - times[0]) > 0:
        return pile + _last(times[:-pile], total - pile)
    tail, spans = gaps[-few:], times[-few - 1 : -1] - times[0]
    others = np.maximum.accumulate(np.append(gaps[:-few].max(initial=0), tail))[:-1]
    lone = np.arange(few, 0, -1) <= max(LONE, LONE_SHARE * total)
    for at in np.flatnonzero((tail > spans) | (lone & (tail > FAR * others))).tolist():
        rest, own = gaps[: at - few], tail[at + 1 :]
        rest, own = rest[rest > 0], own[own > 0]
        busy = few - at >= BUSY and len(own) and np.median(own) <= FAR * np.median(rest)
        if not busy or tail[at] > FAR * spans[at]:
            return few - at
    return 0
