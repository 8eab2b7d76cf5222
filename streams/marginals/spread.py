"""How far each slot usually moves, which puts slots of very different size on one footing."""

import numpy as np
from numpy.typing import NDArray


class Spread:
    def __init__(self, slots: int) -> None:
        self._squares, self._windows = np.zeros(slots), np.zeros(slots)

    def weights(self, gaps: NDArray[np.float64]) -> NDArray[np.float64]:
        """Take in a window's gaps, and give one over each slot's root mean square since it first moved."""
        self._squares += gaps**2
        self._windows += self._squares > 1e-24
        return np.sqrt(self._windows / (self._squares + 1e-24))
