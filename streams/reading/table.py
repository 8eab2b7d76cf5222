"""Columns from any source, before it is known what they mean."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Column: TypeAlias = pa.ChunkedArray

MISSING = re.compile(r"(?i)|-|\?|\\N|#?n/?a|nan|nat|null|none")
NUMBER = re.compile(r"[-+]?(\d(?:[\d.,]|[ '\xa0\u202f]\d{3}(?!\d))*|[.,]\d+)([eE][-+]?\d+)?")
DATE = re.compile(
    r"(?i)\d{1,4}([-/.]) ?\d\d?\1 ?\d{1,4}\b.*|\d{1,4}([-/.])\d\d?\2\d\d?T.*|\d{4}-\d\d|\d{8}T\d{4}.*"
    r"|(\w{3,9},? )?(\d\d?[-. ]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[-. ]+\d.+"
)
CLOCK = re.compile(r"(?i)\d\d?:\d\d.*|[ap]m|utc|gmt|[-+]\d\d:?\d\d")


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str] | None
    rows: list[list[str]]
    """The first rows as text, each as long as the table is wide."""
    read: Callable[[list[int]], list[Column]]
    """The whole of the columns at these positions."""
    comments: list[str] = field(default_factory=list)
    semicolons: bool = False
    locate: Callable[[str], str] = lambda value: ""
    """Where a cell with this text is, as words to follow the table's name."""

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def data_columns(self) -> range:
        """All but the row numbers that pandas and R write first, under an empty name."""
        return range(int(self.header is not None and not self.header[0]), self.width)

    def title(self, position: int) -> str:
        """How a column is named in messages and in `--columns`."""
        name = self.header[position] if self.header else ""
        return name if name and name.isprintable() and "," not in name else str(position + 1)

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
    return pc.utf8_trim_whitespace(column if is_text(column) else column.cast(pa.string())).fill_null("")


def empty_as_null(texts: Column) -> Column:
    lengths = pc.binary_length(texts)
    return texts if pc.min(lengths).as_py() else pc.if_else(pc.equal(lengths, 0), None, texts)


def cast(column: Column, kind: pa.DataType) -> Column | None:
    try:
        # Arrow gives up only at the end of a chunk, and each cell that fails is slow.
        column[:16].cast(kind)
        return column.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def distinct(column: Column) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different values of a column without nulls, and each cell's position among them."""
    chunks = pc.dictionary_encode(column).chunks
    if not chunks:
        return pa.array([], column.type), np.empty(0, np.int32)
    return chunks[-1].dictionary, np.concatenate([chunk.indices.to_numpy() for chunk in chunks])


def loose_numbers(column: Column) -> NDArray[np.float64]:
    """Numbers with either decimal mark, and NaN for anything else."""
    numbers = cast(column, pa.float64())
    if numbers is None:
        texts = as_text(column)
        grouped = pc.match_substring_regex(texts, r"^\d{1,3}(\D\d{3}){2}")
        whole = pc.replace_substring_regex(texts, r"\D(\d{3})\b", r"\1")
        texts = pc.replace_substring(pc.if_else(grouped, whole, texts), ",", ".")
        sound = pc.match_substring_regex(texts, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        numbers = pc.if_else(sound, texts, None).cast(pa.float64())
    return numbers.to_numpy()
