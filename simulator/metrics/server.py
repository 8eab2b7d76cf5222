"""The HTTP endpoint that Prometheus scrapes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.metrics_core import Metric

from driftsim.simulator.live.stopping import stop_signals
from driftsim.simulator.metrics.catalogue import Readings, families, series
from driftsim.simulator.settings import Settings
from driftsim.simulator.terminal import note
from driftsim.streams.errors import DriftsimError

if TYPE_CHECKING:
    from driftsim.simulator.engine.deployment import Deployment
    from driftsim.simulator.metrics.sink import MetricsSink


class Metrics:
    """A Prometheus collector over any number of sources of readings."""

    def __init__(self) -> None:
        self.sources: list[Callable[[], Readings]] = []
        self.finished = False

    def sink(self, deployment: "Deployment") -> "MetricsSink":
        from driftsim.simulator.metrics.sink import MetricsSink  # slow, and the port is taken before it

        sink = MetricsSink(deployment)
        self.sources.append(sink.readings)
        return sink

    def collect(self) -> Iterator[Metric]:
        readings: Readings = {series("finished"): self.finished}
        for source in self.sources:
            readings |= source()
        return families([(None, readings)])


@contextmanager
def metrics_server(settings: Settings) -> Iterator[Metrics | None]:
    """Serve for the length of the block, and `linger` if it ends well. Without a port, yield None."""
    host, port, linger = settings.metrics.metrics_host, settings.metrics.metrics_port, settings.metrics.linger
    if port is None:
        if linger:
            raise DriftsimError("--linger keeps metrics up after the end, so it needs --metrics-port")
        yield None
        return
    metrics, registry = Metrics(), CollectorRegistry()
    registry.register(metrics)
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        raise DriftsimError(f"cannot serve metrics on {host}, port {port}: {reason}") from None
    try:
        note(settings, f"Metrics: http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics")
        yield metrics
        if linger:
            with stop_signals() as stop:
                metrics.finished = True
                sys.stdout.flush()
                note(settings, f"Serving metrics for another {linger:,.0f} s. Ctrl-C ends that.")
                stop.wait(linger)
    finally:
        server.shutdown()
        server.server_close()
