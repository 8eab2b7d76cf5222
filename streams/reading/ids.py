"""Node ids to positions. An id is its text: `007` is not `7`, and `NA` is a name."""

from concurrent.futures import Executor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import check_node_count, number_nodes
from driftsim.streams.reading.table import Column, as_text, cast, distinct, empty_as_null, is_text

Numbered = tuple[NDArray[np.object_], list[NDArray[np.int32]]]


def number_ids(columns: list[Column], pool: Executor) -> Numbered:
    """The ids in text order, and each column's positions in them. A missing id is the empty text."""
    columns = [_without_floats(column) for column in columns]
    numbers = list(pool.map(_whole_numbers, columns))
    if all(column is not None for column in numbers):
        return _by_number(numbers, pool)
    texts = [column.fill_null("") if is_text(column) else as_text(column) for column in columns]
    kind = max((column.type for column in texts), key=pa.types.is_large_string)
    spellings, codes = distinct(pa.chunked_array([c.cast(kind) for text in texts for c in text.chunks], kind))
    # Trimming each spelling is much quicker than trimming each cell.
    ids, trimmed = distinct(as_text(pa.chunked_array([spellings])))
    check_node_count(len(ids))
    order = pc.sort_indices(ids).to_numpy()
    rank = np.empty(len(ids), np.int32)
    rank[order] = np.arange(len(ids))
    positions = rank[trimmed][codes]
    return ids.take(order).to_numpy(zero_copy_only=False), np.split(positions, len(columns))


def _without_floats(column: Column) -> Column:
    """pandas turns whole numbers into floats to make room for a missing one."""
    if not pa.types.is_floating(column.type):
        return column
    column = pc.if_else(pc.is_nan(column), None, column)
    if (pc.max(pc.abs(column)).as_py() or 0) > 2 ** (53 if column.type == pa.float64() else 24):
        raise DriftsimError("some node ids are floats so large that they have lost digits: store ids as text")
    whole = cast(column, pa.int64())
    return column if whole is None else whole


def _whole_numbers(column: Column) -> Column | None:
    """The ids as numbers, which need no hashing, if each is written just as its number would be."""
    if is_text(column):
        return cast(empty_as_null(column), pa.int64()) if all(map(_plain_digits, column.chunks)) else None
    numbers = cast(column, pa.int64()) if pa.types.is_integer(column.type) else None
    return None if numbers is None or (pc.min(numbers).as_py() or 0) < 0 else numbers


def _by_number(columns: list[Column], pool: Executor) -> Numbered:
    filled = pool.map(
        lambda column: (column.fill_null(0) if column.null_count else column).to_numpy(), columns
    )
    ids, positions = number_nodes(list(filled), pool.map)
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
