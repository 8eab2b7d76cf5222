"""LEMD as a classifier of nodes in their first window."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from driftsim.models.lemd.encoder import Encoder, Encoding, Neighbourhoods
from driftsim.models.lemd.environment import Environment
from driftsim.models.lemd.labels import Evidence, LabelMemory
from driftsim.models.lemd.layers import Dense, drop
from driftsim.models.lemd.node_features import ScaledFeatures
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.features import Features
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

HOPS = 4
DROPOUT = 0.3


class ClassInputs:
    """Follows a stream, and describes a snapshot's nodes by the labels that reach them along its edges."""

    def __init__(self, classes: int, features: ScaledFeatures, settings: LemdSettings, device: str) -> None:
        """`classes` counts those that the network is trained on."""
        self.memory = LabelMemory()
        self._classes, self._features = classes, features
        self._messages, self._device = settings.lemd_messages, device
        self._environment = Environment()

    def observe(self, snapshot: Snapshot, labels: NDArray[np.object_]) -> None:
        new = self.memory.observe(snapshot, labels)
        self._environment.observe(len(snapshot.edges), len(snapshot.nodes), new, 0)

    def describe(
        self, snapshot: Snapshot, evidence: Evidence, rows: Numbers
    ) -> tuple[Neighbourhoods, Tensor]:
        """The snapshot's nodes at `rows`, and their (rows, HOPS, classes) votes, later classes included."""
        adjacency, padding = evidence.adjacency, max(0, self._classes - evidence.known.shape[1])
        known, past = (np.pad(counts, ((0, 0), (0, padding))) for counts in (evidence.known, evidence.past))
        belief = np.where(known.any(axis=1, keepdims=True), known, _shares(past))
        settled, votes = belief.sum(axis=1, keepdims=True) > 0, []
        for _ in range(HOPS):
            votes.append(_shares(adjacency @ belief))
            belief = np.where(settled, belief, votes[-1])
        degree = np.diff(adjacency.indptr)
        columns = [
            *(by_class[:, : self._classes] for by_class in (*votes, known, _shares(past))),
            np.log1p([degree, adjacency @ known.sum(axis=1), past.sum(axis=1)]).T,
            evidence.new[:, None],
            self._features.at(snapshot.nodes, snapshot.start),
        ]
        table = np.concatenate(columns, axis=1, dtype=np.float32)
        # A node with more than M neighbours hears those with a label, or a past, first.
        owners = np.repeat(np.arange(len(degree)), degree)
        neighbours = adjacency.indices[np.lexsort((~settled[adjacency.indices, 0], owners))]
        places = np.arange(self._messages)
        contacts = table[neighbours.take(adjacency.indptr[rows, None] + places, mode="clip")]
        present = places < degree[rows, None]
        return (
            Neighbourhoods.of_window(table[rows], contacts, present, self._environment.recent, self._device),
            torch.as_tensor(np.stack(votes, axis=1)[rows], device=self._device),
        )


def _shares(counts: Features) -> Features:
    """Pulled towards zero where there is little to count, which says how sure a vote is."""
    return counts / (counts.sum(axis=1, keepdims=True) + 0.5)


class ClassNetwork(nn.Module):
    """Logits are the weighted votes, corrected by the embedding.

    So it starts as label propagation, and can still name a class that was first seen after training.
    """

    def __init__(self, columns: int, classes: int, settings: LemdSettings, rng: np.random.Generator) -> None:
        super().__init__()
        self.encoder = Encoder(columns, columns, settings, rng)
        self.output = Dense(settings.lemd_width, classes, rng)
        for parameter in self.output.parameters():
            nn.init.zeros_(parameter)
        self.votes = nn.Parameter(torch.ones(HOPS, 1))

    def forward(
        self, batch: Neighbourhoods, votes: Tensor, dropout: np.random.Generator | None = None
    ) -> tuple[Tensor, Encoding]:
        encoding = self.encoder(batch)
        correction = self.output(drop(encoding.embeddings, DROPOUT, dropout))
        correction = nn.functional.pad(correction, (0, votes.shape[2] - correction.shape[1]))
        return (self.votes * votes).sum(dim=1) + correction, encoding


class LemdClassifier:
    def __init__(self, network: ClassNetwork, inputs: ClassInputs) -> None:
        self._network, self.inputs = network, inputs

    @torch.inference_mode()
    def classify(self, snapshot: Snapshot, evidence: Evidence, rows: Numbers) -> Numbers:
        """The class numbers of the snapshot's nodes at `rows`."""
        return self._network(*self.inputs.describe(snapshot, evidence, rows))[0].argmax(dim=1).cpu().numpy()
