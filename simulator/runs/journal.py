"""The log of snapshots and the checkpoint from which an interrupted run resumes."""

import io
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from driftsim.simulator.analysis.errors import Errors
from driftsim.simulator.engine.records import Egos, Record, Scores
from driftsim.streams import archive
from driftsim.streams.arrays import Arrays
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot

FORMAT = 1
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS windows (
    window INTEGER PRIMARY KEY, header TEXT, edges BLOB, held_out BLOB, marginals BLOB, egos BLOB, pairs BLOB
);
PRAGMA user_version = {FORMAT};
"""


class Journal:
    """One SQLite file, so each write is whole or absent. It is locked for as long as it is open."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # So that a folder which cannot be written is named as such, in the system's words.
        path.touch()
        self._db = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
            )
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise DriftsimError(f"{path} was written by a newer driftsim")
            self._db.executescript(SCHEMA)
        except sqlite3.DatabaseError as error:
            self._db.close()
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise DriftsimError(
                f"another run is writing to {path.parent}" if busy else f"cannot use {path}: {error}"
            ) from None

    def get(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def put(self, name: str, value: str | bytes) -> None:
        self._write("REPLACE INTO facts VALUES (?, ?)", name, value)

    def _write(self, statement: str, *values: Any) -> None:
        try:
            self._db.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise DriftsimError(f"cannot write to {self._path}: {error}") from None

    def clear(self) -> None:
        self._db.executescript("BEGIN; DELETE FROM facts; DELETE FROM windows; COMMIT")

    def checkpoint(self, index: int, failures: dict[str, str], state: Arrays) -> None:
        """The correctors' state once window `index` is in the log, and the predictors that have failed."""
        self.put("checkpoint", archive.dumps({"index": index, "failures": failures}, state))

    def last_checkpoint(self) -> tuple[int, dict[str, str], Arrays] | None:
        if not isinstance(stored := self.get("checkpoint"), bytes):
            return None
        header, state = archive.loads(stored)
        return header["index"], header["failures"], state

    def append(self, snapshot: Snapshot, record: Record | None) -> None:
        """A window without a record was only learnt from."""
        header = {
            "span": (snapshot.start, snapshot.end),
            "nodes": snapshot.nodes.tolist(),
            "rows": record and record.predictions,
        }
        marginals = egos = None
        if record and (scores := record.scores) and record.egos:
            header |= {"pool": scores.pool, "targets": list(scores.targets), "rosters": record.egos.rosters}
            header["errors"] = {name: astuple(errors) for name, errors in scores.errors.items()}
            vectors = [scores.observed, scores.forecast, *scores.generated.values(), *scores.targets.values()]
            marginals, egos = (
                np.array(vectors).tobytes(),
                np.packbits(list(record.egos.tokens.values())).tobytes(),
            )
        held_out = None if snapshot.held_out is None else snapshot.held_out.tobytes()
        pairs = None if record is None or record.pairs is None else record.pairs.to_parquet()
        row = (snapshot.index, json.dumps(header), snapshot.edges.tobytes(), held_out, marginals, egos, pairs)
        self._write("REPLACE INTO windows VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def entries(self) -> Iterator[tuple[Snapshot, Record | None]]:
        """One query for each, so that the caller may write as it goes."""
        query, index = "SELECT * FROM windows WHERE window > ? ORDER BY window LIMIT 1", -1
        while row := self._db.execute(query, (index,)).fetchone():
            index, text, edges, held_out, marginals, bits, pairs = row
            header, ends = json.loads(text), np.frombuffer(edges, np.int32).reshape(-1, 2)
            marks, (start, end) = None if held_out is None else np.frombuffer(held_out, bool), header["span"]
            scores, egos = _scores(header, marginals, bits) if marginals else (None, None)
            table = None if pairs is None else pd.read_parquet(io.BytesIO(pairs))
            snapshot = Snapshot(index, start, end, np.array(header["nodes"], object), ends, marks)
            record = Record(index, start, end, len(ends), scores, egos, header["rows"], table)
            yield snapshot, None if header["rows"] is None else record

    def close(self) -> None:
        self._db.close()


def _scores(header: dict, marginals: bytes, bits: bytes) -> tuple[Scores, Egos]:
    names, rosters = list(header["errors"]), header["rosters"]
    observed, forecast, *vectors = np.frombuffer(marginals).reshape(
        2 + len(names) + len(header["targets"]), -1
    )
    generated = dict(zip(names, vectors, strict=False))
    targets = dict(zip(header["targets"], vectors[len(names) :], strict=True))
    errors = {name: Errors(*values) for name, values in header["errors"].items()}
    shape = (1 + len(names), len(rosters), len(observed))
    tokens = np.unpackbits(np.frombuffer(bits, np.uint8), count=int(np.prod(shape))).view(bool).reshape(shape)
    egos = Egos(rosters, dict(zip(["observed", *names], tokens, strict=True)))
    return Scores(header["pool"], observed, forecast, generated, targets, errors), egos
