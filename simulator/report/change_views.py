"""What the stream itself did: its signals over time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from driftsim.simulator.analysis.change.signals import signal
from driftsim.simulator.analysis.verdict.stream import date, leading
from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import Chart, Series, thinned
from driftsim.simulator.report.pages import BLUE, GREY
from driftsim.simulator.report.timelines import INK, grouped
from driftsim.streams.timeline import Timeline

MOST_CHARTS, MOST_POINTS = 5, 400
FADES = "A break fades from this signal once what was new has become familiar."
USUAL = ("edges", "new_pairs", "nodes")


def charts(summary: Mapping[str, Any], signals: pd.DataFrame | None) -> list[Chart]:
    """The signals that moved, the clearest first, and then the plainest ones."""
    if signals is None:
        return []
    change = summary["change"]
    moved = leading(change) if change["status"] == "changed" else []
    suspects = [name for name, found in change["signals"].items() if found["suspect"]]
    names = [name for name in dict.fromkeys([*moved, *suspects, *USUAL]) if name in signals]
    count = MOST_CHARTS if len(moved) + len(suspects) > len(USUAL) else len(USUAL)
    return [chart(summary, signals, name) for name in names[:count]]


def chart(summary: Mapping[str, Any], signals: pd.DataFrame, name: str) -> Chart:
    timeline, kind = Timeline.from_json(summary["timeline"]), signal(name)
    windows, values = signals["window"].to_numpy(), signals[name].to_numpy(float)
    times, source = timeline.starts(windows), windows < summary["period"]["target"]
    axis, series = Axis.time(timeline, int(windows[0]), int(windows[-1])), []
    for label, colour, rows in (("before the split", GREY, source), ("deployed", BLUE, ~source)):
        # The deployed line starts from the last source window, or the two would not meet.
        rows = rows | (np.roll(rows, -1) & source & ~np.roll(source, -1))
        if rows.any():
            most = max(1, round(MOST_POINTS * rows.mean()))
            series.append(Series(label, colour, thinned(times[rows], most), thinned(values[rows], most)))
    shown = np.concatenate([np.asarray(line.y) for line in series])
    flags, found = [], (summary["change"]["signals"] | summary["change"]["other_signals"]).get(name)
    if found and found["status"] == "changed":
        at = timeline.start(found["at"])
        reach = (axis.high - axis.low) / 12
        steps = [max(at - reach, axis.low), at, at, min(at + reach, axis.high)]
        levels = [found["before"]] * 2 + [found["after"]] * 2
        series.append(Series("mean before and after", INK, steps, levels, style="bold"))
        flags.append((at, f"changed: {date(summary, found['at'])}"))
    elif found and found["low"] is not None and found["status"] == "steady":
        ends = [timeline.start(summary["period"]["target"]), axis.high]
        band = found["low"], found["high"]
        series.append(Series("99% range of the mean", INK, ends, found["after"], band, "dashed"))
    scale = Axis.linear([0, *shown], style=_style(shown) if kind.style == "%" else "")
    title = kind.words[0].upper() + kind.words[1:] + grouped(len(windows), MOST_POINTS)
    return Chart(title, axis, scale, series, flags, FADES * (kind.remembers and bool(flags)), labelled=True)


def _style(shares: np.ndarray) -> str:
    top = np.nanmax([*shares, 0])
    return ".0%" if top >= 0.03 or not top else f".{int(-np.log10(top))}%"
