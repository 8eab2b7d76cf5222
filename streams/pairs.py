"""A pair of node numbers as one integer, which sorts and hashes far faster than two."""

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
LOW = (1 << 32) - 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def pair_keys(first: NDArray[np.integer], second: NDArray[np.integer]) -> Numbers:
    """The same key whichever end comes first."""
    return np.minimum(first, second).astype(np.int64, copy=False) << 32 | np.maximum(first, second)


def pair_ends(keys: Numbers) -> Numbers:
    """(n, 2) the inverse of `pair_keys`, with the smaller number first."""
    return np.stack([keys >> 32, keys & LOW], axis=-1)


def buckets(keys: Numbers, size: int) -> Numbers:
    """Each key's place in a hash table whose size is a power of two."""
    mixed = keys.view(np.uint64) * _GOLDEN
    mixed ^= mixed >> np.uint64(32)
    mixed *= _GOLDEN
    mixed >>= np.uint64(65 - size.bit_length())
    return mixed.view(np.int64)
