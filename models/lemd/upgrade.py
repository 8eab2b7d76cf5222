"""LEMD's weights from format 1, with zeros on every input that it lacked, so that its log odds stay."""

import numpy as np
from numpy.typing import NDArray

from driftsim.models.lemd.ahead import NOTHING
from driftsim.models.lemd.link_inputs import LinkInputs, fit_scales
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.arrays import Arrays, prefixed
from driftsim.streams.snapshots import Snapshot

HISTORY, PATHS, LATER_PATHS = 9, 14, 3
"""Format 1 described a pair by its history and paths of length two. The columns since added follow each."""


def upgrade_weights(weights: Arrays, head: str = "full") -> Arrays:
    """`head` is the model's `lemd_head`. An untrained model has no weights in either format."""
    if not weights:
        return {}
    old = dict(weights)
    scales = fit_scales([Snapshot.from_pairs(0, 0, 1, [("a", "b")])], NOTHING, 1)
    batch = LinkInputs(GraphMemory(), scales, NOTHING, LemdSettings(), "cpu").describe(
        np.zeros((1, 2), np.int64)
    )
    node, pair = batch.neighbourhoods.nodes.shape[1], batch.history.shape[1]
    old_node, contact, _ = old["columns"].tolist()
    nodes, pairs = np.arange(old_node), np.r_[:HISTORY, pair - PATHS - LATER_PATHS : pair - LATER_PATHS]

    first, second, history = np.split(old.pop("from_history.weight"), [old_node, 2 * old_node], axis=1)
    by_first, by_second, by_product = np.split(old.pop("from_embeddings.weight"), 3, axis=1)
    bias, embedding_bias = old.pop("from_history.bias"), old.pop("from_embeddings.bias")
    new = {
        "columns": np.array([node, contact, pair, len(bias)]),
        "level": np.zeros((), np.float32),
        "encoder.own.weight": _widened(old["encoder.own.weight"], nodes, node),
        "first.weight": np.hstack([_widened(first, nodes, node), by_first]),
        "second.weight": np.hstack([_widened(second, nodes, node), by_second]),
        "pair.weight": np.hstack([_widened(history, pairs, pair), by_product]),
        "first.bias": np.zeros_like(bias),
        "second.bias": embedding_bias * (head == "full"),
        "pair.bias": bias,
    }
    for name, places, count in (("encoder.scale_nodes", nodes, node), ("scale_history", pairs, pair)):
        new[f"{name}.statistics"] = statistics = _widened(old[f"{name}.statistics"], places, count)
        statistics[3, statistics[3] == 0] = 1
    return prefixed(old | new, "network") | prefixed(scales, "scales")


def _widened(array: NDArray, places: NDArray, count: int) -> NDArray:
    wide = np.zeros((len(array), count), array.dtype)
    wide[:, places] = array
    return wide
