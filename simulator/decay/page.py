"""decay.html: error against age, and the policies, for each model."""

from pathlib import Path
from typing import Any

import numpy as np

from driftsim.simulator.decay.text import Found, duration, policy_table, title
from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import Chart, Series, thinned
from driftsim.simulator.report.pages import BLUE, GREEN, GREY, RED, write_page
from driftsim.streams.timeline import Timeline


def write_decay_page(found: Found, path: Path) -> None:
    timeline = Timeline.from_json(found["timeline"])
    sections = [
        {
            "title": title(model),
            "charts": [_by_age(model, timeline), _by_window(model, found, timeline)],
            "table": policy_table(model, timeline),
        }
        for model in found["models"]
    ]
    dates = [timeline.label(time) for time in timeline.starts(found["points"]).tolist()]
    write_page("decay.html", path, decay=found, sections=sections, dates=dates)


def _by_age(model: Found, timeline: Timeline) -> Chart:
    sides = {"uncorrected": ("uncorrected", RED), "corrected": (f"with {model['corrector']}", BLUE)}
    ages = [0, *(row["age"] for row in model["by_age"]["uncorrected"])]
    series, values = [Series("", GREY, [0, ages[-1]], [1, 1], style="dashed")], [np.array([0.98, 1.02])]
    for side, (name, colour) in list(sides.items())[: 1 + (model["corrector"] != "none")]:
        rows = model["by_age"][side]
        mean, low, high = (np.array([1, *(row[k] for row in rows)], float) for k in ("value", "low", "high"))
        series.append(Series(name, colour, ages, mean, (low, high), "dots"))
        values += [mean, np.maximum(low, mean / 1.5), np.minimum(high, mean * 1.5)]
    return Chart(
        "Error against age, over that of the freshest model on the same windows",
        Axis.linear(ages, f"windows of {duration(1, timeline)} older than the freshest"),
        Axis.linear(np.concatenate(values)),
        series,
        caption="Bands are paired 95% intervals. The greatest ages rest on the fewest windows and models.",
    )


def _by_window(model: Found, found: Found, timeline: Timeline) -> Chart:
    windows, errors = model["windows"], model["by_window"]
    period = duration(found["points"][1] - found["points"][0], timeline)
    lines: list[Any] = [("retrained", f"retrained every {period}", GREEN)]
    lines += [("corrected", f"{model['corrector']}, never retrained", BLUE)] * (model["corrector"] != "none")
    times, never = thinned(timeline.starts(windows)), np.cumsum(errors["never"])
    saved = {key: thinned((never - np.cumsum(errors[key])) / (never[-1] or 1)) for key, *_ in lines}
    changes = [
        (time, f"alarm before {timeline.label(time)}") for time in timeline.starts(found["changes"]).tolist()
    ]
    return Chart(
        "Error saved so far, as a share of all that the first model makes uncorrected",
        Axis.time(timeline, windows[0], windows[-1]),
        Axis.linear(np.concatenate([[0], *saved.values()]), style=".1%"),
        [Series(name, colour, times, saved[key], style="bold") for key, name, colour in lines],
        changes,
        "A rule marks a point at which the policy “on a change” retrains." if changes else "",
    )
