"""A few numbers about each recent snapshot, which drive the evolving gate."""

import numpy as np
from numpy.typing import NDArray

HORIZON = 24
SIGNALS = 4


class Environment:
    """The latest snapshots that had an edge, described by shares and ratios that do not grow with time."""

    def __init__(self) -> None:
        self.recent: NDArray[np.float32] = np.zeros((HORIZON, SIGNALS), np.float32)
        """Newest first. It is replaced, never changed in place."""
        self._usual_size: float | None = None

    def observe(self, edges: int, nodes: int, new_nodes: int, new_pairs: int) -> None:
        size = float(np.log(edges))
        usual = size if self._usual_size is None else self._usual_size
        self._usual_size = 0.8 * usual + 0.2 * size
        row = [np.tanh(size - usual), np.tanh(np.log(edges / nodes)), new_nodes / nodes, new_pairs / edges]
        self.recent = np.vstack([row, self.recent[:-1]], dtype=np.float32)
