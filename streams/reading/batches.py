"""Events, times and ids that a running service hands over. They mean what they would in the training file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from driftsim.streams.columns import PER_EVENT
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import SELF_LOOP, Events
from driftsim.streams.reading import names
from driftsim.streams.reading.attributes import attribute_arrays, feature_names
from driftsim.streams.reading.dates import Unreadable
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.ids import id_text, missing_ids, number_ends, number_ids
from driftsim.streams.reading.lists import SEVERAL, split_lists
from driftsim.streams.reading.table import as_text, cell_text, plain_column, timed_index
from driftsim.streams.reading.times import UNIX_FROM, joined, known_times
from driftsim.streams.snapshots import SIDES
from driftsim.streams.timeline import EARLIEST, LATEST, UNITS, moment
from driftsim.streams.zones import zone

Ids = NDArray[np.object_]

FEW = 200
"""Up to this many cells, Python is quicker than a call to Arrow."""

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBERS = (int, float, np.int64, np.float64)
_ROWS = (tuple, list, np.ndarray, Mapping, pd.Series)
_SHAPE = "an event is (source, target, time), perhaps with a weight and a category"


def read_batch(data: Any, format: EventFormat) -> Events:
    """A DataFrame, rows, dicts, or one row or dict. The ids of the result may repeat, in any order."""
    source, target, time, *more = _columns(data, format)
    count, rows = len(source), None
    if format.lists and (count > FEW or any(re.search(SEVERAL, cell_text(cell)) for cell in target)):
        target, rows = split_lists(plain_column(target))
        source = plain_column(source).take(rows)
    if count <= FEW and rows is None:
        texts = [*map(id_text, source), *map(id_text, target)]
        lacking = texts.index("") % count if "" in texts else None
        if format.bipartite:
            texts = [SIDES[at >= count] + text for at, text in enumerate(texts)]
        ids, places = np.array(texts, object), np.arange(2 * count, dtype=np.int32)
        first, second = places[:count], places[count:]
        loops: Any = list(map(str.__eq__, texts, texts[count:]))
    else:
        ids, (first, second) = number_ends(plain_column(source), plain_column(target), format.bipartite)
        missing = missing_ids(ids, format.bipartite)
        lacking = int((np.isin(first, missing) | np.isin(second, missing)).argmax()) if missing else None
        loops = first == second
    if lacking is not None:
        raise DriftsimError(f"row {1 + (lacking if rows is None else rows[lacking])} has no source or target")
    times, attributes = _times(time, format), _attributes(more, count, format)
    events = Events(
        ids, first, second, times, "batch", format.bipartite, axis=format.axis, format=format, **attributes
    )
    if rows is not None:
        events = replace(
            events,
            **{
                name: array[rows]
                for name, array in {"time": times, **attributes}.items()
                if name in PER_EVENT
            },
        )
    return events.without({SELF_LOOP: np.asarray(loops)}) if True in loops else events


def read_time(value: Any, format: EventFormat) -> float:
    """One time. Where the stream's times are years, it may also be a date."""
    if format.axis == "years" and _ISO.match(str(value)):
        return moment(value, "the time", format.axis)
    return float(_times([value], format, "the time")[0])


def read_ids(values: Iterable[Any], side: str = "") -> Ids:
    """Ids as the stream has them. In a bipartite one, `side` is the one of `SIDES` that they are on."""
    cells: Any = values if hasattr(values, "dtype") else list(values)
    if len(cells) <= FEW:
        texts = [id_text(cell) for cell in cells]
        ids, places = np.array([side + text for text in texts], object), None
        lacking = "" in texts
    else:
        ids, [places] = number_ids([plain_column(cells)])
        ids, lacking = side + ids if side else ids, ids[0] == ""
    if lacking:
        raise DriftsimError(f"id {list(map(id_text, cells)).index('') + 1} is missing")
    return ids if places is None else ids[places]


def read_pairs(pairs: Any, format: EventFormat) -> Ids:
    """(n, 2) ids, from an array, a DataFrame, rows, or one pair."""
    if isinstance(pairs, pd.DataFrame):
        header = list(map(str, pairs.columns))
        own = [header.index(name) for name in (format.source, format.target) if name in header]
        ends = own if len(own) == 2 and not header[own[0]].isdecimal() else names.ends(header)
        columns = [pairs.iloc[:, at] for at in ends or range(len(header))]
    elif isinstance(pairs, np.ndarray) and pairs.ndim == 2:
        columns = list(pairs.T)
    else:
        columns = list(zip_longest(*_rows(pairs))) or [(), ()]
    if len(columns) != 2:
        raise DriftsimError(f"a pair is a source and a target, not {len(columns)} values")
    ids = np.empty((len(columns[0]), 2), object)
    for at in (0, 1):
        ids[:, at] = read_ids(columns[at], SIDES[at] if format.bipartite else "")
    return ids


