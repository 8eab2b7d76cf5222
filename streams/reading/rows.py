"""The shapes in which a service hands events over, as columns."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names
from driftsim.streams.reading.attributes import feature_names
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.table import plain_column, timed_index
from driftsim.streams.reading.times import joined

_ROWS = (tuple, list, np.ndarray, Mapping, pd.Series)
_SHAPE = "an event is (source, target, time), perhaps with a weight and a category"


def as_rows(data: Any) -> Sequence[Any]:
    if isinstance(data, dict | pd.Series):
        return [data]
    if isinstance(data, str | bytes) or not hasattr(data, "__iter__"):
        raise DriftsimError(f"cannot read a {type(data).__name__}: give a DataFrame or rows")
    rows = data if type(data) in (list, tuple) else list(data)
    if rows and not isinstance(rows[0], _ROWS):
        return [rows]
    for number, row in enumerate(rows, 1):
        if not isinstance(row, _ROWS):
            raise DriftsimError(f"row {number} is no row, but {str(row)[:60]!r}")
    return rows


def event_columns(data: Any, format: EventFormat) -> list[Any]:
    """The sources, targets and times, and then any weights, categories and features."""
    if type(data) not in (tuple, list):
        if isinstance(data, pa.Table) or (isinstance(data, dict) and _holds_columns(data)):
            data = data.to_pandas() if isinstance(data, pa.Table) else pd.DataFrame(data)
        elif isinstance(data, np.ndarray) and (
            data.dtype.names or (data.ndim == 2 and 3 <= data.shape[1] <= 5)
        ):
            return event_columns(pd.DataFrame(data), format) if data.dtype.names else list(data.T)
        if isinstance(data, pd.DataFrame):
            return _frame_columns(timed_index(data), format) if len(data) else [(), (), ()]
    rows = []
    for number, row in enumerate(as_rows(data), 1):
        if hasattr(row, "keys") or hasattr(row, "_fields"):
            row = _record(row._asdict() if hasattr(row, "_fields") else row, format, number)
        elif not 3 <= len(row) <= 5:
            raise DriftsimError(f"row {number} has {len(row)} values: {_SHAPE}")
        rows.append(row)
    return list(zip_longest(*rows)) or [(), (), ()]


def _holds_columns(data: dict[Any, Any]) -> bool:
    columns = bool(data) and all(isinstance(value, list | np.ndarray | pd.Series) for value in data.values())
    if columns and len(set(map(len, data.values()))) > 1:
        raise DriftsimError("the batch's columns differ in length")
    return columns


def _frame_columns(frame: pd.DataFrame, format: EventFormat) -> list[Any]:
    unnamed = list(frame.columns) == list(range(frame.shape[1]))
    header = tuple(str(name + 1 if unnamed else name) for name in frame.columns)
    if unnamed and not {format.source, format.target, *format.time} <= set(header):
        header = ("source", "target", "time", "weight", "category")[: len(header)]
    time, others = _layout(header, format, "the batch")
    source, target, *more = (None if at is None else frame.iloc[:, at] for at in others)
    parts = [frame.iloc[:, at] for at in time]
    return [
        source,
        target,
        joined(list(map(plain_column, parts)), format.time) if parts[1:] else parts[0],
        *more,
    ]


def _record(record: Any, format: EventFormat, number: int) -> list[Any]:
    record = record if type(record) is dict else dict(record)
    cells = list(record.values())
    try:
        time, others = _layout(tuple(record), format, "")
    except DriftsimError as error:
        raise DriftsimError(f"row {number}{error}") from None
    row = [None if at is None else cells[at] for at in others]
    parts = [cells[at] for at in time]
    row.insert(
        2, joined([plain_column([p]) for p in parts], format.time)[0].as_py() if parts[1:] else parts[0]
    )
    return row


@lru_cache(maxsize=64)
def _layout(fields: tuple[Any, ...], format: EventFormat, where: str) -> tuple[list[int], list[int | None]]:
    """The places of the time, and of the source, target, weight, category and features."""
    header = [str(name).strip() for name in fields]

    def place(*choices: str | None) -> int | None:
        return next((header.index(name) for name in choices if name in header), None)

    ends = [place(format.source), place(format.target)]
    ends = list(names.ends(header) or ends) if None in ends else ends
    time = [header.index(name) for name in format.time if name in header]
    if not time or len(time) < len(format.time):
        time = [header.index("time")] if "time" in header else names.times(header)
    if None in ends or not time or len(time) not in (1, len(format.time)):
        own = ", ".join([format.source or "source", format.target or "target", *(format.time or ["time"])])
        raise DriftsimError(f"{where} needs the fields {own}, but has {', '.join(header)[:200] or 'none'}")
    weight, category = place(format.weight, "weight"), place(format.category, "category")
    if format.source is None:
        weight, category = next(iter(names.weights(header)), None), names.category(header)
    features = zip(format.features, feature_names(format), strict=True)
    return time, [
        *ends,
        weight,
        category,
        *(place(name, shown, f"{name} (feature)") for name, shown in features),
    ]
