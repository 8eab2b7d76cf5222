"""What a table says about its events besides their ends and times."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.events import Events
from driftsim.streams.reading import names
from driftsim.streams.reading.columns import Roles, position
from driftsim.streams.reading.table import NUMBER, Column, Table, as_text, distinct, loose_numbers

_LARGEST = float(np.finfo(np.float32).max)


def attribute_columns(
    table: Table, roles: Roles, category_column: str | None
) -> tuple[int | None, list[int]]:
    """The positions of the category and of the features. Row numbers and labels are no features."""
    header = table.header or ["?"] * table.width
    taken = [roles.source, roles.target, *roles.time]
    category = (
        names.category(header)
        if category_column is None
        else position(table, category_column, "--category-column")
    )
    taken += names.not_features(header) + names.times(header)
    return category, [
        at for at in table.data_columns if at != category and at not in taken and table.mostly(at, NUMBER)
    ]


def with_attributes(events: Events, category: Column | None, features: list[Column]) -> Events:
    if category is not None:
        values, codes = distinct(as_text(category))
        events = replace(events, category=values.to_numpy(zero_copy_only=False)[codes])
    if features:
        matrix = np.empty((len(events), len(features)), np.float32)
        for at, column in enumerate(features):
            matrix[:, at] = np.clip(loose_numbers(column), -_LARGEST, _LARGEST)
        titles = tuple(f"feature {at + 1}" for at in range(len(features)))
        events = replace(events, features=np.nan_to_num(matrix, copy=False), feature_names=titles)
    return events


def in_fixed_order(events: Events) -> Events:
    """Sorted by all they hold, so that what is fitted to the rows cannot depend on the file's order."""
    keys: list[NDArray] = [events.target, events.source, events.time]
    if events.category is not None:
        keys.insert(0, pc.rank(pa.array(events.category), tiebreaker="dense").to_numpy())
    if events.features is not None:
        keys.insert(
            0, np.einsum("ij,j->i", events.features, np.sqrt(np.arange(2, 2 + events.features.shape[1])))
        )
    return events.take(np.lexsort(keys))
