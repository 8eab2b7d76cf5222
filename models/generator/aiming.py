"""Shift groups of logits onto a wanted count, and draw from them.

No group's arithmetic touches another's, so a group gives the same bits whatever is solved beside it.
"""

import numpy as np
from numpy.typing import NDArray

LOGIT_LIMIT = 16.0
TOLERANCE = 1e-3
ONE = 1 << 32


def sigmoid(logits: NDArray) -> NDArray[np.float64]:
    return 1 / (1 + np.exp(-logits))


def aimed(logits: NDArray, groups: NDArray[np.int64], counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """sigmoid(logit + shift), with a shift for each group such that its probabilities sum to its count.

    A NaN count leaves a group as it is. Newton's method works on the logit of the group's mean, where
    equal logits need one step, and falls back on bisection when it leaves the bracket.
    """
    total = len(counts)
    logits = np.clip(logits, -LOGIT_LIMIT, LOGIT_LIMIT).astype(np.float64)
    sizes = np.bincount(groups, minlength=total)
    shifts = np.where(counts <= TOLERANCE, -50.0, np.where(counts >= sizes - TOLERANCE, 50.0, 0.0))
    unsolved = (shifts == 0) & ~np.isnan(counts)
    low, high = np.full(total, -40.0), np.full(total, 40.0)
    some_logits, some_groups = logits, groups
    with np.errstate(all="ignore"):
        wanted = np.log(counts / (sizes - counts))
        while unsolved.any():
            keep = unsolved[some_groups]
            some_logits, some_groups = some_logits[keep], some_groups[keep]
            p = sigmoid(some_logits + shifts[some_groups])
            on, slope = np.bincount(some_groups, p, total), np.bincount(some_groups, p * (1 - p), total)
            unsolved &= np.abs(on - counts) > TOLERANCE
            low, high = np.where(on < counts, shifts, low), np.where(on > counts, shifts, high)
            off = sizes - on
            step = shifts + (wanted - np.log(on / off)) * on * off / (slope * sizes)
            step = np.where((step > low) & (step < high), step, (low + high) / 2)
            shifts = np.where(unsolved, step, shifts)
    return sigmoid(logits + shifts[groups])


def systematic(probabilities: NDArray, groups: NDArray[np.int64], offsets: NDArray) -> NDArray[np.bool_]:
    """Each entry is on with its own probability, and each group's count is within one of its mean.

    `groups` is sorted, and `offsets` holds one uniform number for each group.
    """
    widths = np.rint(probabilities * ONE).astype(np.int64)
    edges = np.concatenate([[0], np.cumsum(widths)])
    origins = edges[np.searchsorted(groups, np.arange(len(offsets)))] - (offsets * ONE).astype(np.int64)
    ends = edges[1:] - origins[groups]
    return ends >> 32 > (ends - widths) >> 32
