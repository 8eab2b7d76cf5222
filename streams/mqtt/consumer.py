"""The receiving end: it puts each message on disk, and tells senders where it stands."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.client import Message, Say, new_name
from driftsim.streams.mqtt.control import BYE, HELLO, Cursor, Topics
from driftsim.streams.mqtt.inbox import Inbox, Stored
from driftsim.streams.mqtt.link import Link
from driftsim.streams.mqtt.messages import REASONS, Rejected
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.timeline import Timeline

BURST, QUIET = 5, 10.0
"""Of one reason, so many rejections are named in a row, and then one in so many seconds."""
FAREWELL_TICKS, FAREWELL_SECONDS = 10, 60


@dataclass(frozen=True)
class Expected:
    """The stream that a model can be scored on, and where it comes from."""

    broker: Broker
    topic: str
    timeline: Timeline
    target: int
    written: EventFormat
    hold_out: bool
    description: dict[str, Any]
    """Passed on to publishers."""


class Consumer:
    """What a stream of windows and one of raw events share. The link's thread calls it too."""

    takes = "window"

    def __init__(self, expected: Expected, inbox: Inbox, index: int, say: Say) -> None:
        """`index` is the first window that is not in the journal."""
        self._expected, self._inbox, self._say, facts = expected, inbox, say, inbox.facts
        self.topics, self._name = Topics(expected.topic), facts.get("name") or new_name()
        before = facts.get("client_id") or f"driftsim{self._name}"
        self._client_id = expected.broker.client_id or before
        if facts and self._client_id != before:
            say(f"This run had the client id {before}. What the broker has kept under that id will not come.")
        self.link = Link(expected.broker, self._client_id, self._subscriptions(), self, say, session=True)
        self.rejected = Counter(dict.fromkeys(REASONS, 0) | facts.get("rejected", {}))
        self.messages, self.index = 0, index
        self.read: int = facts.get("read", 0)
        """The number of the last message that has been read."""
        self._unread: deque[Stored] = deque()
        self._changed = threading.Condition()
        self._ticks = 0
        self._sealed = self._done = self._released = self._greeted = False
        self._named: dict[str, tuple[float, float]] = {}

    @property
    def run(self) -> str | None:
        """That of the sender which can send again, and waits to hear that the run is done."""
        raise NotImplementedError

    @property
    def ended(self) -> bool:
        raise NotImplementedError

    @property
    def wanted(self) -> int:
        """The first window that has not been received whole."""
        return self.index

    @property
    def backlog(self) -> int:
        return self._inbox.last - self.read

    def facts(self) -> dict[str, Any]:
        """What must outlive a restart."""
        own = {"name": self._name, "client_id": self._client_id}
        return own | {"read": self.read, "rejected": dict(self.rejected)}

    def leave(self) -> None:
        """Receive no more, and leave a cursor that says what to send after a restart."""
        self.report()
        self.link.close()

    def seal(self) -> None:
        """The stream has ended, and its journal is about to go: keep nothing more."""
        with self._changed:
            self._sealed = True
            if backlog := self.backlog:
                self.read += backlog
                self.complain("other_run", "it comes after the end marker", backlog)

    def farewell(self, stop: Callable[[], bool]) -> None:
        """Say that the run is done, and give a publisher some seconds on the broker to hear it."""
        self._done, self._ticks, deadline = True, 0, monotonic() + FAREWELL_SECONDS
        self.report()
        with self._changed:
            while self.run and not (self._released or stop()):
                if self._ticks >= FAREWELL_TICKS or monotonic() > deadline:
                    break
                self._changed.wait(0.1)

    def connected(self) -> None:
        if not self._greeted:
            self._greeted = True
            self._say(
                f"Listening on {self.topics.stream} for {self.takes} {self.wanted}, which starts at "
                f"{self._cursor().start} and is {self._expected.timeline.every} wide."
            )
        self._request()
        self.report()

    def tick(self) -> None:
        self._ticks += 1
        self.report()

    def received(self, messages: Sequence[Message]) -> None:
        with self._changed:
            if own := [message for message in messages if message.topic == self.topics.stream]:
                if self._sealed:
                    self.complain("other_run", "it comes after the end marker", len(own))
                else:
                    self._inbox.add(own)
                self.messages += len(own)
            said = {message.payload for message in messages if message.topic == self.topics.publisher}
            if HELLO in said:
                self._request()
            if BYE in said and self._done:
                # A cursor that says "done" is left only for a publisher that has not heard it.
                self._released = True
                self.link.retain(self.topics.cursor, b"")
            self._changed.notify()

    def complain(self, reason: str, detail: str, count: int = 1) -> None:
        self.rejected[reason] += count
        self.name_fault(reason, detail, self.rejected[reason])

    def name_fault(self, reason: str, detail: str, so_far: int) -> None:
        now = monotonic()
        allowance, then = self._named.get(reason, (BURST, now))
        allowance = min(BURST, allowance + (now - then) / QUIET)
        if allowance >= 1:
            allowance -= 1
            self._say(f"Message {self.read:,}, {reason} ({so_far:,} so far): {detail}.")
        self._named[reason] = allowance, now

    def report(self) -> None:
        with self._changed:
            if not self._released:
                cursor = self._cursor().to_bytes()
                self.link.send(self.topics.cursor, cursor)
                self.link.retain(self.topics.cursor, cursor)

    def _subscriptions(self) -> list[str]:
        return [self.topics.stream, self.topics.publisher]

    def _next(self) -> Stored:
        """Only while there is a backlog."""
        if not self._unread:
            self._unread.extend(self._inbox.after(self.read))
        self.read = self._unread[0].number
        return self._unread.popleft()

    def _payload(self, message: Stored) -> bytes:
        if message.retained:
            raise Rejected("retained", "the broker kept it from before, maybe from another run")
        return message.payload

    def _cursor(self) -> Cursor:
        timeline, wanted = self._expected.timeline, self.wanted
        start = timeline.label(timeline.start(wanted))
        state = self.messages, self.ended, self._done, self.backlog or None
        return Cursor(self._name, self.run, timeline.every, self.index, wanted, start, *state)

    def _request(self) -> None:
        with self._changed:
            cursor = replace(self._cursor(), model=self._expected.description)
        self.link.send(self.topics.request, cursor.to_bytes())
