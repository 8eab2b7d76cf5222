"""Events as parallel arrays: the one form that files, batches, snapshots and the codec share."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

PER_EVENT = ("source", "target", "time", "weight", "category", "features")
MISSING = {"weight": np.nan, "category": "", "features": np.nan}
"""What an event has where others of its window have a value."""


@dataclass(frozen=True, eq=False)
class EventColumns:
    """Rows with two different ends and a time."""

    ids: NDArray[np.object_]
    """(n,) node ids, as text."""
    source: NDArray[np.int32]
    """Positions in `ids`."""
    target: NDArray[np.int32]
    time: NDArray[np.float64]
    """Unix seconds on the `dates` axis, and otherwise the file's own numbers."""
    _: KW_ONLY
    weight: NDArray[np.float64] | None = None
    """NaN where it is missing."""
    category: NDArray[np.object_] | None = None
    """Text, and empty where it is missing."""
    features: NDArray[np.float32] | None = None
    """(events, F), NaN where one is missing."""
    feature_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.time)

    def arrays(self) -> dict[str, Any]:
        """The columns that these events have, each with a row for each event."""
        return {name: column for name in PER_EVENT if (column := getattr(self, name)) is not None}

    def take(self, rows: NDArray | slice) -> Self:
        """These rows, over the same ids."""
        return replace(self, **{name: column[rows] for name, column in self.arrays().items()})

    @cached_property
    def fixed_order(self) -> NDArray[np.intp]:
        """Rows by time, then by all else that they hold, so that the order of arrival changes no bit."""
        keys: list[NDArray] = [self.source.astype(np.int64) << 32 | self.target, self.time]
        if self.weight is not None:
            keys.insert(0, self.weight)
        if self.category is not None:
            keys.insert(0, pd.factorize(self.category, sort=True)[0])
        if self.features is not None:
            mixers = np.random.default_rng(0).integers(2**63, size=self.features.shape[1], dtype=np.uint64)
            keys.insert(0, np.ascontiguousarray(self.features).view(np.uint32) @ mixers)
        return np.lexsort(keys)

    def to_frame(self) -> pd.DataFrame:
        columns = self.arrays() | {"source": self.ids[self.source], "target": self.ids[self.target]}
        if (features := columns.pop("features", None)) is not None:
            for name, column in zip(self.feature_names, features.T, strict=True):
                columns[f"{name} (feature)" if name in PER_EVENT else name] = column
        return pd.DataFrame(columns)


def join(parts: Sequence[EventColumns]) -> EventColumns:
    """The parts end to end, over distinct ids in text order. Their own ids may repeat, in any order."""
    spellings = pa.array(np.concatenate([part.ids for part in parts]), pa.large_string()).dictionary_encode()
    order = pc.sort_indices(spellings.dictionary).to_numpy()
    position = np.argsort(order).astype(np.int32)[spellings.indices.to_numpy()]
    offsets = np.cumsum([0, *(len(part.ids) for part in parts[:-1])]).repeat([len(part) for part in parts])
    columns: dict[str, Any] = {name: _stacked(parts, name) for name in PER_EVENT}
    columns |= {name: position[columns[name] + offsets] for name in ("source", "target")}
    ids = spellings.dictionary.take(order).to_numpy(zero_copy_only=False)
    return EventColumns(ids, **columns, feature_names=max((part.feature_names for part in parts), key=len))


def _stacked(parts: Sequence[EventColumns], name: str) -> NDArray | None:
    columns = [getattr(part, name) for part in parts]
    if (some := next((column for column in columns if column is not None), None)) is None:
        return None
    return np.concatenate(
        [
            np.full((len(part), *some.shape[1:]), MISSING[name], some.dtype) if column is None else column
            for part, column in zip(parts, columns, strict=True)
        ]
    )
