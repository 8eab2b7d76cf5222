"""A run's figures as readings. The live server and the backfill both go through here."""

from collections.abc import Mapping
from typing import Any

from driftsim.simulator.analysis.ranking import deployable
from driftsim.simulator.metrics.catalogue import HELP, Readings, series
from driftsim.streams.timeline import Timeline

Figures = Mapping[str, Any]


def gauges(subject: str, figures: Figures | None, **labels: str) -> Readings:
    """The figures that have a metric. An undefined one is left out, since 0 would look like a result."""
    named = {f"{subject}_{key}": value for key, value in (figures or {}).items()}
    return {series(k, **labels): float(v) for k, v in named.items() if k in HELP and v is not None}


def standing(summary: Figures) -> Readings:
    """The gauges of a summary, or of the parts of one that are known so far."""
    readings = gauges("bound", summary.get("bound")) | gauges("increment", summary.get("increments"))
    readings |= gauges("drift", summary.get("drift"))
    correctors = summary["correctors"]
    errors = deployable(correctors)
    leader = min(errors, key=errors.__getitem__, default=None)
    for name, figures in correctors.items():
        flags = {"failed": "failure" in figures, "leading": name == leader}
        readings |= gauges("corrector", {**figures, **flags}, corrector=name)
    return readings


def position(timeline: Timeline, index: int) -> Readings:
    readings: Readings = {series("window_index"): index}
    if timeline.axis == "dates":
        readings[series("stream_time_seconds")] = timeline.start(index + 1)
        readings[series("window_width_seconds")] = timeline.width.length
    return readings


def stages(seconds: Mapping[str, float]) -> Readings:
    return {series("stage_seconds_total", stage=stage): value for stage, value in dict(seconds).items()}
