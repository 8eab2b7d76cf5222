"""The one message that a link asks its broker to keep."""

import asyncio
from time import monotonic

from driftsim.streams.mqtt.client import Connection, Say

EVERY = 1.1
"""Hosted brokers allow about one retained message a second."""


class Retainer:
    def __init__(self, say: Say) -> None:
        self._say, self._due, self._tries, self._refused = say, 0.0, 0, False
        self.latest: tuple[str, bytes] | None = None
        """A topic and a payload. It is sent within a second, unless another takes its place first."""

    async def keep_up(self, connection: Connection, closing: asyncio.Event) -> None:
        """A broker that refuses retained messages without saying so hangs up on each."""
        sent = None
        while not self._refused and ((latest := self.latest) != sent or not closing.is_set()):
            if latest and (not connection.retains or self._tries >= 2):
                self._refused = True
                self._say(f"The broker refuses retained messages, so {latest[0]} is sent but not retained.")
            elif latest and latest != sent and monotonic() >= self._due:
                self._due, self._tries = monotonic() + EVERY, self._tries + 1
                await connection.publish(*latest, 1, retain=True)
                sent, self._tries = latest, 0
            else:
                await asyncio.sleep(0.05)
