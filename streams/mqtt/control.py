"""What a consumer and a publisher tell each other, beside the snapshots."""

import json
from dataclasses import dataclass, fields
from typing import Any

from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.mqtt.messages import dumps

HELLO, BYE = b"hello", b"bye"
FORMAT = 1
"""Of a cursor, which scripts read."""


class Topics:
    def __init__(self, topic: str) -> None:
        self.snapshots = topic
        self.cursor, self.request, self.publisher = (
            f"{topic}/{n}" for n in ("cursor", "request", "publisher")
        )


@dataclass(frozen=True)
class Cursor:
    """Where a consumer stands."""

    consumer: str
    run: str | None
    every: str
    scored: int
    """Every window before this one is in the journal."""
    window: int
    """The window that it wants next."""
    start: str
    messages: int
    """How many it has received, which shows a publisher that the parts of a long window are arriving."""
    ended: bool
    """It has the end marker, and every window before it."""
    done: bool
    """It has written the results."""
    model: dict[str, Any] | None = None
    """In a request alone: what a publisher needs to cut its data as the model expects."""

    def to_bytes(self) -> bytes:
        return dumps({"format": FORMAT} | {k: v for k, v in vars(self).items() if k != "model" or v})

    @classmethod
    def parse(cls, payload: bytes) -> "Cursor | None":
        """None for anything else that is on the topic."""
        try:
            stored = json.loads(payload)
            cursor = cls(**{spec.name: stored.get(spec.name) for spec in fields(cls)})
        except (ValueError, AttributeError, RecursionError):
            return None
        places = all(type(n) is int and 0 <= n <= MAX_WINDOWS + 1 for n in (cursor.scored, cursor.window))
        return cursor if places and stored.get("format") == FORMAT else None
