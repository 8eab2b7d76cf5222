"""The sending end. It keeps no state of its own: it starts, and goes back, to where the consumer asks."""

import queue
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.client import TICK, Link, Say
from driftsim.streams.mqtt.control import BYE, HELLO, Cursor, Topics
from driftsim.streams.mqtt.messages import FORMAT, dumps
from driftsim.streams.mqtt.payload import encode, footprint
from driftsim.streams.mqtt.sequencer import ROOM
from driftsim.streams.mqtt.settings import SMALLEST_PAYLOAD, PublishSettings
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

AHEAD, AHEAD_BYTES = 64, ROOM // 8
"""How far the publisher runs ahead of the journal. A broker's default queue is 1,000 messages."""
LOST_AFTER = 0.9
SILENT_TICKS = 6
STRIKES = 3


@dataclass(frozen=True)
class Source:
    timeline: Timeline
    bipartite: bool
    score_from: int
    count: int
    snapshots: Callable[[int], Iterator[Snapshot]]
    """From this window to `count`, the empty ones too."""


@dataclass(frozen=True)
class _Flight:
    window: int
    size: int
    longest: int


class Publisher:
    """`cut` turns a consumer's description of its model into the snapshots to send."""

    def __init__(
        self,
        broker: Broker,
        topic: str,
        run: str,
        cut: Callable[[dict[str, Any]], Source],
        settings: PublishSettings,
        pace: float,
        say: Say,
        progress: Callable[[int, Source], None] = lambda *_: None,
    ) -> None:
        self._topics, self._run, self._cut, self._settings = Topics(topic), run, cut, settings
        self._pace, self._say, self._progress = pace, say, progress
        self._link = Link(broker, [self._topics.cursor, self._topics.request], self, say)
        self._inbox: queue.SimpleQueue[tuple[Cursor, bool]] = queue.SimpleQueue()
        self._source: Source | None = None
        self._cursor: Cursor | None = None
        self._model: dict[str, Any] | None = None
        self._flights: deque[_Flight] = deque()
        self._pending: Iterator[tuple[int, list[bytes], int]] = iter(())
        self._limit, self._stuck_at, self._strikes = settings.max_payload, -1, 0
        self._moved = self._due = monotonic()
        self._silence = 0
        """Ticks since the consumer was heard. A clock would count this process's own pauses too."""
        self._furthest, self._waiting = -1, False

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
                        self._link.send(self._topics.cursor, b"", 1, retain=True)
                        return self._source is not None
                    if not (retained or cursor.done) and self._follow(cursor):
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
                self._say(f"Waiting for `driftsim serve` on {self._topics.snapshots}.")
            self._waiting = True

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        if cursor := Cursor.parse(payload):
            self._inbox.put((cursor, retained))
            if self._cursor and cursor.consumer == self._cursor.consumer and not retained:
                self._silence = 0

    def _follow(self, cursor: Cursor) -> bool:
        """Act on a live cursor. Return whether a stream that stays open has all been scored."""
        last, now = self._cursor, monotonic()
        if last is None or last.consumer != cursor.consumer:
            if not cursor.model or (last and self._silence <= SILENT_TICKS):
                return False
            self._silence, self._furthest = 0, -1
        self._cursor, self._waiting = cursor, False
        if cursor.run not in (None, self._run):
            raise DriftsimError(
                f"the consumer on {self._topics.snapshots} is scoring another stream: "
                "publish the same data with the same options, or serve into a new --out"
            )
        if cursor.model and cursor.model != self._model:
            self._source, self._model = self._cut(cursor.model), cursor.model
        assert self._source
        if last is None or cursor.messages != last.messages or self._link.busy:
            self._moved = now
        unheard = not cursor.ended and any(flight.window >= cursor.window for flight in self._flights)
        if cursor.model or (unheard and now - self._moved > LOST_AFTER):
            self._rewind(cursor.window, self._source)
        while self._flights and self._flights[0].window < cursor.scored:
            self._flights.popleft()
        self._progress(cursor.scored, self._source)
        return self._settings.keep_open and cursor.scored >= self._source.count

    def _rewind(self, window: int, source: Source) -> None:
        lost = [flight for flight in self._flights if flight.window >= window]
        self._strikes = self._strikes + 1 if lost and window == self._stuck_at else 1
        # In MQTT 3.1.1 a broker does not state its limit, and may drop what is over it without a word.
        if self._strikes >= STRIKES and lost[0].longest > SMALLEST_PAYLOAD < self._limit:
            self._limit = max(min(self._limit, lost[0].longest) // 3, SMALLEST_PAYLOAD)
            self._say(f"Window {lost[0].window} does not get through. Trying parts of {self._limit:,} bytes.")
        elif self._strikes == 4 * STRIKES:
            self._say(f"Window {lost[0].window} does not get through. May this user write to the topic?")
        self._flights = deque(flight for flight in self._flights if flight.window < window)
        self._pending, self._stuck_at, self._moved = self._messages(window, source), window, monotonic()

    def _messages(self, first: int, source: Source) -> Iterator[tuple[int, list[bytes], int]]:
        """Each window, its messages, and the most ids that they can hold between them."""
        header = {"run": self._run, "every": source.timeline.every, "score_from": source.score_from}
        for snapshot in source.snapshots(first):
            index = snapshot.index
            if (
                len(snapshot.edges)
                or index == source.count - 1
                or (self._pace and index >= source.score_from)
            ):
                skipped = {"empty_before": index - first} if index > first else {}
                messages = encode(snapshot, header | skipped, source.bipartite, self._limit)
                yield index, messages, min(2 * len(snapshot.columns), len(messages) * len(snapshot.nodes))
                first = index + 1
        if not self._settings.keep_open:
            yield (
                source.count,
                [dumps({"format": FORMAT, "run": self._run, "end": True, "window": source.count})],
                0,
            )

    def _send(self) -> None:
        while self._source and self._link.up and self._inbox.empty() and monotonic() >= self._due:
            if len(self._flights) >= AHEAD or sum(flight.size for flight in self._flights) >= AHEAD_BYTES:
                return
            window, messages, ids = next(self._pending, (0, [], 0))
            if not messages:
                return
            size = footprint(messages, ids)
            if size > ROOM:
                raise DriftsimError(f"window {window} takes {size:,} bytes, over the limit of {ROOM:,}")
            for message in messages:
                self._link.send(self._topics.snapshots, message, 1)
            self._flights.append(_Flight(window, size, max(map(len, messages))))
            self._moved = monotonic()
            # What is sent again has had its wait.
            if window > self._furthest and window >= self._source.score_from:
                self._furthest, self._due = window, monotonic() + self._pace
