"""Users' link predictors, run so that their faults are reported and stop nothing else."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.runtime.guard import Guarded, defined_at
from driftsim.correctors.runtime.plugins import build, label_of, load_object
from driftsim.models.links import Predictor
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot

_TAKEN_NAMES = ("lemd", "edgebank", "decayed_count", "window", "source", "target", "kind", "held_out")


class UserPredictor(Guarded):
    def __init__(self, spec: Any) -> None:
        name = label_of(spec)
        super().__init__(build(load_object(spec), name))
        if not isinstance(self.plug_in, Predictor):
            raise DriftsimError(f"predictor {name} needs the methods observe(snapshot) and score(pairs)")
        self._window = 0

    def fit(self, snapshots: Sequence[Snapshot]) -> None:
        if hasattr(self.plug_in, "fit"):
            with self.guard(0, "fit"):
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
                returned = self.plug_in.score(pairs)
                try:
                    return _checked(returned, len(pairs))
                except (TypeError, ValueError, RuntimeError) as error:
                    raise DriftsimError(f"{error}{defined_at(self.plug_in.score)}") from None
        return None


def load_predictors(specs: Iterable[Any]) -> dict[str, UserPredictor]:
    """By class name and settings, numbered from the second of a name."""
    users: dict[str, UserPredictor] = {}
    for spec in specs:
        name, number = label_of(spec), 1
        while name in users or name in _TAKEN_NAMES:
            number += 1
            name = f"{label_of(spec)}-{number}"
        users[name] = UserPredictor(spec)
    return users


def _checked(returned: Any, count: int) -> NDArray[np.float64]:
    scores = np.asarray(returned, float).copy()
    if scores.shape != (count,):
        raise ValueError(f"expected {count} scores, one for each pair, but got shape {scores.shape}")
    if not np.isfinite(scores).all():
        raise ValueError("a score is NaN or infinite")
    return scores
