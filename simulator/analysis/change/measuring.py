"""A snapshot's readings of the signals."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.models.graphs.triangles import count_triangles
from driftsim.simulator.analysis.change.features import FeatureMeter
from driftsim.simulator.analysis.change.memory import FEWEST_KEPT, Horizon, Keys, Memory
from driftsim.simulator.analysis.change.signals import CATEGORY, COLUMNS, COUNTS, NAMES, WATCHED_CATEGORIES
from driftsim.streams.arrays import Floats
from driftsim.streams.columns import EventColumns
from driftsim.streams.snapshots import Snapshot

if TYPE_CHECKING:
    from driftsim.models.lemd.node_features import NodeFeatures

MOST_WEIGHTS, FEWEST_PATHS = 2048, 5
SHOWN, TESTED, SIZE = range(3)
"""The rows of a reading: a value in its own unit, on the tested scale, and how many things it counts."""

Found = Iterator[tuple[str, float, float, float]]
"""A signal's name, its value, the amount or share that is tested, and how many things that counts."""


def hashed(ids: NDArray[np.object_]) -> Keys:
    return pd.util.hash_array(ids, categorize=False)


class Meter:
    """Reads snapshots in order. A signal that a snapshot cannot tell is NaN."""

    def __init__(self, horizon: Horizon, features: "NodeFeatures | None" = None) -> None:
        self.names = list(NAMES)
        """The columns of a reading. The busiest categories join once they are known."""
        self._span = horizon.span
        self._nodes, self._pairs, self._categories = (Memory(horizon) for _ in range(3))
        self._features = features and FeatureMeter(features, horizon.span)
        self._first_weights: list[Floats] = []
        self._scale: Floats | None = None
        self._first_categories: Counter[str] = Counter()
        self._with_categories, self._detailed = 0, False

    def read(self, snapshot: Snapshot, keys: Keys) -> Floats:
        """(3, columns), given the hashes of the snapshot's nodes."""
        reading = np.full((3, len(COLUMNS)), np.nan)
        for name, shown, amount, size in self._found(snapshot, keys):
            if size:
                column = self.names.index(name, len(COUNTS))
                reading[:, column] = shown, COLUMNS[column].tested(amount), size
        reading[:, : len(COUNTS)] = reading[:, len(COUNTS) : 2 * len(COUNTS)]
        return reading

    def _found(self, snapshot: Snapshot, keys: Keys) -> Found:
        details, edges = snapshot.details, snapshot.edges
        self._detailed = details is not None if len(edges) else self._detailed
        counts = {"edges": len(edges), "nodes": len(keys)}
        if self._detailed:
            counts["events"] = len(details or ())
        for name, count in counts.items():
            yield name, count, count + 1, count + 1
        if not len(edges):
            return
        degrees = np.bincount(edges.ravel(), minlength=len(keys))
        yield from _shape(edges, degrees)
        yield from self._of_nodes(snapshot, keys, degrees)
        yield from self._of_pairs(snapshot, keys)
        if self._features:
            yield from ((name, share, share, size) for name, share, size in self._features.shares(snapshot))
        if details and details.weight is not None:
            yield from self._of_weights(details.weight[np.isfinite(details.weight)])
        if details and details.category is not None:
            yield from self._of_categories(snapshot.index, details.category)

    def _of_nodes(self, snapshot: Snapshot, keys: Keys, degrees: NDArray[np.int64]) -> Found:
        chosen = self._nodes.sample(keys)
        balances = np.zeros(len(chosen))
        if details := snapshot.details:
            sent, got = (
                np.bincount(end, minlength=len(keys))[chosen] for end in (details.source, details.target)
            )
            balances = (sent - got) / (sent + got)
        if recalled := self._nodes.recall(snapshot.index, keys[chosen], balances):
            seen, usual = recalled
            yield _share("new_nodes", ~seen, degrees[chosen])
            if details:
                yield _share(
                    "node_direction", (1 + balances * np.sign(usual)) / 2, degrees[chosen] * np.abs(usual)
                )

    def _of_pairs(self, snapshot: Snapshot, keys: Keys) -> Found:
        first, second = snapshot.edges.T
        pairs = _pair_hashes(keys[first], keys[second])
        pairs = np.sort(pairs[self._pairs.sample(pairs)])
        balances, evenly = np.zeros(len(pairs)), np.ones(len(pairs))
        if details := snapshot.details:
            balances = self._balances(details, keys, pairs)
            yield _share("reciprocity", np.abs(balances) < 1, evenly)
        if recalled := self._pairs.recall(snapshot.index, pairs, balances):
            seen, usual = recalled
            yield _share("new_pairs", ~seen, evenly)
            if details:
                yield _share("pair_direction", (1 + balances * np.sign(usual)) / 2, np.abs(usual))

    def _balances(self, events: EventColumns, keys: Keys, pairs: Keys) -> Floats:
        """For each sampled pair, from 1 if all its events go one way to -1 if all go the other."""
        sources, targets = keys[events.source], keys[events.target]
        own = _pair_hashes(sources, targets)
        chosen = self._pairs.holds(own)
        places, ways = pairs.searchsorted(own[chosen]), np.where(sources[chosen] < targets[chosen], 1, -1)
        return np.bincount(places, ways, len(pairs)) / np.bincount(places, minlength=len(pairs))

    def _of_weights(self, weights: Floats) -> Found:
        if not len(weights):
            return
        sample = np.sort(weights[:: 1 + len(weights) // MOST_WEIGHTS])
        if self._scale is None:
            self._first_weights.append(sample)
            if len(self._first_weights) >= self._span:
                self._scale, self._first_weights = np.sort(np.concatenate(self._first_weights)), []
            return
        places = self._scale.searchsorted(sample, "left") + self._scale.searchsorted(sample, "right")
        ranks = places / (2 * len(self._scale))
        # A rank has a third of the variance of a coin.
        yield "weight", weights.mean(), ranks.mean(), 3 * len(sample)
        yield "weight_spread", weights.std(), np.abs(2 * ranks - 1).mean(), 3 * (len(sample) - 1)

    def _of_categories(self, index: int, categories: NDArray[np.object_]) -> Found:
        codes, names = pd.factorize(categories)
        counts, keys = np.bincount(codes), hashed(names)
        chosen = self._categories.sample(keys)
        if recalled := self._categories.recall(index, keys[chosen], np.zeros(len(chosen))):
            yield *_share("new_categories", ~recalled[0], counts[chosen])[:3], counts[chosen].sum()
        self._with_categories += 1
        if self._with_categories <= FEWEST_KEPT:
            self._first_categories.update(dict(zip(names, counts.tolist(), strict=True)))
        if self._with_categories == FEWEST_KEPT:
            self.names += [
                CATEGORY + name for name, _ in self._first_categories.most_common(WATCHED_CATEGORIES)
            ]
            self._first_categories.clear()
        for name in self.names[len(NAMES) :]:
            share = counts[names == name.removeprefix(CATEGORY)].sum() / len(codes)
            yield name, share, share, len(codes)


def _share(name: str, values: NDArray, weights: NDArray) -> tuple[str, float, float, float]:
    share = float(values.astype(float) @ weights / (weights.sum() or 1))
    return name, share, share, int(np.count_nonzero(weights))


def _pair_hashes(first: Keys, second: Keys) -> Keys:
    """The same whichever end comes first."""
    return (first | np.uint64(1)) * (second | np.uint64(1))


def _shape(edges: NDArray[np.int32], degrees: NDArray[np.int64]) -> Found:
    paths = int(degrees @ (degrees - 1)) // 2
    if paths >= FEWEST_PATHS:
        sharing, size = paths / (len(edges) * (len(edges) - 1) / 2), min(paths, len(edges))
        yield "concentration", sharing, sharing, size
        closed = min(3 * count_triangles(edges) / paths, 1.0)
        yield "triangles", closed, closed, size / 3
