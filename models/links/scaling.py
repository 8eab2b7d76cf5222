"""Columns of numbers from a user's file, brought to one scale and to a bounded count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import Arrays

FARTHEST = 8
"""In standard deviations. One wild value must not swamp a mean."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """Standardises named columns as they were in training. A missing value or column is its mean."""

    names: NDArray[np.str_]
    mean: NDArray[np.float64]
    spread: NDArray[np.float64]
    """Infinite for a column that never varied."""
    axes: NDArray[np.float32]
    """(columns, width) the columns that varied, or their principal components if there are too many."""

    @classmethod
    def fit(cls, values: NDArray[np.floating], names: Sequence[str], most: int) -> "Scaling":
        seen = np.ma.masked_invalid(values.astype(float))
        varied = (
            (seen.max(axis=0) > seen.min(axis=0)).filled(False) if len(seen) else np.zeros(len(names), bool)
        )
        mean, spread = np.zeros(len(names)), np.full(len(names), np.inf)
        if varied.any():
            mean[varied], spread[varied] = seen[:, varied].mean(axis=0), seen[:, varied].std(axis=0)
        scaling = cls(np.array(names, str), mean, spread, np.eye(len(names), dtype=np.float32)[:, varied])
        if scaling.width <= most:
            return scaling
        standard = scaling.apply(values, names)
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        axes = axes[:, -most:] / np.sqrt(variances[-most:].mean())
        # An axis has two directions, and processors differ in which they find.
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(most)])
        return cls(scaling.names, mean, spread, scaling.axes @ axes.astype(np.float32))

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    def lacks(self, names: Sequence[str]) -> bool:
        """Whether a column that training learnt from is not among `names`."""
        return not set(self.names[self.axes.any(axis=1)].tolist()) <= set(names)

    def apply(self, values: NDArray[np.floating], names: Sequence[str]) -> NDArray[np.float32]:
        """(rows, width)"""
        if list(names) != self.names.tolist():
            places = {name: place for place, name in enumerate(names)}
            values = np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan)
            values = values[:, [places.get(name, -1) for name in self.names.tolist()]]
        standard = np.where(np.isfinite(values), values - self.mean, 0) / self.spread
        return standard.clip(-FARTHEST, FARTHEST).astype(np.float32) @ self.axes

    def to_arrays(self) -> Arrays:
        return dict(vars(self))


UNUSED = Scaling.fit(np.empty((0, 0)), (), 0)
"""The scaling of a table that training did not have."""
