"""Two layers of messages made from node features, with no way round the gate."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from driftsim.models.lemd.encoder import Encoding, penalty
from driftsim.models.lemd.faithful.subgraph import Subgraph
from driftsim.models.lemd.gate import EvolvingGate
from driftsim.models.lemd.layers import Dense, Standardise
from driftsim.models.lemd.settings import LemdSettings


class Hop(nn.Module):
    """h'_v = UPD(sum_u a_uv * m_uv), with m_uv = softmax_u(q_v . k_uv / sqrt(d)) v_uv and |v_uv|^2 = d.

    A node's own state reaches the next layer only as the message that it sends itself.
    """

    def __init__(self, ties: int, settings: LemdSettings, rng: np.random.Generator) -> None:
        super().__init__()
        width = settings.lemd_width
        self.query, self.value, self.update = (Dense(width, width, rng) for _ in range(3))
        # Both add to their input, so small weights let a dot product of features survive both hops at first.
        for layer in (self.value, self.update):
            layer.weight.data *= 0.3
        self.heads = 2 - width % 2
        self.own = nn.Parameter(torch.tensor([3.0, 0.0][-self.heads :]))
        self.tie_key, self.tie_value = Dense(ties, self.heads, rng), Dense(ties, width, rng)
        self.gate = EvolvingGate(width, "evolution" not in settings.lemd_without, rng)

    def forward(self, states: Tensor, senders: Tensor, ties: Tensor, environments: Tensor) -> Encoding:
        """The first `len(senders)` of the (nodes, d) states receive."""
        present, (receivers, places) = senders >= 0, senders.shape
        rows, by_head = senders.clamp_min(0).flatten(), (receivers, places, self.heads, -1)
        # In q . k = h_v' Wq' Wk h_u, one matrix serves for Wq' Wk.
        queries = self.query(states[:receivers]).view(receivers, 1, self.heads, -1)
        affinity = (states.index_select(0, rows).view(by_head) * queries).sum(dim=3) / queries.shape[3] ** 0.5
        # One head starts by heeding a node itself, and the other by heeding it as much as all its contacts.
        prior = ties[..., :1] * (present.sum(dim=1).log()[:, None, None] + self.own)
        affinity = affinity + prior + self.tie_key(ties)
        attention = affinity.masked_fill(~present[..., None], -torch.inf).softmax(dim=1)
        values = (states + self.value(states)).index_select(0, rows).view(receivers, places, -1)
        values = values + self.tie_value(ties)
        values = values * (states.shape[1] ** 0.5 / values.norm(dim=2, keepdim=True).clamp_min(1e-6))
        messages = (values.view(by_head) * attention[..., None]).flatten(2)
        # The gate reads a message at full size. Scaled by its attention, it would hardly move the gate.
        gate = self.gate(values, environments, senders.new_zeros(len(senders)))
        # Doubled, since a gate starts half open.
        total = 2 * (gate * messages).sum(dim=1)
        return Encoding(total + self.update(silu(total)), messages, gate, present)


class FaithfulEncoder(nn.Module):
    def __init__(self, columns: Sequence[int], settings: LemdSettings, rng: np.random.Generator) -> None:
        """`columns` counts the features of a node and of a tie."""
        super().__init__()
        self.settings = settings
        self.scale = Standardise(columns[0])
        self.embed = Dense(columns[0], settings.lemd_width, rng)
        self.near, self.far = (Hop(columns[1], settings, rng) for _ in range(2))

    def forward(self, graph: Subgraph) -> tuple[Encoding, Encoding]:
        """Each hop's. The embeddings of the last are those of the nodes asked about."""
        first = self.far(
            self.embed(self.scale(graph.features)), graph.senders, graph.ties, graph.environments
        )
        senders, ties = graph.senders[: graph.asked], graph.ties[: graph.asked]
        return first, self.near(first.embeddings, senders, ties, graph.environments)

    def penalty(self, hops: Sequence[Encoding], rng: np.random.Generator) -> Tensor:
        """Estimated on some nodes of one hop."""
        return penalty(hops[int(rng.integers(len(hops)))], self.settings, rng, relative=True)
