"""The sink whose readings Prometheus scrapes."""

import time
from typing import TYPE_CHECKING, Any

from driftsim.simulator.engine.task import Record
from driftsim.simulator.metrics.catalogue import Readings, series
from driftsim.simulator.metrics.readings import event_counts, position, stages, summary_gauges
from driftsim.simulator.metrics.totals import at_zero

if TYPE_CHECKING:
    from driftsim.simulator.engine.deployment import Deployment

SUMMARY_SHARE = 0.05
"""A fast replay spends at most this share of its time on gauges that nobody has asked for yet."""
PATIENCE = 0.2
"""How long a scrape waits for a window to finish, before it takes the gauges of an earlier one."""


class MetricsSink:
    """Each window replaces the counters whole, so a scrape never sees half of one."""

    def __init__(self, deployment: "Deployment") -> None:
        self._deployment = deployment
        links: Any = deployment.pipeline.engine.tasks["links"]
        names = {name: own.correctors.names for name, own in links.predictors.items()}
        self._zeros, self._due = at_zero(deployment.summary(), names), 0.0
        self._count()

    def window(self, record: Record) -> None:
        self._count()

    def _count(self) -> None:
        deployment, self._stale = self._deployment, True
        self._counters = (
            self._zeros
            | deployment.pipeline.totals.readings
            | position(deployment.model.timeline, deployment.window.index - 1)
            | {series("progress_timestamp_seconds"): time.time()}
        )
        if time.monotonic() >= self._due:
            self._summarise()

    def _summarise(self) -> None:
        began = time.monotonic()
        self._gauges, self._stale = summary_gauges(self._deployment.summary()), False
        self._due = began + (time.monotonic() - began) / SUMMARY_SHARE

    def readings(self) -> Readings:
        """Called from the server's threads, which a plug-in that hangs must not hold up."""
        deployment = self._deployment
        if self._stale and deployment.lock.acquire(timeout=PATIENCE):
            try:
                self._summarise()
            finally:
                deployment.lock.release()
        counts = event_counts(deployment.pipeline.windower.counts)
        return self._counters | self._gauges | counts | stages(deployment.watch.seconds)
