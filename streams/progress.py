"""Progress bars that do not flood a log."""

import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from threading import Event
from typing import Any

from tqdm import tqdm

ABANDONED: ContextVar[Event | None] = ContextVar("abandoned", default=None)
"""Ctrl-C reaches the main thread alone. Another thread's loop stops when this event of its own is set."""


def progress_bar(items: Iterable[Any] | None, name: str, total: int | None, shown: bool) -> tqdm:
    """It is redrawn often on a terminal, and every ten seconds elsewhere."""
    if items is not None and (abandoned := ABANDONED.get()):
        items = _until(abandoned, items)
    pause = 0.1 if sys.stderr.isatty() else 10
    # The command line spells out control characters, and a bar needs its own.
    file = getattr(sys.stderr, "unfiltered", sys.stderr)
    return tqdm(items, name, total, leave=False, file=file, mininterval=pause, disable=not shown)


def _until(abandoned: Event, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if abandoned.is_set():
            raise KeyboardInterrupt
        yield item
