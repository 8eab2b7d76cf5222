"""One connection to the broker. This is the only module that knows aiomqtt, and the paho client inside it."""

import asyncio
import logging
import secrets
import socket
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker

KEEPALIVE = 30
MOST_UNCONFIRMED = 10
"""Of our own messages. Some brokers drop a client that has more under way."""
MOST_UNACKNOWLEDGED = 60_000
"""Of the broker's. Without MQTT 5, mosquitto sends 20, queues 1,000, and drops the rest of a burst."""
BURST, BURST_SECONDS, QUIET = 900, 30.0, 1.0
"""Once 1,000 packets wait for a full socket, mosquitto skips more, and keeps them as if they were sent.
It numbers packets in a row, so a jump after a burst shows that."""
GATHER_SECONDS, GATHER_BYTES = 0.05, 2**24
FOR_EVER, LAST_PACKET = 2**32 - 1, 2**16 - 1
Say = Callable[[str], None]
Trouble = aiomqtt.MqttError

# Each failure that the library would log is also raised, and said once in our own words.
_SILENT = logging.Logger(__name__, logging.CRITICAL)


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    packet: int
    """The number by which it is acknowledged, or 0 for a message of QoS 0."""
    again: bool
    """The broker has sent it before, and had no acknowledgement."""


def new_name() -> str:
    return secrets.token_hex(6)


class Connection:
    """Nothing is acknowledged until `acknowledge` says so. With a `session`, the broker keeps the rest."""

    def __init__(self, broker: Broker, client_id: str, session: bool, timeout: float = 10) -> None:
        self.arrived: list[Message] = []
        self.missed, self._waiting = asyncio.Event(), asyncio.Event()
        """`missed` is set if the broker may hold messages that it will send only on a new connection."""
        self._times: deque[float] = deque(maxlen=BURST if session else 0)
        self._packet = self._in_a_row = 0
        self.retains, self.largest = True, FOR_EVER
        """Whether the broker takes retained messages, and up to which size any, as far as it says."""
        self.unconfirmed: list[int] = []
        """The lengths of our own messages that are under way. `confirmed` is the greatest that has passed."""
        self.confirmed = 0
        self._client = aiomqtt.Client(
            broker.host,
            broker.port,
            username=broker.username,
            password=broker.password,
            identifier=client_id,
            tls_context=broker.tls,
            keepalive=KEEPALIVE,
            timeout=timeout,
            logger=_SILENT,
            max_inflight_messages=MOST_UNCONFIRMED,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            **_session_options(broker.version, session),
        )
        # aiomqtt 2 acknowledges on receipt, and passes on neither the broker's limits nor what is sent again.
        self._paho = paho = self._client._client
        paho.manual_ack_set(True)
        self._their_on_connect: Any = paho.on_connect
        paho.on_connect, paho.on_message = self._on_connect, self._on_message

    def _on_connect(self, *arguments: Any) -> None:
        self.retains = bool(getattr(arguments[-1], "RetainAvailable", True))
        self.largest = getattr(arguments[-1], "MaximumPacketSize", FOR_EVER)
        self._their_on_connect(*arguments)

    def _on_message(self, _: Any, __: Any, message: Any) -> None:
        packet = message.mid if message.qos else 0
        if packet and self._times.maxlen:
            follows = packet == self._packet % LAST_PACKET + 1
            if self.missed.is_set() or (self._in_a_row >= BURST and not follows):
                return self.missed.set()
            self._packet, self._in_a_row = packet, self._in_a_row + 1 if follows else 1
            self._times.append(time.monotonic())
        self.arrived.append(Message(message.topic, message.payload, message.retain, packet, message.dup))
        self._waiting.set()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        async with self._client:
            yield

    async def subscribe(self, topics: Sequence[str]) -> None:
        codes = await _cancellable(self._client.subscribe([(topic, 1) for topic in topics]))
        for topic, code in zip(topics, codes, strict=False):
            if getattr(code, "is_failure", False):
                raise Trouble(f"it does not allow a subscription to {topic}")

    async def publish(self, topic: str, payload: bytes, qos: int, retain: bool = False) -> None:
        self.unconfirmed.append(size := len(payload) * qos)
        await _cancellable(self._client.publish(topic, payload, qos, retain, timeout=2 * KEEPALIVE))
        self.unconfirmed.remove(size)
        self.confirmed = max(self.confirmed, size)

    async def gather(self) -> None:
        """Wait for a message, and read on while more are there, so that they share one write to disk."""
        while not self.arrived:
            self._waiting.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(QUIET):
                    await self._waiting.wait()
            # What was skipped at the very end of a burst leaves no jump in the numbers.
            if (
                not self.arrived
                and len(self._times) == BURST
                and self._times[-1] - self._times[0] < BURST_SECONDS
            ):
                self.missed.set()
        deadline, seen, size = time.monotonic() + GATHER_SECONDS, 0, 0
        while seen < len(self.arrived) and size < GATHER_BYTES and time.monotonic() < deadline:
            size += sum(len(message.payload) for message in self.arrived[seen:])
            seen = len(self.arrived)
            try:
                self._paho.loop_read()
            except Exception as error:
                raise Trouble(str(error)) from None

    def acknowledge(self, messages: Sequence[Message]) -> None:
        for message in messages:
            if message.packet:
                self._paho.ack(message.packet, 1)

    async def watch(self) -> None:
        """No message reaches aiomqtt's own queue, so this ends only when the connection has gone."""
        try:
            await anext(self._client.messages)
        except Trouble as error:
            raise Trouble(str(error.__cause__ or error)) from None


