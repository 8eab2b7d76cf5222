"""How well scores put positives above negatives."""

import numpy as np
from numpy.typing import NDArray


def auc_and_ap(positives: NDArray[np.floating], negatives: NDArray[np.floating]) -> tuple[float, float]:
    """Area under the ROC curve, with ties counting half, and average precision. Neither side is empty.

    The negatives together weigh as much as the positives, so that a constant score gets 0.5 in both.
    """
    positives, negatives = np.sort(positives), np.sort(negatives)
    below = np.searchsorted(negatives, positives, "left")
    not_above = np.searchsorted(negatives, positives, "right")
    hits = len(positives) - np.searchsorted(positives, positives, "left")
    precision = hits / (hits + (1 - below / len(negatives)) * len(positives))
    return float((below + not_above).mean() / (2 * len(negatives))), float(precision.mean())


def reciprocal_ranks(positives: NDArray[np.floating], rivals: NDArray[np.floating]) -> NDArray[np.float64]:
    """1 / rank of each of (n,) scores among its row of (n, k) rivals. Ties count half; NaN is no rival."""
    own = positives[:, None]
    return 1 / (1 + (rivals > own).sum(axis=1) + (rivals == own).sum(axis=1) / 2)
