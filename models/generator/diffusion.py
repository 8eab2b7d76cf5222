"""A second family: discrete diffusion with marginal transitions, after DiGress (Vignac et al., 2023)."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from driftsim.models.generator.examples import Examples
from driftsim.models.generator.settings import GeneratorTraining
from driftsim.models.generator.training import BATCH, CHECK_EVERY, new_generator
from driftsim.streams.tokens.context import Context

EDGE = 1e-9


class Diffusion(nn.Module):
    """At each level a slot keeps its value, or is drawn afresh from the marginal of all nodes or all edges.

    It has the masked generator's layers, so that the two differ in their noise alone. It offers samples
    and a loss: `--generator driftsim.models.generator.diffusion:Diffusion`.
    """

    def __init__(self, levels: int = 20, steps: int = 2000, hidden: int = 128, seed: int = 0) -> None:
        super().__init__()
        self.levels, self.seed, self.settings = levels, seed, GeneratorTraining(steps, hidden)
        # The cosine schedule: the chance that a slot is untouched at each level, from 1 down to 0.
        self.kept = np.cos(np.pi / 2 * np.arange(levels + 1) / levels) ** 2

    def begin(self, training: Examples) -> None:
        """Build the untrained layers, and take the marginals that the noise is drawn from."""
        self.network = new_generator(training, self.settings, self.seed)
        parts = np.split(training.tokens, [self.network.layout.nodes], axis=1)
        self.prior = np.concatenate([np.full(p.shape[1], (p.sum() + 0.5) / (p.size + 1)) for p in parts])
        width = self.network.encode(training.context[:1]).shape[1]
        self.clock = nn.Parameter(torch.zeros(self.levels + 1, width))

    def descend(self, training: Examples) -> Iterator[int]:
        """Train on DiGress's objective, the cross-entropy of the clean token, yielding after each step."""
        rng = np.random.default_rng([self.seed, *b"diffusion"])
        optimiser = torch.optim.AdamW(self.parameters(), lr=3e-3, weight_decay=0.05, fused=True)
        for step in range(1, self.settings.steps + 1):
            batch = training.draw(BATCH, rng)
            level, noisy = self._corrupt(batch.tokens, rng)
            logits = self._clean(self.network.embed(batch.context), noisy, level)
            optimiser.zero_grad()
            clean = self.network.tensor(batch.tokens)
            (binary_cross_entropy_with_logits(logits, clean, reduction="sum") / BATCH).backward()
            optimiser.step()
            yield step

    def fit(self, training: Examples, stopping: Examples) -> None:
        """Keep the weights that did best on the stopping windows."""
        self.begin(training)
        held_out = stopping.draw(4096, np.random.default_rng(self.seed))
        least, best = np.inf, self.state_dict()
        for step in self.descend(training):
            if step % (2 * CHECK_EVERY) == 0 or step == self.settings.steps:
                with torch.no_grad():
                    loss = self.loss(held_out.context, held_out.tokens, np.random.default_rng(self.seed))
                if loss < least:
                    least, best = loss.item(), copy.deepcopy(self.state_dict())
        self.load_state_dict(best)

    def loss(self, context: Context, tokens: NDArray[np.bool_], rng: np.random.Generator) -> torch.Tensor:
        """The variational bound on -log p(token), in nats, from one random level of each token."""
        level, noisy = self._corrupt(tokens, rng)
        given = self._posteriors(noisy, level)
        q = torch.where(torch.tensor(tokens), given[1], given[0])
        p = self._earlier(self.network.embed(context), noisy, level).clamp(EDGE, 1 - EDGE)
        divergence = torch.xlogy(q, q) - q * p.log() + torch.xlogy(1 - q, 1 - q) - (1 - q) * (-p).log1p()
        return self.levels * divergence.sum() / len(tokens)

    @torch.no_grad()
    def sample(self, context: Context, rng: np.random.Generator) -> NDArray[np.bool_]:
        embedded, shape = self.network.embed(context), (len(context), len(self.prior))
        tokens = rng.random(shape) < self.prior
        for level in range(self.levels, 0, -1):
            tokens = rng.random(shape) < self._earlier(embedded, tokens, np.full(shape[0], level)).numpy()
        return tokens

    def _on(self, kept: NDArray, start: NDArray | int) -> NDArray[np.float64]:
        """The chance of being on, for a slot that was `start` and is untouched with chance `kept`."""
        return kept[:, None] * start + (1 - kept[:, None]) * self.prior

    def _chance(self, kept: NDArray, start: int, end: NDArray[np.bool_]) -> NDArray[np.float64]:
        on = self._on(kept, start)
        return np.where(end, on, 1 - on)

    def _corrupt(self, tokens: NDArray[np.bool_], rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        level = rng.integers(1, self.levels + 1, len(tokens))
        return level, rng.random(tokens.shape) < self._on(self.kept[level], tokens)

    def _clean(self, embedded: torch.Tensor, noisy: NDArray[np.bool_], level: NDArray) -> torch.Tensor:
        """Logits of the clean slots. A slot's own noisy value enters by its exact likelihood ratio too."""
        evidence = np.log(self._chance(self.kept[level], 1, noisy) / self._chance(self.kept[level], 0, noisy))
        timed = embedded + nn.functional.embedding(torch.from_numpy(level), self.clock)
        return self.network(timed, 2 * noisy.view(np.int8) - 1) + self.network.tensor(evidence)

    def _posteriors(self, noisy: NDArray[np.bool_], level: NDArray) -> list[torch.Tensor]:
        """q(on at level - 1 | noisy, clean) by Bayes' rule, for a clean slot that is off, then on."""
        before, now = self.kept[level - 1], self.kept[level]
        onward = self._chance(now / before, 1, noisy)
        chances = (self._on(before, clean) * onward / self._chance(now, clean, noisy) for clean in (0, 1))
        return [torch.from_numpy(chance.clip(0, 1)) for chance in chances]

    def _earlier(self, embedded: torch.Tensor, noisy: NDArray[np.bool_], level: NDArray) -> torch.Tensor:
        """The model's chance of each slot being on, one level earlier."""
        off, on = self._posteriors(noisy, level)
        return torch.lerp(off, on, self._clean(embedded, noisy, level).double().sigmoid())
