"""What a deployment has been given since its last checkpoint, and that checkpoint."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from driftsim.simulator.runs.format_1 import upgrade_windows
from driftsim.streams import archive
from driftsim.streams.codec import Encoded
from driftsim.streams.errors import DriftsimError

FORMAT = 2
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value)",
    "CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY AUTOINCREMENT, content BLOB)",
    "CREATE TABLE IF NOT EXISTS checkpoint (piece INTEGER PRIMARY KEY, content BLOB)",
    f"PRAGMA user_version = {FORMAT}",
)
PIECE = 2**26
"""SQLite takes no value over a gigabyte."""


class Damaged(DriftsimError):
    """A file that resuming needs cannot be used."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged, so its run cannot go on: --overwrite starts afresh")


class Journal:
    """One SQLite file, so each write is whole or absent. It is locked for as long as it is open."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        # So that a folder which cannot be written is named as such, in the system's words.
        with archive.writing(path):
            path.touch()
        self._db = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
        try:
            with self._errors():
                self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
                self._db.executescript(f"PRAGMA synchronous = FULL; PRAGMA journal_size_limit = {PIECE}")
                (self._format,) = self._db.execute("PRAGMA user_version").fetchone()
                if self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise Damaged(path)
            if self._format > FORMAT:
                raise DriftsimError(f"{path} was written by a newer driftsim")
            if not self._format:
                self.upgrade()
        except DriftsimError:
            self._db.close()
            raise

    def upgrade(self) -> None:
        """Bring the file to today's format, once it is known to be this run's."""
        if self._format == FORMAT:
            return
        with self.transaction():
            for statement in SCHEMA:
                self._db.execute(statement)
            if self._format == 1:
                for entry in upgrade_windows(self._db.execute("SELECT * FROM windows ORDER BY window")):
                    self._insert(entry)
                self._db.execute("DROP TABLE windows")
                self._db.execute("DELETE FROM facts WHERE name = 'checkpoint'")
        self._format = FORMAT

    def wait_for_disk(self, wait: bool) -> None:
        """Without waiting, a write survives the end of the process but perhaps not a power cut."""
        with self._lock:
            self._db.execute(f"PRAGMA synchronous = {'FULL' if wait else 'NORMAL'}")

    def get(self, name: str) -> Any:
        with self._errors():
            row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def put(self, name: str, value: str | int) -> None:
        with self._errors():
            self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def append(self, entry: Encoded, facts: Mapping[str, str] | None = None) -> None:
        """The entry, and with it or not at all, these facts."""
        with self.transaction():
            self._insert(entry)
            for name, value in (facts or {}).items():
                self.put(name, value)

    def replace_last(self, count: int, entry: Encoded) -> None:
        with self.transaction():
            latest = "SELECT number FROM entries ORDER BY number DESC LIMIT ?"
            self._db.execute(f"DELETE FROM entries WHERE number IN ({latest})", (count,))
            self._insert(entry)

    def entries(self, checkpointed: bool) -> Iterator[Encoded]:
        """Those that the checkpoint covers, if they were kept, or else the later ones."""
        covered = self.get("covered") or 0
        number, last = (0, covered) if checkpointed else (covered, 2**62)
        query = "SELECT * FROM entries WHERE number > ? AND number <= ? ORDER BY number LIMIT 1"
        while True:
            with self._errors():
                if not (row := self._db.execute(query, (number, last)).fetchone()):
                    return
                number, entry = row[0], archive.loads(row[1])
            yield entry

    def save_checkpoint(self, state: bytes, keep_entries: bool) -> None:
        """`state` follows from all the entries so far."""
        pieces = ((at, memoryview(state)[at : at + PIECE]) for at in range(0, len(state), PIECE))
        with self.transaction():
            self._db.execute("DELETE FROM checkpoint")
            self._db.executemany("INSERT INTO checkpoint VALUES (?, ?)", pieces)
            (last,) = self._db.execute("SELECT max(number) FROM entries").fetchone()
            if last:
                self.put("covered", last)
            if not keep_entries:
                self._db.execute("DELETE FROM entries")

    def checkpoint(self) -> bytes:
        with self._errors():
            return b"".join(
                row[0] for row in self._db.execute("SELECT content FROM checkpoint ORDER BY piece")
            )

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _insert(self, entry: Encoded) -> None:
        self._db.execute("INSERT INTO entries (content) VALUES (?)", (archive.dumps(*entry),))

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._errors(), self._db:
            self._db.execute("BEGIN")
            yield self._db

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise DriftsimError(f"another run is writing to {self.path.parent}") from None
            if error.sqlite_errorcode == sqlite3.SQLITE_ERROR:
                raise Damaged(self.path) from None
            raise DriftsimError(f"cannot write {self.path}: {error}") from None
        except (sqlite3.DatabaseError, *archive.DAMAGE):
            raise Damaged(self.path) from None
