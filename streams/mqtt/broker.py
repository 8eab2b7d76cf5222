"""Where a broker is, and how to log in to it."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.settings import PASSWORD_VARIABLE, BrokerSettings

PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    """As text it is the bare address, so it is safe to print and to store."""

    host: str
    port: int
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None
    client_id: str | None = None
    version: int = 5
    """Of MQTT: 5, or 3 for 3.1.1."""

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    @classmethod
    def of(cls, settings: BrokerSettings) -> "Broker":
        try:
            url = urlsplit(settings.broker)
            host, port = url.hostname, url.port or PORTS[url.scheme]
            # With a stray / ? or # in a password, part of it would be read as the host, and printed.
            if not host or url.scheme not in PORTS or url.path.strip("/") or url.query or url.fragment:
                raise ValueError
            host.encode("idna")
        except (ValueError, KeyError):
            raise DriftsimError("--broker must look like mqtt://HOST:PORT or mqtts://HOST:PORT") from None
        username = settings.username or (url.username and unquote(url.username)) or None
        password = unquote(url.password) if url.password else os.environ.get(PASSWORD_VARIABLE)
        if settings.password_file:
            if not username:
                raise DriftsimError("--password-file needs --username")
            password = Path(settings.password_file).read_text("utf-8", "replace").rstrip("\r\n")
        if url.scheme == "mqtt" and (settings.ca_file or settings.cert_file or settings.key_file):
            raise DriftsimError("certificates are for TLS, so --broker must start with mqtts://")
        tls = _tls(settings) if url.scheme == "mqtts" else None
        return cls(host, port, username, password, tls, settings.client_id)


def _tls(settings: BrokerSettings) -> ssl.SSLContext:
    if settings.key_file and not settings.cert_file:
        raise DriftsimError("--key-file needs --cert-file")
    files = f"--ca-file {settings.ca_file}"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.ca_file:
            # Python 3.13 refuses an authority that lists no key usage, as in mosquitto's manual. The chain,
            # the dates and the host name are still checked.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            files = f"--cert-file {settings.cert_file} and its key"
            context.load_cert_chain(settings.cert_file, settings.key_file)
    except OSError as error:
        raise DriftsimError(f"cannot use {files}: {error.strerror}") from None
    return context
