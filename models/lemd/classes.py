"""LEMD as a classifier of nodes in their first window."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from driftsim.models.lemd.encoder import Encoder, Encoding, Neighbourhoods
from driftsim.models.lemd.environment import Environment
from driftsim.models.lemd.labels import Evidence, LabelMemory
from driftsim.models.lemd.layers import Dense
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.lemd.training import MOST_WINDOWS, fit, share_out
from driftsim.models.links.features import Features
from driftsim.models.links.pair_index import Numbers
from driftsim.streams.arrays import window_rng
from driftsim.streams.snapshots import Snapshot, SourcePeriod

Lookup = Callable[[NDArray[np.object_]], NDArray]

HOPS = 4
BATCH = 128
STOPPING_NODES = 2048


class ClassInputs:
    """Follows a stream, and describes a snapshot's nodes by the labels that reach them along its edges."""

    def __init__(self, classes: int, features: Lookup, settings: LemdSettings, device: str) -> None:
        self._classes, self._features = classes, features
        self._messages, self._device = settings.lemd_messages, device
        self._environment = Environment()

    def observe(self, snapshot: Snapshot, new_nodes: int) -> None:
        self._environment.observe(len(snapshot.edges), len(snapshot.nodes), new_nodes, 0)

    def describe(self, snapshot: Snapshot, evidence: Evidence, rows: Numbers) -> Neighbourhoods:
        adjacency = evidence.adjacency
        known, past = (_columns(counts, self._classes) for counts in (evidence.known, evidence.past))
        degree = np.diff(adjacency.indptr)
        belief, votes = known + _shares(past) * ~known.any(axis=1, keepdims=True), []
        settled = belief.sum(axis=1, keepdims=True) > 0
        for _ in range(HOPS):
            votes.append(_shares(adjacency @ belief))
            belief = np.where(settled, belief, votes[-1])
        sizes = np.log1p([degree, adjacency @ known.sum(axis=1), past.sum(axis=1)]).T
        columns = [*votes, known, _shares(past), sizes, evidence.new[:, None], self._features(snapshot.nodes)]
        table = np.concatenate(columns, axis=1, dtype=np.float32)
        # A node with more than M neighbours hears those with a label, or a past, first.
        owners = np.repeat(np.arange(len(degree)), degree)
        neighbours = adjacency.indices[np.lexsort((~settled[adjacency.indices, 0], owners))]
        places = np.arange(self._messages)
        contacts = table[neighbours.take(adjacency.indptr[rows, None] + places, mode="clip")]
        present = places < degree[rows, None]
        return Neighbourhoods.of_window(
            table[rows], contacts, present, self._environment.recent, self._device
        )


def _columns(counts: Features, classes: int) -> Features:
    return np.pad(counts[:, :classes], ((0, 0), (0, max(0, classes - counts.shape[1]))))


def _shares(counts: Features) -> Features:
    """Pulled towards zero where there is little to count, which says how sure a vote is."""
    return counts / (counts.sum(axis=1, keepdims=True) + 0.5)


class ClassNetwork(nn.Module):
    def __init__(self, columns: int, classes: int, settings: LemdSettings, rng: np.random.Generator) -> None:
        super().__init__()
        self.encoder = Encoder(columns, columns, settings, rng)
        self.output = Dense(settings.lemd_width, classes, rng)
        # The votes also reach the logits directly, so a few labelled nodes are enough to start from.
        self.votes = nn.Parameter(torch.full((HOPS, 1), 2.0))

    def forward(self, batch: Neighbourhoods) -> tuple[Tensor, Encoding]:
        encoding = self.encoder(batch)
        logits = self.output(encoding.embeddings.relu())
        votes = batch.nodes[:, : HOPS * logits.shape[1]].view(len(logits), HOPS, -1)
        return logits + (self.votes * votes).sum(dim=1), encoding


class LemdClassifier:
    """Trained as it is built. It knows the classes of the snapshots that it was trained on, and no others."""

    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        period: SourcePeriod,
        labels: Lookup,
        features: Lookup,
        settings: LemdSettings,
        *,
        seed: int,
        device: str,
    ) -> None:
        """`snapshots` are those of the training and stopping parts that have an edge."""
        rng, noise = window_rng(seed, 0, "lemd classes").spawn(2)
        memory = LabelMemory()
        revealed = []
        for snapshot in snapshots:
            before = memory.totals.sum()
            memory.observe(snapshot, labels(snapshot.nodes))
            revealed.append(int(memory.totals.sum() - before))
        self.classes = memory.classes.ids
        self.inputs = ClassInputs(len(self.classes), features, settings, device)
        self._network: ClassNetwork | None = None
        if len(self.classes) < 2:
            return
        sampled = set(rng.permutation(np.flatnonzero(revealed))[:MOST_WINDOWS].tolist())
        limit = share_out([revealed[place] for place in sampled], settings.lemd_samples)
        numbers, memory = memory.classes, LabelMemory()
        inputs = ClassInputs(len(self.classes), features, settings, device)
        batches, answers, stopping = [], [], []
        for place, snapshot in enumerate(snapshots):
            evidence, names = memory.evidence(snapshot), labels(snapshot.nodes)
            if place in sampled:
                rows = rng.permutation(np.flatnonzero(evidence.new & (names != "")))[:limit]
                batches.append(inputs.describe(snapshot, evidence, rows))
                answers.append(numbers.find(names[rows]))
                stopping.append(np.full(len(rows), snapshot.index >= period.stopping))
            inputs.observe(snapshot, int(evidence.new.sum()))
            memory.observe(snapshot, names)
        samples = Neighbourhoods.join(batches)
        self._network = ClassNetwork(samples.nodes.shape[1], len(self.classes), settings, rng).to(device)
        targets = torch.as_tensor(np.concatenate(answers), device=device)
        _train(self._network, samples, targets, np.concatenate(stopping), settings.lemd_steps, rng, noise)

    def classify(self, snapshot: Snapshot, evidence: Evidence, rows: Numbers) -> NDArray[np.object_] | None:
        if self._network is None:
            return None
        with torch.inference_mode():
            logits, _ = self._network(self.inputs.describe(snapshot, evidence, rows))
        return self.classes[logits.argmax(dim=1).cpu().numpy()]


def _train(
    network: ClassNetwork,
    samples: Neighbourhoods,
    targets: Tensor,
    stopping: NDArray[np.bool_],
    steps: int,
    rng: np.random.Generator,
    noise: np.random.Generator,
) -> None:
    network.encoder.standardise(samples)
    if min(stopping.sum(), (~stopping).sum()) < len(stopping) / 10:
        # Where nearly all nodes arrive in one part, stop on a random fifth of them instead.
        stopping = rng.permutation(len(stopping)) % 5 == 0

    def loss(rows: Numbers) -> tuple[Tensor, Encoding]:
        chosen = torch.as_tensor(rows, device=targets.device)
        logits, encoding = network(samples.take(chosen))
        return nn.functional.cross_entropy(logits, targets[chosen]), encoding

    everything, training = np.arange(len(stopping)), np.flatnonzero(~stopping)
    held = rng.permutation(np.flatnonzero(stopping))[:STOPPING_NODES]

    def batch_loss(both: bool) -> Tensor:
        supervised, encoding = loss(rng.choice(everything if both else training, BATCH))
        return supervised + network.encoder.penalty(encoding, noise)

    fit(network, batch_loss, lambda: float(loss(held)[0]), steps, progress=False)
