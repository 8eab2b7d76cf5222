"""The faithful head as a link predictor: the dot product of two embeddings."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import softplus

from driftsim.models.lemd.ahead import KnownAhead
from driftsim.models.lemd.encoder import Encoding
from driftsim.models.lemd.faithful.encoder import FaithfulEncoder
from driftsim.models.lemd.faithful.link_inputs import FaithfulInputs, LinkWindow
from driftsim.models.lemd.layers import Dense
from driftsim.models.lemd.link_inputs import NO_ID
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.model import LinkModel
from driftsim.models.weights import load_weights
from driftsim.streams.arrays import Arrays, Floats, Ids, section
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

NODES_AT_ONCE, PAIRS_AT_ONCE = 2048, 65_536


class FaithfulLinks(nn.Module):
    shape: Tensor
    """How many features a node and a tie have, and whether links are directed."""
    level: Tensor
    """The log odds of any link. Training weighs links and non-links alike, so it leaves this out."""

    def __init__(self, shape: list[int], settings: LemdSettings, rng: np.random.Generator) -> None:
        super().__init__()
        self.register_buffer("shape", torch.tensor(shape))
        self.register_buffer("level", torch.zeros(()))
        width = settings.lemd_width
        self.encoder = FaithfulEncoder(shape[:2], settings, rng)
        self.busy = Dense(width, 1, rng)
        self.turn = Dense(width, width, rng) if shape[2] else None

    def ends(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Each node as a source and as a target, such that a pair's logit is their dot product."""
        busy, ones = self.busy(embeddings), embeddings.new_ones(len(embeddings), 1)
        target = embeddings + self.turn(embeddings) if self.turn else embeddings
        source = embeddings / embeddings.shape[1] ** 0.5
        return torch.cat([source, busy, ones], dim=1), torch.cat([target, ones, busy], dim=1)

    def forward(self, window: LinkWindow) -> tuple[Tensor, Tensor, tuple[Encoding, Encoding]]:
        """The logits of the window's links and of every pair of its `anyone`, and each hop's messages."""
        hops = self.encoder(window.graph)
        source, target = self.ends(hops[-1].embeddings)
        first, second = window.links.T
        linked = (source.index_select(0, first) * target.index_select(0, second)).sum(dim=1)
        return linked, source.index_select(0, window.anyone) @ target.index_select(0, window.anyone).T, hops

    def risk(self, window: LinkWindow) -> tuple[Tensor, tuple[Encoding, Encoding]]:
        """L_sup, with links and non-links weighing the same, as in the paper."""
        linked, pairs, hops = self(window)
        unlinked = (softplus(pairs) * window.unlinked).sum() / window.unlinked.sum()
        return softplus(-linked).mean() + unlinked, hops


class FaithfulLemd(LinkModel):
    """Its score is the log odds of a link in the next window."""

    def __init__(
        self, weights: Arrays, settings: LemdSettings, memory: GraphMemory, device: str, ahead: KnownAhead
    ) -> None:
        super().__init__(memory)
        self.inputs = FaithfulInputs(memory, section(weights, "outlook"), ahead, settings, device)
        self.network = FaithfulLinks(weights["network/shape"].tolist(), settings, np.random.default_rng(0))
        load_weights(self.network, section(weights, "network"))
        self.network.to(device)

    def observe(self, snapshot: Snapshot) -> None:
        self.inputs.observe(snapshot)

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(self.inputs.outlook.lacking)

    def score(self, pairs: NDArray[np.object_]) -> Floats:
        ends = self.memory.nodes.find(pairs)
        strangers, places = np.unique(pairs[ends < 0], return_inverse=True)
        ends[ends < 0] = len(self.memory.nodes) + places
        return self._score(ends, strangers)

    def score_numbers(self, ends: Numbers) -> Floats:
        return self._score(np.where(ends < 0, len(self.memory.nodes), ends), NO_ID)

    @torch.inference_mode()
    def _score(self, ends: Numbers, strangers: Ids) -> Floats:
        if not len(ends):
            return np.empty(0)
        nodes, rows = np.unique(ends, return_inverse=True)
        blocks = np.split(nodes, range(NODES_AT_ONCE, len(nodes), NODES_AT_ONCE))
        embeddings = [self.network.encoder(self.inputs.subgraph(b, strangers))[-1].embeddings for b in blocks]
        source, target = (end.cpu().numpy() for end in self.network.ends(torch.cat(embeddings)))
        logits = [
            np.einsum("pd,pd->p", source[part[:, 0]], target[part[:, 1]], dtype=float)
            for part in np.split(rows, range(PAIRS_AT_ONCE, len(rows), PAIRS_AT_ONCE))
        ]
        return np.concatenate(logits) + float(self.network.level)
