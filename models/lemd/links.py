"""LEMD as a link predictor."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from driftsim.models.lemd.encoder import Encoder, Encoding, Neighbourhoods
from driftsim.models.lemd.environment import Environment
from driftsim.models.lemd.layers import Dense, Standardise, drop
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.features import contact_features, node_features, pair_features
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.arrays import Arrays
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

CHUNK = 12_000
"""Pairs scored at once, which bounds the memory."""
HEAD_WIDTH = 64
HISTORY_DROPOUT, EMBEDDING_DROPOUT = 0.15, 0.5


@dataclass(frozen=True)
class PairBatch:
    neighbourhoods: Neighbourhoods
    ends: Tensor
    """(pairs, 2) rows of `neighbourhoods`."""
    history: Tensor
    """(pairs, P)"""
    exposure: Tensor
    """(pairs,) log of how much likelier the pair is to be drawn as a negative than one never linked.

    It changes as the graph fills in. Being given it, the network learns only what does not.
    """

    @property
    def columns(self) -> list[int]:
        """How many features a node, a contact and a pair have."""
        return [t.shape[-1] for t in (self.neighbourhoods.nodes, self.neighbourhoods.contacts, self.history)]

    @classmethod
    def join(cls, windows: "list[PairBatch]") -> "PairBatch":
        offsets = np.cumsum([0] + [len(w.neighbourhoods.nodes) for w in windows[:-1]])
        return cls(
            Neighbourhoods.join([w.neighbourhoods for w in windows]),
            torch.cat([w.ends + offset for w, offset in zip(windows, offsets, strict=True)]),
            torch.cat([w.history for w in windows]),
            torch.cat([w.exposure for w in windows]),
        )

    def take(self, rows: Tensor) -> "PairBatch":
        nodes, ends = self.ends[rows].unique(return_inverse=True)
        return PairBatch(self.neighbourhoods.take(nodes), ends, self.history[rows], self.exposure[rows])


class LinkInputs:
    """Follows a stream, and describes pairs of its nodes as the network wants them."""

    def __init__(self, memory: GraphMemory, settings: LemdSettings, device: str) -> None:
        self.memory, self._messages, self._device = memory, settings.lemd_messages, device
        self._environment = Environment()
        self._nodes = self._pairs = 0

    def observe(self, snapshot: Snapshot) -> None:
        self.memory.observe(snapshot)
        if len(snapshot.edges):
            nodes, pairs = len(self.memory.nodes), len(self.memory.pairs)
            sizes = len(snapshot.edges), len(snapshot.nodes)
            self._environment.observe(*sizes, nodes - self._nodes, pairs - self._pairs)
            self._nodes, self._pairs = nodes, pairs

    def describe(self, pairs: Numbers) -> PairBatch:
        """`pairs` are (n, 2) node numbers."""
        memory = self.memory
        nodes, ends = np.unique(np.sort(pairs, axis=1), return_inverse=True)
        features = node_features(memory, nodes)
        # The source, or else the busier end, goes first: a score does not depend on how a pair is written.
        rank = ~memory.is_target(nodes) if memory.bipartite else features[:, 2]
        ends = np.where((rank[ends[:, 0]] < rank[ends[:, 1]])[:, None], ends[:, ::-1], ends)
        contacts, present = contact_features(memory, nodes, self._messages)
        history = pair_features(memory, nodes, ends)
        exposure = history[:, 0] * np.float32(np.log1p(memory.possible_pairs / len(memory.pairs)))
        return PairBatch(
            Neighbourhoods.of_window(features, contacts, present, self._environment.recent, self._device),
            *(torch.as_tensor(array, device=self._device) for array in (ends, history, exposure)),
        )


class LinkNetwork(nn.Module):
    """Scores a pair by its log odds of being an edge, less its exposure to being drawn as a negative."""

    columns: Tensor

    def __init__(self, columns: list[int], settings: LemdSettings, rng: np.random.Generator) -> None:
        super().__init__()
        node, contact, pair = columns
        self.register_buffer("columns", torch.tensor(columns))
        self.kind = settings.lemd_head
        self.encoder = Encoder(node, contact, settings, rng)
        self.scale_history = Standardise(pair)
        self.from_history = Dense(2 * node + pair, HEAD_WIDTH, rng)
        self.from_embeddings = Dense(3 * settings.lemd_width, HEAD_WIDTH, rng)
        self.hidden = Dense(HEAD_WIDTH, HEAD_WIDTH, rng)
        self.output = Dense(HEAD_WIDTH, 1, rng)

    def forward(
        self, batch: PairBatch, dropout: np.random.Generator | None = None
    ) -> tuple[Tensor, Encoding | None]:
        def at_ends(rows: Tensor) -> Tensor:
            return rows.index_select(0, batch.ends.flatten()).view(len(batch.ends), 2, -1)

        encoding = None if self.kind == "history" else self.encoder(batch.neighbourhoods)
        if encoding:
            first, second = at_ends(encoding.embeddings).unbind(1)
            if self.kind == "dot":
                return (first * second).sum(dim=1), encoding
        nodes = at_ends(self.encoder.scale_nodes(batch.neighbourhoods.nodes)).flatten(1)
        history = torch.cat([nodes, self.scale_history(batch.history)], dim=1)
        hidden = self.from_history(drop(history, HISTORY_DROPOUT, dropout))
        if encoding:
            embeddings = torch.cat([first, second, first * second], dim=1)
            hidden = hidden + self.from_embeddings(drop(embeddings, EMBEDDING_DROPOUT, dropout))
        silu = nn.functional.silu
        return self.output(silu(self.hidden(silu(hidden))))[:, 0] - batch.exposure, encoding


class Lemd:
    """The trained network, deployed. Its weights stay as they are; its memory and its gate roll on."""

    def __init__(self, weights: Arrays, settings: LemdSettings, memory: GraphMemory, device: str) -> None:
        self._inputs = LinkInputs(memory, settings, device)
        self._network = LinkNetwork(weights["columns"].tolist(), settings, np.random.default_rng(0))
        self._network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self._network.to(device)

    def observe(self, snapshot: Snapshot) -> None:
        self._inputs.observe(snapshot)

    def score(self, pairs: NDArray[np.object_]) -> NDArray[np.float64]:
        """Scores that separate edges from random and historical negatives alike."""
        return self._scores(pairs, exposed=True)

    def log_odds(self, pairs: NDArray[np.object_]) -> NDArray[np.float64]:
        """The log odds of a link, up to a constant: the scores by which to rank all possible pairs."""
        return self._scores(pairs, exposed=False)

    @torch.inference_mode()
    def _scores(self, pairs: NDArray[np.object_], exposed: bool) -> NDArray[np.float64]:
        numbers, scores = self._inputs.memory.nodes.find(pairs), np.empty(len(pairs))
        for start in range(0, len(pairs), CHUNK):
            batch = self._inputs.describe(numbers[start : start + CHUNK])
            chunk, _ = self._network(replace(batch, exposure=batch.exposure * exposed))
            scores[start : start + CHUNK] = chunk.cpu().numpy()
        return scores
