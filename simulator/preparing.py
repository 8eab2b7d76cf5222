"""A stream cut for training, or for the model that it will be replayed against."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.loading import load
from driftsim.simulator.model import Model
from driftsim.simulator.prediction.hold_out import held_out_events, needs_attributes
from driftsim.simulator.settings import Settings
from driftsim.simulator.terminal import note
from driftsim.streams.arrays import Arrays
from driftsim.streams.cutting import Stream, cut
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot


@dataclass(frozen=True, eq=False)
class Prepared:
    stream: Stream
    held_out: NDArray[np.bool_] | None
    clusters: Arrays

    def snapshots(self, first: int, last: int | None = None) -> Iterator[Snapshot]:
        return self.stream.snapshots(first, last, self.held_out)

    @property
    def first_scored(self) -> int:
        """The windows between a model's end and a later file's first event are unknown, not empty."""
        return max(self.stream.first_scored, int(self.stream.filled[0]))

    @property
    def notes(self) -> list[str]:
        return [*self.stream.events.notes, *self.stream.notes]


def prepare(data: Any, settings: Settings, model: Model | None = None, need_target: bool = True) -> Prepared:
    training = model.predictor_training if model else settings.predictor_training
    events, cutting = load(data, settings, needs_attributes(training), bool(model and model.bipartite))
    if model is None:
        stream = cut(events, cutting, need_target=need_target)
    elif events.bipartite and not model.bipartite:
        raise DriftsimError(f"{events.name} is read as bipartite, and the model was not")
    else:
        stream = cut(events, cutting, timeline=model.timeline, period=model.period)
    source_end, clusters = stream.timeline.start(stream.period.target), model.hold_out if model else None
    prepared = Prepared(
        stream, *held_out_events(events, training, source_end, settings.common.seed, clusters)
    )
    note(settings, *prepared.notes)
    return prepared
