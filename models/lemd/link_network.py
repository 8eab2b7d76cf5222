"""LEMD's network for links, and the loss that makes its output the log odds of a link."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from driftsim.models.lemd.encoder import Encoder, Encoding, Neighbourhoods
from driftsim.models.lemd.layers import Dense, Standardise, drop
from driftsim.models.lemd.link_examples import POSITIVES, Groups
from driftsim.models.lemd.link_inputs import PairBatch
from driftsim.models.lemd.settings import LemdSettings

HISTORY_DROPOUT, EMBEDDING_DROPOUT = 0.1, 0.5
LEVEL_WEIGHT = 0.5


@dataclass(frozen=True)
class Ends:
    """All that the head needs of each node, so that a node is encoded once for all its pairs."""

    as_first: Tensor
    as_second: Tensor
    embeddings: Tensor


class LinkNetwork(nn.Module):
    columns: Tensor
    """How many features a node, a contact and a pair have, and the width of the head."""
    level: Tensor
    """The log odds of any link, from which training starts."""

    def __init__(self, columns: list[int], settings: LemdSettings, rng: np.random.Generator) -> None:
        super().__init__()
        node, contact, pair, head = columns
        width = settings.lemd_width
        self.register_buffer("columns", torch.tensor(columns))
        self.register_buffer("level", torch.zeros(()))
        self.kind = settings.lemd_head
        self.encoder = Encoder(node, contact, settings, rng)
        self.scale_history = Standardise(pair)
        self.first = Dense(node + width, head, rng)
        self.second = Dense(node + width, head, rng)
        self.pair = Dense(pair + width, head, rng)
        self.hidden = Dense(head, head, rng)
        self.output = Dense(head, 1, rng)
        self.losses = 0
        """Counts calls of `loss`. What was computed before one may be stale after it."""

    def encode(
        self, nodes: Neighbourhoods, dropout: np.random.Generator | None = None
    ) -> tuple[Ends, Encoding | None]:
        encoding = None if self.kind == "history" else self.encoder(nodes)
        own = drop(self.encoder.scale_nodes(nodes.nodes), HISTORY_DROPOUT, dropout)
        embeddings = (
            encoding.embeddings if encoding else own.new_zeros(len(own), self.encoder.settings.lemd_width)
        )
        if self.kind == "full":
            embeddings = drop(embeddings, EMBEDDING_DROPOUT, dropout)
        both = torch.cat([own, embeddings], dim=1)
        return Ends(self.first(both), self.second(both), embeddings), encoding

    def judge(
        self, nodes: Ends, ends: Tensor, history: Tensor, dropout: np.random.Generator | None = None
    ) -> Tensor:
        """The log odds of (pairs, 2) rows of `nodes`."""
        first, second = ends.T
        product = nodes.embeddings.index_select(0, first) * nodes.embeddings.index_select(0, second)
        if self.kind == "dot":
            return product.sum(dim=1) + self.level
        history = drop(self.scale_history(history), HISTORY_DROPOUT, dropout)
        hidden = self.pair(torch.cat([history, product], dim=1))
        hidden += nodes.as_first.index_select(0, first)
        hidden += nodes.as_second.index_select(0, second)
        return self.output(silu(self.hidden(silu(hidden))))[:, 0] + self.level

    def forward(
        self, batch: PairBatch, dropout: np.random.Generator | None = None
    ) -> tuple[Tensor, Encoding | None]:
        nodes, encoding = self.encode(batch.neighbourhoods, dropout)
        return self.judge(nodes, batch.ends, batch.history, dropout), encoding

    def loss(self, batch: Groups, rng: np.random.Generator | None = None) -> Tensor:
        """L_sup and the two regularisers; without `rng`, L_sup alone and with no dropout."""
        self.losses += 1
        log_odds, encoding = self(batch.pairs, rng)
        loss = link_loss(log_odds[batch.rows], batch)
        return loss + self.encoder.penalty(encoding, rng.spawn(1)[0]) if encoding and rng else loss


def link_loss(log_odds: Tensor, batch: Groups) -> Tensor:
    """L_sup, from (groups, columns) log odds. The true log odds minimise both of its terms.

    The softmax asks which of a source's candidates is its partner. Subtracting the log of each one's chance
    to be drawn undoes the sampling. It cannot see the level, which the log loss over all pairs then sets.
    """
    logits = (log_odds - batch.log_rates).masked_fill(batch.rows < 0, -1e4)
    rivals = logits[:, POSITIVES:].logsumexp(dim=1, keepdim=True)
    true, false = batch.weights[:, :POSITIVES], batch.weights[:, POSITIVES:]
    ranking = (true * softplus(rivals - logits[:, :POSITIVES])).sum()
    level = (true * softplus(-log_odds[:, :POSITIVES])).sum() + (
        false * softplus(log_odds[:, POSITIVES:])
    ).sum()
    return (ranking + LEVEL_WEIGHT * level) / len(log_odds)
