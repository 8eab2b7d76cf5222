"""The nodes from which two hops of messages reach those that are asked about."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from driftsim.models.links.features import Features
from driftsim.streams.pairs import Numbers

Senders = Callable[[Numbers], tuple[Numbers, Features]]
"""For (n,) nodes: the (n, M) that send each a message, then -1, and (n, M, T) what is known of those ties."""


@dataclass(frozen=True)
class Subgraph:
    """Rows begin with the nodes asked about, and go on to those one hop away and then two."""

    asked: int
    features: Tensor
    """(nodes, F)"""
    senders: Tensor
    """(nodes within one hop, 1 + M) rows of `features`, or -1. A node's first message is from itself."""
    ties: Tensor
    """(nodes within one hop, 1 + M, 1 + T), of which the first column marks that message."""
    environments: Tensor
    """(1, horizon, signals) for the evolving gate."""

    @classmethod
    def around(
        cls,
        asked: Numbers,
        senders_of: Senders,
        features_of: Callable[[Numbers], Features],
        environment: Features,
        device: str,
    ) -> "Subgraph":
        """`asked` are distinct numbers, 0 or more."""
        receivers = _with_others(asked, senders_of(asked)[0])
        senders, ties = senders_of(receivers)
        nodes = _with_others(receivers, senders)
        senders, order = np.column_stack([receivers, senders]), np.argsort(nodes)
        rows = np.where(senders < 0, -1, order[nodes.searchsorted(senders, sorter=order)])
        ties = np.pad(ties, ((0, 0), (1, 0), (1, 0)))
        ties[:, 0, 0] = 1
        arrays = features_of(nodes), rows, ties, environment[None]
        return cls(len(asked), *(torch.as_tensor(array, device=device) for array in arrays))


def _with_others(nodes: Numbers, others: Numbers) -> Numbers:
    return np.concatenate([nodes, np.setdiff1d(others[others >= 0], nodes)])
