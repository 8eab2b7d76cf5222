"""A consumer of raw events, from any number of senders."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from driftsim.streams import columns
from driftsim.streams.columns import EventColumns
from driftsim.streams.mqtt.client import Message, Say, new_name
from driftsim.streams.mqtt.consumer import Consumer, Expected
from driftsim.streams.mqtt.control import Cursor
from driftsim.streams.mqtt.inbox import Inbox
from driftsim.streams.mqtt.messages import Rejected
from driftsim.streams.mqtt.raw_events import EndOfEvents, Numbering, Sent, decode

MOST_MESSAGES, MOST_EVENTS = 250, 20_000
"""In one batch. `publish` waits after 500 messages, and should hear of progress before that."""
MOST_SENDERS = 50
ECHO_PATIENCE = 5.0


@dataclass(frozen=True, eq=False)
class Batch:
    events: EventColumns
    ids: list[str | None] | None
    arrived: float
    """When its last message did, in Unix seconds."""


class EventConsumer(Consumer):
    """`take` each batch, and put it in the journal together with `facts`."""

    takes = "events from window"

    def __init__(self, expected: Expected, inbox: Inbox, index: int, say: Say) -> None:
        super().__init__(expected, inbox, index, say)
        facts = inbox.facts
        self._senders: dict[str, int] = dict(facts.get("senders", {}))
        self.end: dict[str, Any] | None = facts.get("end")
        """The end marker's `time` and `run`, once it has come."""
        self.connected_at, self._unanswered = 0.0, 0
        self._asked_for: dict[str, int] = {}
        self._echo: tuple[bytes, float] | None = None
        self._echoed: tuple[int, float] | None = None

    @property
    def run(self) -> str | None:
        return self.end["run"] if self.end else None

    @property
    def ended(self) -> bool:
        return self.end is not None

    def take(self, timeout: float, closes: Callable[[float], bool]) -> Batch | None:
        """Up to the first message whose time `closes` a window, so that only order makes an event late."""
        self.link.check()
        with self._changed:
            # A trickle is gathered, since each batch is an entry that a restart must read.
            if not self.backlog:
                self._changed.wait_for(lambda: self.backlog >= MOST_MESSAGES, timeout)
        parts: list[Sent] = []
        arrived, count, first, senders = 0.0, 0, self.read, dict(self._senders)
        while self.backlog and not self.ended and self.read - first < MOST_MESSAGES and count < MOST_EVENTS:
            message = self._next()
            try:
                sent = self._admit(
                    decode(self._payload(message), self._expected.timeline, self._expected.written)
                )
            except Rejected as rejected:
                self.complain(rejected.reason, str(rejected))
                continue
            if sent and len(sent.events):
                parts.append(sent)
                arrived, count = message.arrived, count + len(sent.events)
                if closes(float(sent.events.time.max())):
                    break
        if senders != self._senders:
            self.report()
        return _batch(parts, arrived) if parts else None

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"senders": dict(self._senders), "end": self.end}

    def caught_up(self) -> float | None:
        """A time by which all that had reached the broker has been taken, or None until that is known.

        A message to ourselves comes back behind the broker's backlog, and not at all on a dead connection.
        """
        with self._changed:
            if self._echoed:
                if self.read < self._echoed[0]:
                    return None
                (_, sent), self._echoed = self._echoed, None
                return sent
            if not self._echo or abs(time.time() - self._echo[1]) > ECHO_PATIENCE:
                self._unanswered = self._unanswered + 1 if self._echo and self.link.up else 0
                if self._unanswered == 3:
                    self._say(f"Nothing comes back on {self.topics.clock}, so the clock closes no window.")
                self._echo = new_name().encode(), time.time()
                self.link.send(self.topics.clock, self._echo[0], 1)
        return None

    def connected(self) -> None:
        with self._changed:
            self.connected_at, self._echo, self._echoed = time.time(), None, None
        super().connected()

    def received(self, messages: Sequence[Message]) -> None:
        with self._changed:
            super().received(messages)
            echo = self._echo
            if echo and any((m.topic, m.payload) == (self.topics.clock, echo[0]) for m in messages):
                self._echo, self._echoed = None, (self._inbox.last, echo[1])

    def _subscriptions(self) -> list[str]:
        return [*super()._subscriptions(), self.topics.clock]

    def _cursor(self) -> Cursor:
        return replace(super()._cursor(), senders=dict(self._senders))

    def _admit(self, sent: Sent | EndOfEvents) -> Sent | None:
        taken = self._count(sent.numbering) if sent.numbering else 0
        if isinstance(sent, EndOfEvents):
            if not taken:
                self.end = {"time": sent.time, "run": sent.numbering and sent.numbering.run}
            return None
        if sent.faults:
            left_out = f"{sent.faults[0]}. Events left out: {len(sent.faults)}; the others are taken"
            self.complain("malformed", left_out)
        return replace(sent, events=sent.events.take(sent.rows >= taken)) if taken else sent

    def _count(self, numbering: Numbering) -> int:
        """How many of a numbered message's events had been taken before."""
        run, first = numbering.run, numbering.first
        wanted = self._senders.get(run, 0)
        if first > wanted:
            if self._asked_for.get(run) != wanted:
                self._asked_for = {run: wanted}
                self._request()
            raise Rejected("gap", f"run {run!r} must first send its event {wanted:,} again")
        if taken := min(wanted - first, numbering.count):
            self.complain("duplicate", f"run {run!r} has sent these events before", taken)
        with self._changed:
            self._senders.pop(run, None)
            self._senders[run] = max(wanted, first + numbering.count)
            if len(self._senders) > MOST_SENDERS:
                del self._senders[next(iter(self._senders))]
        return taken


def _batch(parts: list[Sent], arrived: float) -> Batch:
    events = parts[0].events if len(parts) == 1 else columns.join([part.events for part in parts])
    if not any(part.ids for part in parts):
        return Batch(events, None, arrived)
    return Batch(events, [name for part in parts for name in part.ids or [None] * len(part.events)], arrived)
