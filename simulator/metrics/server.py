"""The HTTP endpoint that Prometheus scrapes."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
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


LAST_SCRAPE = 3.0, 60.0
"""The least and the most seconds for which a finished run waits to be scraped, if it is not told."""


class Metrics:
    """A Prometheus collector over any number of sources of readings."""

    def __init__(self) -> None:
        self.sources: list[Callable[[], Readings]] = []
        self.finished = self.delivered = False
        self._scrapes: deque[float] = deque(maxlen=3)

    def sink(self, deployment: "Deployment") -> "MetricsSink":
        from driftsim.simulator.metrics.sink import MetricsSink  # slow, and the port is taken before it

        sink = MetricsSink(deployment)
        self.sources.append(sink.readings)
        return sink

    def collect(self) -> Iterator[Metric]:
        self._scrapes.append(time.monotonic())
        finished = self.finished
        readings: Readings = {series("finished"): finished}
        for source in self.sources:
            readings |= source()
        self.delivered = finished
        return families([(None, readings)])

    @property
    def patience(self) -> float:
        """Long enough for the next scrape, going by the last few."""
        times = [*self._scrapes, time.monotonic()]
        gaps = [later - earlier for earlier, later in pairwise(times)]
        return min(max(LAST_SCRAPE[0], 1.5 * max(gaps, default=0)), LAST_SCRAPE[1])


@contextmanager
def metrics_server(settings: Settings) -> Iterator[Metrics | None]:
    """Serve during the block, and if it ends well, until the last scrape. Without a port, yield None."""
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
        with stop_signals() as stop:
            metrics.finished = True
            sys.stdout.flush()
            if linger:
                note(settings, f"Serving metrics for another {linger:,.0f} s. Ctrl-C ends that.")
            deadline = time.monotonic() + (metrics.patience if linger is None else linger)
            while (
                not stop.asked and time.monotonic() < deadline and not (linger is None and metrics.delivered)
            ):
                time.sleep(0.05)
            # The answer to that scrape may still be on its way.
            time.sleep(0.1 * metrics.delivered)
    finally:
        server.shutdown()
        server.server_close()
