"""A finished run as OpenMetrics text, with each window at its own time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from prometheus_client import CollectorRegistry
from prometheus_client.metrics_core import Metric
from prometheus_client.openmetrics.exposition import generate_latest

from driftsim.simulator.analysis.ranking import oracle_share
from driftsim.simulator.metrics.catalogue import Readings, families, series
from driftsim.simulator.metrics.readings import (
    STATUSES,
    event_counts,
    gauges,
    position,
    stages,
    summary_gauges,
)
from driftsim.simulator.metrics.totals import Totals, at_zero
from driftsim.simulator.runs.ownership import CSV_TABLES
from driftsim.simulator.runs.result import Result
from driftsim.streams.arrays import with_none
from driftsim.streams.errors import DriftsimError
from driftsim.streams.marginals.increments import Increments
from driftsim.streams.timeline import Timeline

MOST_MOMENTS = 2000
"""A longer run is thinned out. Its counters still add up every window."""
STAND_IN_WIDTH = 60
Rows = dict[int, list[dict[str, Any]]]


@dataclass(frozen=True)
class Backfill:
    text: bytes
    first: float
    last: float
    own_axis: bool
    """False where the run's times are none that Prometheus can hold, and a window stands for a minute."""


@dataclass(frozen=True, eq=False)
class _Fixed:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def backfill(folder: Path, job: str, instance: str) -> Backfill:
    result = Result.load(folder)
    if result.windows.empty:
        raise DriftsimError(f"{folder} has no scored window")
    tables = {name: _by_window(table) for name in CSV_TABLES if (table := getattr(result, name)) is not None}
    # The signals begin in the source period.
    scored = [
        index for rows in tables.values() for index, own in rows.items() if own[0].get("status") != "source"
    ]
    indexes = np.arange(min(scored), max(scored) + 1)
    timeline, written = (
        Timeline.from_json(result.summary["timeline"]),
        (folder / "summary.json").stat().st_mtime,
    )
    times = _own_times(timeline, indexes + 1, written)
    own_axis = times is not None
    if times is None:
        times = int(written) + STAND_IN_WIDTH * (indexes - indexes[-1]).astype(float)
    moments = _moments(result, timeline, dict(zip(indexes.tolist(), times.tolist(), strict=True)), tables)
    registry = CollectorRegistry()
    registry.register(_Fixed(list(families(moments, job=job, instance=instance))))
    return Backfill(generate_latest(registry), times[0], times[-1], own_axis)


def _by_window(table: pd.DataFrame) -> Rows:
    rows: Rows = defaultdict(list)
    for row in with_none(table).to_dict("records"):
        rows[row["window"]].append(row)
    return dict(rows)


def _own_times(timeline: Timeline, indexes: NDArray[np.int64], latest: float) -> NDArray[np.float64] | None:
    times = timeline.starts(indexes)
    if timeline.axis == "years":
        times = (times - 1970).astype(np.int64).astype("M8[Y]").astype("M8[s]").astype(float)
    fits = timeline.axis != "numbers" and times[0] > 1 and times[-1] <= latest and (np.diff(times) >= 1).all()
    return times if fits else None


def _moments(
    result: Result, timeline: Timeline, times: dict[int, float], tables: dict[str, Rows]
) -> Iterator[tuple[float, Readings]]:
    summary = result.summary
    observed = dict(zip(result.marginals["index"].tolist(), result.marginals["observed"], strict=True))
    totals, increments = Totals(), Increments(result.marginals["observed"].shape[1])
    totals.readings |= at_zero(
        summary, {name: own.get("correctors", ()) for name, own in summary["links"].items()}
    )
    last, stride = max(times), -(-len(times) // MOST_MOMENTS)
    before, rows = dict(totals.readings), []
    for index, time in times.items():
        now = {name: table.get(index, []) for name, table in tables.items()}
        totals.window(now)
        if now["windows"]:
            rows = now["windows"]
            increments.update(index, observed[index])
        if (last - index) % stride:
            continue
        readings = totals.readings | position(timeline, index) | _so_far(totals.readings, rows, summary)
        statistics = increments.statistics()
        readings |= gauges("increment", asdict(statistics) if statistics else None)
        readings |= event_counts(summary.get("events", {}) if index == last else {})
        for signals in now.get("signals", ()):
            readings[series("change_status")] = STATUSES.index(signals["status"])
        if index == last:
            readings |= summary_gauges(summary) | stages(summary["seconds"]) | {series("finished"): 1}
        # rate() needs two samples in its range, however far apart the windows are.
        yield time - 0.5, {key: before.get(key, 0) for key in readings if key[0].endswith("_total")}
        yield time, readings
        before = readings


def _so_far(totals: Readings, rows: list[dict[str, Any]], summary: Any) -> Readings:
    """The running gauges that follow from windows.csv. The others are known only at the end."""
    if not rows:
        return {}

    def mean(figure: str, name: str) -> float:
        windows = totals[series("corrector_windows_total", corrector=name)]
        return totals[series(f"corrector_{figure}_total", corrector=name)] / windows

    floor, calibration = rows[0]["bound"], summary["calibration"]["marginal_error"]
    none, oracle = mean("marginal_error", "none"), mean("marginal_error", "oracle")
    readings = gauges(
        "bound", {"variance": floor, "low": rows[0]["bound_low"], "high": rows[0]["bound_high"]}
    )
    readings |= gauges("drift", {"ratio": none / calibration if calibration else None})
    for name in (row["corrector"] for row in rows):
        figures = {
            "oracle_share": oracle_share(mean("marginal_error", name), none, oracle),
            "bound_ratio": mean("squared_error", name) / floor if floor else None,
        }
        readings |= gauges("corrector", figures, corrector=name)
    return readings
