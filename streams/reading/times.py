"""A column of times to numbers on one axis. No guess here can be overturned by later rows, only refused."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.arrays import Floats
from driftsim.streams.reading import names
from driftsim.streams.reading.dates import ORDERS, Unreadable, parse_dates
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.numbers import both_readings, finite, read_numbers
from driftsim.streams.reading.table import Column, as_text, cast, distinct, empty_as_null, is_text
from driftsim.streams.timeline import DAY, EARLIEST, LATEST, UNITS, plain
from driftsim.streams.zones import from_local

YEARS = (1500, 2100)
EXCEL_DAYS = (25_569, 55_153)
"""1970 and 2050 as spreadsheets count days."""

UNIX_FROM = {"s": 1e8, "ms": 1e11, "us": 1e14, "ns": 1e17}
"""March 1973, which is 5138 in the unit before. Times nearer to 0 count from some start of their own."""

_WORDS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_WORDS |= {"min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_COMPACT_DATE = r"(18|19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){0,2})?)?"


@dataclass(frozen=True)
class Times:
    values: Floats
    """NaN where a row has no time."""
    format: EventFormat
    """With the axis, the unit and the order of dates as the column has settled them."""
    settled: float = -np.inf

    @property
    def how(self) -> str:
        unit, order = self.format.time_unit, self.format.date_format
        if self.format.axis != "dates":
            return "years" if self.format.axis == "years" else "plain numbers"
        if unit in _WORDS:
            return f"Unix {_WORDS[unit]}"
        return "spreadsheet dates" if unit else f"dates as {ORDERS.get(order, order)}" if order else "dates"


def parse_times(column: Column, given: EventFormat, delimiter: str = "") -> Times:
    """A whole file's times, which settle between them what `given` leaves open."""
    dated = replace(given, axis="dates", time_unit=None)
    if pa.types.is_duration(column.type):
        return Times(_seconds(column), replace(given, axis="numbers"))
    if "%" not in (given.date_format or ""):
        if (numbers := _as_numbers(column, given.decimal, delimiter)) is not None:
            return _from_numbers(numbers, given)
        if (seconds := _by_arrow(column, given.timezone)) is not None:
            return Times(seconds, dated)
    return _from_dates(column, dated) if (seconds := _typed(column, given)) is None else Times(seconds, dated)


def known_times(column: Column, known: EventFormat) -> Floats:
    """Later times of a stream whose format is known. No cell has a say in how another is read."""
    if pa.types.is_duration(column.type) and known.axis == "numbers":
        return _seconds(column)
    if known.axis == "dates" and (seconds := _typed(column, known)) is not None:
        return seconds
    own_format = "%" in (known.date_format or "")
    if known.axis == "dates" and not own_format and (iso := _by_arrow(column, known.timezone)) is not None:
        return iso
    values = read_numbers(column, known.decimal).copy()
    if known.axis != "dates":
        return values
    formats = np.where(np.isnan(values) | own_format, 0, -1)
    if known.time_unit is None and not own_format:
        dates = pc.match_substring_regex(as_text(column), f"^({_COMPACT_DATE})$").to_numpy()
        dates = dates & ((values < 1e9) | (values >= 1e10))
        formats[dates] = np.log10(values[dates]) + 1
    scales = np.searchsorted(list(UNIX_FROM.values()), np.abs(values), "right")
    for scale in np.unique(scales[formats < 0]):
        rows = (scales == scale) & (formats < 0)
        if not (unit := known.time_unit or [None, *UNIX_FROM][scale]):
            raise Unreadable(plain(values[rows][0]), "is no date, as the times of the training data are")
        values[rows] = _from_numbers(values[rows], replace(known, time_unit=unit)).values
    for digits in np.unique(formats[formats >= 0]):
        written = replace(known, date_format=_COMPACT.get(digits, known.date_format))
        values[formats == digits] = _from_dates(column.filter(formats == digits), written, True).values
    return values


def joined(columns: list[Column], titles: tuple[str, ...]) -> Column:
    """One column from a date and its time of day, or from a year, a month, a day and so on."""
    if len(columns) == 1:
        return columns[0]
    text, *rest = (as_text(column).cast(pa.string()) for column in columns)
    for title, part in zip(titles[1:], rest, strict=True):
        word = names.date_part(title)
        if word == "hour":
            part = pc.replace_substring_regex(part, r"^(\d?\d)(\d\d)$", r"\1:\2")
        elif word not in ("month", "day", "minute", "second"):
            # A time of day such as 945 or 5 is 9:45 or 0:05.
            padded = pc.replace_substring_regex(part, r"^\d{1,4}$", r"000\0")
            part = pc.replace_substring_regex(padded, r"^0*(\d\d)(\d\d)$", r"\1:\2")
        mark = {"month": "-", "day": "-", "minute": ":", "second": ":"}.get(word, " ")
        text = pc.binary_join_element_wise(text, part, mark)
    return pc.replace_substring_regex(text, r"^-.*|.*--.*|^[\d-]+-( .*)?$|^ .*", "")


def _as_numbers(column: Column, decimal: str | None, delimiter: str) -> Floats | None:
    """The column as numbers, if most of its first cells are."""
    if not is_text(column):
        return None if pa.types.is_temporal(column.type) else read_numbers(column)
    # A point may be a thousands mark where the decimal mark is a comma.
    commas = decimal == "comma" or (delimiter == ";" and decimal is None)
    numbers = cast(empty_as_null(column), pa.float64())
    if numbers is not None and not (commas and pc.any(pc.match_substring(column, ".")).as_py()):
        return finite(numbers)
    first = _present(column[:1000]).drop_null() or _present(column).drop_null()
    if 2 * np.isnan(read_numbers(first[:101])).sum() > len(first[:101]):
        return None
    texts = _present(column)
    if decimal is None:
        # Read as thousands by the file's convention and as a fraction otherwise, a cell settles nothing.
        usual, other = both_readings(texts)[:: -1 if commas else 1]
        cure = "may have a decimal mark or a thousands mark: add --decimal point or --decimal comma"
        _refuse(texts, np.abs(usual) > np.abs(other), cure)
    values = read_numbers(texts, decimal)
    _refuse(texts, np.isnan(values) & texts.is_valid().to_numpy(), "is no number, as the other times are")
    return values