def plain_ids(ids: Ids, bipartite: bool) -> Ids:
    """Ids of any shape as the user writes them, without the prefix of their side."""
    return np.frompyfunc(lambda node: node.partition(":")[2], 1, 1)(ids) if bipartite else ids


def _rows(data: Any) -> Sequence[Any]:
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


def _columns(data: Any, format: EventFormat) -> list[Any]:
    """The sources, targets and times, and then any weights, categories and features."""
    if type(data) not in (tuple, list):
        if isinstance(data, pa.Table) or (isinstance(data, dict) and _holds_columns(data)):
            data = data.to_pandas() if isinstance(data, pa.Table) else pd.DataFrame(data)
        elif isinstance(data, np.ndarray) and (
            data.dtype.names or (data.ndim == 2 and 3 <= data.shape[1] <= 5)
        ):
            return _columns(pd.DataFrame(data), format) if data.dtype.names else list(data.T)
        if isinstance(data, pd.DataFrame):
            return _frame_columns(timed_index(data), format) if len(data) else [(), (), ()]
    rows = []
    for number, row in enumerate(_rows(data), 1):
        if hasattr(row, "keys") or hasattr(row, "_fields"):
            row = _record(row._asdict() if hasattr(row, "_fields") else row, format, number)
        elif not 3 <= len(row) <= 5:
            raise DriftsimError(f"row {number} has {len(row)} values: {_SHAPE}")
        rows.append(row)
    return list(zip_longest(*rows)) or [(), (), ()]


def _holds_columns(data: dict[Any, Any]) -> bool:
    return bool(data) and all(isinstance(value, list | np.ndarray | pd.Series) for value in data.values())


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


def _times(cells: Any, format: EventFormat, what: str = "") -> NDArray[np.float64]:
    if len(cells) <= FEW and not isinstance(cells, pa.ChunkedArray):
        with suppress(ValueError, OverflowError):
            return np.array([_plain_time(cell, format) for cell in cells], np.float64)
    column = plain_column(cells)
    try:
        times = known_times(column, format)
        if not np.isnan(times).any():
            return times
        row, cure = int(np.isnan(times).argmax()), "is no " + ("time" if format.axis == "dates" else "number")
    except Unreadable as error:
        row, cure = max(as_text(column).index(error.value).as_py(), 0), error.cure
    shown = cell_text(column[row].as_py())[:60]
    where = what or f"row {row + 1}"
    raise DriftsimError(
        f"{where}: {shown!r} {cure}" if shown else f"{where} {'is missing' if what else 'has no time'}"
    )


def _plain_time(cell: Any, format: EventFormat) -> float:
    """The usual spellings, without Arrow. Any other raises ValueError."""
    if type(cell) in _NUMBERS:
        number, unit = float(cell), format.time_unit
        if format.axis != "dates" and number - number == 0:
            return number
        if unit is None and "%" not in (format.date_format or "") and UNIX_FROM["s"] <= number < 1e10:
            return number
        if (
            unit in UNITS
            and EARLIEST <= (time := number * UNITS[unit].numerator / UNITS[unit].denominator) < LATEST
        ):
            return time
    elif format.axis == "dates":
        if type(cell) is str and _ISO.fullmatch(cell) and "%" not in (format.date_format or ""):
            cell = datetime.fromisoformat(cell)
        elif type(cell) is pd.Timestamp:
            cell = cell.to_pydatetime(warn=False)
        if type(cell) is datetime and not (cell.fold and cell.tzinfo is None):
            aware = cell if cell.tzinfo else cell.replace(tzinfo=zone(format.timezone))
            return (aware - _EPOCH).total_seconds()
    raise ValueError


def _attributes(columns: list[Any], count: int, format: EventFormat) -> dict[str, Any]:
    """A batch has each attribute that the training data had, and any other that it was given."""
    if not (columns or format.weight or format.category or format.features):
        return {}
    weight, category, *features = columns + [None] * (2 + len(format.features) - len(columns))
    weight, category = (
        ((None,) * count if own else None) if cells is None or _all_none(cells) else cells
        for cells, own in ((weight, format.weight), (category, format.category))
    )
    arrays: dict[str, Any] = {}
    if count <= FEW:
        if weight is not None and _plain_numbers(weight):
            weight, arrays["weight"] = None, np.array(weight, np.float64)
        if category is not None:
            category, arrays["category"] = None, np.array(list(map(id_text, category)), object)
        features = [(None,) * count if cells is None else cells for cells in features]
        if features and all(map(_plain_numbers, features)):
            arrays |= {"features": np.array(features, np.float64).T.astype(np.float32, "C")}
            features, arrays["feature_names"] = [], feature_names(format)
    weight, category, *features = (
        None if c is None else plain_column(c) for c in (weight, category, *features)
    )
    return arrays | attribute_arrays(weight, category, features, count, format)


def _all_none(cells: Any) -> bool:
    return type(cells) is tuple and all(cell is None for cell in cells)


def _plain_numbers(cells: Any) -> bool:
    return all(cell is None or (type(cell) in _NUMBERS and not abs(cell) > 1e38) for cell in cells)
