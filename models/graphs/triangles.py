"""How many triangles a snapshot has."""

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.pairs import pair_ends, pair_keys

MOST_PATHS = 100_000


def count_triangles(edges: NDArray[np.integer]) -> float:
    """Of distinct (E, 2) edges. It is exact up to MOST_PATHS paths to try, and from a sample past that.

    A triangle closes just one path whose middle is its least busy node, and hubs are the middle of few.
    """
    if not len(edges):
        return 0.0
    rank = np.bincount(edges.ravel()).argsort(kind="stable").argsort()
    keys = np.sort(pair_keys(*rank[edges.T]))
    first, second = pair_ends(keys).T
    later = np.bincount(first).cumsum()[first] - np.arange(1, len(keys) + 1)
    if not (total := int(later.sum())):
        return 0.0
    picks = (
        np.arange(total) if total <= MOST_PATHS else np.random.default_rng(0).integers(total, size=MOST_PATHS)
    )
    picks.sort()
    before = later.cumsum() - later
    one = before.searchsorted(picks, "right") - 1
    closing = pair_keys(second[one], second[one + 1 + picks - before[one]])
    return (
        total * np.count_nonzero(keys.take(keys.searchsorted(closing), mode="clip") == closing) / len(picks)
    )
