"""The three levels at which a generator can be deployed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.tokens.context import Context

if TYPE_CHECKING:
    import torch

OFF, MASKED, ON = -1, 0, 1


@runtime_checkable
class OffersSamples(Protocol):
    def sample(self, context: Context, rng: np.random.Generator) -> NDArray[np.bool_]:
        """(P, D) one token for each centre."""


@runtime_checkable
class OffersLogits(Protocol):
    """Driftsim's samplers drive such a generator, and re-aim it exactly."""

    def encode(self, context: Context) -> Any:
        """An array or tensor with a row for each centre. It is computed once a window."""

    def logits(
        self, encoded: Any, revealed: NDArray[np.int8], slots: NDArray[np.int64]
    ) -> NDArray[np.floating]:
        """(n, len(slots)) log-odds, given n rows of `encode` and their D slots as ON, OFF or MASKED."""


@runtime_checkable
class OffersLoss(Protocol):
    """A `torch.nn.Module` with a loss, which correctors such as TTA can adapt."""

    def loss(self, context: Context, tokens: NDArray[np.bool_], rng: np.random.Generator) -> "torch.Tensor":
        """Mean loss of a token, in nats."""

    def parameters(self) -> Iterator["torch.nn.Parameter"]: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state_dict: dict[str, Any]) -> Any: ...


Generator = OffersSamples | OffersLogits
