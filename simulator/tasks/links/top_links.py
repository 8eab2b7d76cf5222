"""The likeliest links of the next window."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import possible_keys
from driftsim.simulator.tasks.links.scoring import Scores, id_columns, pair_ids
from driftsim.streams.pairs import Numbers, pair_keys

CANDIDATES = 50_000
"""Up to this many possible pairs, all are ranked. Beyond it, about this many from each of three sources."""


def top_links(memory: GraphMemory, score: Callable[[NDArray[np.object_]], Scores], k: int) -> pd.DataFrame:
    """The best `k` pairs of seen nodes, best first."""
    keys = _candidates(memory, max(CANDIDATES, 2 * k))
    scores = score(pair_ids(memory, keys))
    best = np.argsort(-scores, kind="stable")[:k]
    columns = {"window": memory.window, "rank": np.arange(1, len(best) + 1), **id_columns(memory, keys[best])}
    return pd.DataFrame(
        {**columns, "score": scores[best], "linked_before": memory.pairs.find(keys[best]) >= 0}
    )


def _candidates(memory: GraphMemory, size: int) -> Numbers:
    """The strongest ties, pairs of the busiest nodes, and pairs of a busy node's contacts."""
    if memory.possible_pairs <= size:
        return possible_keys(memory, np.arange(memory.possible_pairs))
    ties = memory.pair_activity.sums(np.arange(len(memory.pairs)), memory.tick)[:, 0, 2]
    groups = [memory.pairs.keys[np.argsort(-ties, kind="stable")[:size]]]

    def busiest(side: int, count: int) -> Numbers:
        degree = memory.node_activity.sums(memory.side(side), memory.tick)[:, 0, 2]
        return memory.side(side)[np.argsort(-degree, kind="stable")[:count]]

    count = int(size**0.5)
    ends = [np.broadcast_arrays(busiest(0, count)[:, None], busiest(int(memory.bipartite), count))]
    if not memory.bipartite:
        _, partners = memory.contacts(busiest(0, size // 32), 8)
        ends.append(np.broadcast_arrays(partners[:, :, None], partners[:, None, :]))
    for first, second in ends:
        valid = (first != second) & (first >= 0) & (second >= 0)
        groups.append(pair_keys(first[valid], second[valid]))
    return np.unique(np.concatenate(groups))
