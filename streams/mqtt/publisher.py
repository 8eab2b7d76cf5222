"""The sending end. It keeps no state of its own: it starts, and goes back, to where the consumer asks."""

import queue
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple

from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.client import Message, Say, new_name
from driftsim.streams.mqtt.control import BYE, HELLO, Cursor, Topics
from driftsim.streams.mqtt.link import TICK, Link
from driftsim.streams.mqtt.sequencer import ROOM
from driftsim.streams.mqtt.settings import SMALLEST_PAYLOAD, PublishSettings
from driftsim.streams.mqtt.sources import Parcel, Source

AHEAD_BYTES = ROOM // 8
LOST_AFTER = 0.9
SILENT_TICKS = 6
STRIKES = 3


class _Flight(NamedTuple):
    place: int
    size: int
    longest: int


class Publisher:
    """`cut` turns a consumer's description of its model into what is to be sent."""

    def __init__(
        self,
        broker: Broker,
        topic: str,
        run: str,
        cut: Callable[[dict[str, Any]], Source],
        settings: PublishSettings,
        pace: float,
        say: Say,
        progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._topics, self._run, self._cut, self._settings = Topics(topic), run, cut, settings
        self._pace, self._say, self._progress = pace, say, progress
        client_id = broker.client_id or f"driftsim{new_name()}"
        self._link = Link(broker, client_id, [self._topics.cursor, self._topics.request], self, say)
        self._inbox: queue.SimpleQueue[tuple[Cursor, bool]] = queue.SimpleQueue()
        self._source: Source | None = None
        self._cursor: Cursor | None = None
        self._model: dict[str, Any] | None = None
        self._flights: deque[_Flight] = deque()
        self._pending: Iterator[Parcel] = iter(())
        self._next: Parcel | None = None
        self._limit, self._stuck_at, self._strikes = settings.max_payload, -1, 0
        self._moved = self._due = monotonic()
        self._silence = 0
        """Ticks since the consumer was heard. A clock would count this process's own pauses too."""
        self._last_sent, self._furthest, self._waiting = -1, -1, False

    def run(self) -> bool:
        """Return once the consumer has scored it all: False if it had done so before this publisher came."""
        self._link.open()
        try:
            while True:
                self._link.check()
                with suppress(queue.Empty):
                    wait = self._due - monotonic()
                    timeout = min(TICK, wait if wait > 0 else self._pace or TICK)
                    cursor, retained = self._inbox.get(timeout=timeout)
                    if cursor.done and cursor.run == self._run:
                        self._link.send(self._topics.publisher, BYE, 1)
                        if retained:
                            self._link.retain(self._topics.cursor, b"")
                        return self._source is not None
                    if not retained and self._follow(cursor):
                        return True
                self._send()
        finally:
            self._link.close()

    def connected(self) -> None:
        self._link.send(self._topics.publisher, HELLO)

    def tick(self) -> None:
        self._silence += 1
        if not self._cursor or self._silence > SILENT_TICKS:
            self.connected()
            if not self._waiting:
                self._say(f"Waiting for `driftsim serve` on {self._topics.stream}.")
            self._waiting = True

    def received(self, messages: Sequence[Message]) -> None:
        for message in messages:
            if cursor := Cursor.parse(message.payload):
                self._inbox.put((cursor, message.retained))
                if self._cursor and cursor.consumer == self._cursor.consumer and not message.retained:
                    self._silence = 0

    def _follow(self, cursor: Cursor) -> bool:
        """Act on a live cursor. Return whether all is taken, of a stream that another is to end."""
        last, now = self._cursor, monotonic()
        if last is None or last.consumer != cursor.consumer:
            if cursor.done or not cursor.model or (last and self._silence <= SILENT_TICKS):
                return False
            self._silence, self._furthest, last = 0, -1, None
        self._cursor, self._waiting = cursor, False
        self._check(cursor)
        if cursor.model and cursor.model != self._model:
            self._source, self._model = self._cut(cursor.model), cursor.model
        source = self._source
        assert source
        wanted, safe, pulse = source.progress(cursor)
        if last is None or pulse != source.progress(last).pulse or cursor.backlog or self._link.busy:
            self._moved = now
        unheard = not cursor.ended and self._last_sent >= wanted and now - self._moved > LOST_AFTER
        if last is None or (cursor.model and not cursor.backlog) or unheard:
            self._rewind(wanted, source)
        while self._flights and self._flights[0].place < safe:
            self._flights.popleft()
        self._progress(max(0, min(safe, source.places.stop) - source.places.start))
        ended_by_another = self._settings.events and cursor.ended and cursor.run != self._run
        if ended_by_another and safe < source.places.stop:
            raise DriftsimError(f"another sender has ended the stream, after {safe:,} of these events")
        return (self._settings.keep_open or ended_by_another) and safe >= source.places.stop

    def _check(self, cursor: Cursor) -> None:
        consumer = f"the consumer on {self._topics.stream}"
        if self._settings.events != (cursor.senders is not None):
            takes = "whole windows" if self._settings.events else "raw events"
            raise DriftsimError(f"{consumer} takes {takes}: give --events to both commands, or to neither")
        if not self._settings.events and cursor.run not in (None, self._run):
            raise DriftsimError(
                f"{consumer} is scoring another stream: "
                "publish the same data with the same options, or serve into a new --out"
            )

    def _rewind(self, place: int, source: Source) -> None:
        lost = [flight for flight in self._flights if flight.place >= place]
        self._strikes = self._strikes + 1 if lost and place == self._stuck_at else 1
        stuck = f"{source.unit.capitalize()} {place} does not get through."
        # A broker need not state its limit, and may drop what is over it without a word.
        if self._strikes >= STRIKES and lost[0].longest > SMALLEST_PAYLOAD < self._limit:
            self._limit = max(min(self._limit, lost[0].longest) // 3, SMALLEST_PAYLOAD)
            self._say(f"{stuck} Trying parts of {self._limit:,} bytes.")
        elif self._strikes == 4 * STRIKES:
            self._say(f"{stuck} May this user write to the topic?")
        if (room := self._link.room(self._topics.stream)) < self._limit:
            self._limit = room
            self._say(f"The broker takes no large messages. Trying parts of {room:,} bytes.")
        self._flights = deque(flight for flight in self._flights if flight.place < place)
        self._pending, self._next = source.parcels(place, self._limit), None
        self._last_sent, self._stuck_at, self._moved = -1, place, monotonic()

    def _send(self) -> None:
        source, size = self._source, sum(flight.size for flight in self._flights)
        while source and self._link.up and self._inbox.empty():
            if len(self._flights) >= source.ahead or size >= AHEAD_BYTES:
                return
            self._next = parcel = self._next or next(self._pending, None)
            if not parcel:
                return
            # What is sent again has had its wait.
            if parcel.window is not None and parcel.window > self._furthest:
                if monotonic() < self._due:
                    return
                self._furthest, self._due = parcel.window, monotonic() + self._pace
            if parcel.size > ROOM:
                raise DriftsimError(
                    f"window {parcel.place} takes {parcel.size:,} bytes, over the limit of {ROOM:,}"
                )
            for message in parcel.messages:
                self._link.send(self._topics.stream, message, 1)
            self._flights.append(_Flight(parcel.place, parcel.size, max(map(len, parcel.messages))))
            self._next, self._last_sent, self._moved, size = (
                None,
                parcel.place,
                monotonic(),
                size + parcel.size,
            )
