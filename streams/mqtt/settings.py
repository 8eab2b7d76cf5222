"""Options for the broker, the publisher and the consumer."""

from dataclasses import dataclass

from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.options import option, validate

PASSWORD_VARIABLE = "DRIFTSIM_MQTT_PASSWORD"
SMALLEST_PAYLOAD, LARGEST_PAYLOAD = 256, 8 * 2**20


@dataclass(frozen=True, repr=False)
class BrokerSettings:
    """No repr, since the URL may hold a password."""

    broker: str = option("mqtt://127.0.0.1:1883", "mqtt://HOST:PORT, or mqtts:// for TLS", "URL")
    topic: str = option("driftsim", "the topic that carries the stream", "TOPIC")
    username: str | None = option(None, f"log in, with the password in ${PASSWORD_VARIABLE}", "NAME")
    password_file: str | None = option(None, "read the password from this file instead", "FILE")
    client_id: str | None = option(None, "the id to connect with, if the broker wants a certain one", "ID")
    ca_file: str | None = option(None, "trust these certificates, and not the system's", "FILE")
    cert_file: str | None = option(None, "a client certificate", "FILE")
    key_file: str | None = option(None, "its private key, if that is a file of its own", "FILE")
    connect_timeout: float = option(
        3.0, "give up if the broker cannot be reached this long after the start", "SECONDS", within=(0, 10**9)
    )

    def __post_init__(self) -> None:
        validate(self)
        topic = self.topic
        if not (0 < len(topic) <= 1000 and topic.isprintable()) or set(topic) & set("+#") or topic[0] == "$":
            raise DriftsimError("--topic must be 1 to 1,000 printable characters, without +, # or a first $")
        if self.client_id is not None and not (
            0 < len(self.client_id) <= 256 and self.client_id.isprintable()
        ):
            raise DriftsimError("--client-id must be 1 to 256 printable characters")


@dataclass(frozen=True)
class PublishSettings:
    events: bool = option(False, "send raw events, to `serve --events`, and not whole windows")
    delay: str | None = option(
        None, "with --events, hold each event back at random by up to this long, which shuffles them", "2h"
    )
    batch: int = option(1000, "with --events, the most events in one message", "N", within=(1, 100_000))
    run_id: str | None = option(None, "the run id on each message (default: a digest of the data)", "ID")
    keep_open: bool = option(False, "send no end marker, so that more can follow")
    max_payload: int = option(
        120_000,
        "split larger windows and batches into parts",
        "BYTES",
        within=(SMALLEST_PAYLOAD, LARGEST_PAYLOAD),
    )

    def __post_init__(self) -> None:
        validate(self)
        if self.run_id is not None and not (0 < len(self.run_id) <= 64 and self.run_id.isprintable()):
            raise DriftsimError("--run-id must be 1 to 64 printable characters")
        if not self.events and (self.delay is not None or self.batch != PublishSettings.batch):
            raise DriftsimError("--delay and --batch are for raw events, so they need --events")


@dataclass(frozen=True)
class ServeSettings:
    events: bool = option(False, "take raw events, and not whole windows")
    lateness: str | None = option(
        None, "with --events, how long a window waits for events that are late", "2h"
    )
    max_gap: int = option(
        0,
        "take up to N missing windows in a row as empty, in a stream without a run id",
        "N",
        within=(0, MAX_WINDOWS),
    )
    no_predictions: bool = option(False, "publish nothing on TOPIC/predictions")

    def __post_init__(self) -> None:
        validate(self)
        if self.lateness is not None and not self.events:
            raise DriftsimError("--lateness is for raw events, so it needs --events")
        if self.max_gap and self.events:
            raise DriftsimError(
                "--max-gap is for whole windows: with --events, a window without events is empty"
            )
