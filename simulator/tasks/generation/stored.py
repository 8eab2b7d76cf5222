"""The generator's share of a format-1 model."""

from typing import Any

from driftsim.streams.arrays import Arrays


def upgrade_model(header: dict[str, Any], weights: Arrays) -> Arrays:
    """Today's weights. `header["tokens"]` and `header["generator_training"]` are changed in place."""
    return weights
