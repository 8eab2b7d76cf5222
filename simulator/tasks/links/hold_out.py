"""The paper's shift: one category of edges, or one cluster of their features, is kept out of training."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.tasks.links.settings import PredictorTraining
from driftsim.streams.arrays import Arrays, window_rng
from driftsim.streams.columns import EventColumns
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.snapshots import Snapshot

CLUSTERED_EVENTS = 20_000
CHUNK = 100_000


@dataclass(frozen=True, eq=False)
class HoldOut:
    name: str | None = None
    """A category, `cluster:I`, or None if nothing is held out."""
    clusters: Arrays = field(default_factory=dict)

    @classmethod
    def fit(cls, events: Events, training: PredictorTraining, source_end: float, seed: int) -> "HoldOut":
        rule = cls(training.hold_out)
        rule.check(events)
        if rule._cluster is not None:
            if not 1 <= rule._cluster <= training.clusters:
                raise DriftsimError(
                    f"--hold-out {rule.name} must name a cluster from 1 to {training.clusters} (--clusters)"
                )
            source = rule._numbers(events)[events.time < source_end]
            return cls(rule.name, _fit_clusters(source, training.clusters, seed))
        if rule.name is not None and events.category is not None and rule.name not in events.category:
            common = ", ".join(repr(name) for name, _ in Counter(events.category.tolist()).most_common(8))
            raise DriftsimError(f"no event has the category {rule.name!r}; the commonest are {common}")
        return rule

    @property
    def _cluster(self) -> int | None:
        match = re.fullmatch(r"cluster:(\d{1,9})", self.name or "")
        return int(match[1]) if match else None

    def check(self, events: Events) -> None:
        """Refuse a file that lacks the columns by which events are held out."""
        if self._cluster is None:
            if self.name is not None and events.category is None:
                raise DriftsimError(
                    f"--hold-out needs a category column in {events.name}: name it with --category-column"
                )
        elif not (count := self._numbers(events).shape[1]):
            raise DriftsimError(f"--hold-out {self.name} needs columns of numbers in {events.name}")
        elif self.clusters and (known := len(self.clusters["hold_out.mean"])) != count:
            raise DriftsimError(f"the model's edges have {known} features, but {events.name} has {count}")

    def mark(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot with its `held_out` edges. One that has its marks already keeps them."""
        if self.name is None or snapshot.held_out is not None:
            return snapshot
        return snapshot.with_held_out(self.events(snapshot.columns))

    def events(self, events: EventColumns) -> NDArray[np.bool_]:
        if self._cluster is None and events.category is not None:
            return events.category == self.name
        if self._cluster is None or not len(events):
            return np.zeros(len(events), bool)
        features = self._numbers(events)
        if features.shape[1] != len(self.clusters["hold_out.mean"]):
            return np.zeros(len(events), bool)
        mean, spread, centres = (self.clusters[f"hold_out.{name}"] for name in ("mean", "spread", "centres"))
        chunks = (_standard(features[i : i + CHUNK], mean, spread) for i in range(0, len(features), CHUNK))
        return np.concatenate([_nearest(chunk, centres) == self._cluster - 1 for chunk in chunks])

    def _numbers(self, events: Events | EventColumns) -> NDArray[np.floating]:
        """The features and then the weight, unless the clusters were fitted without one."""
        features = np.empty((len(events.time), 0), np.float32) if events.features is None else events.features
        if events.weight is None or len(self.clusters.get("hold_out.mean", ())) == features.shape[1] > 0:
            return features
        return np.column_stack([features, events.weight.astype(np.float32)])


def without_held_out(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """The snapshots as if the held-out edges, and the nodes that only they have, had never been."""
    return [
        s.with_edges(~s.held_out) if s.held_out is not None and s.held_out.any() else s for s in snapshots
    ]


def _fit_clusters(features: NDArray[np.floating], clusters: int, seed: int) -> Arrays:
    """k-means++ and Lloyd's iterations on standardised features; the largest cluster comes first."""
    from scipy.cluster.vq import kmeans2  # a slow import, which most runs do not need

    rng = window_rng(seed, 0, "clusters")
    # Ordering rows by their content makes the sample independent of their order in the file.
    order = np.argsort((np.nan_to_num(features) * rng.random(features.shape[1], np.float32)).sum(axis=1))
    sample = np.ma.masked_invalid(features[order[:: len(order) // CLUSTERED_EVENTS + 1]].astype(float))
    mean, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    spread[spread == 0] = np.inf
    points = _standard(sample.data, mean, spread)
    if (distinct := len(np.unique(points, axis=0))) < clusters:
        raise DriftsimError(
            f"--clusters {clusters} is more than the {distinct} different rows of edge features"
        )
    centres, members = kmeans2(points, clusters, iter=30, minit="++", seed=rng)
    centres = centres[np.argsort(-np.bincount(members, minlength=clusters), kind="stable")]
    return {"hold_out.mean": mean, "hold_out.spread": spread, "hold_out.centres": centres}


def _standard(features: NDArray[np.floating], mean: NDArray, spread: NDArray) -> NDArray[np.float64]:
    return (np.where(np.isfinite(features), features, mean) - mean) / spread


def _nearest(points: NDArray[np.float64], centres: NDArray[np.float64]) -> NDArray[np.intp]:
    return (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
