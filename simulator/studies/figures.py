"""What a section of the study's page is made of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import Chart, Series
from driftsim.simulator.report.pages import BLUE, CYAN, GREEN, ORANGE, PINK, PURPLE

CONDITIONS = (BLUE, ORANGE, GREEN, PURPLE, PINK, CYAN)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


Drawn = tuple[list[Chart], list[Table]]


def chart(title: str, x: Axis, series: list[Series], style: str = "", zero: bool = True) -> Chart:
    """On a linear scale that holds every line and band."""
    reaches = [np.array(edge, float, ndmin=1) for line in series for edge in line.band or [line.y]]
    return Chart(title, x, Axis.linear([*[0] * zero, *np.concatenate(reaches)], style=style), series)


def lines(x: Axis, stream: dict[str, Any], control: dict[str, Any] | None = None) -> list[Series]:
    """A line over the ticks of `x` for each condition, and a dashed one of its colour for its control."""
    ticks, series = [value for value, _ in x.ticks], []
    for (name, values), colour in zip(stream.items(), CONDITIONS, strict=False):
        series.append(Series(name, colour, ticks, values, style="dots"))
        if control and name in control:
            series.append(Series(f"{name}: control", colour, ticks, control[name], style="dashed"))
    return series


def level(x: Axis, value: float, name: str) -> Series:
    return Series(name, "currentColor", [x.low, x.high], value, style="dashed")
