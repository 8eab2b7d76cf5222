"""The sink whose readings Prometheus scrapes."""

import time
from array import array
from dataclasses import asdict
from typing import TYPE_CHECKING

from driftsim.simulator.analysis.verdict import drift_test
from driftsim.simulator.engine.records import Record
from driftsim.simulator.metrics.catalogue import Readings, series
from driftsim.simulator.metrics.readings import Totals, gauges, position, stages, standing
from driftsim.simulator.tasks.generation.tally import Tally

if TYPE_CHECKING:
    from driftsim.simulator.engine.loop import Engine


class MetricsSink:
    """Each window replaces the readings whole, so a scrape never sees half of one."""

    def __init__(self, engine: "Engine") -> None:
        self._engine, self._totals = engine, Totals(engine.panel.names)
        self._uncorrected, self._standing = array("d"), self._stand(engine.tally)
        self._shown: tuple[Readings, int] | None = None

    def start(self) -> None:
        """Nothing shows before this, or a resumed run's counters would seem to reset and count twice."""
        now = {series("progress_timestamp_seconds"): time.time()}
        place = position(self._engine.model.timeline, self._engine.index - 1)
        self._shown = (self._totals.readings | self._standing | place | now, len(self._uncorrected))

    def window(self, record: Record, tally: Tally) -> None:
        errors = {name: vars(e) for name, e in record.scores.errors.items()} if record.scores else {}
        self._totals.window(errors, record.predictions, tally.alarms[-1:] == [record.index])
        if errors:
            self._uncorrected.append(errors["none"]["marginal_error"])
            self._standing = self._stand(tally)
        if self._shown:
            self.start()

    def _stand(self, tally: Tally) -> Readings:
        failed = {name: {"failure": failure} for name, failure in self._engine.panel.failures.items()}
        unscored = {name: {"sees_present": name in tally.oracles} for name in tally.names}
        increments = tally.increments.statistics()
        return standing(
            {
                "correctors": unscored | tally.correctors() | failed,
                "bound": tally.bound and asdict(tally.bound) | {"noise_share": tally.noise_share},
                "increments": increments and asdict(increments),
            }
        )

    def readings(self) -> Readings:
        """Called from the server's threads. The drift test reads every window, so it waits for a scrape."""
        if not self._shown:
            return {}
        readings, scored = self._shown
        calibration = [errors.marginal_error for errors in self._engine.tally.calibration]
        drift = drift_test(calibration, self._uncorrected[:scored])
        return readings | gauges("drift", drift) | stages(self._engine.watch.seconds)
