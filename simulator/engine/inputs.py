"""A stream cut for training, or for the model that it will be replayed against."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from driftsim.simulator.engine.loading import load
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.hold_out import HoldOut, needs_attributes
from driftsim.simulator.terminal import note
from driftsim.streams.cutting import Stream, cut
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot


@dataclass(frozen=True, eq=False)
class Prepared:
    stream: Stream
    hold_out: HoldOut

    def snapshots(self, first: int, last: int | None = None) -> Iterator[Snapshot]:
        return map(self.hold_out.mark, self.stream.snapshots(first, last))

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
    if model:
        hold_out = HoldOut(training.hold_out, model.hold_out)
        hold_out.check(events)
    else:
        source_end = stream.timeline.start(stream.period.target)
        hold_out = HoldOut.fit(events, training, source_end, settings.common.seed)
    prepared = Prepared(stream, hold_out)
    note(settings, *prepared.notes)
    return prepared
