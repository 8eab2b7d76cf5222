"""Which files driftsim wrote, by what they hold. It replaces no other, and never an input."""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

from driftsim.streams.errors import DriftsimError

SUMMARY, JOURNAL, MODEL, REPORT = "summary.json", "journal.sqlite", "model.npz", "report.html"
MARGINALS, RECORDS, METRICS = "marginals.npz", "records.log", "metrics.om"
CSV_TABLES = ("windows", "predictions", "link_windows", "signals")
PARQUET_TABLES = ("pairs", "egos", "top_links", "graphs", "movers")
RECORDS_MARK = b"driftsim records 2\n"
PARQUET_MARK = b"driftsim"
HEAD = 2**16

Owner = Literal["ours", "theirs", "unreadable"]
Test = Callable[[Path], Owner]


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD)


def holding(pattern: bytes, container: bytes = b"") -> Test:
    """Ours if its beginning matches. It is unreadable if it is no such container, or without one, no text."""

    def test(path: Path) -> Owner:
        start = head(path)
        if re.match(pattern, start, re.DOTALL):
            return "ours"
        readable = start.startswith(container) if container else b"\0" not in start and b"\n" in start
        return "theirs" if readable else "unreadable"

    return test


def _journal(path: Path) -> Owner:
    """Read as bytes, since opening someone's database may change it. Its tables may be in its log alone."""
    log = path.with_name(f"{path.name}-wal")
    start = head(path) + (head(log) if log.is_file() else b"")
    if b"facts (name TEXT PRIMARY KEY, value)" in start:
        return "ours"
    if start.startswith(b"SQLite format 3"):
        return "ours" if b"CREATE " not in start and path.stat().st_size <= 4096 else "theirs"
    return "unreadable" if start else "ours"


def _summary(path: Path) -> Owner:
    if re.match(rb'\{\s*"format": \d+,\s*"version": ".*?"command": "driftsim ', head(path), re.DOTALL):
        return "ours"
    try:
        json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return "unreadable"
    return "theirs"


def _parquet(path: Path) -> Owner:
    import pyarrow.parquet as pq

    try:
        schema = pq.read_schema(path)
    except (ValueError, OSError):
        return "unreadable"
    # Format 1 left no mark, and is known by its columns.
    known = re.match("window,(source,target,kind|corrector,centre,|rank,source,)", ",".join(schema.names))
    return "ours" if PARQUET_MARK in (schema.metadata or {}) or known else "theirs"


is_model = holding(rb'PK.{,300}"kind": "driftsim model"', b"PK")
is_page = holding(rb"<!doctype html>.{,400}content=\"default-src 'none'; style-src 'unsafe-inline'; img")
is_metrics = holding(rb"# HELP driftsim_")
RUN_FILES: dict[str, Test] = {
    SUMMARY: _summary,
    MODEL: is_model,
    JOURNAL: _journal,
    RECORDS: holding(re.escape(RECORDS_MARK)),
    MARGINALS: holding(rb"PK.{28}index\.npy", b"PK"),
    REPORT: is_page,
    **{
        f"{name}.csv": holding(rb"window,start(,(corrector|task|predictor|status|signal)\b|\n)")
        for name in CSV_TABLES
    },
    **{f"{name}.parquet": _parquet for name in PARQUET_TABLES},
}


def run_files(folder: Path) -> list[Path]:
    """The files of an earlier run. Refuse a folder in which somebody else's file has one of their names."""
    present = [folder / name for name in RUN_FILES if os.path.lexists(folder / name)]
    owners = {path: RUN_FILES[path.name](path) if path.is_file() else "theirs" for path in present}
    # A table, or a file that is damaged, is taken for ours only beside one that nobody else would write.
    vouched = any(owners.get(folder / name) == "ours" for name in (SUMMARY, MODEL, JOURNAL))
    for path, owner in owners.items():
        if owner == "theirs" or not vouched:
            raise DriftsimError(
                f"driftsim did not write {path}, and will not replace it: choose another --out"
            )
    metrics = folder / METRICS
    return present + [metrics] * bool(present and metrics.is_file() and is_metrics(metrics) == "ours")


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Any]) -> None:
    """`inputs` may be anything that a user passed: only paths of files count."""
    files = [item for item in inputs if isinstance(item, str | os.PathLike) and os.path.isfile(item)]  # noqa: PTH113
    for output in outputs:
        if output.exists() and any(map(output.samefile, files)):
            raise DriftsimError(f"{output} is an input of this command: choose another --out")


def check_output(path: Path, test: Test, inputs: Iterable[Any] = (), overwrite: bool = False) -> None:
    """Refuse to write a file over anything but an earlier one of its kind, and over that unless asked to."""
    if path.is_dir():
        raise DriftsimError(f"{path} is a folder, and the output is one file")
    refuse_inputs([path], inputs)
    if not path.exists():
        return
    if not path.is_file() or (path.stat().st_size and test(path) != "ours"):
        raise DriftsimError(f"driftsim did not write {path}, and will not replace it: choose another --out")
    if not overwrite:
        raise DriftsimError(f"{path} exists: choose another --out, or add --overwrite")