async def _cancellable(call: Awaitable[Any]) -> Any:
    """Python 3.11's `wait_for`, which aiomqtt uses, swallows a cancellation that comes with the answer."""
    answer, task = await call, asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError
    return answer


def _session_options(version: int, session: bool) -> dict[str, Any]:
    if version < 5:
        return {"clean_session": not session}
    properties = Properties(PacketTypes.CONNECT)
    properties.ReceiveMaximum = MOST_UNACKNOWLEDGED
    properties.SessionExpiryInterval = FOR_EVER if session else 0
    return {"protocol": aiomqtt.ProtocolVersion.V5, "clean_start": not session, "properties": properties}


def run(work: Coroutine[Any, Any, None]) -> None:
    # paho needs add_reader, which the default loop on Windows lacks.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        # aiomqtt leaves futures behind when a connection breaks, and asyncio would print each one.
        runner.get_loop().set_exception_handler(lambda *_: None)
        runner.run(work)


async def visit(broker: Broker, client_id: str, session: bool) -> None:
    """Log in and out. Without `session`, that removes any which the broker has under this id."""
    async with Connection(broker, client_id, session, timeout=3).open():
        pass


def _log_in(broker: Broker) -> Broker:
    """A broker that knows only MQTT 3.1.1 refuses version 5, or hangs up without an answer."""
    client_id, session = broker.client_id or f"driftsim{new_name()}", bool(broker.client_id)
    try:
        run(visit(broker, client_id, session))
    except Trouble as error:
        if not any(words in str(error) for words in ("protocol", "Operation timed out")):
            raise
        run(visit(broker := replace(broker, version=3), client_id, session))
    return broker


def probe(broker: Broker, patience: float, say: Say) -> Broker:
    """Log in once, and return the broker with its version. An unreachable one gets `patience` seconds."""
    began, said = time.monotonic(), False
    while True:
        try:
            return _log_in(broker)
        except Trouble as error:
            if "CERTIFICATE" in str(error):
                cure = (
                    "--ca-file names the authority to trust, and --broker a host that the certificate lists"
                )
                raise DriftsimError(f"cannot log in to the broker at {broker}: {error}. {cure}") from None
            if isinstance(error, aiomqtt.MqttCodeError):
                cure = ". Give one that it allows with --client-id" * ("identifier" in str(error))
                raise DriftsimError(f"cannot log in to the broker at {broker}: {error}{cure}") from None
            if (waited := time.monotonic() - began) >= patience:
                raise DriftsimError(f"cannot reach the broker at {broker}: {error}") from None
            if not said:
                say(f"Cannot reach the broker at {broker}: {error}. Trying for {patience:,g} s.")
        said = True
        time.sleep(min(pause_after(waited), patience - waited))


def pause_after(outage: float) -> float:
    """How long to leave a broker alone that has been out of reach for so many seconds."""
    return min(0.1 + outage / 4, 5.0)
