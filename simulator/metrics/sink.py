"""The sink whose readings Prometheus scrapes."""

import time
from typing import TYPE_CHECKING

from driftsim.simulator.engine.task import Record
from driftsim.simulator.metrics.catalogue import Readings, series
from driftsim.simulator.metrics.readings import position, stages, standing

if TYPE_CHECKING:
    from driftsim.simulator.engine.deployment import Deployment


class MetricsSink:
    """Each window replaces the readings whole, so a scrape never sees half of one."""

    def __init__(self, deployment: "Deployment") -> None:
        self._deployment = deployment
        self._show()

    def window(self, record: Record) -> None:
        self._show()

    def _show(self) -> None:
        deployment = self._deployment
        summary, totals = deployment.summary(), deployment.pipeline.totals
        self._shown = (
            totals.at_zero(summary["correctors"])
            | totals.readings
            | standing(summary)
            | position(deployment.model.timeline, deployment.window.index - 1)
            | {series("progress_timestamp_seconds"): time.time()}
        )

    def readings(self) -> Readings:
        """Called from the server's threads."""
        return self._shown | stages(self._deployment.watch.seconds)
