"""Fit the generator on the source period."""

import copy
from collections.abc import Iterator

import numpy as np
import torch

from driftsim.models.generator.examples import Examples
from driftsim.models.generator.masking import any_order, sampler_order
from driftsim.models.generator.network import MaskedGenerator
from driftsim.models.generator.settings import GeneratorTraining
from driftsim.streams.progress import progress_bar
from driftsim.streams.tokens.context import NEEDS_EVENTS
from driftsim.streams.tokens.layout import Layout

BATCH = 128
AS_BARE_EDGES = 16
"""So many of a batch lose their events, so that the generator copes with snapshots that come without."""
CHECK_EVERY = 100
PATIENCE = 5


def new_generator(examples: Examples, settings: GeneratorTraining, seed: int) -> MaskedGenerator:
    """An untrained generator that starts from each slot's frequency."""
    nodes, context = Layout.of(examples.tokens.shape[1]).nodes, examples.context
    shape = nodes, context.length, context.features.shape[1], settings.hidden
    generator = MaskedGenerator(*shape, seed, by_place=context.places is not None)
    frequency = (examples.tokens.sum(0) + 0.5) / (len(examples) + 1)
    generator.out.bias.data = torch.logit(generator.tensor(frequency)).clamp(min=-6)
    return generator


def objective(
    generator: MaskedGenerator, batch: Examples, settings: GeneratorTraining, rng: np.random.Generator
) -> torch.Tensor:
    masking = any_order(len(batch), generator.layout.slots, rng)
    if settings.objective == "both":
        masking += sampler_order(batch.tokens, generator.layout, rng)
    return generator.masked_loss(batch.context, batch.tokens, masking)


def descend(
    generator: MaskedGenerator, examples: Examples, settings: GeneratorTraining, seed: int
) -> Iterator[int]:
    """Train `generator` in place, yielding the count of steps after each."""
    rng = np.random.default_rng([seed, *b"generator"])
    optimiser = torch.optim.AdamW(generator.parameters(), lr=3e-3, weight_decay=0.05, fused=True)
    for step in range(1, settings.steps + 1):
        batch = examples.draw(BATCH, rng)
        if batch.context.places is not None:
            batch.context.places[:AS_BARE_EDGES, :, NEEDS_EVENTS] = 0
        optimiser.zero_grad()
        objective(generator, batch, settings, rng).backward()
        optimiser.step()
        yield step


def train_generator(
    training: Examples,
    stopping: Examples,
    settings: GeneratorTraining,
    seed: int,
    device: str = "cpu",
    progress: bool = False,
) -> MaskedGenerator:
    """The running average of the weights, at the point where it did best on the stopping windows.

    One noisy step shifts every centre's probabilities together, which the marginals would show as bias.
    """
    generator = new_generator(training, settings, seed).to(device)
    average, best, least, waited = copy.deepcopy(generator), generator, np.inf, 0
    held_out = stopping[np.random.default_rng(seed).permutation(len(stopping))[:4096]]
    means, weights = [p.data for p in average.parameters()], [p.data for p in generator.parameters()]
    steps = descend(generator, training, settings, seed)
    for step in progress_bar(steps, "generator", settings.steps, progress):
        torch._foreach_lerp_(means, weights, max(0.01, 5 / (step + 4)))
        if step % CHECK_EVERY and step < settings.steps:
            continue
        with torch.no_grad():
            loss = objective(average, held_out, settings, np.random.default_rng(seed)).item()
        waited += 1
        if loss < least:
            best, least, waited = copy.deepcopy(average), loss, 0
        if waited == PATIENCE:
            break
    return best
