"""The file that `generate` writes: source, target and time, as CSV or Parquet."""

import gzip
import zlib
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from driftsim.simulator.runs.framing import Framing
from driftsim.simulator.runs.ownership import Owner
from driftsim.streams.archive import write_whole, writing
from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.reading.table import GENERATED, GENERATED_KEY
from driftsim.streams.reading.times import UNIX_FROM
from driftsim.streams.timeline import LATEST, UNITS, plain

OTHER_FORMATS = (
    ".tsv",
    ".json",
    ".jsonl",
    ".xlsx",
    ".feather",
    ".arrow",
    ".npz",
    ".zip",
    ".bz2",
    ".xz",
    ".zst",
)
DATE = "2001-05-14"
FORMULA = r"^(=|[-+@].*[(|!])"
"""Ids that a spreadsheet would run. A space in front stops that, and driftsim's reader trims it."""


def check_name(path: Path) -> None:
    if path.suffix.lower() in OTHER_FORMATS:
        raise DriftsimError(f"generate writes no {path.suffix} files: end --out in .csv, .csv.gz or .parquet")


def is_generated(path: Path) -> Owner:
    """Anyone's edge list may have these columns, so ours is known by its signature."""
    try:
        if path.suffix.lower() == ".parquet":
            return "ours" if GENERATED_KEY in (pq.read_schema(path).metadata or {}) else "theirs"
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return "ours" if file.readline(100) in GENERATED.values() else "theirs"
    except (ValueError, OSError, EOFError, zlib.error):
        return "unreadable"


def written_times(framing: Framing, windows: range) -> list[str]:
    """Each window's start, as a Unix time if the training data had those, or else as a date or a number."""
    timeline, unit = framing.timeline, framing.event_format.time_unit or ""
    starts = timeline.starts(windows).tolist()
    if windows.stop > MAX_WINDOWS or (timeline.axis == "dates" and starts[-1] >= LATEST):
        raise DriftsimError(f"--windows {len(windows):,} goes past the last time that driftsim can read")
    if timeline.axis == "dates" and unit in UNIX_FROM and not timeline.zone:
        return [plain(start * UNITS[unit].denominator) for start in starts]
    labels = list(map(timeline.label, starts))
    if timeline.axis == "dates" and max(map(len, labels)) > len(DATE):
        # Other programs want every cell of a column in one format.
        return [f"{label}T00:00:00" if len(label) == len(DATE) else label for label in labels]
    return labels


def write_edges(path: Path, edges: pd.DataFrame, bipartite: bool) -> None:
    sides, suffix = 1 + bipartite, path.suffix.lower()
    if suffix == ".parquet":
        sink, table = pa.BufferOutputStream(), pa.Table.from_pandas(edges, preserve_index=False)
        pq.write_table(table.replace_schema_metadata({GENERATED_KEY: str(sides)}), sink)
        content = sink.getvalue().to_pybytes()
    else:
        ends = {end: edges[end].str.replace(FORMULA, r" \1", regex=True) for end in ("source", "target")}
        rows = edges.assign(**ends).to_csv(header=False, index=False, lineterminator="\n")
        content = GENERATED[sides] + rows.encode()
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, gzip.compress(content, 6, mtime=0) if suffix == ".gz" else content)
