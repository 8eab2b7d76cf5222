"""Boosted trees as a link predictor: the baseline that LEMD has to match."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from driftsim.models.lemd.ahead import NOTHING
from driftsim.models.lemd.link_inputs import LinkInputs, fit_scales
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import WindowLinks, link_keys
from driftsim.simulator.tasks.links.segments import Segments
from driftsim.streams.snapshots import Snapshot

MOST_WINDOWS, PAIRS = 300, 60_000


class Trees:
    """scikit-learn's histogram boosting on the features that LEMD has of a pair and its ends.

    It learns from the same windows, for the same log loss: every link, and a weighted sample of other pairs.
    It is not given the calendar.
    """

    def fit(self, snapshots: Sequence[Snapshot]) -> None:
        busy = [snapshot for snapshot in snapshots if len(snapshot.edges)]
        scales, rng = fit_scales(busy, NOTHING, len(snapshots)), np.random.default_rng(0)
        past, self.inputs = (LinkInputs(GraphMemory(), scales, NOTHING, LemdSettings(), "cpu") for _ in "ab")
        parts, count = [], PAIRS // (10 * min(len(snapshots), MOST_WINDOWS))
        for snapshot in snapshots:
            if len(past.memory.nodes) and snapshot.index >= len(snapshots) - MOST_WINDOWS:
                links, sample = WindowLinks(past.memory, snapshot), Segments(past.memory).sample(count, rng)
                others, found = ~links.hold(link_keys(past.memory, sample.ends)), links.ends[links.seen]
                ends = np.vstack([found, sample.ends[others]])
                weights = np.r_[np.ones(len(found)), sample.weights[others]]
                parts.append((describe(past, ends), np.arange(len(ends)) < len(found), weights))
            past.observe(snapshot)
        self.model = HistGradientBoostingClassifier(
            learning_rate=0.05, max_iter=200, max_leaf_nodes=15, l2_regularization=30, early_stopping=False
        ).fit(*map(np.concatenate, zip(*parts, strict=True)))

    def observe(self, snapshot: Snapshot) -> None:
        self.inputs.observe(snapshot)

    def score(self, pairs: NDArray[np.object_]) -> NDArray[np.float64]:
        """In pieces, which is faster for many pairs."""
        pieces = np.array_split(self.inputs.memory.nodes.find(pairs), 1 + len(pairs) // 12_000)
        return np.concatenate([self.model.decision_function(describe(self.inputs, each)) for each in pieces])


def describe(inputs: LinkInputs, pairs: NDArray[np.int64]) -> NDArray[np.float32]:
    nodes, rows = np.unique(pairs, return_inverse=True)
    table = inputs.table(nodes)
    ends, own = inputs.pairs(table, rows)
    volume = np.tile(inputs.volume, (len(pairs), 1))
    return np.hstack([table.features[ends].reshape(len(pairs), -1), own, volume], dtype=np.float32)
