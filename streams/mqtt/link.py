"""A connection that keeps coming back, on a thread of its own so that it never waits for a model."""

import asyncio
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from time import monotonic
from typing import Protocol

from driftsim.streams.mqtt import client
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.client import Connection, Message, Say, Trouble
from driftsim.streams.mqtt.retainer import Retainer
from driftsim.streams.mqtt.settings import SMALLEST_PAYLOAD

TICK = 0.5
STEADY, LONGEST_PAUSE = 5.0, 30.0
"""Each connection in a row that lasts less than STEADY seconds doubles the pause before the next."""
MOST_KEPT = 1000
HEADER = 16
"""What a packet holds besides its topic and its payload, at most."""

Letter = tuple[str, bytes, int]


class Listener(Protocol):
    """Called on the link's thread."""

    def connected(self) -> None: ...

    def received(self, messages: Sequence[Message]) -> None:
        """They are acknowledged when it returns. If it raises, they are not, and the link closes."""

    def tick(self) -> None:
        """Every TICK seconds, while connected."""


class Link:
    """With a `session`, the broker keeps messages while the link is down."""

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        topics: Sequence[str],
        listener: Listener,
        say: Say,
        session: bool = False,
    ) -> None:
        self._broker, self._topics, self._listener, self._say = broker, topics, listener, say
        self._client_id, self._session, self._forget = client_id, session, False
        self._outbox: asyncio.Queue[Letter] | None = None
        self._kept: deque[Letter] = deque(maxlen=MOST_KEPT)
        self._thread = threading.Thread(target=lambda: client.run(self._live()), name="mqtt", daemon=True)
        self._started, self._closing = threading.Event(), asyncio.Event()
        self._failure: BaseException | None = None
        self._retainer = Retainer(say)
        self._said: set[str] = set()
        self._largest = self._guess = client.FOR_EVER
        self.losses = self._passed = self._strikes = 0

    def open(self) -> None:
        self._thread.start()
        self._started.wait()

    @property
    def up(self) -> bool:
        return self._outbox is not None

    @property
    def busy(self) -> bool:
        return bool((outbox := self._outbox) and outbox.qsize())

    def room(self, topic: str) -> int:
        """The longest payload that the broker takes, as far as it has said or shown."""
        return min(self._largest - len(topic.encode()) - HEADER, self._guess)

    def check(self) -> None:
        """Raise a fault of the link's own thread, which would otherwise pass for silence."""
        if self._failure:
            raise self._failure

    def send(self, topic: str, payload: bytes, qos: int = 0, keep: bool = False) -> None:
        """While the link is down it is dropped, unless it is to `keep`. The protocol sends again."""
        if len(payload) + len(topic.encode()) + HEADER > self._largest:
            self._say_once(
                f"The broker takes only {self._largest:,} bytes: too few for a message on {topic}."
            )
        elif outbox := self._outbox:
            with suppress(RuntimeError):  # the loop has just closed
                self._loop.call_soon_threadsafe(outbox.put_nowait, (topic, payload, qos))
        elif keep:
            self._kept.append((topic, payload, qos))

    def retain(self, topic: str, payload: bytes) -> None:
        """Have the broker keep this, within a second, unless something newer comes first."""
        self._retainer.latest = topic, payload

    def close(self, forget: bool = False) -> None:
        """Send what is left and disconnect. With `forget`, the broker drops the session."""
        if self._thread.is_alive():
            self._forget = forget
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join(6)

    def _say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self._say(line)

    async def _live(self) -> None:
        self._loop, lost_at, brief = asyncio.get_running_loop(), monotonic(), 0
        self._started.set()
        while not self._closing.is_set():
            began, trouble = monotonic(), None
            try:
                await self._keep_up()
            except* Trouble as errors:
                trouble = _first(errors)
            except* Exception as errors:
                self._fail(_first(errors))
            was_up, self._outbox = self.up, None
            if trouble and (was_up or not self.losses):
                self.losses, lost_at = self.losses + 1, monotonic()
                brief = 0 if self._guess_limit(self._connection) or lost_at - began >= STEADY else brief + 1
                self._say(f"Lost the broker at {self._broker}: {str(trouble).rstrip('.')}. Reconnecting.")
                if brief == 5:
                    self._say(
                        "The broker keeps hanging up. Another client may have the id "
                        f"{self._client_id}, or a message may be too large or on a topic that is not allowed."
                    )
            pause = min(0.05 * 2 ** min(brief, 10), LONGEST_PAUSE) if was_up else 0
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._closing.wait(), max(pause, client.pause_after(monotonic() - lost_at))
                )
        if self._forget:
            with suppress(Trouble):
                await client.visit(self._broker, self._client_id, session=False)

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._closing.set()

    def _guess_limit(self, connection: Connection) -> bool:
        """A broker may hang up on what is over a limit that it never states. Return whether to try less."""
        self._passed, longest = (
            max(self._passed, connection.confirmed),
            max(connection.unconfirmed, default=0),
        )
        self._strikes = self._strikes + 1 if longest > max(self._passed, SMALLEST_PAYLOAD) else 0
        if self._strikes < 2 or (guess := max(longest // 3, self._passed, SMALLEST_PAYLOAD)) >= self._guess:
            return False
        self._guess, self._strikes = guess, 0
        return True

    async def _keep_up(self) -> None:
        """A connection that has missed messages stays open until the next has taken its session over.

        A broker drops what comes for a client that is away with a full queue.
        """
        async with AsyncExitStack() as earlier:
            while not self._closing.is_set():
                self._connection = connection = Connection(self._broker, self._client_id, self._session)
                try:
                    async with AsyncExitStack() as own:
                        await own.enter_async_context(connection.open())
                        await earlier.aclose()
                        await self._use(connection)
                        earlier.push_async_exit(own.pop_all())
                finally:
                    # A broker that has been killed may have lost these.
                    self._hand_over(connection)

    async def _use(self, connection: Connection) -> None:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in (connection.watch(), self._gather(connection))]
            ends = [group.create_task(work) for work in (self._talk(connection), connection.missed.wait())]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks + ends:
                task.cancel()

    async def _talk(self, connection: Connection) -> None:
        await connection.subscribe(self._topics)
        if self.losses and not self.up:
            self._say(f"Back on the broker at {self._broker}.")
        self._outbox = outbox = self._outbox or asyncio.Queue()
        self._largest = connection.largest
        self._listener.connected()
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_post(connection, outbox)) for _ in range(client.MOST_UNCONFIRMED)]
            tasks.append(group.create_task(self._beat(outbox)))
            keeper = group.create_task(self._retainer.keep_up(connection, self._closing))
            await self._closing.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(3):
                    await outbox.join()
                    await keeper
            for task in (*tasks, keeper):
                task.cancel()

    async def _gather(self, connection: Connection) -> None:
        while True:
            await connection.gather()
            connection.acknowledge(self._hand_over(connection))
            await asyncio.sleep(0)

    def _hand_over(self, connection: Connection) -> list[Message]:
        """The messages that the listener has taken."""
        messages, connection.arrived = connection.arrived, []
        try:
            if messages and not self._failure:
                self._listener.received(messages)
                return messages
        except Exception as error:
            self._fail(error)
        return []

    async def _beat(self, outbox: asyncio.Queue[Letter]) -> None:
        while True:
            while self._kept:
                outbox.put_nowait(self._kept.popleft())
            await asyncio.sleep(TICK)
            self._listener.tick()


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def _post(connection: Connection, outbox: asyncio.Queue[Letter]) -> None:
    """Several run at once. Each hands its letter on before it waits, so the order holds."""
    while True:
        letter = await outbox.get()
        try:
            await connection.publish(*letter)
        finally:
            outbox.task_done()
