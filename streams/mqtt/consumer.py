"""The receiving end: it orders what arrives, and tells the publisher where it stands."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.client import Link, Say
from driftsim.streams.mqtt.control import BYE, HELLO, Cursor, Topics
from driftsim.streams.mqtt.messages import REASONS, Rejected
from driftsim.streams.mqtt.payload import decode
from driftsim.streams.mqtt.sequencer import Binding, Delivery, Sequencer
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.timeline import Timeline

REPORT_EVERY = 16
"""Windows between two cursors, while more are waiting."""
BURST, QUIET = 5, 10.0
"""Of one reason, so many rejections are named in a row, and then one in so many seconds."""
FAREWELL_TICKS, FAREWELL_SECONDS = 10, 60


@dataclass(frozen=True)
class Expected:
    """The stream that a model can be scored on."""

    timeline: Timeline
    target: int
    written: EventFormat
    hold_out: bool
    description: dict[str, Any]
    """Passed on to publishers."""


class Consumer:
    """`take` each delivery, and say when its windows are `scored`. The rest runs on the link's thread."""

    def __init__(
        self,
        broker: Broker,
        topic: str,
        expected: Expected,
        name: str,
        index: int,
        binding: Binding | None,
        max_gap: int,
        say: Say,
    ) -> None:
        """`name` and `binding` must outlive a restart, and `index` is the first window not in the journal."""
        self._topics, self._expected, self._name, self._say = Topics(topic), expected, name, say
        self.sequencer = Sequencer(
            expected.timeline, expected.target, index, binding, max_gap, self._complain
        )
        self.link = Link(broker, [topic, self._topics.publisher], self, say, session=f"driftsim{name}")
        self.rejected = Counter(dict.fromkeys(REASONS, 0))
        self.messages, self.index = 0, index
        self._changed = threading.Condition()
        self._reported, self._asked_for, self._ticks = index, -1, 0
        self._done = self._released = self._greeted = False
        self._named: dict[str, tuple[float, float]] = {}

    def take(self, timeout: float) -> Delivery | None:
        self.link.check()
        with self._changed:
            self._changed.wait_for(lambda: self.sequencer.ready or self.sequencer.ended, timeout)
            return self.sequencer.take() if self.sequencer.ready else None

    @property
    def exhausted(self) -> bool:
        with self._changed:
            return self.sequencer.ended and not self.sequencer.ready

    @property
    def resent(self) -> bool:
        """Whether what has been received will be sent again after a restart, as a run id promises."""
        return bool(self.sequencer.binding and self.sequencer.binding.run)

    def scored(self, index: int) -> None:
        """Every window before `index` is in the journal."""
        self.index = index
        if index >= min(self.sequencer.wanted, self._reported + REPORT_EVERY):
            self._report()

    def leave(self) -> None:
        """Receive no more, and leave a cursor that says what to send after a restart."""
        self._report()
        self.link.close()

    def farewell(self, stop: Callable[[], bool]) -> None:
        """Say that the run is done, and give a publisher some seconds on the broker to hear it."""
        self._done, self._ticks, deadline = True, 0, monotonic() + FAREWELL_SECONDS
        self._report()
        with self._changed:
            while self.resent and not (self._released or stop()):
                if self._ticks >= FAREWELL_TICKS or monotonic() > deadline:
                    break
                self._changed.wait(0.1)

    def connected(self) -> None:
        if not self._greeted:
            timeline, self._greeted = self._expected.timeline, True
            self._say(
                f"Listening on {self._topics.snapshots} for window {self.sequencer.wanted}, which starts at "
                f"{self._cursor().start} and is {timeline.every} wide."
            )
        self._request()
        self._report()

    def tick(self) -> None:
        self._ticks += 1
        self._report()

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic == self._topics.snapshots:
            self._snapshot(payload, retained)
        elif payload == HELLO:
            self._request()
        elif payload == BYE and self._done:
            with self._changed:
                # A cursor that says "done" is left only for a publisher that has not heard it.
                self._released = True
                self.link.send(self._topics.cursor, b"", 1, retain=True)
                self._changed.notify()

    def _snapshot(self, payload: bytes, retained: bool) -> None:
        self.messages += 1
        expected, sequencer = self._expected, self.sequencer
        try:
            if retained:
                raise Rejected("retained", "the broker kept it from before, maybe from another run")
            message = decode(payload, expected.timeline, expected.written, expected.hold_out)
            with self._changed:
                self._changed.notify()
                sequencer.offer(message)
        except Rejected as rejected:
            self._complain(rejected.reason, str(rejected))
            if rejected.reason == "gap" and self._asked_for != sequencer.wanted:
                self._asked_for = sequencer.wanted
                self._request()

    def _complain(self, reason: str, detail: str) -> None:
        self.rejected[reason] += 1
        now = monotonic()
        allowance, then = self._named.get(reason, (BURST, now))
        allowance = min(BURST, allowance + (now - then) / QUIET)
        if allowance >= 1:
            allowance -= 1
            self._say(f"Message {self.messages:,}, {reason} ({self.rejected[reason]:,} so far): {detail}.")
        self._named[reason] = allowance, now

    def _cursor(self) -> Cursor:
        timeline, wanted, binding = self._expected.timeline, self.sequencer.wanted, self.sequencer.binding
        start, run = timeline.label(timeline.start(wanted)), binding.run if binding else None
        state = self.messages, self.sequencer.ended, self._done
        return Cursor(self._name, run, timeline.every, self.index, wanted, start, *state)

    def _report(self) -> None:
        with self._changed:
            if not self._released:
                self._reported = self.index
                self.link.send(self._topics.cursor, self._cursor().to_bytes(), retain=True)

    def _request(self) -> None:
        cursor = replace(self._cursor(), model=self._expected.description)
        self.link.send(self._topics.request, cursor.to_bytes())
