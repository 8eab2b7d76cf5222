"""The denoiser, on top of an encoder of the past."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import linear

from driftsim.models.generator.encoders import HistoryEncoder, PlaceEncoder, floats, seeded_layer
from driftsim.models.generator.masking import Masking, any_order, sampler_order
from driftsim.models.generator.protocols import OFF, ON
from driftsim.models.weights import load_weights, weights_of
from driftsim.streams.arrays import Arrays
from driftsim.streams.tokens.context import Context
from driftsim.streams.tokens.layout import Layout


class MaskedGenerator(nn.Module):
    """p(slot | revealed slots, past): two layers, added to the logits that the encoder gives each slot."""

    def __init__(
        self, nodes: int, history: int, features: int, hidden: int, seed: int = 0, *, by_place: bool = False
    ) -> None:
        """With `by_place` it reads `Context.places` and `Context.ties` as well as the earlier tokens."""
        super().__init__()
        self.layout, self.hidden, self.entropy_floor = Layout(nodes), hidden, 0.0
        self.shape = (nodes, history, features, hidden)
        slots, rng = self.layout.slots, torch.Generator().manual_seed(seed)
        kind = PlaceEncoder if by_place else HistoryEncoder
        self.encoder = kind(self.layout, history, features, hidden, rng)
        self.reveal = seeded_layer(rng, 2 * slots, hidden, 0.3)
        self.middle = seeded_layer(rng, hidden, hidden)
        self.out = seeded_layer(rng, hidden, slots, 0.1)

    def tensor(self, array: NDArray) -> torch.Tensor:
        return floats(array, self.out.bias)

    def embed(self, context: Context) -> torch.Tensor:
        """(P, hidden + D): the summary of the past, and each slot's logit from the past alone."""
        return torch.cat(self.encoder(context), 1)

    def forward(
        self, embedded: torch.Tensor, revealed: NDArray[np.int8], slots: NDArray[np.int64] | None = None
    ) -> torch.Tensor:
        """The logits of `slots`, or of all. Early blocks have revealed few slots, and only those are read."""
        reach = np.flatnonzero(revealed.any(0)).max(initial=0) + 1
        seen = self.tensor(np.concatenate([revealed[:, :reach] == ON, revealed[:, :reach] == OFF], axis=1))
        # Most revealed edges are off; at full size their sum would drown the few that are on.
        seen[:, reach + self.layout.nodes :] *= 0.2
        weight = self.reveal.weight.view(self.hidden, 2, -1)[:, :, :reach].flatten(1)
        state = linear(seen, weight, self.reveal.bias).add_(embedded[:, : self.hidden]).relu_()
        state = state + linear(state, self.middle.weight, self.middle.bias).relu_()
        bias: torch.Tensor = self.out.bias
        weight, skip = self.out.weight, embedded[:, self.hidden :]
        if slots is not None:
            wanted = torch.from_numpy(slots).to(skip.device)
            weight, bias = weight.index_select(0, wanted), bias.index_select(0, wanted)
            skip = skip.gather(1, wanted.expand(len(skip), -1))
        logits = linear(state, weight, bias).add_(skip)
        if self.entropy_floor:
            return torch.logit(self.entropy_floor + (1 - 2 * self.entropy_floor) * torch.sigmoid(logits))
        return logits

    @torch.inference_mode()
    def encode(self, context: Context) -> NDArray[np.float32]:
        # In pieces whose histories fit the processor's cache.
        pieces = (context[row : row + 192] for row in range(0, len(context), 192))
        return torch.cat([self.embed(piece) for piece in pieces]).cpu().numpy()

    @torch.inference_mode()
    def logits(
        self, encoded: NDArray[np.float32], revealed: NDArray[np.int8], slots: NDArray[np.int64] | None = None
    ) -> NDArray[np.float32]:
        return self.forward(torch.from_numpy(encoded).to(self.out.bias.device), revealed, slots).cpu().numpy()

    def masked_loss(self, context: Context, tokens: NDArray[np.bool_], masking: Masking) -> torch.Tensor:
        truth = tokens[masking.rows]
        revealed = (2 * truth.view(np.int8) - 1) * masking.shown
        rows = torch.from_numpy(masking.rows).to(self.out.bias.device)
        logits = self.forward(nn.functional.embedding(rows, self.embed(context)), revealed)
        total = nn.functional.binary_cross_entropy_with_logits(
            logits, self.tensor(truth), self.tensor(masking.weights), reduction="sum"
        )
        return total / len(tokens)

    def loss(self, context: Context, tokens: NDArray[np.bool_], rng: np.random.Generator) -> torch.Tensor:
        """Loss (1) of the first paper, in nats a token."""
        return self.masked_loss(context, tokens, any_order(len(tokens), self.layout.slots, rng))

    def ordered_loss(
        self, context: Context, tokens: NDArray[np.bool_], rng: np.random.Generator
    ) -> torch.Tensor:
        """The loss over the orders in which the ordered sampler reveals a token."""
        return self.masked_loss(context, tokens, sampler_order(tokens, self.layout, rng))

    def to_arrays(self) -> Arrays:
        return {"shape": np.array(self.shape), **weights_of(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "MaskedGenerator":
        generator = cls(*arrays["shape"].tolist(), by_place="encoder.place.weight" in arrays)
        load_weights(generator, arrays)
        return generator
