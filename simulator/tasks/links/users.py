"""Users' link predictors, each under watch for the two ways in which it could see the present."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from driftsim.correctors.runtime.plugins import build, label_of, load_object
from driftsim.correctors.runtime.predictors import RunningPredictor
from driftsim.models.links import Predictor
from driftsim.models.links.memory import GraphMemory
from driftsim.simulator.tasks.links.batches import BatchWatch
from driftsim.simulator.tasks.links.exam import Exam
from driftsim.simulator.tasks.links.placebo import Placebo
from driftsim.streams.arrays import Floats
from driftsim.streams.errors import DriftsimError
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

_TAKEN_NAMES = (
    "lemd",
    "edgebank",
    "decayed_count",
    "window",
    "source",
    "target",
    "kind",
    "held_out",
    "linked_before",
)


class UserPredictor:
    def __init__(self, spec: Any, memory: GraphMemory, training: list[Snapshot]) -> None:
        self._memory, self.batches = memory, BatchWatch()
        self.running, self.placebo = create_predictor(spec), Placebo(create_predictor(spec), training)
        self.running.fit(list(training))

    @property
    def leak_reason(self) -> str | None:
        return self.batches.reason or self.placebo.reason

    def score_numbers(self, ends: Numbers) -> Floats | None:
        """None once it has failed, or has been caught reading its batch."""
        return None if self.batches.reason else self.running.score(self._memory.nodes.ids[ends])

    def sit(self, exam: Exam, rng: np.random.Generator) -> Floats | None:
        return self.batches.ask(self.score_numbers, exam.ends, exam.links > 0, exam.negatives, rng)


def create_predictor(spec: Any) -> RunningPredictor:
    predictor = build(load_object(spec), label_of(spec))
    if not isinstance(predictor, Predictor):
        raise DriftsimError(
            f"predictor {label_of(spec)} needs the methods observe(snapshot) and score(pairs)"
        )
    return RunningPredictor(predictor)


def named_predictors(specs: Iterable[Any]) -> dict[str, Any]:
    """By class name and settings, numbered from the second of a name."""
    named: dict[str, Any] = {}
    for spec in specs:
        name, number = label_of(spec), 1
        while name in named or name in _TAKEN_NAMES:
            number += 1
            name = f"{label_of(spec)}-{number}"
        named[name] = spec
    return named
