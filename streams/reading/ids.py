"""Node ids to positions. An id is its text: `007` is not `7`, and `NA` is a name."""

from collections.abc import Callable, Iterator
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import check_node_count, number_nodes
from driftsim.streams.reading.table import (
    Column,
    as_text,
    cast,
    cell_text,
    composed,
    distinct,
    empty_as_null,
    is_text,
)
from driftsim.streams.snapshots import SIDES

Numbered = tuple[NDArray[np.object_], list[NDArray[np.int32]]]
Map = Callable[..., Iterator[Any]]
_LOST_DIGITS = "some node ids are floats so large that they have lost digits: store ids as text"


def id_text(cell: Any) -> str:
    """One id, as `number_ids` reads it."""
    if type(cell) is int:
        return str(cell)
    if isinstance(cell, float) and abs(cell) > 2**53:
        raise DriftsimError(_LOST_DIGITS)
    return normalize("NFC", cell_text(cell))


def without_point(column: Column) -> Column:
    """For a file in which whole numbers were saved as floats."""
    return pc.replace_substring_regex(as_text(column), r"^(-?\d+)\.0$", r"\1")


def number_ends(source: Column, target: Column, bipartite: bool, map_: Map = map) -> Numbered:
    """As `number_ids`, with each side under its own prefix if they are apart."""
    if not bipartite:
        return number_ids([source, target], map_)
    (sources, [first]), (targets, [second]) = number_ids([source], map_), number_ids([target], map_)
    return np.concatenate([SIDES[0] + sources, SIDES[1] + targets]), [first, second + len(sources)]


def missing_ids(ids: NDArray[np.object_], bipartite: bool) -> list[int]:
    """Where the empty text is among sorted ids."""
    blanks = SIDES if bipartite else ("",)
    places = zip(ids.searchsorted(blanks).tolist(), blanks, strict=True)
    return [at for at, blank in places if at < len(ids) and ids[at] == blank]


def number_ids(columns: list[Column], map_: Map = map) -> Numbered:
    """The ids in text order, and each column's positions in them. A missing id is the empty text."""
    columns = [_without_floats(column) for column in columns]
    numbers = list(map_(_whole_numbers, columns))
    if all(column is not None for column in numbers):
        return _by_number(numbers, map_)
    texts = [column.fill_null("") if is_text(column) else as_text(column) for column in columns]
    kind = max((column.type for column in texts), key=pa.types.is_large_string)
    spellings, codes = distinct(pa.chunked_array([c.cast(kind) for text in texts for c in text.chunks], kind))
    # Trimming each spelling is much quicker than trimming each cell.
    ids, trimmed = distinct(composed(pa.chunked_array([spellings])))
    check_node_count(len(ids))
    order = pc.sort_indices(ids).to_numpy()
    rank = np.empty(len(ids), np.int32)
    rank[order] = np.arange(len(ids))
    positions = rank[trimmed][codes]
    return ids.take(order).to_numpy(zero_copy_only=False), np.split(positions, len(columns))


def _without_floats(column: Column) -> Column:
    if not pa.types.is_floating(column.type):
        return column
    column = pc.if_else(pc.is_nan(column), None, column)
    if (pc.max(pc.abs(column)).as_py() or 0) > 2 ** (53 if column.type == pa.float64() else 24):
        raise DriftsimError(_LOST_DIGITS)
    whole = cast(column, pa.int64())
    return column if whole is None else whole


def _whole_numbers(column: Column) -> Column | None:
    """The ids as numbers, which need no hashing, if each is written just as its number would be."""
    if is_text(column):
        return cast(empty_as_null(column), pa.int64()) if all(map(_plain_digits, column.chunks)) else None
    numbers = cast(column, pa.int64()) if pa.types.is_integer(column.type) else None
    return None if numbers is None or (pc.min(numbers).as_py() or 0) < 0 else numbers


def _by_number(columns: list[Column], map_: Map) -> Numbered:
    filled = map_(lambda column: (column.fill_null(0) if column.null_count else column).to_numpy(), columns)
    ids, positions = number_nodes(list(filled), map_)
    if not any(column.null_count for column in columns):
        return ids, positions
    known = (column.is_valid().to_numpy() for column in columns)
    return np.append("", ids), [(places + 1) * mask for places, mask in zip(positions, known, strict=True)]


def _plain_digits(texts: pa.Array) -> bool:
    """Only digits, and no zero in front. Arrow's buffers show that faster than its kernels."""
    if not len(texts):
        return True
    _, offsets, data = texts.buffers()
    kind = np.int32 if pa.types.is_string(texts.type) else np.int64
    starts: NDArray = np.frombuffer(offsets, kind)[texts.offset : texts.offset + len(texts) + 1]
    if starts[0] == starts[-1]:
        return True
    letters = np.frombuffer(data, np.uint8)
    used = letters[starts[0] : starts[-1]]
    if used.min() < ord("0") or used.max() > ord("9"):
        return False
    zeros = np.flatnonzero(letters.take(starts[:-1], mode="clip") == ord("0"))
    return bool(np.all(starts[zeros + 1] - starts[zeros] <= 1))
