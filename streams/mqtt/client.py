"""The connection to the broker. This is the only module that knows aiomqtt."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, Protocol

import aiomqtt

from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker

TICK = 0.5
RETRY = 0.2
KEEPALIVE = 30
Say = Callable[[str], None]

# Each failure that the library would log is also raised, and said once in our own words.
_SILENT = logging.Logger(__name__, logging.CRITICAL)


class Listener(Protocol):
    """Called on the link's thread."""

    def connected(self) -> None: ...

    def received(self, topic: str, payload: bytes, retained: bool) -> None: ...

    def tick(self) -> None:
        """Every TICK seconds, while connected."""


def _client(broker: Broker, **options: Any) -> aiomqtt.Client:
    return aiomqtt.Client(
        broker.host,
        broker.port,
        username=broker.username,
        password=broker.password,
        tls_context=broker.tls,
        keepalive=KEEPALIVE,
        logger=_SILENT,
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        **options,
    )


def _run(work: Coroutine[Any, Any, None]) -> None:
    # paho needs add_reader, which the default loop on Windows lacks.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        # aiomqtt leaves futures behind when a connection breaks, and asyncio would print each one.
        runner.get_loop().set_exception_handler(lambda *_: None)
        runner.run(work)


async def _visit(broker: Broker, **options: Any) -> None:
    async with _client(broker, timeout=3, **options):
        pass


def probe(broker: Broker, patience: float, say: Say) -> None:
    """Log in once. Trouble is said at once; an unreachable broker then gets `patience` seconds to come up."""
    deadline, said = time.monotonic() + patience, False
    while True:
        try:
            return _run(_visit(broker))
        except aiomqtt.MqttError as error:
            if isinstance(error, aiomqtt.MqttCodeError) or "CERTIFICATE" in str(error):
                raise DriftsimError(f"cannot log in to the broker at {broker}: {error}") from None
            if time.monotonic() >= deadline:
                raise DriftsimError(f"cannot reach the broker at {broker}: {error}") from None
            if not said:
                say(f"Cannot reach the broker at {broker}: {error}. Trying for {patience:,g} s.")
        said = True
        time.sleep(RETRY)


class Link:
    """A connection that keeps coming back, on a thread of its own so that keep-alives never wait for a model.

    With a `session`, the broker keeps messages while the link is down. What is sent while it is down is
    dropped: the protocol above sends again.
    """

    def __init__(
        self, broker: Broker, topics: Sequence[str], listener: Listener, say: Say, session: str | None = None
    ) -> None:
        self._broker, self._topics, self._listener, self._say = broker, topics, listener, say
        self._session, self._forget = session, False
        self._outbox: asyncio.Queue[tuple[str, bytes, int, bool]] | None = None
        self._thread = threading.Thread(target=lambda: _run(self._live()), name="mqtt", daemon=True)
        self._started, self._closing = threading.Event(), asyncio.Event()
        self._failure: BaseException | None = None

    def open(self) -> None:
        self._thread.start()
        self._started.wait()

    @property
    def up(self) -> bool:
        return self._outbox is not None

    @property
    def busy(self) -> bool:
        return bool((outbox := self._outbox) and outbox.qsize())

    def check(self) -> None:
        """Raise a fault of the link's own thread, which would otherwise pass for silence."""
        if self._failure:
            raise self._failure

    def send(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> None:
        if outbox := self._outbox:
            self._loop.call_soon_threadsafe(outbox.put_nowait, (topic, payload, qos, retain))

    def close(self, forget: bool = False) -> None:
        """Send what is left and disconnect. With `forget`, the broker drops the session."""
        if self._thread.is_alive():
            self._forget = forget
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join(5)

    async def _live(self) -> None:
        self._loop, lost = asyncio.get_running_loop(), False
        self._started.set()
        while not self._closing.is_set():
            try:
                try:
                    await self._connection(lost)
                except* aiomqtt.MqttError as errors:
                    if self.up or not lost:
                        self._say(f"Lost the broker at {self._broker}: {errors.exceptions[0]}. Reconnecting.")
                    lost = True
            except Exception as error:
                self._failure = error
            self._outbox = None
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), RETRY)
        if self._forget and self._session:
            with suppress(aiomqtt.MqttError):
                await _visit(self._broker, identifier=self._session, clean_session=True)

    async def _connection(self, again: bool) -> None:
        link = self

        class HandOver(asyncio.Queue):
            """aiomqtt's own queue grows without limit or drops in silence, so nothing waits in it."""

            def put_nowait(self, message: aiomqtt.Message) -> None:
                try:
                    link._listener.received(message.topic.value, message.payload, message.retain)
                except Exception as error:
                    link._failure = error

        session = {"identifier": self._session, "clean_session": False} if self._session else {}
        async with (
            _client(self._broker, queue_type=HandOver, **session) as client,
            asyncio.TaskGroup() as group,
        ):
            # Nothing is ever queued, so this ends only by raising that the connection has gone.
            tasks: list[asyncio.Task] = [group.create_task(_next_message(client))]
            codes = await client.subscribe([(topic, 1) for topic in self._topics])
            if any(getattr(code, "is_failure", False) for code in codes):
                raise aiomqtt.MqttError(f"it does not allow a subscription to {self._topics[0]}")
            outbox: asyncio.Queue = asyncio.Queue()
            self._outbox = outbox
            if again:
                self._say(f"Back on the broker at {self._broker}.")
            self._listener.connected()
            tasks += [group.create_task(_post(client, outbox)), group.create_task(self._beat())]
            await self._closing.wait()
            with suppress(TimeoutError):
                await asyncio.wait_for(outbox.join(), 2)
            for task in tasks:
                task.cancel()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(TICK)
            self._listener.tick()


async def _next_message(client: aiomqtt.Client) -> None:
    await anext(client.messages)


async def _post(client: aiomqtt.Client, outbox: asyncio.Queue) -> None:
    while True:
        await client.publish(*await outbox.get(), timeout=2 * KEEPALIVE)
        outbox.task_done()
