"""Dates as people and spreadsheets write them, to Unix seconds. A time without a zone is taken as UTC."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.timeline import DAY

ORDERS = {"ymd": "year, month, day", "dmy": "day, month, year", "mdy": "month, day, year"}

_PATTERN = (
    r"(?i)^(?P<a>\d{1,4})[-/.] ?(?P<b>\d\d?)(?:[-/.] ?(?P<c>\d{1,4})\.?)?"
    r"(?:(?:T|,?[\s\x{a0}]+)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"[\s\x{a0}\x{202f}]*(?:(?P<half>[ap])\.?m\.?)?\s*(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?(?: UTC| ?\[[\w/+-]+\])?)?$"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"


class Unreadable(Exception):
    """A cell that is no time. Whoever knows the table adds where it is."""

    def __init__(self, value: str, cure: str) -> None:
        self.value, self.cure = value, cure


@dataclass(frozen=True)
class Dates:
    seconds: NDArray[np.float64]
    how: str
    settled: float = -np.inf


def parse_dates(texts: pa.Array, date_format: str | None) -> Dates:
    if date_format is not None and date_format not in ORDERS:
        if "%" not in date_format:
            raise DriftsimError(
                f"--date-format {date_format!r} must be dmy, mdy, ymd or a format such as %d.%m.%Y"
            )
        return Dates(_by_pandas(texts, date_format), f"dates as {date_format}")
    parts = pc.extract_regex(texts, _PATTERN)
    numeric = parts.is_valid().to_numpy(zero_copy_only=False)
    seconds = np.empty(len(texts))
    dates = _numeric(texts.filter(numeric), parts.filter(numeric), date_format)
    seconds[numeric] = dates.seconds
    if not numeric.all():
        seconds[~numeric] = _worded(texts.filter(~numeric))
    return Dates(seconds, dates.how, dates.settled)


def _numeric(texts: pa.Array, parts: pa.StructArray, order: str | None) -> Dates:
    def number(name: str, absent: str = "0") -> NDArray[np.float64]:
        cells = pc.replace_substring(parts.field(name), ",", ".")
        return pc.if_else(pc.equal(cells, ""), absent, cells).cast(pa.float64()).to_numpy()

    def lowered(name: str) -> NDArray[np.object_]:
        return pc.utf8_lower(parts.field(name)).to_numpy(zero_copy_only=False)

    hour, minute, second, half = number("hour"), number("minute"), number("second"), lowered("half")
    sound = (hour <= np.where(half == "", 24, 12)) & (minute < 60) & (second < 61)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    zone = np.where(lowered("sign") == "-", -1, 1) * (3600 * number("zone_hour") + 60 * number("zone_minute"))
    clock = np.where(sound, 3600 * hour + 60 * minute + second - zone, np.nan)

    a, b, c = number("a"), number("b"), number("c", "1")
    first, last = (pc.utf8_length(parts.field(name)).to_numpy() for name in "ac")
    clock[(last == 0) & (first != 4)] = np.nan
    year_first = _days(np.where(first == 4, a, np.nan), b, c)
    fields = {"dmy": (c, last, b, a), "mdy": (c, last, a, b), "ymd": (a, np.where(last > 2, 0, first), b, c)}
    readings = {
        name: clock + DAY * np.where(first == 4, year_first, _days(_year(year, digits), month, day))
        for name, (year, digits, month, day) in fields.items()
        if order in (None, name)
    }
    fitting = [name for name, seconds in readings.items() if not np.isnan(seconds).any()]
    if not fitting:
        best = min(readings, key=lambda name: np.isnan(readings[name]).sum())
        value = texts[int(np.isnan(readings[best]).argmax())].as_py()
        raise Unreadable(
            value, "is no date" + ("" if len(value.split("-")[0]) == 4 else f" in the order {ORDERS[best]}")
        )
    seconds = readings[fitting[0]]
    for other in fitting[1:]:
        if len(differing := np.flatnonzero(readings[other] != seconds)):
            options = " or ".join(f"--date-format {name}" for name in fitting)
            raise Unreadable(
                texts[int(differing[0])].as_py(), f"can be read in more than one order: add {options}"
            )
    if np.all(first == 4):
        return Dates(seconds, "dates")
    # Each rival order is ruled out by the earliest row that it cannot read.
    rivals = [readings[name] for name in readings if name not in fitting]
    settled = max((float(seconds[np.isnan(rival)].min()) for rival in rivals), default=-np.inf)
    return Dates(seconds, f"dates as {ORDERS[fitting[0]]}", settled)


def _year(year: NDArray[np.float64], digits: NDArray) -> NDArray[np.float64]:
    """Two digits are 1969 to 2068, as in POSIX."""
    return np.select([digits == 4, digits == 2], [year, year + np.where(year < 69, 2000, 1900)], np.nan)


def _days(
    year: NDArray[np.float64], month: NDArray[np.float64], day: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Days since 1970, or NaN where the calendar has no such date."""
    months = (12 * (np.nan_to_num(year) - 1970) + month - 1).astype(np.int64).astype("M8[M]")
    start, end = (first.astype("M8[D]").astype(np.int64) for first in (months, months + 1))
    real = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(real, start + day - 1, np.nan)


def _worded(texts: pa.Array) -> NDArray[np.float64]:
    """Dates with an English month, or in ISO's compact form. pandas would make up a missing year."""
    whole = re.compile(
        rf"(?i)(?=.*{_MONTH})(?=.*(?<![-+:\d])\d{{4}}\b)"
        rf"|\d\d?[- ]{_MONTH}[a-z]*[- ]\d\d|\d{{8}}T\d{{4}}"
    )
    for text in texts.to_pylist():
        if not whole.match(text):
            raise Unreadable(text, "is no time: mend it, or describe the dates with --date-format")
    return _by_pandas(texts, "mixed")


def _by_pandas(texts: pa.Array, date_format: str) -> NDArray[np.float64]:
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(texts.to_pandas(), format=date_format, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise DriftsimError(f"--date-format {date_format!r} cannot be used: {error}") from None
    if dates.isna().any():
        cure = "is no date with a known zone" if date_format == "mixed" else f"does not match {date_format!r}"
        raise Unreadable(texts[int(dates.isna().argmax())].as_py(), cure)
    return dates.dt.as_unit("us").astype("int64").to_numpy() / 1e6
