"""How a text table is laid out, from its first lines: delimiter, title, comments and header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading.files import Content
from driftsim.streams.reading.table import CLOCK, MISSING, NUMBER, NoRows, mostly, timelike

# A mark followed by a letter or digit may be an id, such as a hashtag.
COMMENT = r"^\s*[#%](?:[^\pL\pN_]|$)"
is_comment = re.compile(COMMENT.replace(r"[^\pL\pN_]", r"\W")).match

HEAD_BYTES, HEAD_LINES = 2**19, 200
_BOM = b"\xef\xbb\xbf"

NamesColumns = Callable[[list[str]], bool]
_Line = tuple[str, int, int]
"""Its text, and where it starts and ends in the file."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    """A space stands for any run of spaces and tabs."""
    header: list[str] | None
    rows: list[list[str]]
    width: int
    """The usual number of cells in a row."""
    body: int
    """The offset at which the data begin."""
    comments: list[str]


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    start: int
    end: int


def split(text: str, delimiter: str) -> list[str]:
    return next((row.cells for row in _rows([(text, 0, 0)], delimiter)), [])


def sniff(content: Content, name: str, names_columns: NamesColumns) -> Dialect:
    """`names_columns` says whether a row is the header for certain."""
    lines, comments = _head(content, name)
    delimiter, rows = _delimiter(lines, names_columns)
    but = ", and its lines that start with # or % are taken for comments" * bool(comments)
    if not rows:
        raise NoRows(f"{name} has no rows{but}")
    width = _usual_width(rows)[0]
    named = [
        row for row in rows if names_columns(row.cells) and (delimiter != " " or len(row.cells) <= width)
    ]
    if named:
        row = min(named, key=lambda row: len(row.cells) != width)
        header: list[str] | None = row.cells
        body = row.end
    else:
        header, body = _unnamed_header(rows, width)
    comments = [comment for comment in comments if comment[1] < body]
    if not named:
        remarks = (split(text.strip().lstrip("#% \t"), delimiter) for text, _, _ in reversed(comments))
        header = next((cells for cells in remarks if len(cells) == width and names_columns(cells)), header)
    rows = [row for row in rows if row.start >= body]
    if not rows:
        raise NoRows(f"{name} has no rows below its header{but}")
    width = max(_usual_width(rows)[0], 1)
    header = header and _fitted(
        header, [row.cells for row in rows if len(row.cells) == width], delimiter, name
    )
    padded = max(width, len(header or ()))
    cells = [(row.cells + [""] * padded)[:padded] for row in rows]
    return Dialect(delimiter, header, cells, width, body, [text.strip() for text, _, _ in comments])


def _head(content: Content, name: str) -> tuple[list[_Line], list[_Line]]:
    """The first lines and the comments among them."""
    start = len(_BOM) if content[:3] == _BOM else 0
    head = content[start:HEAD_BYTES]
    whole = head.splitlines(keepends=True)[: None if len(content) <= HEAD_BYTES else -1]
    if head and not whole:
        raise DriftsimError(f"{name} is no table: its first line is over {HEAD_BYTES:,} bytes long")
    lines: list[_Line] = []
    comments: list[_Line] = []
    for line in whole:
        if (text := line.decode()).strip():
            (comments if is_comment(text) else lines).append((text, start, start + len(line)))
        start += len(line)
        if len(lines) == HEAD_LINES:
            break
    return lines, comments


def _rows(lines: list[_Line], delimiter: str) -> list[_Row]:
    texts = [re.sub(r"[ \t]+", " ", text.strip()) if delimiter == " " else text for text, _, _ in lines]
    reader, rows, first = csv.reader(texts, delimiter=delimiter, skipinitialspace=True), [], 0
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(_Row(stripped, lines[first][1], lines[reader.line_num - 1][2]))
            first = reader.line_num
    except csv.Error:
        # Under the wrong delimiter a quote can open a cell that never ends. The rows so far still count.
        pass
    return rows


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(counts.items(), key=lambda item: item[::-1], default=(1, 0))


def _delimiter(lines: list[_Line], names_columns: NamesColumns) -> tuple[str, list[_Row]]:
    """Spaces are in all sorts of cells, so they part the columns only if they beat the likeliest mark."""
    spaced = _rows(lines, " ")
    (named, _), mark, rows = max(
        [((False, 0), " ", spaced), *_marks(lines, names_columns)], key=lambda reading: reading[0]
    )
    width = _usual_width(spaced)[0]
    spaced_header = any(len(row.cells) == width and names_columns(row.cells) for row in spaced[:20])
    if (spaced_header and not named and mark != "\t") or _are_spaced_numbers(spaced, rows):
        return " ", spaced
    return mark, rows


def _marks(
    lines: list[_Line], names_columns: NamesColumns
) -> Iterator[tuple[tuple[bool, int], str, list[_Row]]]:
    """Each mark that could be the delimiter, after its score: whether it finds a header, and its width."""
    for mark in "\t;,|":
        rows = _rows(lines, mark)
        width, count = _usual_width(rows)
        named = any(names_columns(row.cells) for row in rows[:20] if len(row.cells) > 1)
        if count and (named or 2 * sum(len(row.cells) > 1 for row in rows) > len(rows)):
            yield (named, min(width, 3)), mark, rows


def _are_spaced_numbers(spaced: list[_Row], marked: list[_Row]) -> bool:
    """KONECT mixes tabs with spaces, and a decimal comma is no delimiter."""
    numbers = sum(all(map(NUMBER.fullmatch, row.cells)) for row in spaced) > len(spaced) / 2
    width = _usual_width(marked)[0]
    headed = bool(marked) and len(spaced[0].cells) < len(marked[0].cells) == width
    wider = _usual_width(spaced)[0] > width
    return numbers and wider and not headed and not any(cell.endswith(",") for cell in spaced[-1].cells)


def _unnamed_header(rows: list[_Row], width: int) -> tuple[list[str] | None, int]:
    """The row of words above the first row of numbers or dates, if any, and where the data start."""
    full = [row.cells for row in rows if len(row.cells) == width]
    numeric = [at for at in range(width) if mostly([cells[at] for cells in full[1:] or full], timelike)]
    header = None
    for row in rows:
        if sum(map(bool, row.cells)) < min(2, width):
            continue
        cells = [row.cells[at] for at in numeric if at < len(row.cells)]
        words = sum(not timelike(cell) and not MISSING.fullmatch(cell) for cell in cells)
        is_data = not words or (any(map(timelike, cells)) and 2 * words <= len(cells))
        if len(row.cells) == width and is_data:
            return header, row.start
        if len(row.cells) != width and cells and not words:
            return header, row.start
        header = row.cells if len(row.cells) >= width else None
    return header, rows[-1].end


def _fitted(header: list[str], rows: list[list[str]], delimiter: str, name: str) -> list[str]:
    """The header with a name, perhaps empty, for each cell of the usual row."""
    header = list(header)
    width = len(rows[0]) if rows else 0
    for at in range(1, width):
        if len(header) < width and delimiter == " " and mostly([row[at] for row in rows], CLOCK.fullmatch):
            header.insert(at, "")
    # JODIE's last name stands for all the features.
    if any(any(row[len(header) :]) for row in rows) and "feature" not in header[-1].lower():
        raise DriftsimError(
            f"{name} has {len(header)} names in its header but {width} cells in its rows: name every column, "
            "and put quotes round cells that contain the delimiter"
        )
    return header + [""] * (width - len(header))
