"""Tables from files of each format, and from Python objects."""

import io
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names
from driftsim.streams.reading.delimited import text_table
from driftsim.streams.reading.dialect import NamesColumns
from driftsim.streams.reading.files import Content, as_utf8, read_bytes
from driftsim.streams.reading.parquet import Parquet
from driftsim.streams.reading.table import Column, NoRows, Table, cell_text, plain_column, timed_index

_FIRST_ROWS = 200
_NESTED = 'is nested JSON, and no list of events: write one {"source", "target", "time"} object for each edge'


def file_table(path: Path, name: str, encoding: str, names_columns: NamesColumns) -> Table:
    content = read_bytes(path)
    if content[:4] == b"PAR1":
        file = Parquet(content, path.stat().st_size or len(content), name)
        table = _table(name, file.header, file.first_rows(_FIRST_ROWS), cache(file.column))
        return replace(table, generated=file.generated)
    content = as_utf8(content, encoding, name)
    if start := re.match(rb'(\xef\xbb\xbf)?\s*(?=(\[\s*)?\{\s*")', content):
        return _json_table(content[start.end() :], name)
    if re.match(rb"\s*\[\s*\[", content):
        raise DriftsimError(f"{name} {_NESTED}")
    return text_table(content, name, names_columns)


def object_table(data: Any) -> Table:
    """A DataFrame, an Arrow table, a networkx graph or a PyG TemporalData, told apart without imports."""
    name = type(data).__name__
    if isinstance(data, pa.Table):
        return arrow_table(data, name)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _frame_table(data, name)
    if hasattr(data, "is_multigraph"):
        side = dict(data.nodes(data="bipartite", default=0))
        ends = ((*sorted((u, v), key=side.__getitem__), more) for u, v, more in data.edges(data=True))
        return _records_table([{**more, "source": str(u), "target": str(v)} for u, v, more in ends], name)
    if all(hasattr(data, field) for field in ("src", "dst", "t")):
        columns = {field: _from_tensor(getattr(data, field)) for field in ("src", "dst", "t")}
        if getattr(data, "msg", None) is not None:
            features = _from_tensor(data.msg).reshape(len(columns["t"]), -1)
            columns |= {f"msg{at}": column for at, column in enumerate(features.T)}
        return arrow_table(pa.table(columns), name)
    raise DriftsimError(f"cannot read a {name}: give a path, a DataFrame, a networkx graph or a TemporalData")


def _from_tensor(tensor: Any) -> np.ndarray:
    return np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)


def _table(name: str, header: list[str] | None, first: list[Any], column: Callable[[int], Any]) -> Table:
    if not first or not first[0]:
        raise NoRows(f"{name} has no rows")

    def read(positions: list[int], numeric: list[int]) -> dict[int, Column]:
        return {at: plain_column(column(at)) for at in positions + numeric}

    return Table(name, header, [list(map(cell_text, row)) for row in first], read)


def arrow_table(table: pa.Table, name: str, named: bool = True) -> Table:
    first = list(zip(*(column.to_pylist() for column in table[:_FIRST_ROWS].columns), strict=True))
    return _table(name, table.column_names if named else None, first, table.column)


def _frame_table(frame: Any, name: str) -> Table:
    frame = timed_index(frame)
    unnamed = list(frame.columns) == list(range(frame.shape[1]))
    header = None if unnamed else [str(column) for column in frame.columns]
    first = frame.head(_FIRST_ROWS).astype(object).to_numpy().tolist()
    return _table(name, header, first, lambda at: frame.iloc[:, at])


def _json_table(content: Content, name: str) -> Table:
    from pyarrow.json import read_json

    # Arrow is much faster, but takes only one object a line and one type a key.
    # It also rounds long integers, and respells an id that looks like a date.
    with suppress(pa.ArrowException):
        table = read_json(pa.BufferReader(content))
        table.validate(full=True)
        floats = (column for column in table.columns if pa.types.is_floating(column.type))
        dates = {at for at, field in enumerate(table.schema) if pa.types.is_timestamp(field.type)}
        exact = all((pc.max(pc.abs(column)).as_py() or 0) < 2**53 for column in floats)
        if exact and len(table) > 1 and dates <= set(names.times(table.column_names)):
            return arrow_table(table, name)
    return _any_json_table(content, name)


def _any_json_table(content: Content, name: str) -> Table:
    """JSON Lines, or one array of objects. Numbers stay text, so that long ids keep their digits."""
    text = str(content, "utf-8")
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    records = []
    for number, line in enumerate([text] if text[0] == "[" else io.StringIO(text), 1):
        try:
            parsed = decode(line.rstrip() or "[]")
        except (json.JSONDecodeError, RecursionError) as error:
            if line.strip() == "{":
                raise DriftsimError(f"{name} {_NESTED}") from None
            at = number + getattr(error, "lineno", 1) - 1
            raise DriftsimError(f"{name}, line {at}, is not JSON: write one object a line") from None
        records += parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(record, dict) for record in records) or _is_document(records):
        raise DriftsimError(f"{name} {_NESTED}")
    return _records_table(records, name)


def _is_document(records: list[dict[str, Any]]) -> bool:
    nested = len(records) == 1 and any(isinstance(value, list | dict) for value in records[0].values())
    return nested and not names.ends(list(records[0]))


def _records_table(records: list[dict[Any, Any]], name: str) -> Table:
    keys = sorted(set().union(*records), key=str)
    first = [[record.get(key) for key in keys] for record in records[:_FIRST_ROWS]]
    return _table(name, list(map(str, keys)), first, lambda at: [record.get(keys[at]) for record in records])
