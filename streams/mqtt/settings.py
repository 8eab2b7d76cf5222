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
    topic: str = option("driftsim", "the topic that carries the snapshots", "TOPIC")
    username: str | None = option(None, f"log in, with the password in ${PASSWORD_VARIABLE}", "NAME")
    password_file: str | None = option(None, "read the password from this file instead", "FILE")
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


@dataclass(frozen=True)
class PublishSettings:
    run_id: str | None = option(None, "the run id on each message (default: a digest of the data)", "ID")
    keep_open: bool = option(False, "send no end marker, so that more windows can follow")
    max_payload: int = option(
        120_000, "split larger snapshots into parts", "BYTES", within=(SMALLEST_PAYLOAD, LARGEST_PAYLOAD)
    )

    def __post_init__(self) -> None:
        validate(self)
        if self.run_id is not None and not (0 < len(self.run_id) <= 64 and self.run_id.isprintable()):
            raise DriftsimError("--run-id must be 1 to 64 printable characters")


@dataclass(frozen=True)
class ServeSettings:
    max_gap: int = option(
        0,
        "take up to N missing windows in a row as empty, in a stream without a run id",
        "N",
        within=(0, MAX_WINDOWS),
    )

    def __post_init__(self) -> None:
        validate(self)
