"""The records of the scored windows, kept on disk as they come, and the tables that they make."""

import csv
import io
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from driftsim.simulator.engine.task import Record, Row
from driftsim.simulator.runs.journal import Damaged
from driftsim.simulator.runs.ownership import CSV_TABLES, RECORDS, RECORDS_MARK
from driftsim.streams import archive
from driftsim.streams.arrays import Arrays
from driftsim.streams.timeline import Timeline

GROWING = "windows"
"""The one table that is written as the run goes, for those who watch it."""
GROWING_FILE = f"{GROWING}.csv"
EMPTY = {"windows": ["corrector"], "predictions": ["task", "predictor"]}


class Tables:
    """Memory stays flat. A checkpoint holds the files' lengths, and what lies past them is written again."""

    caches = ("_files", "_folder")

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._written = dict.fromkeys((RECORDS, GROWING_FILE), (0, 0))
        """Each file's length and checksum."""
        self._files: dict[str, IO[bytes]] = {}

    def check(self, folder: Path) -> None:
        if not self._whole(folder / RECORDS):
            raise Damaged(folder / RECORDS)

    def open(self, folder: Path | None) -> None:
        """Without a folder, the files have no name, and go when they are closed."""
        self._folder, self._files = folder or Path(tempfile.gettempdir()), {}
        # A spreadsheet may have saved the table in its own way. The records have all that it held.
        if changed := bool(folder and not self._whole(folder / GROWING_FILE)):
            self._written[GROWING_FILE] = 0, 0
        for name, (length, _) in self._written.items():
            with archive.writing(path := self._folder / name):
                file = path.open("a+b", buffering=0) if folder else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                self._files[name] = file
                file.truncate(length)
        if not self._written[RECORDS][0]:
            self._write(RECORDS, RECORDS_MARK)
        for header, _ in self._records() if changed else ():
            self._grow(header["rows"])

    def _whole(self, path: Path) -> bool:
        (left, expected), checksum = self._written[path.name], 0
        with suppress(FileNotFoundError), path.open("rb") as file:
            while block := file.read(min(left, 2**24)):
                left, checksum = left - len(block), zlib.crc32(block, checksum)
        return (left, checksum) == (0, expected)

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
        self._grow(rows)

    def _grow(self, rows: dict[str, list[Row]]) -> None:
        if own := rows.get(GROWING):
            text, header = io.StringIO(), [] if self._written[GROWING_FILE][0] else [own[0].keys()]
            csv.writer(text, lineterminator="\n").writerows([*header, *(row.values() for row in own)])
            self._write(GROWING_FILE, text.getvalue().encode())

    def _write(self, name: str, content: bytes) -> None:
        file, rest, (length, checksum) = self._files[name], memoryview(content), self._written[name]
        with archive.writing(self._folder / name):
            file.seek(length)
            while rest:
                rest = rest[file.write(rest) :]
        self._written[name] = length + len(content), zlib.crc32(content, checksum)

    def before_save(self) -> None:
        with archive.writing(self._folder / RECORDS):
            os.fsync(self._files[RECORDS].fileno())

    def _records(self) -> Iterator[tuple[dict, Arrays]]:
        file, (length, _) = self._files[RECORDS], self._written[RECORDS]
        file.seek(len(RECORDS_MARK))
        while file.tell() < length:
            try:
                yield archive.loads(file.read(min(int.from_bytes(file.read(8)), length)))
            except archive.DAMAGE:
                raise Damaged(self._folder / RECORDS) from None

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
