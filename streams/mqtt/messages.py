"""What every message on a stream's topic has in common: it is JSON, and it may be refused for a reason."""

import json
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.mqtt.settings import LARGEST_PAYLOAD

FORMAT = 2
REASONS = (
    "malformed",
    "oversized",
    "retained",
    "other_run",
    "other_timeline",
    "source_period",
    "duplicate",
    "late",
    "gap",
    "overflow",
)


class Rejected(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass(frozen=True)
class End:
    run: str
    window: int | None
    """The first window that the stream does not have, if the sender says."""


def dumps(content: Any) -> bytes:
    return json.dumps(content, separators=(",", ":"), ensure_ascii=False).encode()


def loads(payload: bytes) -> Any:
    if len(payload) > LARGEST_PAYLOAD:
        raise Rejected("oversized", f"it is over {LARGEST_PAYLOAD:,} bytes: send it in parts")
    try:
        return json.loads(payload)
    except (ValueError, RecursionError):
        raise Rejected("malformed", f"not JSON: {reprlib.repr(payload[:100])}") from None


def need(condition: bool, detail: str) -> None:
    if not condition:
        raise Rejected("malformed", detail)


def need_count(fields: dict[str, Any], name: str) -> None:
    value = fields.get(name, 0)
    need(type(value) is int and 0 <= value <= MAX_WINDOWS, f'"{name}" must be 0 to {MAX_WINDOWS:,}')


def need_unicode(texts: Iterable[str]) -> None:
    """JSON can spell half of a character, which no table can hold."""
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise Rejected("malformed", "an id or a category is not valid Unicode") from None
