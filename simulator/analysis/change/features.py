"""How the table of --node-features bears on a window's edges. That can change while the edges do not."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from driftsim.streams.arrays import Floats, window_rng
from driftsim.streams.snapshots import Snapshot

if TYPE_CHECKING:
    from driftsim.models.lemd.node_features import NodeFeatures

MOST_ROWS = 2048


class FeatureMeter:
    def __init__(self, table: "NodeFeatures", learning: int) -> None:
        """The first `learning` windows say which features the active nodes have."""
        self._table, self._learning = table, learning
        self._typical = np.zeros(len(table.names))

    def shares(self, snapshot: Snapshot) -> Iterator[tuple[str, float, int]]:
        """Each signal's name, its share, which is a half if the features say nothing, and its count."""
        rng, known = window_rng(0, snapshot.index, "features"), self._table.nodes.ids
        edges = snapshot.edges[rng.choice(len(snapshot.edges), min(len(snapshot.edges), MOST_ROWS), False)]
        ends = self._table.at(snapshot.nodes[edges.ravel()], snapshot.start)
        others = self._table.at(known[:: 1 + len(known) // MOST_ROWS], snapshot.start)
        if np.isnan(ends).all() or np.isnan(others).all():
            return
        masked = np.ma.masked_invalid(others.astype(float))
        mean, spread = masked.mean(0).filled(0), masked.std(0).filled(0)
        ends, others = (
            np.nan_to_num((rows - mean) / np.where(spread, spread, np.inf)) for rows in (ends, others)
        )
        first, second = ends[::2], ends[1::2]
        shuffled = (first * second[rng.permutation(len(second))]).sum(1)
        yield "feature_match", _above((first * second).sum(1), shuffled), len(edges)
        if self._learning:
            self._typical, self._learning = self._typical + ends.mean(0), self._learning - 1
        else:
            yield "feature_activity", _above(ends @ self._typical, others @ self._typical), len(edges)


def _above(values: Floats, others: Floats) -> float:
    """The chance that one of `values` is above one of `others`. A tie counts half."""
    others = np.sort(others)
    return float(
        (others.searchsorted(values) + others.searchsorted(values, "right")).mean() / (2 * len(others))
    )
