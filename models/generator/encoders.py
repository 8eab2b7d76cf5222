"""Two ways to read a centre's past. Each gives a summary for the denoiser, and a logit for every slot."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from driftsim.streams.tokens.context import NEEDS_EVENTS, Context
from driftsim.streams.tokens.layout import Layout

PLACE_WIDTH = 32
# The places' logits have further to go than other weights, and get there sooner for being magnified.
PLACE_GAIN = 2.0


def seeded_layer(rng: torch.Generator, inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    """Built empty, since torch's own initialiser would draw on its global random state."""
    made = nn.Linear(inputs, outputs, device="meta")
    made.weight = nn.Parameter(torch.randn(outputs, inputs, generator=rng) * gain / inputs**0.5)
    made.bias = nn.Parameter(torch.zeros(outputs))
    return made


def floats(array: NDArray, like: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(array.astype(np.float32)).to(like.device)


class PlaceEncoder(nn.Module):
    """One small network reads every place, so what is learnt about one contact holds for all.

    A contact's logit comes from its own place, and a link's from its two places and the pair's own past.
    """

    spread: torch.Tensor

    def __init__(
        self, layout: Layout, history: int, features: int, hidden: int, rng: torch.Generator
    ) -> None:
        super().__init__()
        self.layout, self.hidden = layout, hidden
        inputs = len(NEEDS_EVENTS) + history + 3
        self.place = seeded_layer(rng, inputs, PLACE_WIDTH)
        self.centre = seeded_layer(rng, inputs + features, PLACE_WIDTH, 0.5)
        # Zero at first, so that a weekday or event counts that training never saw have no effect.
        unseen = np.flatnonzero(NEEDS_EVENTS).tolist()
        self.place.weight.data[:, unseen] = self.centre.weight.data[:, unseen] = 0
        self.centre.weight.data[:, inputs:] = 0
        self.out = seeded_layer(rng, PLACE_WIDTH, 2, 0.3)
        self.pooled = seeded_layer(rng, 2 * PLACE_WIDTH, hidden + 1, 0.3)
        self.summary = seeded_layer(rng, hidden, hidden, 0.3)

        # What each of the 2^L histories of a slot looks like to the layers.
        self._bits = (np.arange(1 << history)[:, None] >> np.arange(history) & 1).astype(np.float32)
        recent = self._bits @ 0.7 ** np.arange(history, dtype=np.float32)
        self._strengths = np.stack([recent > 0, np.log1p(self._bits.sum(1)), np.log1p(recent)], axis=1)
        self.tie = nn.Parameter(torch.zeros(2, self._strengths.shape[1]))

        spread = np.zeros((layout.nodes, 2, layout.slots), np.float32)
        spread[layout.contacts, 0, layout.contacts] = spread[layout.contacts, 0, layout.spokes] = 1
        spread[layout.needs[:, layout.links], 1, layout.links] = 1
        self.register_buffer("spread", torch.from_numpy(spread.reshape(-1, layout.slots)), persistent=False)

    def forward(self, context: Context) -> tuple[torch.Tensor, torch.Tensor]:
        if context.places is None or context.ties is None:
            raise ValueError("this generator was trained on contexts that have places and ties")
        nodes, first_link = self.layout.nodes, 2 * self.layout.nodes - 1
        presence = context.packed[:, :nodes]
        free = presence == 0
        kinds = np.zeros((*free.shape, 3), np.float32)
        # Newcomers fill the free places in turn, so the first is the likeliest to be taken.
        kinds[:, 0, 0], kinds[:, :, 1], kinds[:, :, 2] = 1, free, np.log1p(free.cumsum(1, np.float32))
        inputs = np.concatenate([context.places, self._bits.take(presence, 0), kinds], axis=2)
        centre = self.centre(floats(np.hstack([inputs[:, 0], context.features]), self.tie))
        places = (self.place(torch.from_numpy(inputs).to(centre.device)) + centre[:, None]).relu_()
        own, pooled = self.pooled(torch.cat([places[:, 0], places.mean(1)], 1)).split([1, self.hidden], 1)
        pasts = np.stack([context.ties, context.packed[:, first_link:]], axis=2)
        strengths = torch.from_numpy(self._strengths.take(pasts, 0)).to(centre.device)
        ties = strengths.flatten(2) @ self.tie.flatten()
        direct = torch.cat([own, own.new_zeros(len(own), first_link - 1), ties], 1)
        logits = torch.addmm(
            direct, self.out(places).flatten(1), self.spread, beta=PLACE_GAIN, alpha=PLACE_GAIN
        )
        return self.summary(pooled.relu()), logits


class HistoryEncoder(nn.Module):
    """Reads the earlier tokens alone, with weights of its own for every slot.

    The weights on a slot's own history depend on the summary, so yesterday can count for less on a Monday.
    """

    decay: torch.Tensor
    kinds: torch.Tensor

    def __init__(
        self, layout: Layout, history: int, features: int, hidden: int, rng: torch.Generator
    ) -> None:
        super().__init__()
        self.layout, self.hidden = layout, hidden
        self.past = seeded_layer(rng, history * layout.nodes + len(layout.links), hidden)
        # Zero at first, so that a weekday which training never saw has no effect.
        self.side = seeded_layer(rng, features, hidden, 0)
        self.summary = seeded_layer(rng, hidden, hidden + 3 * history, 0.3)
        self.own = nn.Parameter(torch.zeros(history, layout.slots))
        kinds = np.repeat([0, 1, 2], [1, 2 * layout.nodes - 2, len(layout.links)])
        self.register_buffer("kinds", torch.eye(3)[kinds].T.contiguous(), persistent=False)
        self.register_buffer("decay", 0.3 * 0.8 ** torch.arange(history - 1.0, -1, -1), persistent=False)

    def forward(self, context: Context) -> tuple[torch.Tensor, torch.Tensor]:
        nodes, histories = self.layout.nodes, floats(context.histories, self.own)
        links = self.decay @ histories[:, :, 2 * nodes - 1 :]
        inputs = torch.cat([histories[:, :, :nodes].flatten(1), links], 1)
        summary = self.summary(torch.relu(self.past(inputs) + self.side(floats(context.features, self.own))))
        gates = summary[:, self.hidden :].reshape(-1, 3) @ self.kinds
        return summary[:, : self.hidden], gates.view_as(histories).add_(self.own).mul_(histories).sum(1)
