"""The columns of a text table, parsed by Arrow and left as text."""

import re
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading.dialect import (
    COMMENT,
    HEAD_BYTES,
    Dialect,
    NamesColumns,
    is_comment,
    sniff,
    split,
)
from driftsim.streams.reading.files import Content
from driftsim.streams.reading.table import GENERATED, Column, Table, as_text, timelike

COMMENTED = "taken for comments"


def text_table(content: Content, name: str, names_columns: NamesColumns) -> Table:
    # The logs of Zeek and of web servers name their columns in a comment. MovieLens doubles colons.
    if re.search(rb"(?im)^#fields:?[ \t]", content[:4096]):
        content = re.sub(rb"(?im)^#(fields:?[ \t]+|.*)", b"", content)
    elif re.match(rb"\w+::\w+::", content):
        content = bytes(content).replace(b"::", b"\t")
    dialect = sniff(content, name, names_columns)
    last: dict[int, Column] = {}
    skipped: dict[str, int] = {}

    def read(positions: list[int], numeric: list[int]) -> dict[int, Column]:
        # A file without a header is read once to tell its columns apart, and need not be read again.
        if not last.keys() >= {*positions, *numeric}:
            last.clear()
            columns, comments = _read(content, dialect, name, positions, numeric)
            last.update(columns)
            skipped.update({COMMENTED: comments} if comments else {})
        return {at: last[at] for at in positions + numeric}

    return Table(
        name,
        dialect.header,
        dialect.rows,
        read,
        dialect.comments,
        dialect.delimiter,
        partial(_locate, content),
        next((sides for sides, line in GENERATED.items() if content[: len(line)] == line), 0),
        skipped,
    )


def _locate(content: Content, value: str) -> str:
    match = re.search(rb"(?<![\w.])" + re.escape(value.encode()) + rb"(?![\w.])", content)
    line = content[: match.start()].count(b"\n") + 1 if match else None
    return f", line {line}" if line else ""


def _read(
    content: Content, dialect: Dialect, name: str, positions: list[int], numeric: list[int]
) -> tuple[dict[int, Column], int]:
    """The columns, and how many comments may have been meant as rows: they have a row's cells, and a time."""
    quoted, remarks = (
        any(content.find(mark, dialect.body) >= 0 for mark in marks) for marks in ([b'"'], [b"#", b"%"])
    )
    body: Any = pa.py_buffer(content)[dialect.body :]
    spaced_quote = dialect.delimiter.encode() + b' "'
    if quoted and dialect.delimiter != " " and spaced_quote in content[:HEAD_BYTES]:
        body = bytes(body).replace(spaced_quote, spaced_quote.replace(b" ", b""))
    wanted = list(dict.fromkeys([0] * remarks + positions + numeric))
    width = dialect.width if max(wanted) < dialect.width else len(dialect.rows[0])
    parse = partial(_parse, delimiter=dialect.delimiter, width=width, wanted=wanted, quoted=quoted)
    try:
        if dialect.delimiter == " " and re.search(rb"\t|  |(?m:^ )", bytes(body[:4096])):
            body = _single_spaced(bytes(body))
        table = parse(body, numeric=[at for at in numeric if at or not remarks])
    except pa.ArrowInvalid:
        if dialect.delimiter == " ":
            body = _single_spaced(bytes(body))
        table = _parse_ragged(parse, body, content, dialect, name, wanted)
    if quoted:
        _check_quotes(bytes(body), len(table), dialect.delimiter, name)
    like_rows = 0
    if remarks:
        marked = pc.match_substring_regex(table["0"], COMMENT)
        comments, table = table.filter(marked).drop_columns("0"), table.filter(pc.invert(marked))
        cells = (as_text(column).to_pylist() for column in comments.columns)
        like_rows = sum(any(map(timelike, row)) for row in zip(*cells, strict=True))
    return {at: table[str(at)] for at in wanted}, like_rows


def _parse(
    body: Any, delimiter: str, width: int, wanted: list[int], quoted: bool, odd: Any = None, numeric: Any = ()
) -> pa.Table:
    """Numbers take a third of the room of their text. If one is not plain, the caller asks for text."""
    kinds = {str(at): pa.float64() if at in numeric else pa.string() for at in wanted}
    return csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(column_names=[str(at) for at in range(width)], use_threads=not odd, block_size=2**21),
        csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted, invalid_row_handler=odd),
        csv.ConvertOptions(include_columns=list(kinds), column_types=kinds, check_utf8=False),
    )


def _parse_ragged(
    parse: Any, body: Any, content: Content, dialect: Dialect, name: str, wanted: list[int]
) -> pa.Table:
    """Pad short rows. A long one is refused, since its cells may have slipped into the wrong columns."""
    texts: list[str] = []

    def set_aside(row: Any) -> str:
        texts.append(row.text)
        return "skip"

    try:
        table = parse(body, odd=set_aside)
    except pa.ArrowInvalid:
        raise DriftsimError(f"{name} has a row of over 2 MB, or a quote that is never closed") from None
    width, rows = len(dialect.rows[0]), []
    for text in texts:
        cells = split(text, dialect.delimiter)
        extra = "".join(cells[width:])
        if is_comment(text) or (text[:1] in "#%" and (extra or not any(map(timelike, cells)))):
            continue
        if extra and extra[0] not in "#%":
            raise DriftsimError(
                f"{name}{_locate(content, text)} has {len(cells)} cells where the others have {width}: "
                f"{text[:80]!r}. Put quotes round cells that contain the delimiter"
            )
        if len(cells) < width and len(spaced := split(text, " ")) == width and dialect.delimiter == "\t":
            cells = spaced
        elif len(cells) == 1 and any(len(split(text, other)) == width for other in "\t;,|"):
            raise DriftsimError(
                f"{name}{_locate(content, text)} has another delimiter than the rest: {text[:80]!r}"
            )
        rows.append(cells + [""] * width)
    padded = pa.table([[row[at] for row in rows] for at in wanted], schema=table.schema)
    return pa.concat_tables([table, padded])


def _single_spaced(body: bytes) -> bytes:
    body = body.replace(b"\t", b" ").replace(b"\r", b"\n")
    while b"  " in body:
        body = body.replace(b"  ", b" ")
    return body.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")


def _check_quotes(body: bytes, rows: int, delimiter: str, name: str) -> None:
    """Arrow lets a quote that is never closed swallow the rows below it, up to any other quote."""
    if rows == body.count(b"\n") + (not body.endswith(b"\n")):
        return
    inside = rb"[^" + re.escape(delimiter.encode()) + rb"\r\n]"
    closed = rb'"(?:[^"]++|"")*+" *+(?!' + inside + rb')|"[^"\n]*+"'
    sound = re.match(rb'(?:[^"]++|(?<=' + inside + rb')"|' + closed + rb")*+", body)
    if sound and (rest := body[sound.end() : sound.end() + 40]):
        shown = rest.decode(errors="replace").splitlines()[0]
        raise DriftsimError(f"{name} has a quote that is never closed, at {shown!r}")
