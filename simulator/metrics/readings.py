"""A run's figures as readings. The live server and the backfill both go through here."""

from collections.abc import Mapping

from driftsim.simulator.metrics.catalogue import HELP, Figures, Readings, series
from driftsim.streams.timeline import Timeline
from driftsim.streams.windower import COUNTS

STATUSES = ("steady", "unknown", "changed")


def gauges(subject: str, figures: Figures | None, **labels: str) -> Readings:
    """The figures that have a metric. An undefined one is left out, since 0 would look like a result."""
    named = {f"{subject}_{key}": value for key, value in (figures or {}).items()}
    return {series(k, **labels): float(v) for k, v in named.items() if k in HELP and v is not None}


def summary_gauges(summary: Figures) -> Readings:
    """A summary of format 1 lacks some of the keys."""
    readings = gauges("bound", summary["bound"]) | gauges("increment", summary["increments"])
    readings |= gauges("drift", summary.get("drift")) | change_gauges(summary)
    skill = summary.get("skill") or {}
    readings |= gauges("generator", {"coverage": summary.get("coverage"), "gain": skill.get("gain")})
    readings |= _correctors("corrector", summary)
    for name, figures in summary["links"].items():
        flags = {"leak_suspected": figures.get("leak_suspected"), "failed": name in summary["failures"]}
        readings |= gauges("link", flags, predictor=name) | gauges(
            "link_bound", figures.get("bound"), predictor=name
        )
        readings |= _correctors("link_corrector", figures, predictor=name)
    return readings


def _correctors(subject: str, summary: Figures, **labels: str) -> Readings:
    readings: Readings = {}
    leader = (summary.get("ranking") or {}).get("best")
    for name, figures in summary.get("correctors", {}).items():
        flags = {"failed": "failure" in figures, "leading": name == leader}
        readings |= gauges(subject, {**figures, **flags}, **labels, corrector=name)
    return readings


def change_gauges(summary: Figures) -> Readings:
    """The verdict's one answer. `drift_detected` repeats it, for the alerts that people have on that name."""
    if not (change := summary.get("change")):
        return {}
    status, timeline = change["status"], Timeline.from_json(summary["timeline"])
    readings: Readings = {series("change_status"): STATUSES.index(status)}
    readings[series("drift_detected")] = float(status == "changed")
    if change.get("at") is not None:
        readings[series("change_window_index")] = change["at"]
        if timeline.axis == "dates":
            readings[series("change_time_seconds")] = timeline.start(change["at"])
    for name, signal in (change.get("other_signals", {}) | change.get("signals", {})).items():
        # Categories are the user's text, and as many as the user likes, so they share one series.
        key = series("change_signal_moved", signal=name.partition(":")[0])
        readings[key] = max(readings.get(key, 0), float(signal["status"] == "changed"))
    return readings


def event_counts(counts: Mapping[str, int]) -> Readings:
    return {series("events_total", outcome=outcome): counts.get(outcome, 0) for outcome in COUNTS}


def position(timeline: Timeline, index: int) -> Readings:
    readings: Readings = {series("window_index"): index}
    if timeline.axis == "dates":
        readings[series("stream_time_seconds")] = timeline.start(index + 1)
        readings[series("window_width_seconds")] = timeline.width.length
    return readings


def stages(seconds: Mapping[str, float]) -> Readings:
    return {series("stage_seconds_total", stage=stage): value for stage, value in dict(seconds).items()}
