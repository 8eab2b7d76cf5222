"""Line charts. All geometry is in percent, so a chart fills any width while its text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.simulator.report.axes import Axis

MOST_POINTS = 500


@dataclass(frozen=True)
class Series:
    name: str
    """For the legend; empty to stay out of it."""
    colour: str
    x: ArrayLike
    y: ArrayLike
    band: tuple[ArrayLike, ArrayLike] | None = None
    style: str = ""
    """Any of: bold, faint, dashed, dots (on the line), scatter (with no line)."""


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    flags: Sequence[tuple[float, str]] = ()
    """Vertical rules, each with what it marks."""
    caption: str = ""
    labelled: bool = False
    """Whether the flags' words are written beside them, and not only shown on pointing."""

    def points(self, x: ArrayLike, y: ArrayLike) -> list[list[float]]:
        """Where the known values lie, from the top left corner."""
        placed = np.column_stack(np.broadcast_arrays(self.x.at(x), 100 - self.y.at(y)))
        return placed[np.isfinite(placed).all(1)].round(2).tolist()

    def line(self, series: Series) -> str:
        return _joined(self.points(series.x, series.y))

    def area(self, series: Series) -> str:
        low, high = (self.points(series.x, edge) for edge in series.band or ())
        return _joined(low + high[::-1])


def _joined(points: list[list[float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points)


def thinned(values: ArrayLike, most: int = MOST_POINTS) -> NDArray[np.float64]:
    """At most `most` means of neighbouring values, so that a page stays small however long its run."""
    series = np.asarray(values, float)
    groups, known = np.arange(len(series)) // group_size(len(series), most), np.isfinite(series)
    with np.errstate(invalid="ignore"):
        return np.bincount(groups, np.where(known, series, 0)) / np.bincount(groups, known)


def group_size(count: int, most: int) -> int:
    return max(1, -(-count // most))
