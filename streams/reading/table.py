"""Columns from any source, before it is known what they mean."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError

Column: TypeAlias = pa.ChunkedArray

MISSING = re.compile(r"(?i)|-|\?|\\N|#?n/?a|nan|nat|null|none")
_NO_ADDRESS = r"(?!(?=(\d+\.){3}\d+$).*\.\d\d?\b)"
NUMBER = re.compile(_NO_ADDRESS + r"[-+]?(\d(?:[\d.,]|[ '\xa0\u202f]\d{3}(?!\d))*|[.,]\d+)([eE][-+]?\d+)?")
DATE = re.compile(
    r"(?i)\d{1,4}([-/.]) ?\d\d?\1 ?\d{1,4}\b(?!\.\d).*|\d{1,4}([-/.])\d\d?\2\d\d?T.*|\d{4}-\d\d|\d{8}T\d{4}.*"
    r"|(\w{3,9},? )?(\d\d?[-. ]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[-. ]+\d.+"
)
CLOCK = re.compile(r"(?i)\d\d?:\d\d.*|[ap]m|utc|gmt|[-+]\d\d:?\d\d")

# What `driftsim generate` writes has a mark that other readers overlook: quotes in the header, or metadata.
GENERATED = {1: b'source,target,"time"\n', 2: b'source,"target","time"\n'}
GENERATED_KEY = b"driftsim generate"


class NoRows(DriftsimError):
    """A table that has at most a header."""


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str] | None
    rows: list[list[str]]
    """The first rows as text, each as long as the table is wide."""
    read: Callable[[list[int], list[int]], dict[int, Column]]
    """The whole of the columns at these positions, and at those others that should hold numbers."""
    comments: list[str] = field(default_factory=list)
    delimiter: str = ""
    locate: Callable[[str], str] = lambda value: ""
    """Where a cell with this text is, as words to follow the table's name."""
    generated: int = 0
    """How many sides the graph has, if `driftsim generate` wrote it."""
    skipped: dict[str, int] = field(default_factory=dict)
    """The rows that `read` has left out, by reason."""

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def data_columns(self) -> range:
        """All but the row numbers that pandas and R write first, under an empty name."""
        return range(int(self.header is not None and not self.header[0]), self.width)

    @property
    def names(self) -> list[str]:
        return self.header or [""] * self.width

    @cached_property
    def titles(self) -> list[str]:
        """What the columns are called in messages and in `--columns`: a name, or else a number."""
        usable = (n and n.isprintable() and "," not in n and self.names.count(n) == 1 for n in self.names)
        return [self.names[at] if named else str(at + 1) for at, named in enumerate(usable)]

    @property
    def konect(self) -> str | None:
        """The kind of network that a KONECT file declares. It has source, target, weight and time."""
        declared = re.match(r"% (sym|asym|bip)\b", "".join(self.comments[:1]))
        return declared[1] if declared else None

    def mostly(self, position: int, pattern: re.Pattern[str]) -> bool:
        return mostly([row[position] for row in self.rows], pattern.fullmatch)


def mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    """Whether most of the cells that hold anything pass."""
    passed = [bool(test(cell)) for cell in cells if not MISSING.fullmatch(cell)]
    return 2 * sum(passed) > len(passed)


def timelike(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def as_text(column: Column) -> Column:
    """Cells as trimmed text, empty where missing."""
    if pa.types.is_floating(column.type) or pa.types.is_boolean(column.type):
        values, codes = distinct(column)
        return pa.chunked_array([pa.array(map(cell_text, values.to_pylist()), pa.string()).take(codes)])
    return pc.utf8_trim_whitespace(column if is_text(column) else column.cast(pa.string())).fill_null("")


def composed(column: Column) -> Column:
    """As `as_text`, in one Unicode form: a Mac may store ë as e and two dots."""
    texts = as_text(column)
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return texts
    return pa.chunked_array([[normalize("NFC", text) for text in texts.to_pylist()]], texts.type)


def cell_text(cell: Any) -> str:
    """A Python value as a file would hold it. pandas turns 7 into 7.0 to make room for a missing one."""
    if isinstance(cell, str):
        if not cell.isascii() and re.search("[\ud800-\udfff]", cell):
            raise DriftsimError(f"{cell[:60]!a} is not Unicode text")
        return cell.strip()
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    return "" if pd.isna(cell) is True else str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def plain_column(values: Any) -> Column:
    """One of the types that the rest of the reader knows; anything else as its text."""
    if not isinstance(values, pa.ChunkedArray):
        # Arrow would read every cell as it reads the first: a datetime as a date, or a number as a datetime.
        objects = getattr(values, "dtype", object) == np.dtype(object)
        try:
            if objects and set(map(type, values)) - {type(None)} not in ({str}, {int}, {float}):
                raise TypeError
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
            values = pa.array(map(cell_text, values), pa.string())
        values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    kind = values.type
    if pa.types.is_dictionary(kind):
        return plain_column(values.cast(kind.value_type))
    if pa.types.is_nested(kind) or pa.types.is_binary(kind) or isinstance(kind, pa.BaseExtensionType):
        return plain_column(values.to_pylist() if pa.types.is_nested(kind) else list(values.to_pandas()))
    return values.cast(pa.string()) if pa.types.is_string_view(kind) or pa.types.is_null(kind) else values


def empty_as_null(texts: Column) -> Column:
    lengths = pc.binary_length(texts)
    return texts if pc.min(lengths).as_py() else pc.if_else(pc.equal(lengths, 0), None, texts)


def cast(column: Column, kind: pa.DataType) -> Column | None:
    try:
        # Arrow gives up only at the end of a chunk, and each cell that fails is slow.
        column[: 16 * is_text(column)].cast(kind)
        return column.cast(kind, safe=not pa.types.is_floating(kind))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def distinct(column: Column) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different values of a column, and each cell's position among them."""
    chunks = pc.dictionary_encode(column, "encode").chunks
    if not chunks:
        return pa.array([], column.type), np.empty(0, np.int32)
    return chunks[-1].dictionary, np.concatenate([chunk.indices.to_numpy() for chunk in chunks])


def timed_index(frame: pd.DataFrame) -> pd.DataFrame:
    """With its index as a column, if that has a name or holds times."""
    if not any(frame.index.names) and frame.index.dtype.kind != "M":
        return frame
    return frame.reset_index(names=[level or "time" for level in frame.index.names], allow_duplicates=True)
