"""From DATA, which may be a file, a table or a name, to a stream cut for training or for a stored model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from driftsim.simulator.runs.framing import Framing
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.hold_out import HoldOut
from driftsim.simulator.terminal import note
from driftsim.streams.cutting import Stream, cut
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.reading import read_events
from driftsim.streams.settings import CutSettings
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.synthetic.edges import EdgeProcess


@dataclass(frozen=True, eq=False)
class Prepared:
    read: Events
    """As they were read, strays included."""
    stream: Stream
    framing: Framing

    def snapshots(self, first: int, last: int | None = None) -> Iterator[Snapshot]:
        return map(self.framing.hold_out.mark, self.stream.snapshots(first, last))

    @property
    def first_scored(self) -> int:
        """The windows between a model's end and a later file's first event are unknown, not empty."""
        return max(self.stream.first_scored, int(self.stream.filled[0]))

    @property
    def notes(self) -> list[str]:
        return [*self.stream.events.notes, *self.stream.notes]


def load(data: Any, settings: Settings, framing: Framing | None = None) -> tuple[Events, CutSettings]:
    """The events, and how to cut them: a synthetic stream has a width of its own."""
    cutting, reading = settings.cut, settings.read
    if isinstance(data, str) and data.partition(":")[0] == "synthetic" and not Path(data).is_file():
        data = EdgeProcess(data.partition(":")[2] or "mean-reverting", seed=settings.common.seed).events()
        cutting = replace(cutting, every=cutting.every or "1d")
    if framing is None:
        return read_events(data, reading), cutting
    reading = replace(reading, bipartite=reading.bipartite or framing.bipartite)
    return read_events(data, reading, known=framing.event_format), cutting


def prepare(
    data: Any, settings: Settings, framing: Framing | None = None, need_target: bool = True
) -> Prepared:
    """Cut as `framing` says, which may be a model, or else as the settings and the data suggest."""
    events, cutting = load(data, settings, framing)
    if framing is None:
        stream = cut(events, cutting, need_target=need_target)
        timeline, period = stream.timeline, stream.period
        hold_out = HoldOut.fit(
            stream.events, settings.predictor_training, timeline.start(period.target), settings.common.seed
        )
        framing = Framing(timeline, period, events.bipartite, hold_out, events.format)
    elif events.bipartite and not framing.bipartite:
        raise DriftsimError(f"{events.name} is read as bipartite, and the model was not")
    else:
        stream = cut(events, cutting, timeline=framing.timeline, period=framing.period)
        framing.hold_out.check(events)
    prepared = Prepared(events, stream, framing)
    note(settings, *prepared.notes)
    return prepared
