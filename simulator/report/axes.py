"""Scales that place values in percent of a plot, with round ticks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.streams.timeline import DAY, Timeline, Width, plain

MOST_TICKS = 6
CALENDAR = (
    "1s 5s 15s 1min 5min 15min 1h 3h 6h 12h 1d 2d 1w 2w 1mo 2mo 3mo 6mo 1y 2y 5y 10y 20y 50y 200y 2000y"
)


def short(value: float) -> str:
    """
    >>> short(0.25), short(0.000005), short(12000)
    ('0.25', '5e-6', '12,000')
    """
    if value and abs(value) < 9e-6:
        return np.format_float_scientific(value, 3, trim="-", exp_digits=1).replace(".e", "e")
    return f"{value:,.10f}".rstrip("0").rstrip(".")


def _step(low: float, high: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that keeps the ticks few."""
    least = (high - low) / (MOST_TICKS - 1)
    power = 10 ** np.floor(np.log10(least))
    return float(next(size * power for size in (1, 2, 5, 10, 20) if size * power >= least))


def _known(values: ArrayLike) -> NDArray[np.float64]:
    flat = np.asarray(values, float).ravel()
    return flat[np.isfinite(flat)]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    title: str = ""
    log: bool = False

    def at(self, values: ArrayLike) -> NDArray[np.float64]:
        """Percent along the axis. What lies far outside it, such as zero on a log scale, is pulled nearer."""
        points = np.asarray(values, float)
        low, high = self.low, self.high
        if self.log:
            points, low, high = np.log(np.maximum(points, 1e-300)), np.log(low), np.log(high)
        return np.clip(100 * (points - low) / (high - low), -500, 500)

    @classmethod
    def linear(cls, values: ArrayLike, title: str = "", style: str = "") -> "Axis":
        known = _known(values)
        low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
        if high - low <= 1e-9 * abs(high):
            high = low + (abs(low) or 1)
        step = _step(low, high)
        ticks = step * np.arange(np.floor(low / step + 1e-9), np.ceil(high / step - 1e-9) + 1) + 0.0
        return cls(ticks[0], ticks[-1], [(t, format(t, style) if style else short(t)) for t in ticks], title)

    @classmethod
    def logarithmic(cls, values: ArrayLike, title: str = "") -> "Axis":
        known = _known(values)
        known = known[known > 0] if (known > 0).any() else np.ones(1)
        low, high = known.min() / 1.08, known.max() * 1.08
        powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
        options = [np.outer(powers, sizes).ravel() for sizes in ([1, 2, 5], [1, 3], [1])]
        options = [ticks[(ticks >= low) & (ticks <= high)] for ticks in options]
        ticks = next((t for t in options if len(t) <= MOST_TICKS), options[-1][:: 1 + len(powers) // 7])
        if len(ticks) < 3 and high < 10 * low:
            ticks = np.array([t for t, _ in cls.linear([low, high]).ticks if low <= t <= high])
        return cls(low, high, [(t, short(t)) for t in ticks], title, log=True)

    @classmethod
    def marked(cls, values: Sequence[float], title: str, log: bool = False) -> "Axis":
        """A tick at each of these settings."""
        low, high = min(values), max(values)
        if low == high:
            low, high = low / 2, 2 * high or 1
        return cls(low, high, [(value, short(value)) for value in values], title, log)

    @classmethod
    def time(cls, timeline: Timeline, first: int, last: int) -> "Axis":
        """From the start of one window to the start of another, ticked by the calendar if there is one."""
        low, high = timeline.starts([first - (first == last), last + (first == last)]).tolist()
        if timeline.axis != "dates":
            ticks = [(t, plain(float(f"{t:.12g}"))) for t, _ in cls.linear([low, high]).ticks]
            return cls(low, high, [tick for tick in ticks if low <= tick[0] <= high])
        widths = (Width.parse(text, "dates") for text in CALENDAR.split())
        width = next(width for width in widths if (high - low) / width.length < MOST_TICKS)
        calendar = Timeline(width, 0, "dates", timeline.zone)
        times = calendar.starts(np.arange(int(calendar.index(low)), int(calendar.index(high)) + 1))
        times = times[times >= low] if (times >= low).any() else np.array([low])
        if width.kind == "months":
            style = "%b %Y" if width.size % 12 else "%Y"
        else:
            style = "%d %b" if width.size >= DAY else "%d %b %H:%M" if width.size >= 3600 else "%H:%M:%S"
        dates = np.floor(timeline.local(times)).astype("M8[s]").tolist()
        return cls(low, high, [(t, date.strftime(style)) for t, date in zip(times, dates, strict=True)])
