"""A run's errors over time."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.simulator.analysis.verdict.shipping import choice
from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import MOST_POINTS, Chart, Series, group_size, thinned
from driftsim.simulator.runs.result import Result
from driftsim.simulator.terminal import marked
from driftsim.streams.timeline import Timeline

INK = "currentColor"
NOISY_POINTS = 160
"""Fewer than a smooth line gets, or single windows would fill the plot."""


def clock(result: Result, windows: pd.Index) -> tuple[Axis, NDArray[np.float64]]:
    """A time axis for these windows, and when each starts."""
    timeline = Timeline.from_json(result.summary["timeline"])
    return Axis.time(timeline, int(windows[0]), int(windows[-1])), timeline.starts(windows)


def noisy(table: pd.DataFrame, times: NDArray[np.float64], colours: dict[str, str]) -> list[Series]:
    """A line for each column of per-window figures."""
    x, style = thinned(times, NOISY_POINTS), "dots" if len(table) <= 30 else ""
    return [Series(name, colours[name], x, thinned(table[name], NOISY_POINTS), style=style) for name in table]


def grouping(count: int) -> str:
    size = group_size(count, NOISY_POINTS)
    return f"Each point is the mean of {size} windows." if size > 1 else ""


def grouped(count: int, most: int) -> str:
    size = group_size(count, most)
    return f" (means of about {size} windows)" if size > 1 else ""


def _errors(result: Result, figure: str) -> pd.DataFrame:
    table = result.windows.pivot(index="window", columns="corrector", values=figure)
    return table[[name for name in result.summary["correctors"] if name in table]]


def _contenders(result: Result) -> list[str]:
    return list(dict.fromkeys(["none", choice(result.summary["ranking"]) or "none"]))


def against_bound(result: Result, colours: dict[str, str]) -> Chart:
    """Means up to each window, beside the live bound, which covers those same windows."""
    squared, figures = _errors(result, "squared_error"), result.summary["correctors"]
    axis, times = clock(result, squared.index)
    rows = np.unique(np.linspace(0, len(squared) - 1, MOST_POINTS).round().astype(int))
    means = (squared.cumsum().div(np.arange(1, len(squared) + 1), axis=0)).iloc[rows]
    live = result.windows.drop_duplicates("window")[["bound", "bound_low", "bound_high"]].iloc[rows]
    bound, low, high = live.to_numpy(float).T
    series = []
    if np.isfinite(bound).any():
        series.append(Series("estimated bound, 90% interval", INK, times[rows], bound, (low, high), "dashed"))
    for name in means:
        # A stack has the marginals of the corrector that aims it, and a solid line would hide that one's.
        dashed = figures[name]["sees_present"] or "+" in name
        style = "bold" * (name in _contenders(result)) + " dashed" * dashed + " dots" * (len(rows) == 1)
        series.append(
            Series(marked(name, figures[name]), colours[name], times[rows], means[name], style=style)
        )
    # The first few means swing widely, and one wild corrector would flatten the others.
    settled = means.iloc[len(rows) // 10 :]
    top = min(np.nanmax(settled), 4 * settled["none"].max())
    return Chart("Squared error, mean so far", axis, Axis.linear([0, top, high[-1]]), series)


def each_window(result: Result, colours: dict[str, str]) -> Chart:
    squared, bound = _errors(result, "squared_error")[_contenders(result)], result.summary["bound"]
    axis, times = clock(result, squared.index)
    series = noisy(squared, times, colours)
    values = np.ravel([np.asarray(line.y) for line in series])
    # A nearly perfect window would stretch a log scale over many empty decades.
    shown = [*values[values > values.max() / 1e4], bound["low"], bound["high"]]
    if bound["variance"]:
        band = (bound["low"], bound["high"])
        series.insert(0, Series("final bound", INK, [axis.low, axis.high], bound["variance"], band, "dashed"))
    caption = f"The bound lies under the mean, so single windows can fall below it. {grouping(len(squared))}"
    title = "Squared error in each window (log scale)"
    return Chart(title, axis, Axis.logarithmic(shown), series, caption=caption)


def marginal_errors(result: Result, colours: dict[str, str]) -> Chart:
    errors, usual = _errors(result, "marginal_error"), result.summary["calibration"]["marginal_error"]
    axis, times = clock(result, errors.index)
    series = noisy(errors[_contenders(result)], times, colours)
    scale = Axis.linear([0, usual or 0, *(np.max(np.asarray(line.y)) for line in series)])
    if usual is not None:
        ends = [axis.low, axis.high]
        series.append(Series("none, just before the split", colours["none"], ends, usual, style="dashed"))
    title = "The generator's marginal error in each window"
    return Chart(title, axis, scale, series, alarms(result, axis), grouping(len(errors)))


def alarms(result: Result, axis: Axis) -> list[tuple[float, str]]:
    timeline = Timeline.from_json(result.summary["timeline"])
    times = timeline.starts(result.summary["alarms"]).tolist()
    return [(time, f"alarm: {timeline.label(time)}") for time in times if axis.low <= time <= axis.high]
