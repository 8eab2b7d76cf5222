"""Messages as they came, on disk from before their acknowledgement until they have been used."""

import json
import sqlite3
import time
import zlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from driftsim.streams.mqtt.client import Message
from driftsim.streams.mqtt.settings import LARGEST_PAYLOAD

FACTS = "intake"
SCHEMA = (
    "CREATE TABLE IF NOT EXISTS inbox (number INTEGER PRIMARY KEY, arrived, retained, payload)",
    # The last message under each packet number, of which MQTT has 65,535.
    "CREATE TABLE IF NOT EXISTS receipts (packet INTEGER PRIMARY KEY, checksum)",
    "CREATE TABLE IF NOT EXISTS window_edges (window INTEGER PRIMARY KEY, hashes)",
)
MOST_READ, MOST_READ_BYTES = 2000, 2**22


class Store(Protocol):
    """A run's journal. A transaction is on disk when it ends, and any thread may begin one."""

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]: ...

    def get(self, name: str) -> Any: ...

    def put(self, name: str, value: str) -> None: ...


class Stored(NamedTuple):
    number: int
    """Counted from 1 over the whole run."""
    arrived: float
    """Unix seconds."""
    retained: bool
    payload: bytes


class Inbox:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.facts: dict[str, Any] = json.loads(store.get(FACTS) or "{}")
        """What the consumer last saved. The messages up to its `read` have been read once."""
        with store.transaction() as db:
            for statement in SCHEMA:
                db.execute(statement)
            (last,) = db.execute("SELECT max(number) FROM inbox").fetchone()
        self.last: int = max(last or 0, self.facts.get("read", 0))

    def add(self, messages: Sequence[Message]) -> None:
        """Leave out any that comes again for want of an acknowledgement, since events need no id."""
        now, query = time.time(), "SELECT 1 FROM receipts WHERE packet = ? AND checksum = ?"
        rows: list[Stored] = []
        receipts = []
        with self._store.transaction() as db:
            for message in messages:
                receipt = message.packet, zlib.crc32(message.payload)
                if not (message.again and db.execute(query, receipt).fetchone()):
                    payload = message.payload[: LARGEST_PAYLOAD + 1]
                    rows.append(Stored(self.last + 1 + len(rows), now, message.retained, payload))
                    receipts.append(receipt)
            db.executemany("INSERT INTO inbox VALUES (?, ?, ?, ?)", rows)
            db.executemany("REPLACE INTO receipts VALUES (?, ?)", receipts)
        self.last += len(rows)

    def after(self, number: int) -> list[Stored]:
        """The next few messages."""
        rows, size = [], 0
        with self._store.transaction() as db:
            found = db.execute("SELECT * FROM inbox WHERE number > ? ORDER BY 1 LIMIT ?", (number, MOST_READ))
            for row in map(Stored._make, found):
                rows.append(row)
                if (size := size + len(row.payload)) >= MOST_READ_BYTES:
                    break
            found.close()
        return rows

    def window_edges(self) -> dict[int, bytes]:
        with self._store.transaction() as db:
            return dict(db.execute("SELECT * FROM window_edges ORDER BY 1"))

    def save(
        self,
        facts: dict[str, Any],
        held: Collection[int] = (),
        edges: Mapping[int, bytes | None] | None = None,
    ) -> None:
        """Store the facts and the changes to `window_edges`, and remove what is read and not `held`."""
        with self._store.transaction() as db:
            self._store.put(FACTS, json.dumps(facts))
            read = db.execute("SELECT number FROM inbox WHERE number <= ?", (facts["read"],)).fetchall()
            db.executemany("DELETE FROM inbox WHERE number = ?", (row for row in read if row[0] not in held))
            for window, hashes in (edges or {}).items():
                db.execute("DELETE FROM window_edges WHERE window = ?", (window,))
                if hashes is not None:
                    db.execute("INSERT INTO window_edges VALUES (?, ?)", (window, hashes))
        self.facts = facts
