"""The history encoder and the denoiser."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import linear

from driftsim.models.generator.masking import Masking, any_order
from driftsim.models.generator.protocols import OFF, ON
from driftsim.streams.arrays import Arrays
from driftsim.streams.tokens.context import Context
from driftsim.streams.tokens.layout import Layout


class MaskedGenerator(nn.Module):
    """p(slot | revealed slots, history): two layers, and a skip from each slot's own history.

    The skip's weights depend on the encoded history, so that yesterday can count for less on a Monday.
    """

    decay: torch.Tensor
    kinds: torch.Tensor

    def __init__(self, nodes: int, history: int, features: int, hidden: int, seed: int = 0) -> None:
        super().__init__()
        self.layout, self.hidden, self.entropy_floor = Layout(nodes), hidden, 0.0
        self.shape = (nodes, history, features, hidden)
        slots, rng = self.layout.slots, torch.Generator().manual_seed(seed)

        def layer(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
            # Built empty, since torch's own initialiser would draw on its global random state.
            made = nn.Linear(inputs, outputs, device="meta")
            made.weight = nn.Parameter(torch.randn(outputs, inputs, generator=rng) * gain / inputs**0.5)
            made.bias = nn.Parameter(torch.zeros(outputs))
            return made

        self.past = layer(history * nodes + len(self.layout.links), hidden)
        # Zero at first, so that a weekday which training never saw has no effect.
        self.side = layer(features, hidden, 0)
        self.summary = layer(hidden, hidden + 3 * history, 0.3)
        self.own = nn.Parameter(torch.zeros(history, slots))
        self.reveal = layer(2 * slots, hidden, 0.3)
        self.middle = layer(hidden, hidden)
        self.out = layer(hidden, slots, 0.1)
        kinds = np.repeat([0, 1, 2], [1, 2 * nodes - 2, len(self.layout.links)])
        self.register_buffer("kinds", torch.eye(3)[kinds].T.contiguous(), persistent=False)
        self.register_buffer("decay", 0.3 * 0.8 ** torch.arange(history - 1.0, -1, -1), persistent=False)

    def tensor(self, array: NDArray) -> torch.Tensor:
        return torch.from_numpy(array.astype(np.float32)).to(self.own.device)

    def embed(self, context: Context) -> torch.Tensor:
        """(P, hidden + D): the history's summary, and the skip's logits."""
        nodes, histories = self.layout.nodes, self.tensor(context.histories)
        links = self.decay @ histories[:, :, 2 * nodes - 1 :]
        inputs = torch.cat([histories[:, :, :nodes].flatten(1), links], 1)
        summary = self.summary(torch.relu(self.past(inputs) + self.side(self.tensor(context.features))))
        gates = summary[:, self.hidden :].reshape(-1, 3) @ self.kinds
        skip = gates.view_as(histories).add_(self.own).mul_(histories).sum(1)
        return torch.cat([summary[:, : self.hidden], skip], 1)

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
        return self.forward(torch.from_numpy(encoded).to(self.own.device), revealed, slots).cpu().numpy()

    def masked_loss(self, context: Context, tokens: NDArray[np.bool_], masking: Masking) -> torch.Tensor:
        truth = tokens[masking.rows]
        revealed = (2 * truth.view(np.int8) - 1) * masking.shown
        rows = torch.from_numpy(masking.rows).to(self.own.device)
        logits = self.forward(nn.functional.embedding(rows, self.embed(context)), revealed)
        total = nn.functional.binary_cross_entropy_with_logits(
            logits, self.tensor(truth), self.tensor(masking.weights), reduction="sum"
        )
        return total / len(tokens)

    def loss(self, context: Context, tokens: NDArray[np.bool_], rng: np.random.Generator) -> torch.Tensor:
        """Loss (1) of the first paper, in nats a token."""
        return self.masked_loss(context, tokens, any_order(len(tokens), self.layout.slots, rng))

    def to_arrays(self) -> Arrays:
        weights = {name: value.cpu().numpy() for name, value in self.state_dict().items()}
        return {"shape": np.array(self.shape), **weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "MaskedGenerator":
        generator = cls(*arrays["shape"].tolist())
        generator.load_state_dict({name: torch.tensor(arrays[name]) for name in generator.state_dict()})
        return generator
