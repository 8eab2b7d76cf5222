"""The records of the scored windows, kept on disk as they come, and the tables that they make."""

import csv
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from driftsim.simulator.engine.task import Record, Row
from driftsim.simulator.runs.ownership import CSV_TABLES, RECORDS, RECORDS_MARK
from driftsim.streams import archive
from driftsim.streams.arrays import Arrays
from driftsim.streams.errors import DriftsimError
from driftsim.streams.timeline import Timeline

GROWING = "windows"
"""The one table that is written as the run goes, for those who watch it."""
EMPTY = {"windows": ["corrector"], "predictions": ["task", "predictor"]}


class Tables:
    """Memory stays flat. A checkpoint holds the files' lengths, and what lies past them is written again."""

    caches = ("_files",)

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._lengths = {RECORDS: 0, f"{GROWING}.csv": 0}
        self._files: dict[str, IO[bytes]] = {}

    def open(self, folder: Path | None) -> None:
        """Without a folder, the files have no name, and go when they are closed."""
        self._folder, self._files = str(folder or tempfile.gettempdir()), {}
        for name, length in self._lengths.items():
            with archive.writing(path := Path(self._folder, name)):
                file = path.open("a+b", buffering=0) if folder else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                self._files[name] = file
                if file.seek(0, os.SEEK_END) < length:
                    raise DriftsimError(
                        f"{path} is cut short, so its run cannot go on: --overwrite starts afresh"
                    )
                file.truncate(length)
        if not self._lengths[RECORDS]:
            self._write(RECORDS, RECORDS_MARK)

    def add(self, record: Record) -> None:
        if not (any(record.rows.values()) or record.frames):
            return
        shared = {"window": record.span.index, "start": self._timeline.label(record.span.start)}
        rows = {name: [shared | row for row in own] for name, own in record.rows.items() if own}
        arrays = {
            name: np.frombuffer(frame.to_parquet(index=False), np.uint8)
            for name, frame in record.frames.items()
        }
        if record.marginals:
            arrays["marginals"] = np.array(list(record.marginals.values()))
        content = archive.dumps({**shared, "rows": rows, "marginals": list(record.marginals)}, arrays)
        self._write(RECORDS, len(content).to_bytes(8) + content)
        if growing := rows.get(GROWING):
            text, name = io.StringIO(), f"{GROWING}.csv"
            header = [] if self._lengths[name] else [growing[0].keys()]
            csv.writer(text, lineterminator="\n").writerows([*header, *(row.values() for row in growing)])
            self._write(name, text.getvalue().encode())

    def _write(self, name: str, content: bytes) -> None:
        file, rest = self._files[name], memoryview(content)
        with archive.writing(Path(self._folder, name)):
            file.seek(self._lengths[name])
            while rest:
                rest = rest[file.write(rest) :]
        self._lengths[name] += len(content)

    def before_save(self) -> None:
        for name, file in self._files.items():
            with archive.writing(Path(self._folder, name)):
                os.fsync(file.fileno())

    def _records(self) -> Iterator[tuple[dict, Arrays]]:
        file = self._files[RECORDS]
        file.seek(len(RECORDS_MARK))
        while file.tell() < self._lengths[RECORDS]:
            try:
                yield archive.loads(file.read(min(int.from_bytes(file.read(8)), self._lengths[RECORDS])))
            except archive.DAMAGE:
                raise DriftsimError(f"{Path(self._folder, RECORDS)} is damaged") from None

    def read(self) -> tuple[dict[str, pd.DataFrame], Arrays]:
        """Each table that has rows, and the marginals. A corrector that has failed has NaN from then on."""
        rows: dict[str, list[Row]] = {name: [] for name in CSV_TABLES}
        frames: dict[str, list[pd.DataFrame]] = {}
        marginals: dict[int, Arrays] = {}
        for header, arrays in self._records():
            for name, own in header["rows"].items():
                rows[name] += own
            if header["marginals"]:
                marginals[header["window"]] = dict(
                    zip(header["marginals"], arrays.pop("marginals"), strict=True)
                )
            for name, content in arrays.items():
                frames.setdefault(name, []).append(pd.read_parquet(io.BytesIO(content.tobytes())))
        tables = {name: _frame(name, own) for name, own in rows.items() if own or name in EMPTY}
        tables |= {name: pd.concat(parts, ignore_index=True) for name, parts in frames.items()}
        first = next(iter(marginals.values()), {"observed": np.empty(0), "forecast": np.empty(0)})
        missing = np.full(len(first["observed"]), np.nan)
        stacked = {
            name: np.reshape(
                [own.get(name, missing) for own in marginals.values()], (len(marginals), len(missing))
            )
            for name in first
        }
        return tables, {"index": np.array(list(marginals), np.int64), **stacked}

    def close(self) -> None:
        for file in (self._files or {}).values():
            with suppress(OSError):
                file.close()


def _frame(name: str, rows: list[Row]) -> pd.DataFrame:
    """With the types that reading its CSV file gives."""
    if not rows:
        return pd.DataFrame(columns=["window", "start", *EMPTY[name]])
    frame = pd.DataFrame(rows)
    return frame.astype(dict.fromkeys(frame.columns[frame.isna().all()], float))
