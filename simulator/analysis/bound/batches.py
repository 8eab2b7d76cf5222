"""Least squares from running sums, kept by batch of windows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MOST_BATCHES = 20


@dataclass(frozen=True)
class Fit:
    products: NDArray[np.float64]
    """(batches, outputs, outputs) cross-products of what the inputs leave unexplained."""
    windows: NDArray[np.float64]
    """(batches,) degrees of freedom."""
    slopes: NDArray[np.float64]
    """(inputs, outputs)"""


class Batches:
    """Cross-products of columns for several regressions at once, in a fixed number of batches.

    When the batches are full, neighbours merge and each holds twice as many windows.
    """

    def __init__(self, regressions: int, columns: int) -> None:
        self._products = np.zeros((regressions, MOST_BATCHES, columns, columns))
        self._windows = np.zeros((regressions, MOST_BATCHES))
        self._length, self._added = 1, 0

    def add(self, rows: NDArray[np.float64], counted: NDArray[np.bool_]) -> None:
        """One window: (regressions, D, columns), and whether it gives each regression a degree of freedom."""
        if self._added == MOST_BATCHES * self._length:
            for sums in (self._products, self._windows):
                sums[:, : MOST_BATCHES // 2] = sums[:, 0::2] + sums[:, 1::2]
                sums[:, MOST_BATCHES // 2 :] = 0
            self._length *= 2
        self._products[:, self._added // self._length] += rows.transpose(0, 2, 1) @ rows
        self._windows[:, self._added // self._length] += counted
        self._added += 1

    def fit(self, regression: int, inputs: NDArray[np.int64], outputs: NDArray[np.int64]) -> Fit:
        """Regress the outputs on the inputs.

        A residual of the whole fit is too small and one of a fit without its batch too large. Their product
        is right on average, and needs no count of parameters, which slots that move together would spoil.
        """
        used = self._windows[regression] > 0
        columns, size = np.concatenate([inputs, outputs]), len(inputs)
        batches = self._products[regression][used][:, columns[:, None], columns]
        total = batches.sum(0)
        fits = np.concatenate([total[None], total - batches])
        ridge = np.diag(1e-9 * total.diagonal()[:size] + 1e-300)
        slopes = np.linalg.solve(fits[:, :size, :size] + ridge, fits[:, :size, size:])
        identity = np.broadcast_to(np.eye(len(outputs)), (len(fits), len(outputs), len(outputs)))
        maps = np.concatenate([-slopes, identity], axis=1)
        return Fit(maps[0].T @ batches @ maps[1:], self._windows[regression][used], slopes[0])
