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
_YEAR_LAST = r"^(\d\d?)-(\d\d?)-(\d{4}|\d\d)\b"
# Each order's day, respelled as ISO. Two digits of a year are 1969 to 2068, as in POSIX.
_REORDER = {
    "ymd": (r"^\d\d-\d\d?-\d\d?\b", r"\0"),
    "dmy": (_YEAR_LAST, r"\3-\2-\1"),
    "mdy": (_YEAR_LAST, r"\3-\1-\2"),
}
_CENTURIES = ((r"^(69|[7-9]\d)-", r"19\0"), (r"^\d\d-", r"20\0"))
_TIDY = (
    (r"^(\d{1,4})[-/.] ?(\d\d?)[-/.] ?(\d{1,4})\.?(?:(?:T|,?[\s\pZ]+)(\d)|$)", r"\1-\2-\3 \4"),
    (r"(?i)[\s\pZ]*[ap]\.?m\b\.?| ?(UTC|GMT)| ?\[[\w/+-]+\]| $", ""),
    (r"(:\d\d),", r"\1."),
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
    zoned = _matches(texts, _ZONED)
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
    iso = _respelled(texts, *_TIDY)
    worded, short = _matches(texts, "(?i)" + _MONTH + r"[^\]]*$"), _matches(iso, r"^\d\d?-\d\d?-\d")
    common = np.full(len(texts), np.nan)
    whole = _matches(iso, r"^(\d{4}[-/.]\d\d?($|-\d)|\d{8}[T ])") & ~worded
    common[whole] = _parsed(iso.filter(whole), "ISO8601")
    # Twelve o'clock is the first hour of its half of the day.
    late, early = (_matches(texts, rf"(?i)\d[\s\pZ]*{half}\.?m\b") & ~worded for half in "pa")
    twelve, past_twelve = _matches(iso, r"^\S+ 12\b"), _matches(iso, r"^\S+ (1[3-9]|2\d)")
    shift = np.where((late | early) & past_twelve, np.nan, 43_200.0 * (1 * late - ((late | early) & twelve)))
    worded[worded] = [bool(_WORDED.match(text)) for text in texts.filter(worded).to_pylist()]
    common[worded] = _parsed(texts.filter(worded), "mixed")
    readings = {}
    for order in orders:
        rows, seconds = short & _matches(iso, _REORDER[order][0]), common.copy()
        seconds[rows] = _parsed(_respelled(iso.filter(rows), _REORDER[order], *_CENTURIES), "ISO8601")
        readings[order] = seconds + shift
    return readings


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
