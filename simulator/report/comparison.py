"""The correctors' ranking, and the predictors beside their baselines."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.simulator.analysis.verdict.shipping import choice
from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import Chart
from driftsim.simulator.report.pages import palette
from driftsim.simulator.report.timelines import INK, alarms, clock, grouping, noisy
from driftsim.simulator.runs.result import Result

TASKS = {"links": "Links", "held_out_links": "Held-out links", "nodes": "Node classes"}
FIGURES = {
    "mrr": "Mean reciprocal rank (MRR)",
    "auc_random": "AUC, random negatives",
    "auc_historical": "AUC, historical negatives",
    "accuracy": "Accuracy",
}


@dataclass(frozen=True)
class Ranking:
    names: list[str]
    """Deployable correctors from best to worst, then suspected leaks, oracles and failures."""
    axis: Axis


@dataclass(frozen=True)
class Task:
    title: str
    colours: dict[str, str]
    columns: list[str]
    rows: dict[str, list[tuple[float | None, tuple[float, float] | None]]]
    """Each predictor's mean and interval, for each column."""
    axis: Axis
    charts: list[Chart]


def ranking(summary: dict[str, Any]) -> Ranking:
    figures = summary["correctors"]

    def place(name: str) -> tuple[Any, ...]:
        own = figures[name]
        barred = own["leak_suspected"] or own.get("worsens_brier", False)
        return "failure" in own, own["sees_present"], barred, own["squared_error"] or 0

    reaches = [
        (own.get("squared_error_interval") or [own["squared_error"] or 0])[-1] for own in figures.values()
    ]
    top = min(max(reaches), 6 * figures["none"]["squared_error"])
    return Ranking(sorted(figures, key=place), Axis.linear([0, top, summary["bound"]["high"]]))


def tasks(result: Result) -> list[Task]:
    """Those that have a score."""
    colours = palette(
        dict.fromkeys(name for task in TASKS for name in cast(dict, result.summary).get(task, ()))
    )
    found = (_task(result, task, colours) for task in TASKS)
    return [task for task in found if task]


def _task(result: Result, task: str, colours: dict[str, str]) -> Task | None:
    means = cast(dict, result.summary).get(task, {})
    figures = [key for key in FIGURES if any(own.get(key) is not None for own in means.values())]
    if not figures:
        return None
    scored = result.predictions[result.predictions["task"] == task]
    rows: dict[str, list[Any]] = {name: [] for name in means}
    charts = []
    for key in figures:
        table = scored.pivot(index="window", columns="predictor", values=key)
        table = table.reindex(columns=list(means)).dropna(how="all")
        for name, row in rows.items():
            scores = table[name].dropna()
            if key == "mrr" and len(scores) and means[name][key] is not None:
                # Its mean is over links, so a window's deviation counts by the links that it has.
                links = scored[scored["predictor"] == name].set_index("window")["positives"][scores.index]
                scores = means[name][key] + (scores - means[name][key]) * links / links.mean()
            row.append((means[name].get(key), _interval(scores)))
        axis, times = clock(result, table.index)
        series = noisy(table.dropna(axis=1, how="all"), times, colours)
        scale = Axis.linear([1, *(np.nanmin(np.asarray(line.y)) for line in series), 0.5])
        charts.append(Chart(FIGURES[key], axis, scale, series, alarms(result, axis), grouping(len(table))))
    lows = [interval[0] if interval else mean for row in rows.values() for mean, interval in row]
    scale = Axis.linear([*lows, 0.5, 1])
    return Task(TASKS[task], colours, [FIGURES[key] for key in figures], rows, scale, charts)


def link_counts(result: Result, colours: dict[str, str]) -> Chart | None:
    """The real number of links in each window, and what LEMD expected, as it is and as it would ship."""
    if result.link_windows is None or not (shipped := choice(result.summary.get("link_ranking"))):
        return None
    rows = result.link_windows[result.link_windows["predictor"] == "lemd"]
    table = rows.pivot(index="window", columns="corrector", values="expected")[
        list(dict.fromkeys(["none", shipped]))
    ]
    table.insert(0, "real", rows.groupby("window")["links"].first())
    axis, times = clock(result, table.index)
    series = noisy(table, times, colours | {"real": INK})
    names = {"real": "real", shipped: f"with {shipped}", "none": "uncorrected"}
    series = [replace(line, name=names[line.name]) for line in series]
    scale = Axis.linear([0, *(np.nanmax(np.asarray(line.y)) for line in series)])
    return Chart(
        "Links a window: real, and as LEMD expected",
        axis,
        scale,
        series,
        caption=grouping(len(table)),
    )


def _interval(scores: pd.Series) -> tuple[float, float] | None:
    if len(scores) < 3:
        return None
    low, high = Mean.of(scores).interval()
    return max(low, 0.0), min(high, 1.0)
