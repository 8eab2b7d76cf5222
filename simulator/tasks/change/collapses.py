"""Link predictors that lost much of their skill for a while, which a mean over the run would hide."""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.engine.task import Row

FEWEST_LINKS, FEWEST_WINDOWS, STRETCH, LATELY = 20, 8, 3, 7
LOST, DEVIATIONS = 0.4, 5
"""A collapse takes this share of the AUC's lead over chance, and this many of a window's deviations."""


class Collapses:
    def __init__(self) -> None:
        self._series: dict[str, tuple[array, array]] = {}

    def update(self, index: int, rows: list[Row]) -> None:
        for row in rows:
            if row["task"] == "links" and row["auc_random"] is not None and row["positives"] >= FEWEST_LINKS:
                windows, scores = self._series.setdefault(row["predictor"], (array("q"), array("d")))
                windows.append(index)
                scores.append(row["auc_random"])

    def found(self) -> dict[str, dict[str, Any]]:
        """For each predictor that collapsed: when, and its AUC as usual, at its worst and lately."""
        found = {name: _collapse(np.array(at), np.array(aucs)) for name, (at, aucs) in self._series.items()}
        return {name: collapse for name, collapse in found.items() if collapse}


def _collapse(windows: NDArray[np.int64], scores: NDArray[np.float64]) -> dict[str, Any] | None:
    if len(scores) < FEWEST_WINDOWS:
        return None
    stretches = np.convolve(scores, np.ones(STRETCH) / STRETCH, "valid")
    # The windows so far say what is usual, unless the collapse comes first and the recovery later.
    earlier = (scores.cumsum() - scores)[: len(stretches)] / np.arange(len(stretches)).clip(1)
    usual = np.maximum(earlier * (np.arange(len(stretches)) >= STRETCH), np.median(scores))
    deviation = np.median(np.abs(np.diff(scores))) / 0.95
    fallen = usual - stretches > np.maximum(LOST * (usual - 0.5), DEVIATIONS * deviation / STRETCH**0.5).clip(
        0.1
    )
    if not fallen.any():
        return None
    first = int(fallen.argmax())
    begins = first + int(np.argmax(scores[first : first + STRETCH] <= (usual[first] + stretches[first]) / 2))
    return {
        "at": int(windows[begins]),
        "usual": float(usual[first]),
        "worst": float(scores[begins : begins + STRETCH].min()),
        "lately": float(scores[-LATELY:].mean()),
    }