def _refuse(texts: Column, rows: NDArray[np.bool_], cure: str) -> None:
    if rows.any():
        raise Unreadable(texts[int(rows.argmax())].as_py(), cure)


def _present(column: Column) -> Column:
    """Null for each cell without a digit (empty, NA, a repeated header), and for MySQL's zero date."""
    texts = as_text(column)
    return pc.if_else(pc.match_substring_regex(texts, r"^(\D*$|0000-00-00)"), None, texts)


def _by_arrow(column: Column, zone: str | None) -> Floats | None:
    """ISO dates, which nearly every large file has."""
    for own in (None, "UTC") if is_text(column) else ():
        if (stamps := cast(empty_as_null(column), pa.timestamp("us", own))) is not None:
            return _typed(stamps, EventFormat(timezone=zone))
    return None


def _typed(column: Column, given: EventFormat) -> Floats | None:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    if not pa.types.is_timestamp(column.type):
        return None
    return _in_calendar(from_local(_seconds(column), None if column.type.tz else given.timezone))


def _seconds(column: Column) -> Floats:
    """To the microsecond, as text and `datetime` have them."""
    counts, unit = column.cast(pa.int64()), column.type.unit
    counts, unit = (pc.divide(counts, 1000), "us") if unit == "ns" else (counts, unit)
    return counts.to_numpy() / UNITS[unit].denominator


def _from_dates(column: Column, given: EventFormat, alone: bool = False) -> Times:
    spellings, codes = distinct(column)
    texts = _present(pa.chunked_array([spellings])).combine_chunks()
    dates = parse_dates(texts.drop_null(), given.date_format, given.timezone, alone)
    seconds = np.full(len(texts), np.nan)
    seconds[texts.is_valid().to_numpy(False)] = dates.seconds
    return Times(_in_calendar(seconds)[codes], replace(given, date_format=dates.date_format), dates.settled)


def _from_numbers(values: Floats, given: EventFormat) -> Times:
    unit = given.time_unit or _unit_shown(values)
    if unit in ("y", "step"):
        return Times(values, replace(given, axis="years" if unit == "y" else "numbers", time_unit=unit))
    if "%" in unit:
        column = pa.chunked_array([pa.array(np.where(values > 0, values, np.nan), from_pandas=True)])
        try:
            return _from_dates(column, replace(given, axis="dates", date_format=unit))
        except Unreadable as error:
            if len(unit) != 8:
                cure = f"{error.cure}, as the first time does: if these are no dates, add --time-unit"
                raise Unreadable(error.value, cure) from None
            unit = "s"
    if unit == "excel":
        seconds = from_local(np.round((values - EXCEL_DAYS[0]) * DAY, 3), given.timezone)
    else:
        seconds = values if unit == "s" else values * UNITS[unit].numerator / UNITS[unit].denominator
    return Times(_in_calendar(seconds, values), replace(given, axis="dates", time_unit=unit))


def _unit_shown(values: Floats) -> str:
    """A unit, or the format of dates such as 20010514."""
    # 0 and -1 often stand for an unknown time, and say nothing of the unit.
    real = values if values.min(initial=1) > 0 else values[(values != 0) & (values != -1) & ~np.isnan(values)]
    if not len(real):
        return "step"
    earliest, latest = real.min(), real.max()
    spread = real[:: 1 + len(real) // 100]
    dated = [len(text) for text in map(plain, [*spread, earliest]) if re.fullmatch(_COMPACT_DATE, text)]
    # Ten digits that look like an hour before 1950 are Unix seconds from 2027 on.
    if (
        len(dated) > 0.9 * len(spread) or re.fullmatch(_COMPACT_DATE, plain(earliest))
    ) and not 1e9 < earliest < 1.95e9:
        return _COMPACT[dated[len(dated) // 2]]
    largest = max(-earliest, latest)
    for unit in ("ns", "us", "ms"):
        if largest >= UNIX_FROM[unit]:
            if (smallest := earliest if earliest > 0 else np.abs(real).min()) < UNIX_FROM[unit]:
                cure = f"and {plain(largest)} seem to differ in unit: add --time-unit s, ms, us or ns"
                raise Unreadable(plain(smallest), cure)
            return unit
    # A few strays do not make Unix times into steps. Steps that grow as large do so without a leap.
    small = real < UNIX_FROM["s"] if abs(earliest) < UNIX_FROM["s"] else np.False_
    if not small.any() or (small.mean() <= 0.1 and real[~small].min() > 2 * real[small].max()):
        return "s"
    return (
        "y" if earliest <= YEARS[1] and np.mean((real >= YEARS[0]) & (real <= YEARS[1])) >= 0.95 else "step"
    )


def _in_calendar(seconds: Floats, written: Floats | None = None) -> Floats:
    if np.fmin.reduce(seconds, initial=0) < EARLIEST or np.fmax.reduce(seconds, initial=0) >= LATEST:
        value = (seconds if written is None else written)[np.nanargmax(np.abs(seconds))]
        raise Unreadable(plain(value), "is outside the years 1 to 9999: see --time-unit")
    return seconds
