"""How a model's stream is read and cut. It holds no node id and no weight, so a publisher may have it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from driftsim.simulator.tasks.links.hold_out import HoldOut
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.snapshots import SourcePeriod
from driftsim.streams.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Framing:
    timeline: Timeline
    period: SourcePeriod
    bipartite: bool
    hold_out: HoldOut
    event_format: EventFormat

    def framing_to_json(self) -> dict[str, Any]:
        return {
            "timeline": self.timeline.to_json(),
            "period": asdict(self.period),
            "bipartite": self.bipartite,
            "hold_out": self.hold_out.name,
            "arrays": {name: [a.dtype.name, a.tolist()] for name, a in self.hold_out.clusters.items()},
            "event_format": self.event_format.to_json(),
        }


def framing_from_json(stored: dict[str, Any]) -> Framing:
    """Format 1 did not record how the training data were written."""
    timeline, bipartite = Timeline.from_json(stored["timeline"]), bool(stored["bipartite"])
    written = stored.get("event_format")
    clusters = {name: np.array(rows, kind) for name, (kind, rows) in stored["arrays"].items()}
    return Framing(
        timeline,
        SourcePeriod(**{part: int(at) for part, at in stored["period"].items()}),
        bipartite,
        HoldOut(stored["hold_out"], clusters),
        EventFormat.from_json(written) if written else EventFormat(timeline.axis, bipartite),
    )
