"""Prometheus metrics."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from driftsim.simulator.settings import Settings


@contextmanager
def metrics_server(settings: Settings) -> Iterator[Any]:
    yield None
