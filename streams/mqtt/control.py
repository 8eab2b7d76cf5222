"""What a consumer and a publisher tell each other, beside the stream itself."""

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
        self.stream = topic
        self.cursor, self.request, self.publisher, self.predictions, self.clock = (
            f"{topic}/{name}" for name in ("cursor", "request", "publisher", "predictions", "clock")
        )


@dataclass(frozen=True)
class Cursor:
    """Where a consumer stands. A field that is at its default is left out of the message."""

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
    backlog: int | None = None
    """Messages that are on disk and have not been read yet."""
    senders: dict[str, int] | None = None
    """If it takes raw events: for each run of `publish`, how many it has taken."""
    model: dict[str, Any] | None = None
    """In a request alone: what a publisher needs to cut its data as the model expects."""

    def to_bytes(self) -> bytes:
        unset = {spec.name for spec in fields(self) if spec.default is getattr(self, spec.name)}
        return dumps({"format": FORMAT} | {name: v for name, v in vars(self).items() if name not in unset})

    @classmethod
    def parse(cls, payload: bytes) -> "Cursor | None":
        """None for anything else that is on the topic."""
        try:
            stored = json.loads(payload)
            cursor = cls(**{spec.name: stored.get(spec.name) for spec in fields(cls)})
            taken = all(type(n) is int and n >= 0 for n in (cursor.senders or {}).values())
        except (ValueError, AttributeError, RecursionError):
            return None
        places = all(type(n) is int and 0 <= n <= MAX_WINDOWS + 1 for n in (cursor.scored, cursor.window))
        return cursor if places and taken and stored.get("format") == FORMAT else None
