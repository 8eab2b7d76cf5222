"""The consumer and its journal against real brokers, without a model."""

import socket
import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import pairwise

import pytest

from driftsim.simulator import DriftsimError
from driftsim.simulator.runs.journal import Journal
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.client import Connection, probe
from driftsim.streams.mqtt.consumer import Expected
from driftsim.streams.mqtt.event_consumer import EventConsumer
from driftsim.streams.mqtt.inbox import Inbox
from driftsim.streams.mqtt.settings import BrokerSettings
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.timeline import Timeline

EVENT = {"source": "a", "target": "b", "time": 5}


@pytest.fixture
def listening(until, tmp_path):
    @contextmanager
    def start(broker):
        journal, said = Journal(tmp_path / "journal.sqlite"), []
        timeline, written = Timeline.starting(0, 1, "numbers"), EventFormat("numbers")
        expected = Expected(broker, "mail", timeline, 0, written, False, {})
        consumer = EventConsumer(expected, inbox := Inbox(journal), 0, said.append)
        inbox.save(consumer.facts())
        consumer.link.open()
        try:
            until(lambda: said)
            yield consumer, said
        finally:
            consumer.link.close()
            journal.close()

    return start


def reached(url, **options):
    return probe(Broker.of(BrokerSettings(url, **options)), 0, print)


@pytest.mark.parametrize("after", [0, 1])
def test_a_burst_past_the_broker_s_queue_and_socket_comes_whole_and_in_order(
    after, mosquitto, listening, until
):
    broker, times = mosquitto(), []
    burst = [EVENT | {"time": number, "padding": "x" * 4000} for number in range(4000)]
    with listening(reached(broker.url)) as (consumer, said):
        # As if the disk were slow.
        with consumer._changed:
            broker.send(*burst[: len(burst) - after])
        if after:
            until(lambda: consumer.backlog > 1500)
            broker.send(burst[-1])
        until(lambda: consumer.backlog == len(burst), 30)
        while batch := consumer.take(0, lambda _: False):
            times += batch.events.time.tolist()
    assert times == list(range(len(burst))) and len(said) == 1


@pytest.mark.parametrize("version", [5, 3])
def test_events_that_were_stored_and_not_acknowledged_count_once_though_they_are_alike(
    version, mosquitto, listening, until, monkeypatch
):
    broker = mosquitto()
    address = Broker("127.0.0.1", broker.port, version=version)
    with monkeypatch.context() as patch:
        patch.setattr(Connection, "acknowledge", lambda *_: None)
        with listening(address) as (consumer, _):
            broker.send(*[EVENT] * 7)
            until(lambda: consumer.backlog == 7)
    broker.send(*[EVENT] * 3)
    with listening(address) as (consumer, _):
        until(lambda: consumer.messages == 10)
        assert len(consumer.take(0, lambda _: False).events) == 10


def test_the_echo_comes_back_only_behind_the_backlog_and_not_from_a_dead_broker(mosquitto, listening, until):
    broker = mosquitto()
    with listening(reached(broker.url)) as (consumer, _):
        broker.send(EVENT)
        for _ in range(20):
            assert consumer.caught_up() is None
            time.sleep(0.01)
        until(lambda: consumer.take(1, lambda _: False))
        assert until(consumer.caught_up) < time.time() - 0.15
        broker.kill()
        for _ in range(20):
            assert consumer.caught_up() is None
            time.sleep(0.01)


@pytest.mark.parametrize(("version", "losses"), [(5, 0), (3, 2)])
def test_a_broker_without_retained_messages_or_empty_ids_works_and_is_named(
    version, losses, mosquitto, listening, until
):
    broker = mosquitto("retain_available false", "allow_zero_length_clientid false")
    assert reached(broker.url).version == 5
    with listening(Broker("127.0.0.1", broker.port, version=version)) as (consumer, said):
        until(lambda: any("refuses retained messages" in line for line in said))
        assert broker.cursor()["window"] == 0
        assert consumer.link.losses == losses


def test_at_most_one_message_a_second_is_retained_and_the_last_is_the_latest(
    mosquitto, listening, until, monkeypatch
):
    broker, times, publish = mosquitto(), [], Connection.publish

    def noting(self, topic, payload, qos, retain=False):
        times.extend([time.monotonic()] * retain)
        return publish(self, topic, payload, qos, retain)

    monkeypatch.setattr(Connection, "publish", noting)
    with listening(reached(broker.url)) as (consumer, _):
        until(lambda: times)
        for consumer.index in range(30):
            consumer.report()
            time.sleep(0.005)
    assert min(later - earlier for earlier, later in pairwise(times)) >= 1
    assert broker.cursor()["scored"] == 29


def test_a_client_id_is_used_for_every_connection_and_keeps_its_session(mosquitto, listening, until):
    broker = mosquitto("clientid_prefixes plant-")
    with pytest.raises(DriftsimError, match="cannot log in"):
        reached(broker.url)
    with listening(reached(broker.url, client_id="plant-7")):
        pass
    broker.client("mosquitto_pub", "-i", "plant-8", "-t", "mail", "-m", "{}")
    with listening(reached(broker.url, client_id="plant-7")) as (consumer, _):
        until(lambda: consumer.backlog == 1, 20)


@contextmanager
def old_broker(visits):
    """It refuses MQTT 5 as version 3.1.1 prescribes, lets any other client in, and then hangs up."""

    class Visit(socketserver.BaseRequestHandler):
        def handle(self):
            version = self.request.recv(1000).partition(b"MQTT")[2][0]
            visits.append(time.monotonic())
            self.request.sendall(bytes([0x20, 2, 0, version == 5]))
            with suppress(OSError):
                if (packet := self.request.recv(1000))[:1] == b"\x82":
                    self.request.sendall(bytes([0x90, 5, *packet[2:4], 1, 1, 1]))
                    self.request.recv(1000)
                self.request.shutdown(socket.SHUT_RDWR)

    with socketserver.TCPServer(("127.0.0.1", 0), Visit) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"mqtt://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def test_an_older_broker_gets_its_own_version_and_one_that_keeps_hanging_up_longer_pauses(listening, until):
    with old_broker(visits := []) as url:
        broker = reached(url)
        assert broker.version == 3
        visits.clear()
        with listening(broker) as (_, said):
            until(lambda: any("keeps hanging up" in line for line in said))
    assert visits[4] - visits[3] >= 0.8


def test_an_authority_without_a_key_usage_is_accepted_under_a_strict_default(
    mosquitto, program, monkeypatch, tmp_path
):
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"req -new -x509 -extensions v3_ca {key} -subj /CN=authority -keyout ca.key -out ca.crt",
        f"req -new {key} -subj /CN=broker -addext subjectAltName=IP:127.0.0.1 -keyout own.key -out own.csr",
        "x509 -req -in own.csr -CA ca.crt -CAkey ca.key -CAcreateserial -copy_extensions copy -out own.crt",
    ):
        subprocess.run([program("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    broker, default = (
        mosquitto(f"certfile {tmp_path}/own.crt", f"keyfile {tmp_path}/own.key"),
        ssl.create_default_context,
    )

    def as_in_python_3_13(**options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    with pytest.raises(DriftsimError, match="key usage"):
        probe(Broker("127.0.0.1", broker.port, tls=as_in_python_3_13(cafile=tmp_path / "ca.crt")), 0, print)
    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    url = f"mqtts://127.0.0.1:{broker.port}"
    assert reached(url, ca_file=str(tmp_path / "ca.crt")).tls.check_hostname
    with pytest.raises(DriftsimError, match="--ca-file names"):
        reached(url)
