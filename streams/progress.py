"""Progress bars that do not flood a log."""

import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from threading import Event
from typing import Any

from tqdm import tqdm

LOG_SECONDS = 10
ABANDONED: ContextVar[Event | None] = ContextVar("abandoned", default=None)
"""Ctrl-C reaches the main thread alone. Another thread's loop stops when this event of its own is set."""


class LoggedProgress(tqdm):
    """Whole lines, since a log has no cursor to move."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None and self.n:
            total = f" of {self.total:,}" if self.total else ""
            sys.stderr.write(f"{self.desc}: {self.n:,}{total}\n")

    def clear(self, nolock: bool = False) -> None:
        pass


def progress_bar(items: Iterable[Any] | None, name: str, total: int | None, shown: bool) -> tqdm:
    """A bar on a terminal, and elsewhere a line every ten seconds."""
    if items is not None and (abandoned := ABANDONED.get()):
        items = _until(abandoned, items)
    kind, pause = (tqdm, 0.1) if sys.stderr.isatty() else (LoggedProgress, LOG_SECONDS)
    # The command line spells out control characters, and a bar needs its own.
    file = getattr(sys.stderr, "unfiltered", sys.stderr)
    return kind(items, name, total, leave=False, file=file, mininterval=pause, disable=not shown)


def _until(abandoned: Event, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if abandoned.is_set():
            raise KeyboardInterrupt
        yield item
