"""An event's weight, category and features as a few numbers, each 0 where the event is usual or lacks it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.models.links.scaling import UNUSED, Scaling
from driftsim.streams.arrays import Arrays, prefixed, section
from driftsim.streams.columns import EventColumns, join
from driftsim.streams.snapshots import Snapshot

MOST_CATEGORIES, MOST_AXES = 32, 4
"""The commonest categories are told apart. They, and the features, are each reduced to this many numbers."""
FITTED_EVENTS = 50_000
KINDS = ("weights", "categories", "edge features")


@dataclass(frozen=True, eq=False)
class Marks:
    scalings: dict[str, Scaling] = field(default_factory=lambda: dict.fromkeys(KINDS, UNUSED))

    @classmethod
    def fit(cls, snapshots: Sequence[Snapshot]) -> "Marks":
        detailed = [snapshot.details for snapshot in snapshots if snapshot.details]
        if not (parts := [events for events in detailed if len(events.arrays()) > 3]):
            return cls()
        share = FITTED_EVENTS // len(parts) + 1
        events = join([part.take(slice(None, None, len(part) // share + 1)) for part in parts])
        counts = pd.Series([] if events.category is None else events.category, dtype=object).value_counts()
        common = counts.drop("", errors="ignore").sort_index().nlargest(MOST_CATEGORIES).index.tolist()
        return cls({kind: Scaling.fit(*_table(events, kind, common), MOST_AXES) for kind in KINDS})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Marks":
        return cls({kind: Scaling(**section(arrays, kind)) for kind in KINDS})

    def to_arrays(self) -> Arrays:
        return {k: v for kind in KINDS for k, v in prefixed(self.scalings[kind].to_arrays(), kind).items()}

    @property
    def width(self) -> int:
        return sum(scaling.width for scaling in self.scalings.values())

    def of(self, events: EventColumns) -> tuple[NDArray[np.float32], list[str]]:
        """The (events, width) marks, and the kinds that training had and these events lack."""
        columns, lacking = [np.empty((len(events), 0), np.float32)], []
        for kind, scaling in self.scalings.items():
            if scaling.width:
                values, names = _table(events, kind, scaling.names.tolist())
                columns.append(scaling.apply(values, names))
                if scaling.lacks(names) or np.isnan(values).all():
                    lacking.append(kind)
        return np.concatenate(columns, axis=1), lacking


def _table(events: EventColumns, kind: str, categories: list[str]) -> tuple[NDArray, Sequence[str]]:
    """Values and their columns' names. Amounts have long tails, which the inverse sinh pulls in."""
    if kind == "weights" and events.weight is not None:
        return np.arcsinh(events.weight)[:, None], ["weight"]
    if kind == "edge features" and events.features is not None:
        return np.arcsinh(events.features), events.feature_names
    if kind == "categories" and events.category is not None:
        places = pd.Index(["", *categories], dtype=object).get_indexer(
            pd.Index(events.category, dtype=object)
        )
        # One row for each category, between that of an event with none and that of an unknown one.
        rows = np.eye(len(categories) + 2, len(categories), -1, np.float32)
        rows[0] = np.nan
        return rows[places], categories
    return np.empty((len(events), 0)), []
