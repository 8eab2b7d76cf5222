"""LEMD's layer: attention messages, split by the gate, of which the causal parts make the embedding."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from driftsim.models.lemd.gate import EvolvingGate
from driftsim.models.lemd.layers import Dense, Standardise
from driftsim.models.lemd.regularisers import correlation_loss, extrapolate, invariance_loss
from driftsim.models.lemd.settings import LemdSettings

REGULARISED_NODES = 64
"""Nodes of each batch on which the two regularisers are estimated."""


@dataclass(frozen=True)
class Neighbourhoods:
    """Nodes, each as it was in one window, with at least one contact."""

    nodes: Tensor
    """(nodes, F) features."""
    contacts: Tensor
    """(nodes, M, G) features of the contacts that send a message."""
    present: Tensor
    """(nodes, M) false for padding."""
    window: Tensor
    """(nodes,) row of `environments`."""
    environments: Tensor
    """(windows, horizon, signals)"""

    @classmethod
    def of_window(
        cls,
        nodes: np.ndarray,
        contacts: np.ndarray,
        present: np.ndarray,
        environment: np.ndarray,
        device: str,
    ) -> "Neighbourhoods":
        arrays = (nodes, contacts, present, np.zeros(len(nodes), np.int64), environment[None])
        return cls(*(torch.as_tensor(array, device=device) for array in arrays))

    @classmethod
    def join(cls, windows: "list[Neighbourhoods]") -> "Neighbourhoods":
        return cls(
            torch.cat([w.nodes for w in windows]),
            torch.cat([w.contacts for w in windows]),
            torch.cat([w.present for w in windows]),
            torch.cat([w.window + i for i, w in enumerate(windows)]),
            torch.cat([w.environments for w in windows]),
        )

    def take(self, rows: Tensor) -> "Neighbourhoods":
        windows, window = self.window[rows].unique(return_inverse=True)
        nodes, contacts, present = (
            t.index_select(0, rows) for t in (self.nodes, self.contacts, self.present)
        )
        return Neighbourhoods(nodes, contacts, present, window, self.environments[windows])


@dataclass(frozen=True)
class Encoding:
    embeddings: Tensor
    """(nodes, d)"""
    messages: Tensor
    """(nodes, M, d), zero for padding."""
    gate: Tensor
    present: Tensor

    @property
    def causal(self) -> Tensor:
        return self.gate * self.messages

    @property
    def spurious(self) -> Tensor:
        return (1 - self.gate) * self.messages

    def take(self, rows: Tensor) -> "Encoding":
        return Encoding(*(t.index_select(0, rows) for t in vars(self).values()))


class Encoder(nn.Module):
    def __init__(
        self, node_columns: int, contact_columns: int, settings: LemdSettings, rng: np.random.Generator
    ) -> None:
        super().__init__()
        width = settings.lemd_width
        self.settings = settings
        self.scale_nodes = Standardise(node_columns)
        self.scale_contacts = Standardise(contact_columns)
        self.own = Dense(node_columns, width, rng)
        self.contact = Dense(contact_columns, width, rng)
        self.query = Dense(width, width, rng)
        self.value = Dense(width, width, rng)
        self.gate = EvolvingGate(width, "evolution" not in settings.lemd_without, rng)
        self.update = Dense(2 * width, width, rng)

    def standardise(self, sample: Neighbourhoods) -> None:
        self.scale_nodes.fit(sample.nodes)
        self.scale_contacts.fit(sample.contacts[sample.present])

    def forward(self, batch: Neighbourhoods) -> Encoding:
        own = self.own(self.scale_nodes(batch.nodes)).relu()
        contacts = self.contact(self.scale_contacts(batch.contacts)).relu()
        # m = softmax(q . k / sqrt(d)) v. In q . k = h_v' Wq' Wk h_u, one matrix serves for Wq' Wk.
        affinity = (contacts * self.query(own)[:, None]).sum(dim=2) / own.shape[1] ** 0.5
        attention = affinity.masked_fill(~batch.present, -torch.inf).softmax(dim=1)
        messages = attention[..., None] * self.value(contacts)
        gate = self.gate(messages, batch.environments, batch.window)
        embeddings = self.update(torch.cat([own, (gate * messages).sum(dim=1)], dim=1))
        return Encoding(embeddings, messages, gate, batch.present)

    def penalty(self, encoding: Encoding, rng: np.random.Generator) -> Tensor:
        return penalty(encoding, self.settings, rng)


def penalty(
    encoding: Encoding, settings: LemdSettings, rng: np.random.Generator, relative: bool = False
) -> Tensor:
    """lambda_inv L_inv + lambda_cor L_cor.

    If `relative`, L_inv is over the variance of the causal parts among the real messages. Smaller messages,
    or a gate that closes everywhere, then lower both alike and so gain nothing.
    """
    rows = torch.from_numpy(rng.permutation(len(encoding.gate))[:REGULARISED_NODES])
    sample, without = encoding.take(rows.to(encoding.gate.device)), settings.lemd_without
    total = sample.gate.new_zeros(())
    if "invariance" not in without:
        present, beyond = sample.present[..., None].float(), "extrapolation" not in without
        variants = extrapolate(sample.messages, present, settings.lemd_counterfactuals, rng, beyond)
        spread = (
            sample.causal[sample.present].var(dim=0, correction=0).sum().clamp_min(1e-8) if relative else 1
        )
        total = total + settings.lemd_invariance * (invariance_loss(sample.gate, variants, present) / spread)
    if "correlation" not in without:
        parts = sample.causal[sample.present], sample.spurious[sample.present]
        total = total + settings.lemd_correlation * correlation_loss(*parts)
    return total
