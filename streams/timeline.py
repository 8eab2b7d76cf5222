"""Time bins that sit on multiples of their width, so that adding data never moves them."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.settings import Duration, Moment
from driftsim.streams.zones import DAY, from_local, offsets, to_local, zone

Axis = Literal["dates", "years", "numbers"]

SECONDS = {"w": 7 * DAY, "d": DAY, "h": 3600, "min": 60, "s": 1}
UNITS = {name: Fraction(size) for name, size in SECONDS.items()} | {
    name: Fraction(1, 1000**power) for power, name in enumerate(("ms", "us", "ns"), 1)
}
MONTHS = {"y": 12, "q": 3, "mo": 1}
YEAR = 365.2425 * DAY
MEAN_MONTH = YEAR / 12
FIRST_MONDAY = 4 * DAY
# The years 1 to 9999, which is what ISO dates can spell.
EARLIEST, LATEST = -62_135_596_800, 253_402_300_800

_SPELLINGS = {
    "s": "sec second",
    "min": "m minute",
    "h": "hr hour",
    "d": "day",
    "w": "wk week",
    "mo": "mon month",
    "q": "quarter",
    "y": "yr year",
}
_SHORT = {word: short for short, words in _SPELLINGS.items() for word in words.split()}


@dataclass(frozen=True)
class Width:
    """A window's width. Months differ in length, and steps have none, so each is a kind of its own."""

    size: Fraction
    kind: Literal["seconds", "months", "steps"]

    @classmethod
    def parse(cls, every: Duration, axis: Axis, unit: float = 1.0) -> "Width":
        """Read `1w`, or a bare number in the file's own `unit`."""
        text = f"{every.total_seconds()}s" if isinstance(every, timedelta) else str(every).strip()
        match = re.fullmatch(r"((?:\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:e[-+]?\d\d?)?)?\s*([a-zA-Z]*)", text)
        word = ("mo" if match[2] == "M" else match[2].lower()) if match else "?"
        word = word if word in UNITS else _SHORT.get(word.removesuffix("s"), word)
        size = Fraction(match[1] or 1) if match and text else Fraction(0)
        if not 0 < size < 10**19 or (word and word not in UNITS | MONTHS):
            raise DriftsimError(f"--every {text!r} is no width: write 30min, 6h, 1d, 1w, 1mo, 1y or a number")
        if axis == "years" and word not in ("", "y"):
            raise DriftsimError(
                f"the times are years, so --every {text} cannot cut them: try 1y, or --time-unit"
            )
        if axis == "years" or (not word and axis == "numbers"):
            return cls(size, "steps")
        if word not in MONTHS:
            return cls(size * (UNITS[word] if word else Fraction(str(unit))), "seconds")
        months = size * MONTHS[word]
        if months.denominator != 1 or months > 12 * 10_000:
            raise DriftsimError(f"--every {text} must be a whole number of months, up to 10,000 years")
        return cls(months, "months")

    def __str__(self) -> str:
        names = {"seconds": SECONDS, "months": {"y": 12, "mo": 1}, "steps": {"": 1}}[self.kind]
        name = next((name for name, size in names.items() if self.size % size == 0), list(names)[-1])
        return plain(float(self.size / names[name])) + name

    @property
    def length(self) -> float:
        """The width in the units of the times, for a month of mean length."""
        return float(self.size) * (MEAN_MONTH if self.kind == "months" else 1)

    def bins(self, times: ArrayLike) -> NDArray[np.int64]:
        """The number of each time's bin, counted from time 0."""
        times = np.asarray(times, np.float64)
        if self.kind == "months":
            months = np.floor(times).astype("M8[s]").astype("M8[M]").astype(np.int64)
            return months // int(self.size)
        guess = np.floor((times - self._offset) / self.length).astype(np.int64)
        # 0.3 / 0.1 falls short of 3, so the bin's own edges have the last word.
        return guess + (times >= self.edges(guess + 1)) - (times < self.edges(guess))

    def edges(self, bins: ArrayLike) -> NDArray[np.float64]:
        """When these bins start."""
        if self.kind == "months":
            months = np.asarray(bins, np.int64) * int(self.size)
            return months.astype("M8[M]").astype("M8[s]").astype(np.float64)
        scaled = np.asarray(bins, np.float64) * float(self.size.numerator)
        return scaled / float(self.size.denominator) + self._offset

    @cached_property
    def _offset(self) -> int:
        return FIRST_MONDAY if self.kind == "seconds" and self.size % SECONDS["w"] == 0 else 0


