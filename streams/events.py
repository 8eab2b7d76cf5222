"""Timed edges, as read and before they are cut into windows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.streams.columns import EventColumns
from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import MAX_NODES
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.timeline import Axis

SELF_LOOP = "self-loop"
_UNIX = EventFormat(time_unit="s")


@dataclass(frozen=True, eq=False)
class Events(EventColumns):
    """A whole input's events, in no particular order, with an account of how they were read."""

    name: str = "events"
    bipartite: bool = False
    skipped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    axis: Axis = "dates"
    unit: float = 1.0
    """What one of the file's own numbers is worth in `time`: 0.001 for milliseconds."""
    settled: float = -np.inf
    """The time of the first row that tells day from month, where the rows had to tell."""
    end: float = np.inf
    """Where `--end` cut the input."""
    goes_on: bool = False
    """Whether the input goes on past `end`, which shows that it is complete up to there."""
    whole: bool = False
    """Whether the last window is known to be complete, as a generated one is."""
    format: EventFormat = _UNIX
    """How the input was written. Its axis and sides follow those above."""

    def __post_init__(self) -> None:
        if self.format.axis != self.axis or self.format.bipartite != self.bipartite:
            object.__setattr__(self, "format", replace(self.format, axis=self.axis, bipartite=self.bipartite))

    @classmethod
    def from_arrays(cls, source: ArrayLike, target: ArrayLike, time: ArrayLike, name: str) -> "Events":
        """Events between nodes numbered from 0, at Unix seconds."""
        ids, (first, second) = number_nodes([np.asarray(source), np.asarray(target)])
        events = cls(ids, first, second, np.asarray(time, np.float64), name)
        return events.without({SELF_LOOP: first == second})

    def without(self, reasons: dict[str, NDArray[np.bool_]]) -> "Events":
        """Leave out the marked rows, each counted under its first reason, and nodes that only they had."""
        keep, skipped = np.ones(len(self), bool), dict(self.skipped)
        for reason, marked in reasons.items():
            if count := int(np.count_nonzero(marked & keep)):
                skipped[reason] = skipped.get(reason, 0) + count
                keep &= ~marked
        if keep.all():
            return self
        kept = replace(self.take(keep), skipped=skipped)
        used = _used([kept.source, kept.target], len(self.ids))
        if used.all():
            return kept
        position = np.cumsum(used, dtype=np.int32) - 1
        return replace(kept, ids=self.ids[used], source=position[kept.source], target=position[kept.target])


def check_node_count(count: int) -> None:
    if count > MAX_NODES:
        raise DriftsimError(f"{count:,} nodes is over the limit of {MAX_NODES:,}")


def number_nodes(
    columns: list[NDArray], map_: Callable[..., Iterator[NDArray]] = map
) -> tuple[NDArray[np.object_], list[NDArray[np.int32]]]:
    """The ids in columns of whole numbers from 0, as text in text order, and each column's positions."""
    size = 1 + max(int(column.max(initial=0)) for column in columns)
    if size > 4 * sum(map(len, columns)) + 2**20:
        numbers, inverse = np.unique(np.concatenate(columns), return_inverse=True)
        columns, size = np.split(inverse, len(columns)), len(numbers)
        places = np.arange(size)
    else:
        numbers = places = np.flatnonzero(_used(columns, size))
    check_node_count(len(numbers))
    # Padded with zeros on the right, numbers sort as their text does. A stable sort keeps 1 before 10.
    powers = 10 ** np.arange(19, dtype=np.uint64)
    unsigned = numbers.astype(np.uint64)
    order = np.argsort(unsigned * powers[18 - np.searchsorted(powers[1:], unsigned, "right")], kind="stable")
    position = np.empty(size, np.int32)
    position[places[order]] = np.arange(len(order))
    ids = np.fromiter(map(str, numbers[order].tolist()), object, len(order))
    return ids, list(map_(position.take, columns))


def _used(columns: list[NDArray], size: int) -> NDArray[np.bool_]:
    used = np.zeros(size, bool)
    for column in columns:
        used[column] = True
    return used
