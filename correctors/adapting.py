"""What correctors that take gradient steps need, alike for a generator and for LEMD."""

from typing import Any

import numpy as np
import torch

from driftsim.correctors.contract import Observation, Window
from driftsim.models.generator.examples import Examples
from driftsim.models.weights import load_weights, weights_of
from driftsim.streams.arrays import Arrays


def network_of(model: Any, window: Window) -> torch.nn.Module:
    return model if window.pairs is None else model.network


def examples_of(observation: Observation, most: int, rng: np.random.Generator) -> Any:
    """At most `most` of a pool's tokens, or what LEMD learns from the window, which may be None."""
    if observation.window.pairs is not None:
        return observation.examples
    examples = Examples(observation.window.context, observation.tokens)
    return examples[rng.permutation(len(examples))[:most]] if len(examples) > most else examples


def batch_loss(network: Any, batch: Any, rng: np.random.Generator, ordered: bool = True) -> torch.Tensor:
    """The any-order loss hardly ever asks if a centre is present, which every marginal depends on."""
    if not isinstance(batch, Examples):
        return network.loss(batch, rng)
    loss = getattr(network, "ordered_loss", network.loss) if ordered else network.loss
    return loss(batch.context, batch.tokens, rng)


def reset_to(source: Arrays, network: torch.nn.Module) -> Arrays:
    """Load the source weights, and return them. While there are none, the network's own are they."""
    source = source or weights_of(network)
    load_weights(network, source)
    return source
