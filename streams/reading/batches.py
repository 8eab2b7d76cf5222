"""Events, times and ids that a running service hands over. They mean what they would in the training file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from driftsim.streams.arrays import Ids, frozen
from driftsim.streams.columns import PER_EVENT
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import SELF_LOOP, Events
from driftsim.streams.reading import names
from driftsim.streams.reading.attributes import attribute_arrays, feature_names
from driftsim.streams.reading.dates import Unreadable
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.ids import id_text, missing_ids, number_ends, number_ids, without_point
from driftsim.streams.reading.lists import members, split_lists
from driftsim.streams.reading.rows import as_rows, event_columns
from driftsim.streams.reading.table import as_text, cell_text, plain_column
from driftsim.streams.reading.times import UNIX_FROM, known_times
from driftsim.streams.snapshots import SIDES
from driftsim.streams.timeline import EARLIEST, LATEST, UNITS, moment
from driftsim.streams.zones import EPOCH, zone

FEW = 200
"""Up to this many cells, Python is quicker than a call to Arrow."""

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?)?")
_NUMBERS = (int, float, np.int64, np.float64)


def read_batch(data: Any, format: EventFormat) -> Events:
    """A DataFrame, rows, dicts, or one row or dict. The ids of the result may repeat, in any order."""
    return read_rows(data, format)[0]


def read_rows(data: Any, format: EventFormat) -> tuple[Events, NDArray[np.int64]]:
    """As `read_batch`, with the row that each event came from."""
    source, target, time, *more = event_columns(data, format)
    source, target = _as_in_the_file([source, target], format)
    count, rows = len(source), None
    marks = format.list_marks
    if marks and (count > FEW or any(members(text, marks) != [text] for text in map(cell_text, target))):
        target, rows = split_lists(plain_column(target), marks)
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
    rows = np.arange(count) if rows is None else rows
    if True not in loops:
        return events, rows
    return events.without({SELF_LOOP: np.asarray(loops)}), rows[~np.asarray(loops)]


def read_time(value: Any, format: EventFormat) -> float:
    """One time. Where the stream's times are years, it may also be a date."""
    if format.axis == "years" and _ISO.match(str(value)):
        return moment(value, "the time", format.axis)
    return float(_times([value], format, "the time")[0])


def read_ids(values: Iterable[Any], side: str = "") -> Ids:
    """Ids as the stream has them. In a bipartite one, `side` is the one of `SIDES` that they are on."""
    cells: Any = [values] if isinstance(values, str) else values if hasattr(values, "dtype") else list(values)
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
        columns = list(zip_longest(*as_rows(pairs))) or [(), ()]
    if len(columns) != 2:
        raise DriftsimError(f"a pair is a source and a target, not {len(columns)} values")
    ids = np.empty((len(columns[0]), 2), object)
    for at, column in enumerate(_as_in_the_file(columns, format)):
        ids[:, at] = read_ids(column, SIDES[at] if format.bipartite else "")
    return frozen(ids)


def plain_ids(ids: Ids, bipartite: bool) -> Ids:
    """Ids of any shape as the user writes them, without the prefix of their side."""
    return np.frompyfunc(lambda node: node.partition(":")[2], 1, 1)(ids) if bipartite else ids


def _as_in_the_file(ends: list[Any], format: EventFormat) -> list[Any]:
    return [without_point(plain_column(end)).to_numpy() for end in ends] if format.float_ids else ends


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
            return (aware - EPOCH).total_seconds()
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
            arrays["category"], category = np.array([id_text(cell) for cell in category], object), None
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
