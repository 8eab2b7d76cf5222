"""Dates as people and spreadsheets write them, to Unix seconds. pandas parses them."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.zones import from_local

ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# pandas would make up a missing year.
_WORDED = re.compile(rf"(?i)(?=.*{_MONTH})(?=.*(?<![-+:\d])\d{{4}}\b)|\d\d?[- ]{_MONTH}[a-z]*[- ]\d\d")
_ZONED = r"(?i)(:\d\d|\dT\d\d)[\d.,]*( ?[ap]m)? ?(Z|UTC?|GMT|[-+]\d\d?(:?\d\d)?)\b"
_DAY = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}|\d{4}[-/.]\d\d?|\d{8}"
_DAY_AND_CLOCK = rf"^(?P<day>{_DAY})\.?(?:(?:T|,?[\s\pZ]+)(?P<clock>\d.*))?$"
_ISO_DAY = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}
# Two digits of a year are 1969 to 2068, as in POSIX. A year of one digit is none.
_CENTURIES = ((r"^(69|[7-9]\d)-", r"19\0"), (r"^\d\d-", r"20\0"), (r"^\d-.*", ""))
_ISO_CLOCK = (
    (r"(?i)[\s\pZ]*[ap]\.?m\b\.?| ?(UTC|GMT)| ?\[[\w/+-]+\]", ""),
    (",", "."),
    (r"^24:00(:00)?$", "23:00-01"),
    (r"^\d?$", r"0\0"),
    (r"^0$", "00"),
    (r"^.", r"1970-01-01 \0"),
)


class Unreadable(Exception):
    """A cell that is no time. Whoever knows the table adds where it is."""

    def __init__(self, value: str, cure: str) -> None:
        self.value, self.cure = value, cure


@dataclass(frozen=True)
class Dates:
    seconds: NDArray[np.float64]
    date_format: str | None
    settled: float = -np.inf


def parse_dates(texts: pa.Array, date_format: str | None, zone: str | None, alone: bool = False) -> Dates:
    """All in one order of day, month and year, or if `alone`, each as if the others were not there."""
    zoned = np.zeros(len(texts), bool) if zone is None else _matches(texts, _ZONED)
    if date_format is not None and date_format not in ORDERS:
        if "%" not in date_format:
            raise DriftsimError(
                f"--date-format {date_format!r} must be dmy, mdy, ymd or a format, as %d.%m.%Y"
            )
        readings, zoned = {date_format: _parsed(texts, date_format)}, zoned | ("%z" in date_format)
        if alone:
            own = readings[date_format]
            own[np.isnan(own)] = _parsed(texts.filter(np.isnan(own)), "ISO8601")
    else:
        readings = _readings(texts, [date_format] if date_format else list(ORDERS))
    unread = {name: np.isnan(seconds) for name, seconds in readings.items()}
    best = min(unread, key=lambda name: unread[name].sum())
    fitting = [name for name in readings if alone or not unread[name].any()] or [best]
    seconds, latest = (pick.reduce([readings[name] for name in fitting]) for pick in (np.fmin, np.fmax))
    if np.isnan(seconds).any():
        value = texts[int(np.isnan(seconds).argmax())].as_py()
        raise Unreadable(value, _why_not(value, best))
    if (seconds != latest).any():
        at = int((seconds != latest).argmax())
        options = " or ".join(f"--date-format {name}" for name in fitting if not unread[name][at])
        raise Unreadable(texts[at].as_py(), f"can be read in more than one order: add {options}")
    seconds = np.where(zoned, seconds, from_local(seconds, zone))
    # Each rival order is ruled out by the earliest row that it cannot read.
    settled = max((float(seconds[rows].min()) for rows in unread.values() if rows.any()), default=-np.inf)
    return Dates(seconds, best if len(fitting) == 1 else None, settled)


def _readings(texts: pa.Array, orders: list[str]) -> dict[str, NDArray[np.float64]]:
    """The times under each order, with NaN where it gives none."""
    parts = pc.extract_regex(texts, _DAY_AND_CLOCK)
    # Far fewer days and times of day differ than do their pairs.
    days, clocks = (parts.field(name).fill_null("").dictionary_encode() for name in ("day", "clock"))
    clock = _clock_seconds(clocks.dictionary)[clocks.indices]
    dashed, readings = _respelled(days.dictionary, (r"[-/.] ?", "-")), {}
    others = np.flatnonzero(parts.is_null())
    worded = others[[bool(_WORDED.match(text)) for text in texts.take(others).to_pylist()]]
    in_words = _parsed(texts.take(worded), "mixed")
    for order in orders:
        iso = _respelled(dashed, (r"^(\d\d?)-(\d+)-(\d+)$", _ISO_DAY[order]), *_CENTURIES)
        readings[order] = _parsed(iso, "ISO8601")[days.indices] + clock
        readings[order][worded] = in_words
    return readings


def _clock_seconds(clocks: pa.Array) -> NDArray[np.float64]:
    seconds = _parsed(_respelled(clocks, *_ISO_CLOCK), "ISO8601")
    halved, late = _matches(clocks, r"(?i)\d[\s\pZ]*[ap]\.?m\b"), _matches(clocks, r"(?i)\d[\s\pZ]*p")
    seconds[halved & _matches(clocks, r"^(1[3-9]|2\d)")] = np.nan
    # Twelve o'clock is the first hour of its half of the day.
    return seconds + 12 * 3600 * (1 * late - (halved & _matches(clocks, r"^12\b")))


def _why_not(value: str, date_format: str) -> str:
    if "%" in date_format:
        return f"does not match {date_format!r}"
    if _WORDED.match(value):
        return "is no date with a known zone"
    if re.match(r"\d\d?[-/.] ?\d\d?[-/.]", value):
        return f"is no date in the order {ORDERS[date_format]}"
    return (
        f"is no {'date' if value[4:5] == '-' else 'time'}: mend it, or describe the dates with --date-format"
    )


def _matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _respelled(texts: pa.Array, *rules: tuple[str, str]) -> pa.Array:
    for pattern, replacement in rules:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _parsed(texts: pa.Array, date_format: str) -> NDArray[np.float64]:
    try:
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(texts.to_numpy(False), format=date_format, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise DriftsimError(f"--date-format {date_format!r} cannot be used: {error}") from None
    return np.where(dates.isna(), np.nan, dates.as_unit("us").asi8 / 1e6)
