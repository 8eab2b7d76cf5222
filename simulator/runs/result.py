"""A run's results, in memory and in its folder."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from driftsim.simulator.runs.ownership import CSV_TABLES, MARGINALS, PARQUET_MARK, PARQUET_TABLES, SUMMARY
from driftsim.simulator.runs.text import run_summary
from driftsim.streams import archive
from driftsim.streams.arrays import Arrays
from driftsim.streams.errors import DriftsimError

if TYPE_CHECKING:
    from driftsim.simulator.runs.summary import Summary

FORMAT = 2
TEXT_COLUMNS = ("start", "corrector", "predictor")
REQUIRED = ("windows", "predictions")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A table is None unless the run has it. docs/reference.md lists their columns."""

    summary: "Summary"
    marginals: Arrays
    folder: Path | None
    windows: pd.DataFrame
    """A row for each scored window and corrector."""
    predictions: pd.DataFrame
    """A row for each window with edges, task and predictor."""
    link_windows: pd.DataFrame | None = None
    """A row for each window, link predictor and corrector."""
    signals: pd.DataFrame | None = None
    """What the stream itself did in each window."""
    pairs: pd.DataFrame | None = None
    egos: pd.DataFrame | None = None
    top_links: pd.DataFrame | None = None
    graphs: pd.DataFrame | None = None
    movers: pd.DataFrame | None = None

    @classmethod
    def load(cls, folder: str | Path) -> "Result":
        folder = Path(folder)
        summary = load_summary(folder)
        # Format 1 did not list its tables, nor count their rows.
        sizes = summary.get("tables") or {
            "windows": None,
            "predictions": None,
            **{name: None for name in PARQUET_TABLES[:3] if (folder / f"{name}.parquet").exists()},
        }
        tables = {name: _read(folder / _file(name), _table, rows) for name, rows in sizes.items()}
        marginals = _read(folder / MARGINALS, lambda path: archive.read_npz(path.read_bytes()))
        if not {"index", "observed"} <= marginals.keys() or len(marginals["index"]) != summary["windows"]:
            raise _damaged(folder / MARGINALS)
        if (tables["windows"].get("corrector", pd.Series()) == "oracle").sum() != summary["windows"]:
            raise _damaged(folder / "windows.csv")
        return cls(summary, marginals, folder, **tables)

    def write_tables(self, folder: Path) -> None:
        """But for windows.csv, which is there already if it has any row."""
        for name in (name for name, rows in self.summary["tables"].items() if name != "windows" or not rows):
            frame, file = getattr(self, name), io.BytesIO()
            if name in CSV_TABLES:
                frame.to_csv(file, index=False, lineterminator="\n")
            else:
                table = pa.Table.from_pandas(frame, preserve_index=False)
                pq.write_table(table.replace_schema_metadata({PARQUET_MARK: str(FORMAT)}), file)
            archive.write_whole(folder / _file(name), file.getvalue())
        archive.write_whole(folder / MARGINALS, archive.npz(self.marginals))

    def write_summary(self, folder: Path) -> None:
        """Last of all, so that a folder which has one is whole."""
        archive.write_whole(folder / SUMMARY, json.dumps(self.summary, indent=1, allow_nan=False).encode())

    @property
    def correctors(self) -> pd.DataFrame:
        """A row for each corrector: its means over the scored windows."""
        return pd.DataFrame.from_dict(self.summary["correctors"], orient="index").rename_axis("corrector")

    @property
    def links(self) -> pd.DataFrame:
        """A row for each link predictor."""
        return pd.DataFrame.from_dict(self.summary["links"], orient="index").rename_axis("predictor")

    @property
    def failures(self) -> dict[str, str]:
        """What stopped each corrector or predictor that failed."""
        return self.summary["failures"]

    def __repr__(self) -> str:
        return run_summary(dict(self.summary))


def load_summary(folder: Path) -> Any:
    if not (file := folder / SUMMARY).is_file():
        raise DriftsimError(f"{folder} holds no finished run")
    summary = _read(file, lambda path: json.loads(path.read_bytes()))
    if not isinstance(summary, dict) or not isinstance(summary.get("format"), int):
        raise _damaged(file)
    if summary["format"] > FORMAT:
        raise DriftsimError(f"{folder} has format {summary['format']}, which needs a newer driftsim")
    kinds = {"windows": int, "verdict": list} | dict.fromkeys(
        ("settings", "timeline", "period", "correctors", "links", "failures", "bound", "seconds"), dict
    )
    tables = summary.get("tables", dict.fromkeys(REQUIRED))
    listed = isinstance(tables, dict) and set(REQUIRED) <= set(tables) <= {*CSV_TABLES, *PARQUET_TABLES}
    if not (listed and all(isinstance(summary.get(key), kind) for key, kind in kinds.items())):
        raise _damaged(file)
    return summary


def _file(table: str) -> str:
    return f"{table}.csv" if table in CSV_TABLES else f"{table}.parquet"


def _table(path: Path) -> pd.DataFrame:
    if path.suffix != ".csv":
        return pd.read_parquet(path)
    if not (content := path.read_bytes()).endswith(b"\n"):
        raise ValueError("the last row is cut short")
    # Arrow reads every float back to the last bit, which not every version of pandas does.
    options = csv.ConvertOptions(column_types=dict.fromkeys(TEXT_COLUMNS, pa.string()), null_values=[""])
    frame = csv.read_csv(io.BytesIO(content), convert_options=options).to_pandas()
    frame = frame.astype(dict.fromkeys(frame.columns[frame.isna().all() & (len(frame) > 0)], float))
    figures = frame.filter(regex="^window$|_error$|^kl$")
    if "window" not in frame or (len(frame) and figures.select_dtypes(exclude="number").shape[1]):
        raise ValueError("a figure is no number")
    return frame


def _read(path: Path, reader: Callable[[Path], Any], rows: int | None = None) -> Any:
    try:
        content = reader(path)
    except FileNotFoundError:
        raise DriftsimError(f"{path} is missing") from None
    except PermissionError:
        raise
    except (*archive.DAMAGE, OSError, RecursionError):
        raise _damaged(path) from None
    if rows is not None and len(content) != rows:
        raise _damaged(path)
    return content


def _damaged(path: Path) -> DriftsimError:
    return DriftsimError(f"{path} is damaged or cut short")