@dataclass(frozen=True)
class Timeline:
    """Windows of one width. Window 0 is the bin numbered `origin`."""

    width: Width
    origin: int
    axis: Axis = "dates"
    zone: str | None = None
    """Whose clocks and calendar the windows follow. None is UTC."""

    @classmethod
    def starting(
        cls, time: float, every: Width | Duration, axis: Axis = "dates", zone: str | None = None
    ) -> "Timeline":
        """The timeline whose window 0 holds `time`."""
        width = every if isinstance(every, Width) else Width.parse(every, axis)
        return cls(width, int(cls(width, 0, axis, zone).index(time)), axis, zone)

    @property
    def every(self) -> str:
        return str(self.width)

    @property
    def seconds(self) -> float | None:
        """The nominal width, or None for bare steps and years, which have no calendar."""
        return None if self.width.kind == "steps" else self.width.length

    def index(self, times: ArrayLike) -> NDArray[np.int64]:
        if self.zone is None:
            return self.width.bins(times) - self.origin
        times = np.asarray(times, np.float64)
        guess = (
            self.width.bins(self.local(times) if self._shift is None else times + self._shift) - self.origin
        )
        # Where the clocks change, the window's own edges have the last word.
        return guess + (times >= self.starts(guess + 1)) - (times < self.starts(guess))

    def start(self, index: int) -> float:
        return float(self.starts(index))

    def starts(self, indexes: ArrayLike) -> NDArray[np.float64]:
        edges = self.width.edges(np.asarray(indexes, np.int64) + self.origin)
        return from_local(edges, self.zone) if self._shift is None else edges - self._shift

    @cached_property
    def _shift(self) -> float | None:
        """Windows of up to an hour take no notice of summer time, which would skip some and repeat others."""
        return float(offsets(1.7e9, self.zone)) if self.width.length <= 3600 else None

    def local(self, times: ArrayLike) -> NDArray[np.float64]:
        """The zone's clock in seconds: `% DAY` is the time of day, and `// DAY % 7` the day from Thursday."""
        return to_local(times, self.zone)

    def label(self, time: float) -> str:
        return label(time, self.axis, self.zone)

    def moment(self, value: Moment, option: str, unit: float = 1.0) -> float:
        return moment(value, option, self.axis, unit, self.zone)

    def check_every(self, every: Duration | None, unit: float) -> None:
        """A model has fixed its windows, so another width cannot be honoured."""
        if every is not None and Width.parse(every, self.axis, unit) != self.width:
            raise DriftsimError(f"the model was trained with --every {self.every}, not {every}")

    def to_json(self) -> dict[str, Any]:
        zoned = {"zone": self.zone} if self.zone else {}
        return {"every": self.every, "origin": self.origin, "axis": self.axis, **zoned}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Timeline":
        width = Width.parse(stored["every"], stored["axis"])
        return cls(width, int(stored["origin"]), stored["axis"], stored.get("zone"))


def plain(number: float) -> str:
    return np.format_float_positional(number + 0.0, trim="-")


def label(time: float, axis: Axis, timezone: str | None = None) -> str:
    """An ISO date or a plain number, which `moment` reads back."""
    if axis != "dates":
        return plain(time)
    local = float(to_local(time, timezone))
    precision: Literal["D", "s", "us"] = "D" if local % DAY == 0 else "s" if local % 1 == 0 else "us"
    text = str(np.datetime_as_string(np.datetime64(round(local * 1e6), "us"), precision))
    if timezone is None or from_local(local, timezone) == time:
        return text
    # The clocks show this time twice, and it is the second.
    return datetime.fromtimestamp(time, zone(timezone)).isoformat()


def moment(value: Moment, option: str, axis: Axis, unit: float = 1.0, timezone: str | None = None) -> float:
    """The time that an option names: an ISO date, or a number in the file's own `unit`."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if re.fullmatch(r"\d{4}-\d\d", text):
        text += "-01"
    elif axis == "dates" and unit <= 1 and re.fullmatch(r"(1[5-9]|2[01])\d\d", text):
        text += "-01-01"
    compact = axis == "dates" and unit <= 1 and re.fullmatch(r"(1[89]|20)\d\d[01]\d[0-3]\d", text)
    if not compact and re.fullmatch(r"[-+]?(\d{1,20}\.?\d*|\.\d+)(e[-+]?\d\d?)?", text):
        return float(Fraction(text) * Fraction(str(unit)))
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        raise DriftsimError(
            f"{option} {text!r} is no time: write a date as 2001-05-14, or a number"
        ) from None
    if axis == "years":
        return when.year + (when.timetuple().tm_yday - 1) / 366
    return (when if when.tzinfo else when.replace(tzinfo=zone(timezone))).timestamp()
