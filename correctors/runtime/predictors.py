"""A user's link predictor as the engine holds it: its scores checked, and its faults kept to itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.runtime.guard import NOT_FINITE, BadOutput, Guarded, as_numbers, returned_by
from driftsim.streams.arrays import frozen
from driftsim.streams.snapshots import Snapshot


class RunningPredictor(Guarded):
    def __init__(self, predictor: Any, strict: bool = False) -> None:
        """A run forgives writing to the pairs, which are a copy. `strict` makes that a fault."""
        super().__init__(predictor)
        self._window, self._strict = 0, strict

    def fit(self, snapshots: Sequence[Snapshot]) -> None:
        with self.guard(0, "fit"):
            if hasattr(self.plug_in, "fit"):
                self.plug_in.fit(snapshots)

    def observe(self, snapshot: Snapshot) -> None:
        if not self.failure:
            with self.guard(snapshot.index, "observe"):
                self.plug_in.observe(snapshot)
        self._window = snapshot.index + 1

    def score(self, pairs: NDArray[np.object_]) -> NDArray[np.float64] | None:
        """None once the predictor has failed."""
        if not self.failure:
            with self.guard(self._window, "score"):
                output = self.plug_in.score(frozen(pairs) if self._strict else pairs.copy())
                with returned_by(self.plug_in.score):
                    return checked_scores(output, len(pairs))
        return None


def checked_scores(output: Any, count: int) -> NDArray[np.float64]:
    scores = as_numbers(output, "score")
    if scores.shape != (count,):
        raise BadOutput(
            f"expected {count} scores, one for each pair, but got shape {scores.shape}",
            "Return one number for each row of pairs. Of predict_proba's columns, take [:, 1].",
        )
    if not np.isfinite(scores).all():
        raise BadOutput("a score is NaN or infinite", NOT_FINITE)
    return scores
