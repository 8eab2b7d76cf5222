"""Models that lost much of their skill for a while, which a mean over the run would hide."""

import math
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.simulator.engine.task import Row

FEWEST_CASES, FEWEST_WINDOWS, STRETCH, LATELY = 20, 8, 3, 7
DEVIATIONS = 5
LOST, RISEN = 0.4, 2.5
"""A collapse takes this share of the AUC's lead over chance, or multiplies the generator's error by this."""


class Scores:
    """One model's score in each window. Higher is better."""

    def __init__(self) -> None:
        self._windows, self._scores = array("q"), array("d")

    def add(self, index: int, score: float) -> None:
        self._windows.append(index)
        self._scores.append(score)

    def collapse(
        self, least: Callable[[NDArray], ArrayLike], shown: Callable[[float], float]
    ) -> dict[str, Any] | None:
        """The first stretch that lies `least(usual)` below the usual score, and beyond its scatter."""
        if len(scores := np.array(self._scores)) < FEWEST_WINDOWS:
            return None
        stretches = np.convolve(scores, np.ones(STRETCH) / STRETCH, "valid")
        # The windows so far say what is usual, unless the collapse comes first and the recovery later.
        counts = np.arange(len(stretches))
        earlier = (scores.cumsum() - scores)[counts] / counts.clip(1)
        usual = np.maximum(np.where(counts >= STRETCH, earlier, -np.inf), np.median(scores))
        scatter = DEVIATIONS * np.median(np.abs(np.diff(scores))) / 0.95 / STRETCH**0.5
        if not (fallen := usual - stretches > np.maximum(least(usual), scatter)).any():
            return None
        first = int(fallen.argmax())
        begins = first + int(np.argmax(scores[first:] <= (usual[first] + stretches[first]) / 2))
        levels = usual[first], scores[begins : begins + STRETCH].min(), scores[-LATELY:].mean()
        return {
            "at": self._windows[begins],
            **dict(zip(("usual", "worst", "lately"), map(shown, levels), strict=True)),
        }


class Collapses:
    def __init__(self) -> None:
        self._generator = Scores()
        self._predictors: dict[str, Scores] = {}

    def update(self, index: int, rows: dict[str, list[Row]]) -> None:
        """From a window's record. A window with few cases says too little."""
        for row in rows.get("windows", ()):
            if row["corrector"] == "none" and row["marginal_error"] and row["edges"] >= FEWEST_CASES:
                self._generator.add(index, -math.log(row["marginal_error"]))
        for row in rows.get("predictions", ()):
            if row["task"] == "links" and row["auc_random"] is not None and row["positives"] >= FEWEST_CASES:
                self._predictors.setdefault(row["predictor"], Scores()).add(index, row["auc_random"])

    def found(self) -> dict[str, Any]:
        """When each collapse began, and the marginal error or the AUC as usual, at its worst and lately."""
        links = {
            name: scores.collapse(lambda usual: np.maximum(LOST * (usual - 0.5), 0.1), float)
            for name, scores in self._predictors.items()
        }
        return {
            "generator": self._generator.collapse(lambda _: math.log(RISEN), lambda score: math.exp(-score)),
            "links": {name: collapse for name, collapse in links.items() if collapse},
        }
