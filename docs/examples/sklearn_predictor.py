"""A scikit-learn link predictor.

driftsim run collegemsg --predictor "docs/examples/sklearn_predictor.py:Boosted(decay=0.8)"
"""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from driftsim.streams.snapshots import Snapshot


class History:
    """Decayed counts of nodes and pairs, and each node's neighbours."""

    def __init__(self, decay: float) -> None:
        self.decay, self.now = decay, 0
        self.counts: dict[Hashable, tuple[float, int]] = {}
        self.neighbours: dict[str, set[str]] = defaultdict(set)
        self.pairs: list[tuple[str, str]] = []

    def add(self, snapshot: Snapshot) -> None:
        self.now = snapshot.index
        for u, v in snapshot.pairs:
            if v not in self.neighbours[u]:
                self.pairs.append((u, v))
            self.neighbours[u].add(v)
            self.neighbours[v].add(u)
            for key in (u, v, frozenset((u, v))):
                self.counts[key] = self.count(key) + 1, self.now

    def count(self, key: Hashable) -> float:
        count, then = self.counts.get(key, (0, self.now))
        return count * self.decay ** (self.now - then)

    def features(self, pairs: Iterable[Sequence[str]]) -> list[list[float]]:
        return [
            [
                self.count(frozenset((u, v))),
                *sorted([self.count(u), self.count(v)]),
                len(self.neighbours[u] & self.neighbours[v]),
            ]
            for u, v in pairs
        ]


class Boosted:
    def __init__(self, decay: float = 0.9) -> None:
        self.history = History(decay)
        self.model = HistGradientBoostingClassifier(random_state=0)

    def fit(self, snapshots: Sequence[Snapshot]) -> None:
        """Optional. Describe each window's pairs from the windows before it, as in deployment."""
        past, rng, features, labels = History(self.history.decay), random.Random(0), [], []
        for snapshot in snapshots:
            edges = {frozenset(pair) for pair in snapshot.pairs}
            pairs = [(u, v) for u, v in snapshot.pairs if u in past.neighbours and v in past.neighbours]
            if count := len(pairs):
                nodes = list(past.neighbours)
                pairs += rng.choices(past.pairs, k=count) + [rng.sample(nodes, 2) for _ in range(count)]
                features += past.features(pairs)
                labels += [frozenset(pair) in edges for pair in pairs]
            past.add(snapshot)
        self.model.fit(features, labels)

    def observe(self, snapshot: Snapshot) -> None:
        self.history.add(snapshot)

    def score(self, pairs: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(self.history.features(pairs))[:, 1]
