"""A network's weights as plain arrays, which is how files and checkpoints hold them."""

import torch

from driftsim.streams.arrays import Arrays


def weights_of(network: torch.nn.Module) -> Arrays:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: torch.nn.Module, weights: Arrays) -> None:
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
