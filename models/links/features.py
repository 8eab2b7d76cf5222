"""Numbers that describe a node, a contact or a pair from its past alone, so that new nodes have them too."""

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.memory import CONTACTS, GraphMemory
from driftsim.streams.pairs import Numbers, pair_keys

Features = NDArray[np.float32]


def _log(counts: Features) -> Features:
    """Like a logarithm down to a tenth of a count, and 0 at none."""
    return np.log1p(10 * counts)


def _age(memory: GraphMemory, ticks: NDArray[np.int32]) -> Features:
    return np.log1p(memory.tick - ticks, dtype=np.float32)[..., None]


def node_features(memory: GraphMemory, nodes: Numbers) -> Features:
    """(nodes, F) decayed degrees, active snapshots and new partners; idle time; newness; side."""
    activity = memory.node_activity
    columns = [
        # The count over the whole past is left out: it outgrows whatever training saw.
        _log(activity.sums(nodes, memory.tick)[..., :-1]).reshape(len(nodes), -1),
        _age(memory, activity.last[nodes]),
        0.8 ** (memory.tick - activity.first[nodes, None]).clip(max=99),
        memory.is_target(nodes)[:, None],
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def contact_features(memory: GraphMemory, nodes: Numbers, limit: int) -> tuple[Features, NDArray[np.bool_]]:
    """(nodes, limit, G) each contact's time encoding, tie strength and degree; and which contacts exist."""
    pairs, partners = memory.contacts(nodes, limit)
    columns = [
        _age(memory, memory.pair_activity.last[pairs]),
        _log(memory.pair_activity.sums(pairs, memory.tick)[..., 0, :4]),
        _log(memory.node_activity.sums(partners, memory.tick)[..., 0, [0, 2, 4]]),
    ]
    return np.concatenate(columns, axis=2), pairs >= 0


def pair_features(memory: GraphMemory, nodes: Numbers, ends: Numbers) -> Features:
    """(pairs, P) whether the pair was ever linked, its history and its common neighbours.

    `ends` are positions in `nodes`.
    """
    activity = memory.pair_activity
    numbers = memory.pairs.find(pair_keys(*nodes[ends.T]))
    linked = (numbers >= 0)[:, None]
    columns = [
        linked,
        _log(activity.sums(numbers, memory.tick)[:, 0]),
        _age(memory, activity.last[numbers]) * linked,
        # How long the tie lasted. Unlike its age, that does not grow while the pair is idle.
        np.log1p(activity.last[numbers] - activity.first[numbers])[:, None],
        _common_neighbours(memory, nodes, ends),
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def _common_neighbours(memory: GraphMemory, nodes: Numbers, ends: Numbers) -> Features:
    """Over the contacts that both ends keep: their count, and the cosine of the ends' ties at each rate."""
    pairs, partners = memory.contacts(nodes)
    ties = memory.pair_activity.sums(pairs, memory.tick)[:, :, 0]
    # Sorting both ends' contacts together, each tagged with its place, puts a common one twice in a row.
    width = 2 * CONTACTS
    merged = np.sort(partners[ends].reshape(len(ends), width) * width + np.arange(width), axis=1)
    owner = merged // width
    row, column = np.nonzero((owner[:, 1:] == owner[:, :-1]) & (owner[:, 1:] >= 0))
    first = ties[ends[row, 0], merged[row, column] % CONTACTS]
    second = ties[ends[row, 1], merged[row, column + 1] % CONTACTS]
    degree = memory.node_activity.sums(owner[row, column], memory.tick)[:, 2, -1]
    weights = [np.ones(len(row)), 4 / degree, *np.sqrt(first * second).T]
    sums = np.stack([np.bincount(row, w, len(ends)) for w in weights], axis=1, dtype=np.float32)
    norms = np.sqrt(ties.sum(axis=1) + 0.01)
    cosines = sums[:, 2:] / (norms[ends[:, 0]] * norms[ends[:, 1]])
    return np.concatenate([_log(sums), cosines], axis=1)
