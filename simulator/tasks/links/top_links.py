"""The pairs among which the likeliest links of the next window are sought."""

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.activity import Activity
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.model import largest
from driftsim.models.links.negatives import link_ends, link_keys, possible_keys, possible_links
from driftsim.streams.pairs import Numbers, pair_ends

THOROUGH, QUICK = 50_000, 1000
"""Up to this many possible pairs, all are ranked. Beyond it, about this many from each of three sources."""
LATELY = 3


def candidates(memory: GraphMemory, size: int) -> Numbers:
    """(n, 2) the strongest ties, pairs of the busiest nodes, and pairs of a busy node's contacts."""
    if (possible := possible_links(memory)) <= size:
        return link_ends(memory, possible_keys(memory, np.arange(possible)))

    def busiest(side: int, count: int) -> Numbers:
        return _most_active(memory.node_activity, memory.side(side), memory.tick, count)

    ties = _most_active(memory.pair_activity, np.arange(len(memory.pairs)), memory.tick, size)
    strongest, count = pair_ends(memory.pairs.keys[ties]), int(size**0.5)
    grids: list[tuple[NDArray, NDArray]] = [
        (busiest(0, count)[:, None], busiest(int(memory.bipartite), count))
    ]
    if not memory.bipartite:
        _, partners = memory.contacts(busiest(0, size // 32), 8)
        grids.append((partners[:, :, None], partners[:, None, :]))
    crossed = (np.stack(np.broadcast_arrays(*grid), axis=-1).reshape(-1, 2) for grid in grids)
    ends = np.concatenate([strongest, strongest[:, ::-1], *crossed])
    ends = ends[(ends[:, 0] != ends[:, 1]) & (ends >= 0).all(axis=1)]
    return link_ends(memory, np.unique(link_keys(memory, ends)))


def _most_active(activity: Activity, rows: Numbers, tick: int, count: int) -> Numbers:
    """Where plenty were active just now, the others are not looked at."""
    lately = rows[activity.last[rows] > tick - LATELY]
    rows = lately if len(lately) > 10 * count else rows
    return rows[largest(activity.sums(rows, tick)[:, 0, 2], count)]
