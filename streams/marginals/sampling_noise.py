"""How much of a marginal's movement comes from counting a finite pool."""

import numpy as np
from numpy.typing import NDArray


def sampling_noise(marginal: NDArray[np.float64], pool: int) -> float:
    """q (1 - q) / P, averaged over slots: the variance if the centres were independent and alike."""
    return float((marginal * (1 - marginal)).mean() / max(pool - 1, 1))
