"""A plug-in that hangs is named, and does not keep a signal from stopping the process."""

import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from types import FrameType

from driftsim.correctors.runtime.guard import Guarded
from driftsim.correctors.runtime.plugins import label_of
from driftsim.simulator.metrics.catalogue import Readings, series
from driftsim.streams.errors import printable

LOOK_EVERY = 0.5
SLOW = 10.0
"""A call is named after so many seconds, and again each time that its length has trebled."""
PATIENCE = 4.0
"""Seconds that one call may go on after a signal."""


class Watchdog:
    """It looks at the engine's stack from a thread of its own, so the engine does nothing for it."""

    def __init__(self) -> None:
        self._engine = threading.get_ident()
        self._call: FrameType | None = None
        self._since, self._say_after, self._longest = 0.0, SLOW, 0.0

    def readings(self) -> Readings:
        return {series("plug_in_call_seconds"): monotonic() - self._since if self._call else 0.0}

    def watch(self, signals: socket.socket) -> None:
        """Until the other end of `signals` is closed. Each byte from it is a signal's number."""
        signals.settimeout(LOOK_EVERY)
        asked = None
        while True:
            with suppress(TimeoutError):
                if not (numbers := signals.recv(64)):
                    return
                if {signal.SIGINT, signal.SIGTERM} & set(numbers):
                    asked = asked or monotonic()
            self._look(asked)

    def _look(self, asked: float | None) -> None:
        frames = [frame for frame, _ in traceback.walk_stack(sys._current_frames()[self._engine])]
        call, now = next(filter(_is_guarded, reversed(frames)), None), monotonic()
        if call is not self._call:
            if self._call and self._call.f_code.co_name != "fit":
                self._longest = max(self._longest, now - self._since)
            self._call, self._since, self._say_after = call, now, max(SLOW, 3 * self._longest)
        if not call:
            return
        seconds = now - self._since
        if asked and now - max(asked, self._since) >= PATIENCE and seconds > 2 * self._longest:
            _say(
                f"driftsim: stopped without results, since {_described(call, frames)} has not returned in "
                f"{seconds:,.0f} s. The same command carries on from what was saved."
            )
            os._exit(1)
        if seconds >= self._say_after:
            self._say_after *= 3
            _say(f"{_described(call, frames)} has not returned in {seconds:,.0f} s. It may be stuck.")


def _is_guarded(frame: FrameType) -> bool:
    """By its name, since reading the variables of a frame that is running can disturb it."""
    return frame.f_code.co_qualname.partition(".")[0] in _guards() and frame.f_code.co_name != "__init__"


def _guards(kind: type = Guarded) -> set[str]:
    return {kind.__name__}.union(*map(_guards, kind.__subclasses__()))


def _described(call: FrameType, frames: list[FrameType]) -> str:
    """The plug-in, and the line of its own file that is running."""
    plug_in, inner = call.f_locals["self"].plug_in, frames[: frames.index(call)]
    if not inner:
        return label_of(plug_in)
    method = inner[-1].f_code
    own = next(frame for frame in inner if frame.f_code.co_filename == method.co_filename)
    return f"{label_of(plug_in)}.{method.co_name} ({Path(method.co_filename).name}, line {own.f_lineno})"


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def watchdog() -> Iterator[Watchdog]:
    """Python runs no signal handler inside a library's own loop, so the watchdog is told directly."""
    dog, (ours, theirs) = Watchdog(), socket.socketpair()
    in_main = threading.current_thread() is threading.main_thread()
    theirs.setblocking(False)
    before = signal.set_wakeup_fd(theirs.fileno()) if in_main else -1
    thread = threading.Thread(target=dog.watch, args=[ours], name="watchdog", daemon=True)
    thread.start()
    try:
        yield dog
    finally:
        if in_main:
            signal.set_wakeup_fd(before)
        theirs.close()
        thread.join()
        ours.close()
