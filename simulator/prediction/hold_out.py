"""The paper's shift: one category of edges, or one cluster of their features, is kept out of training."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.prediction.settings import PredictorTraining
from driftsim.streams.arrays import Arrays, window_rng
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.snapshots import Snapshot

CLUSTERED_EVENTS = 20_000
CHUNK = 100_000


def needs_attributes(training: PredictorTraining) -> bool:
    """Whether the events must be read with their categories and features."""
    return training.hold_out is not None


def held_out_events(
    events: Events, training: PredictorTraining, source_end: float, seed: int, arrays: Arrays | None = None
) -> tuple[NDArray[np.bool_] | None, Arrays]:
    """Which events are held out, and the clusters to store. Give a saved model's `arrays` to reuse them."""
    if training.hold_out is None:
        return None, {}
    if cluster := re.fullmatch(r"cluster:(\d{1,9})", training.hold_out):
        return _in_cluster(events, int(cluster[1]), training.clusters, source_end, seed, arrays)
    if events.category is None:
        raise DriftsimError(f"--hold-out needs a category column in {events.name}: name it with --columns")
    held = events.category == training.hold_out
    if arrays is None and not held.any():
        common = ", ".join(repr(name) for name, _ in Counter(events.category.tolist()).most_common(8))
        raise DriftsimError(f"no event has the category {training.hold_out!r}; the commonest are {common}")
    return held, {}


def without_held_out(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """The snapshots as if the held-out edges, and the nodes that only they have, had never been."""
    visible = list(snapshots)
    for place, snapshot in enumerate(visible):
        if snapshot.held_out is not None and snapshot.held_out.any():
            used, edges = np.unique(snapshot.edges[~snapshot.held_out], return_inverse=True)
            nodes = snapshot.nodes[used]
            visible[place] = Snapshot(
                snapshot.index, snapshot.start, snapshot.end, nodes, edges.astype(np.int32)
            )
    return visible


def _in_cluster(
    events: Events, number: int, clusters: int, source_end: float, seed: int, arrays: Arrays | None
) -> tuple[NDArray[np.bool_], Arrays]:
    features = events.features
    if not 1 <= number <= clusters:
        raise DriftsimError(
            f"--hold-out cluster:{number} must name a cluster from 1 to {clusters} (--clusters)"
        )
    if features is None or not features.shape[1]:
        raise DriftsimError(f"--hold-out cluster:{number} needs columns of numbers in {events.name}")
    arrays = arrays or _fit_clusters(features[events.time < source_end], clusters, seed)
    mean, spread, centres = (arrays[f"hold_out.{name}"] for name in ("mean", "spread", "centres"))
    if len(mean) != features.shape[1]:
        raise DriftsimError(
            f"the model's edges have {len(mean)} features, but {events.name} has {features.shape[1]}"
        )
    chunks = (_standard(features[i : i + CHUNK], mean, spread) for i in range(0, len(features), CHUNK))
    return np.concatenate([_nearest(chunk, centres) == number - 1 for chunk in chunks]), arrays


def _fit_clusters(features: NDArray[np.float32], clusters: int, seed: int) -> Arrays:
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
