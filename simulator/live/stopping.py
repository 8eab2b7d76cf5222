"""Ctrl-C and SIGTERM as a request to stop at the next safe point."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

TICK = 0.1


class Stop:
    """A plain flag: a signal handler that took a lock could deadlock with the code that it interrupts."""

    asked = False

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.asked and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, TICK))


@contextmanager
def stop_signals() -> Iterator[Stop]:
    """The first signal sets `asked`. A second has its usual effect."""
    stop, in_main = Stop(), threading.current_thread() is threading.main_thread()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        stop.asked = True
        restore()

    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main}
    for number in before:
        signal.signal(number, ask)
    try:
        yield stop
    finally:
        restore()
