"""How a stream's events are written. A model keeps it, so that later events are read as its own were."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from driftsim.streams.timeline import UNITS, Axis


@dataclass(frozen=True)
class EventFormat:
    """A column goes by its name, or by its number from 1 if it had none. None is "not known"."""

    axis: Axis = "dates"
    bipartite: bool = False
    source: str | None = None
    target: str | None = None
    time: tuple[str, ...] = ()
    """One column, or the several that make up a date and its time of day."""
    weight: str | None = None
    category: str | None = None
    features: tuple[str, ...] = ()
    time_unit: str | None = None
    date_format: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    float_ids: bool = False
    """Whether ids were saved as floats, so that the text 7.0 is the node 7."""
    list_marks: str = ""
    """What parts several targets in one cell, as a mail's recipients. Empty if a cell is one target."""

    @property
    def unit(self) -> float:
        """What one of the file's own numbers is worth in seconds, or in steps: 0.001 for milliseconds."""
        return float(UNITS.get(self.time_unit or "s", 1))

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"time": list(self.time), "features": list(self.features)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "EventFormat":
        return replace(cls(**stored), time=tuple(stored["time"]), features=tuple(stored["features"]))
