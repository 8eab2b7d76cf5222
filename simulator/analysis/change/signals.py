"""What is watched in a stream, on which scale, and the words for it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

CATEGORY = "category:"
WATCHED_CATEGORIES = 6


@dataclass(frozen=True)
class Signal:
    words: str
    scale: Literal["log", "share", "rank"] = "share"
    """Amounts are tested by their logarithm, and shares by their arcsine, which evens out their noise.
    Weights are tested by their rank among the stream's first weights, which is a share."""
    style: str = "%"
    """How a value is written: as a `%`, or as a plain `number`."""
    remembers: bool = False
    """It compares a window with earlier ones, so a break shows in it only until they have passed."""
    odds: float = 0.5
    """Its share of the false alarms that are allowed. The plainest signals get the most."""
    lingers: bool = False
    """What is new in one window is new in the next few too, for longer than an AR(1) model allows."""

    @property
    def subject(self) -> str:
        """The words, to go in a sentence."""
        return f"the share of {self.words}" if self.scale == "share" else self.words

    def tested(self, value: float) -> float:
        return float(np.log(value) if self.scale == "log" else np.arcsin(np.sqrt(min(max(value, 0), 1))))

    def shifted(self, value: float, shifts: ArrayLike) -> NDArray[np.float64]:
        """Where these shifts on the tested scale take a value."""
        if self.scale == "log":
            return value * np.exp(np.minimum(shifts, 20))
        return np.sin(np.clip(self.tested(value) + np.asarray(shifts), 0, np.pi / 2)) ** 2

    @property
    def least(self) -> float:
        """A smaller shift is no change, however sure: a factor of 1.16, or a share going from 50% to 54%."""
        return 0.15 if self.scale == "log" else 0.1 if self.lingers else 0.04

    @property
    def large(self) -> float:
        """Steady means that such a shift is ruled out: a factor of 2, or a share going from 50% to 74%."""
        return float(np.log(2)) if self.scale == "log" else 0.25

    def written(self, value: float) -> str:
        """
        >>> SIGNALS["edges"].written(1234.5), SIGNALS["new_pairs"].written(0.034)
        ('1,234', '3.4%')
        """
        if self.style == "%":
            return f"{value:.0%}" if value >= 0.095 else f"{float(f'{100 * value:.2g}'):.10g}%"
        return f"{value:,.0f}" if abs(value) >= 9.95 else f"{float(f'{value:.2g}'):.10g}"


SIGNALS = {
    "edges": Signal("edges a window", "log", "number", odds=3),
    "events": Signal("events a window", "log", "number", odds=3),
    "nodes": Signal("active nodes a window", "log", "number", odds=1),
    "new_nodes": Signal("edge ends at nodes not seen lately", remembers=True, odds=1, lingers=True),
    "new_pairs": Signal("edges between pairs not seen lately", remembers=True, odds=1, lingers=True),
    "concentration": Signal("the chance that two edges share a node", "log"),
    "triangles": Signal("two-step paths that a triangle closes"),
    "reciprocity": Signal("edges with events both ways"),
    "pair_direction": Signal("events that go their pair's usual way", remembers=True, odds=1),
    "node_direction": Signal("events that go their node's usual way", remembers=True, odds=1),
    "weight": Signal("the mean weight", "rank", "number", odds=1),
    "weight_spread": Signal("the spread of the weights", "rank", "number"),
    "new_categories": Signal("events of a category not seen lately", remembers=True, odds=4),
    "feature_match": Signal("edges whose ends' features match better than a random pair's", odds=1),
    "feature_activity": Signal("edge ends whose features single them out as active", odds=1),
}

NEEDED = ("edges", "new_pairs", "new_nodes")
"""A stream is steady only if a large move in these is ruled out."""
COUNTS = ["edges", "events", "nodes"]
NAMES = [*COUNTS, *SIGNALS]
COLUMNS = [
    *(replace(SIGNALS[name], odds=SIGNALS[name].odds / 4) for name in COUNTS),
    *SIGNALS.values(),
    *[Signal("")] * WATCHED_CATEGORIES,
]
"""The order of a window's readings, which end with the shares of the busiest categories.

The counts come twice. The first three are held against the later part of the source period alone, because a
stream that grew from nothing has had every level, and could otherwise fall back to nothing unnoticed.
"""


def signal(name: str) -> Signal:
    return SIGNALS.get(name) or Signal(f"events of category “{name.removeprefix(CATEGORY)}”")
