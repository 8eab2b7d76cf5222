"""Numbers with either decimal mark, and perhaps with their thousands set apart."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.reading.table import Column, as_text, cast, distinct, empty_as_null, is_text

_MARKS = {"point": (".", ","), "comma": (",", ".")}


def read_numbers(column: Column, decimal: str | None = None) -> NDArray[np.float64]:
    """NaN for what is no number. Only a cell like 1,234 needs `decimal`, and is a fraction without it."""
    if not is_text(column):
        return finite(cast(column, pa.float64()) or pa.chunked_array([np.full(len(column), np.nan)]))
    if decimal != "comma" and (numbers := cast(empty_as_null(column), pa.float64())) is not None:
        return finite(numbers)
    values, codes = distinct(column)
    point, comma = (reading[codes] for reading in both_readings(pa.chunked_array([values])))
    first = np.abs(point) > np.abs(comma) if decimal is None else decimal == "comma"
    return np.where(np.isnan(point) | (first & ~np.isnan(comma)), comma, point)


def both_readings(column: Column) -> list[NDArray[np.float64]]:
    """With a decimal point, and with a decimal comma."""
    texts = pc.replace_substring(pc.utf8_normalize(as_text(column), "NFKC"), "\u2212", "-")
    # Accountants write -5 as (5) or 5-, and a currency on either side.
    texts = pc.replace_substring_regex(pc.utf8_trim(texts, "$€£¥ "), r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    texts, readings = pc.replace_substring_regex(texts, "^-[$€£¥]", "-"), []
    for mark, other in _MARKS.values():
        whole = rf"(\d+|[1-9]\d{{0,2}}([{other} '_\x{{2019}}]\d{{3}})+)"
        sound = pc.match_substring_regex(texts, rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$")
        bare = pc.replace_substring_regex(pc.if_else(sound, texts, None), rf"[^-+eE\d{mark}]", "")
        readings.append(finite(pc.replace_substring(bare, mark, ".").cast(pa.float64())))
    return readings


def decimal_mark(cells: list[str]) -> str | None:
    """The mark that these cells show, if they all agree."""
    point, comma = map(np.isnan, both_readings(pa.chunked_array([cells], pa.string())))
    shown = [name for name, only in zip(_MARKS, (comma & ~point, point & ~comma), strict=True) if only.any()]
    return shown[0] if len(shown) == 1 else None


def finite(numbers: Column) -> NDArray[np.float64]:
    values = numbers.to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values
