"""Training LEMD to classify each source node as it would have in that node's first window."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from driftsim.models.lemd.classes import ClassInputs, ClassNetwork, LemdClassifier
from driftsim.models.lemd.encoder import Encoding, Neighbourhoods
from driftsim.models.lemd.faithful.classes import FaithfulClassifier, train_faithful_classifier
from driftsim.models.lemd.labels import NodeLabels, census
from driftsim.models.lemd.node_features import ScaledFeatures
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.lemd.training import MOST_WINDOWS, fit, share_out
from driftsim.streams.arrays import window_rng
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot, SourcePeriod

BATCH = 128
STOPPING_NODES = 2048
FEWEST_NODES = 100
"""With fewer labelled nodes the network would only memorise them, so it stays as it starts."""


def train_classifier(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    labels: NodeLabels,
    features: ScaledFeatures,
    settings: LemdSettings,
    *,
    seed: int,
    device: str,
) -> LemdClassifier | FaithfulClassifier | None:
    """A classifier that has observed nothing yet; None if no node of `snapshots` has a label.

    `snapshots` are those of the training and stopping parts that have an edge.
    """
    if settings.lemd_head == "faithful":
        return train_faithful_classifier(
            snapshots, period, labels, features, settings, seed=seed, device=device
        )
    rng, dropout, noise = window_rng(seed, 0, "lemd classes").spawn(3)
    arrivals, classes = census(snapshots, labels)
    if not arrivals.any():
        return None
    sampled = set(rng.permutation(np.flatnonzero(arrivals))[:MOST_WINDOWS].tolist())
    limit = share_out([arrivals[place] for place in sampled], settings.lemd_samples)

    inputs, fresh = (ClassInputs(len(classes), features, settings, device) for _ in range(2))
    described, answers, stopping = [], [], []
    for place, snapshot in enumerate(snapshots):
        names = labels(snapshot.nodes)
        if place in sampled:
            evidence = inputs.memory.evidence(snapshot)
            rows = rng.permutation(np.flatnonzero(evidence.new & (names != "")))[:limit]
            described.append(inputs.describe(snapshot, evidence, rows))
            answers.append(classes.find(names[rows]))
            stopping.append(np.full(len(rows), snapshot.index >= period.stopping))
        inputs.observe(snapshot, names)
    samples = Neighbourhoods.join([neighbourhoods for neighbourhoods, _ in described])
    votes = torch.cat([votes for _, votes in described])
    targets = torch.as_tensor(np.concatenate(answers), device=device)
    network = ClassNetwork(samples.nodes.shape[1], len(classes), settings, rng).to(device)
    network.encoder.standardise(samples)
    training, held = _parts(np.concatenate(stopping), rng)

    def loss(rows: Numbers, dropout: np.random.Generator | None = None) -> tuple[Tensor, Encoding]:
        chosen = torch.as_tensor(rows, device=device)
        logits, encoding = network(samples.take(chosen), votes[chosen], dropout)
        return torch.nn.functional.cross_entropy(logits, targets[chosen]), encoding

    def batch_loss(refit: bool) -> Tensor:
        supervised, encoding = loss(rng.choice(len(targets) if refit else training, BATCH), dropout)
        return supervised + network.encoder.penalty(encoding, noise)

    if len(targets) >= FEWEST_NODES:
        fit(network, batch_loss, lambda: float(loss(held)[0]), settings.lemd_steps, progress=False)
    # Held-out edges change the order in which classes are revealed, but not the network's order.
    fresh.memory.declare(classes.ids)
    return LemdClassifier(network, fresh)


def _parts(stopping: NDArray[np.bool_], rng: np.random.Generator) -> tuple[Numbers, Numbers]:
    """The rows to train on and to stop on. If nearly all nodes arrive in one part, a random fifth stops."""
    if not 0.1 <= stopping.mean() <= 0.9:
        stopping = rng.permutation(len(stopping)) % 5 == 0
    return np.flatnonzero(~stopping), rng.permutation(np.flatnonzero(stopping))[:STOPPING_NODES]
