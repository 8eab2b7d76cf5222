"""Boosted trees as a link predictor: the baseline that LEMD has to match."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from driftsim.models.links.features import node_features, pair_features
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import draw_pairs
from driftsim.streams.pairs import pair_ends
from driftsim.streams.snapshots import Snapshot

MOST_POSITIVES = 100_000


class Trees:
    """scikit-learn's histogram boosting on every node and pair feature that LEMD's head sees.

    That is counts and degrees at six decay rates, ages and common neighbours. It trains on the same
    windows as LEMD, against both kinds of negatives, and stops early on a tenth of its samples.
    """

    def __init__(self, bipartite: bool = False) -> None:
        self.memory = GraphMemory(bipartite)
        self.model = HistGradientBoostingClassifier(
            learning_rate=0.05, max_iter=400, early_stopping=True, random_state=0
        )

    def fit(self, snapshots: Sequence[Snapshot]) -> None:
        memory, rng = GraphMemory(self.memory.bipartite), np.random.default_rng(0)
        busy = [snapshot for snapshot in snapshots if len(snapshot.edges)]
        features, labels = [], []
        for snapshot in busy:
            drawn = draw_pairs(memory, snapshot, rng, MOST_POSITIVES // len(busy))
            if len(drawn.keys):
                features.append(describe(memory, pair_ends(drawn.keys)))
                labels.append(drawn.kinds == 0)
            memory.observe(snapshot)
        self.model.fit(np.concatenate(features), np.concatenate(labels))

    def observe(self, snapshot: Snapshot) -> None:
        self.memory.observe(snapshot)

    def score(self, pairs: NDArray[np.object_]) -> NDArray[np.float64]:
        return self.model.decision_function(describe(self.memory, self.memory.nodes.find(pairs)))


def describe(memory: GraphMemory, pairs: NDArray[np.int64]) -> NDArray[np.float32]:
    nodes, ends = np.unique(pairs, return_inverse=True)
    both = node_features(memory, nodes)[ends]
    return np.hstack([both.min(axis=1), both.max(axis=1), pair_features(memory, nodes, ends)])
