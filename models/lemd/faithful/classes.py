"""The faithful head as a classifier of nodes in their first window. It has no votes to fall back on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from driftsim.models.lemd.encoder import Encoding
from driftsim.models.lemd.environment import Environment
from driftsim.models.lemd.faithful.encoder import FaithfulEncoder
from driftsim.models.lemd.faithful.subgraph import Subgraph
from driftsim.models.lemd.faithful.training import MOST_BATCHES, Batches, fit_batches
from driftsim.models.lemd.labels import Evidence, LabelMemory, NodeLabels, census
from driftsim.models.lemd.layers import Dense
from driftsim.models.lemd.node_features import ScaledFeatures
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.features import Features
from driftsim.streams.arrays import window_rng
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot, SourcePeriod

BATCH, NODES_AT_ONCE = 128, 2048


@dataclass(frozen=True)
class Arrivals:
    """New nodes of one window, with their classes' numbers."""

    graph: Subgraph
    classes: Tensor


class FaithfulClassInputs:
    """A node's features are the user's, its degree, and the labels of it or near it in earlier windows."""

    def __init__(
        self, classes: NDArray[np.object_], features: ScaledFeatures, settings: LemdSettings, device: str
    ) -> None:
        """`classes` are those that the network is trained on."""
        self.memory, self.classes = LabelMemory(), len(classes)
        self.memory.declare(classes)
        self._features, self._messages, self._device = features, settings.lemd_messages, device
        self._environment = Environment()

    def observe(self, snapshot: Snapshot, labels: NDArray[np.object_]) -> None:
        new = self.memory.observe(snapshot, labels)
        self._environment.observe(len(snapshot.edges), len(snapshot.nodes), new, 0)

    def subgraph(self, snapshot: Snapshot, evidence: Evidence, rows: Numbers) -> Subgraph:
        adjacency, places = evidence.adjacency, np.arange(self._messages)
        degree = np.diff(adjacency.indptr)
        # A node with more than M neighbours hears those that are not new first.
        owners = np.repeat(np.arange(len(degree)), degree)
        neighbours = adjacency.indices[np.lexsort((evidence.new[adjacency.indices], owners))]

        def senders_of(nodes: Numbers) -> tuple[Numbers, Features]:
            senders = neighbours.take(adjacency.indptr[nodes, None] + places, mode="clip")
            labelled = evidence.known[senders].sum(axis=2, keepdims=True)
            return np.where(places < degree[nodes, None], senders, -1), labelled

        def features_of(nodes: Numbers) -> Features:
            known, past = evidence.known[nodes, : self.classes], evidence.past[nodes, : self.classes]
            columns = [
                self._features.at(snapshot.nodes[nodes], snapshot.start),
                known,
                past / (past.sum(axis=1, keepdims=True) + 0.5),
                np.log1p(degree[nodes, None]),
                evidence.new[nodes, None],
            ]
            return np.concatenate(columns, axis=1, dtype=np.float32)

        return Subgraph.around(rows, senders_of, features_of, self._environment.recent, self._device)

    def arrivals(
        self, snapshot: Snapshot, labels: NDArray[np.object_], rng: np.random.Generator, most: int
    ) -> list[Arrivals]:
        """At most `most` batches of the new nodes that have a label, from a snapshot not observed yet."""
        evidence = self.memory.evidence(snapshot)
        rows = rng.permutation(np.flatnonzero(evidence.new & (labels != "")))[: most * BATCH]
        return [
            Arrivals(
                self.subgraph(snapshot, evidence, part),
                torch.as_tensor(self.memory.classes.find(labels[part]), device=self._device),
            )
            for part in (np.array_split(rows, -(-len(rows) // BATCH)) if len(rows) else ())
        ]


class FaithfulClasses(nn.Module):
    def __init__(
        self, columns: list[int], classes: int, settings: LemdSettings, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.encoder = FaithfulEncoder(columns, settings, rng)
        self.output = Dense(settings.lemd_width, classes, rng)

    def forward(self, graph: Subgraph) -> tuple[Tensor, tuple[Encoding, Encoding]]:
        hops = self.encoder(graph)
        return self.output(hops[-1].embeddings), hops

    def risk(self, batch: Arrivals) -> tuple[Tensor, tuple[Encoding, Encoding]]:
        logits, hops = self(batch.graph)
        return nn.functional.cross_entropy(logits, batch.classes), hops


class FaithfulClassifier:
    def __init__(self, network: FaithfulClasses, inputs: FaithfulClassInputs) -> None:
        self._network, self.inputs = network, inputs

    @torch.inference_mode()
    def classify(self, snapshot: Snapshot, evidence: Evidence, rows: Numbers) -> Numbers:
        """The class numbers of the snapshot's nodes at `rows`."""
        parts = np.split(rows, range(NODES_AT_ONCE, len(rows), NODES_AT_ONCE))
        logits = [self._network(self.inputs.subgraph(snapshot, evidence, part))[0] for part in parts]
        return torch.cat(logits).argmax(dim=1).cpu().numpy()


def classes_of(snapshots: Sequence[Snapshot], labels: NodeLabels) -> NDArray[np.object_]:
    return np.array(
        sorted({name for snapshot in snapshots for name in labels(snapshot.nodes)} - {""}), object
    )


def collect_arrivals(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    labels: NodeLabels,
    inputs: FaithfulClassInputs,
    seed: int,
) -> Batches[Arrivals]:
    """Replay snapshots that have an edge into `inputs`. A long stream keeps a random share of its batches."""
    arrivals, _ = census(snapshots, labels)
    rng, batches = window_rng(seed, 0, "lemd windows"), Batches[Arrivals]()
    offered = np.repeat(np.arange(len(snapshots)), -(-arrivals // BATCH))
    taken = np.bincount(rng.permutation(offered)[: 4 * MOST_BATCHES], minlength=len(snapshots))
    for snapshot, most in zip(snapshots, taken, strict=True):
        names = labels(snapshot.nodes)
        for batch in inputs.arrivals(snapshot, names, rng, most) if most else ():
            batches.add(batch, len(batch.classes), snapshot.index, snapshot.index >= period.stopping)
        inputs.observe(snapshot, names)
    return batches


def train_classes(
    batches: Batches[Arrivals], classes: int, settings: LemdSettings, *, seed: int, steadying: float = 0.0
) -> FaithfulClasses:
    """See `fit_batches` for `steadying`."""
    rng, graph = window_rng(seed, 0, "lemd classes"), batches.items[0].graph
    columns = [graph.features.shape[1], graph.ties.shape[2]]
    network = FaithfulClasses(columns, classes, settings, rng).to(graph.features.device)
    network.encoder.scale.fit(torch.cat([batch.graph.features for batch in batches.items]))
    fit_batches(network, network.encoder, network.risk, batches, rng, steadying=steadying)
    return network


def train_faithful_classifier(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    labels: NodeLabels,
    features: ScaledFeatures,
    settings: LemdSettings,
    *,
    seed: int,
    device: str,
) -> FaithfulClassifier | None:
    """As `train_classifier`."""
    classes = classes_of(snapshots, labels)
    if not len(classes):
        return None
    inputs, fresh = (FaithfulClassInputs(classes, features, settings, device) for _ in range(2))
    batches = collect_arrivals(snapshots, period, labels, inputs, seed)
    return FaithfulClassifier(train_classes(batches, len(classes), settings, seed=seed), fresh)
