"""A run's figures as readings. The live server and the backfill both go through here."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from driftsim.simulator.analysis.ranking import deployable
from driftsim.simulator.metrics.catalogue import HELP, Readings, Series, series
from driftsim.streams.timeline import Timeline

ERRORS = ("marginal_error", "squared_error", "kl", "joint_error")
RECENT = 10
Figures = Mapping[str, Any]


class Totals:
    """Sums over windows. As counters they lose nothing when many windows pass between two scrapes."""

    def __init__(self, correctors: Iterable[str]) -> None:
        self.readings: Readings = {series("windows_total"): 0, series("drift_alarms_total"): 0}
        self._recent: dict[Series, deque[float]] = defaultdict(lambda: deque(maxlen=RECENT))
        for name in correctors:
            self._add("corrector", dict.fromkeys(ERRORS), corrector=name)

    def window(self, errors: Mapping[str, Figures], predictions: Iterable[Figures], alarm: bool) -> None:
        self.readings[series("windows_total")] += 1
        self.readings[series("drift_alarms_total")] += alarm
        for name, figures in errors.items():
            self._add("corrector", {key: figures[key] for key in ERRORS}, corrector=name)
        for row in predictions:
            if row["task"] == "nodes":
                self._add("node", {"accuracy": row["accuracy"]}, predictor=row["predictor"])
                continue
            for kind in ("random", "historical"):
                figures = {key: row[f"{key}_{kind}"] for key in ("auc", "ap")}
                labels = {"task": row["task"], "predictor": row["predictor"], "negatives": kind}
                self._add("link", figures, **labels)
                if figures["auc"] is not None:
                    key = series("link_recent_auc", **labels)
                    self._recent[key].append(figures["auc"])
                    self.readings[key] = fmean(self._recent[key])

    def _add(self, subject: str, figures: Figures, **labels: str) -> None:
        """Undefined figures add nothing, but start their counters at 0."""
        scored = None not in figures.values()
        for name, value in {**figures, "windows": 1}.items():
            key = series(f"{subject}_{name}_total", **labels)
            self.readings[key] = self.readings.get(key, 0) + (value if scored else 0)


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
