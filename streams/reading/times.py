"""A column of times to numbers on one axis. No guess here can be overturned by later rows, only refused."""

import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.reading.dates import Unreadable, parse_dates
from driftsim.streams.reading.table import Column, as_text, cast, distinct, empty_as_null, is_text
from driftsim.streams.settings import ReadSettings
from driftsim.streams.timeline import DAY, EARLIEST, LATEST, UNITS, Axis, plain

UNIX_FROM = 1e8
"""March 1973. Times that start nearer to 0 count from some start of their own."""

YEARS = (1500, 2100)
EXCEL_DAYS = (25_569, 55_153)
"""1970 and 2050 as spreadsheets count days."""

# Seconds reach 1e11 in the year 5138, and milliseconds reached it in 1973.
_SCALES = {"ms": 1e11, "us": 1e14, "ns": 1e17}
_WORDS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_WORDS |= {"min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_COMPACT_DATE = r"(18|19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?)?"
_GROUPS = r"[ '_\x{a0}\x{202f}\x{2019}]"


@dataclass(frozen=True)
class Times:
    values: NDArray[np.float64]
    """NaN where a row has no time."""
    axis: Axis
    how: str
    unit: float = 1.0
    settled: float = -np.inf


def parse_times(column: Column, settings: ReadSettings, semicolons: bool = False) -> Times:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        stamps = column if pa.types.is_timestamp(column.type) else column.cast(pa.timestamp("ms"))
        return _within_calendar(Times(_seconds(stamps), "dates", "dates"))
    if pa.types.is_duration(column.type):
        return Times(_seconds(column), "numbers", "seconds")
    numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if settings.date_format is None or "%" not in settings.date_format:
        if numeric:
            return _from_numbers(_floats(column.cast(pa.float64(), safe=False)), settings)
        # A point may be a thousands mark where the decimal mark is a comma.
        commas = settings.decimal == "comma" or (semicolons and settings.decimal is None)
        if is_text(column) and (times := _by_arrow(empty_as_null(column), settings, commas)):
            return times
        column = _present(column)
        if times := _by_arrow(column, settings, commas):
            return times
        first = column.drop_null()[:101]
        if 2 * pc.sum(pc.match_substring_regex(first, _number(".") + "|" + _number(","))).as_py() > len(
            first
        ):
            return _from_numbers(_written_numbers(column, settings.decimal, semicolons), settings)
    return _from_dates(_present(column), settings.date_format)


def _present(column: Column) -> Column:
    """Null for each cell without a digit (empty, NA, a repeated header), and for MySQL's zero date."""
    texts = as_text(column)
    return pc.if_else(pc.match_substring_regex(texts, r"^(\D*$|0000-00-00)"), None, texts)


def _by_arrow(texts: Column, settings: ReadSettings, commas: bool) -> Times | None:
    """Plain numbers and ISO dates, which nearly every large file has."""
    numbers = cast(texts, pa.float64())
    if numbers is not None:
        doubtful = commas and pc.any(pc.match_substring(texts, ".")).as_py()
        return None if doubtful else _from_numbers(_floats(numbers), settings)
    for zone in (None, "UTC"):
        if (stamps := cast(texts, pa.timestamp("us", zone))) is not None:
            return _within_calendar(Times(_seconds(stamps), "dates", "dates"))
    return None


def _floats(numbers: Column) -> NDArray[np.float64]:
    values = numbers.to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _seconds(column: Column) -> NDArray[np.float64]:
    return column.cast(pa.int64()).to_numpy() / UNITS[column.type.unit].denominator


def _from_dates(texts: Column, date_format: str | None) -> Times:
    values, codes = distinct(texts.drop_null())
    dates = parse_dates(values, date_format)
    seconds = np.full(len(texts), np.nan)
    seconds[texts.is_valid().to_numpy()] = dates.seconds[codes]
    return _within_calendar(Times(seconds, "dates", dates.how, settled=dates.settled))


def _number(mark: str) -> str:
    """Numbers with this decimal mark, and perhaps with their thousands set apart."""
    other = "," if mark == "." else r"\."
    whole = rf"(\d+|[1-9]\d{{0,2}}(({other}|{_GROUPS})\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def _written_numbers(texts: Column, decimal: str | None, semicolons: bool) -> NDArray[np.float64]:
    """Each cell speaks for itself. One like 1,234 follows --decimal, or else the file's own convention."""
    readings = {}
    for name, mark in (("point", "."), ("comma", ",")):
        bare = pc.replace_substring_regex(texts, f"[^-+eE\\d{mark}]", "")
        sound = pc.if_else(pc.match_substring_regex(texts, _number(mark)), bare, None)
        readings[name] = _floats(pc.replace_substring(sound, mark, ".").cast(pa.float64()))
    usual = decimal or ("comma" if semicolons else "point")
    values, other = readings[usual], readings["point" if usual == "comma" else "comma"]
    if decimal is None:
        # Read as thousands by the convention and as a fraction otherwise, the cell settles nothing.
        if (doubtful := np.abs(values) > np.abs(other)).any():
            cure = "may have a decimal mark or a thousands mark: add --decimal point or --decimal comma"
            raise Unreadable(texts[int(doubtful.argmax())].as_py(), cure)
        values = np.where(np.isnan(values), other, values)
    if (unread := np.isnan(values) & texts.is_valid().to_numpy()).any():
        raise Unreadable(texts[int(unread.argmax())].as_py(), "is no number, as the other times are")
    return values


def _from_numbers(values: NDArray[np.float64], settings: ReadSettings) -> Times:
    unit = settings.time_unit
    if unit in ("y", "step"):
        return Times(values, "years", "years") if unit == "y" else Times(values, "numbers", "steps")
    if unit == "excel":
        seconds = np.round((values - EXCEL_DAYS[0]) * DAY, 3)
        return _within_calendar(Times(seconds, "dates", "spreadsheet dates"))
    if unit is not None:
        return _scaled(values, unit, f"{_WORDS[unit]} since 1970")
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    real = values
    if low <= 0:
        # 0 and -1 often stand for an unknown time, and say nothing of the unit.
        real = values[(values != 0) & (values != -1)]
    earliest = low if real is values else np.fmin.reduce(real, initial=np.inf)
    if np.isinf(earliest):
        return Times(values, "numbers", "plain numbers")
    largest = max(-low, high)
    if re.fullmatch(_COMPACT_DATE, plain(earliest)):
        return _compact(values, _COMPACT[len(plain(earliest))])
    for unit, least in reversed(_SCALES.items()):
        if largest >= least:
            if (smallest := np.fmin.reduce(real if low > 0 else np.abs(real))) < least:
                raise Unreadable(
                    plain(smallest),
                    f"and {plain(largest)} seem to differ in unit: add --time-unit s, ms, us or ns",
                )
            return _scaled(values, unit, f"Unix {_WORDS[unit]}")
    if abs(earliest) >= UNIX_FROM:
        return _scaled(values, "s", "Unix seconds")
    if earliest <= YEARS[1] and np.sum((real >= YEARS[0]) & (real <= YEARS[1])) >= 0.95 * np.sum(
        real == real
    ):
        return Times(values, "years", "years")
    return Times(values, "numbers", "plain numbers")


def _compact(values: NDArray[np.float64], date_format: str) -> Times:
    """Dates such as 20010514."""
    texts = _present(
        pa.chunked_array([pa.array(np.where(values > 0, values, np.nan), from_pandas=True)]).cast(
            pa.int64(), safe=False
        )
    )
    try:
        return _from_dates(texts, date_format)
    except Unreadable as error:
        raise Unreadable(
            error.value, f"{error.cure}, as the first time does: if these are no dates, add --time-unit"
        ) from None


def _scaled(values: NDArray[np.float64], unit: str, how: str) -> Times:
    size: Fraction = UNITS[unit]
    seconds = values if size == 1 else values * size.numerator / size.denominator
    return _within_calendar(Times(seconds, "dates", how, float(size)))


def _within_calendar(times: Times) -> Times:
    for extreme in (np.fmin.reduce(times.values, initial=0), np.fmax.reduce(times.values, initial=0)):
        if not EARLIEST <= extreme < LATEST:
            raise Unreadable(
                plain(extreme / times.unit),
                f"read as {times.how} is outside the years 1 to 9999: see --time-unit",
            )
    return times
