"""Small array tools that several packages share."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # pandas, which `--help` must not load
    import pandas as pd

Arrays = dict[str, NDArray]
Floats = NDArray[np.float64]
Ids = NDArray[np.object_]


def grown(array: NDArray, rows: int, fill: object = 0) -> NDArray:
    """`array` with room for at least `rows` rows. Doubling keeps the cost per row constant."""
    if rows <= len(array):
        return array
    shape = (max(rows, 2 * len(array)), *array.shape[1:])
    # Zeros take no memory until they are written to.
    larger = np.zeros(shape, array.dtype) if fill == 0 else np.full(shape, fill, array.dtype)
    larger[: len(array)] = array
    return larger


def spans(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The ranges [start, start + length), end to end."""
    offsets = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    return offsets + np.arange(len(offsets))


def run_starts(values: NDArray) -> NDArray[np.int64]:
    """Where each run of equal values begins."""
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes.nonzero()[0]


def spread_draws(chances: NDArray[np.number], count: int, offsets: Floats | float) -> NDArray[np.int64]:
    """A draw from each of `count` equal slices of the chances, at these offsets. Free draws vary more."""
    totals = chances.cumsum()
    return totals.searchsorted((np.arange(count) + offsets) * (totals[-1] / count)).clip(max=len(totals) - 1)


def with_none(table: "pd.DataFrame") -> "pd.DataFrame":
    """In place of NaN, which JSON lacks."""
    return table.astype(object).where(table.notna(), None)


def sealed(array: NDArray) -> NDArray:
    """A view of a fresh array that not even `setflags` can make writeable."""
    return np.asarray(array.data.toreadonly())


def frozen(array: NDArray) -> NDArray:
    """A sealed copy, from which nothing else can be reached."""
    return sealed(array.copy())


def window_rng(seed: int, index: int, purpose: str) -> np.random.Generator:
    """Random numbers that depend on nothing but the seed, the window and what they are for."""
    return np.random.default_rng([seed, index, *purpose.encode()])


def prefixed(arrays: Arrays, prefix: str) -> Arrays:
    """Named arrays, ready to share one file with others."""
    return {f"{prefix}/{name}": value for name, value in arrays.items()}


def section(arrays: Arrays, prefix: str) -> Arrays:
    """The inverse of `prefixed`."""
    return {k.removeprefix(f"{prefix}/"): v for k, v in arrays.items() if k.startswith(f"{prefix}/")}
