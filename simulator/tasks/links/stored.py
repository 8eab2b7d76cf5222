"""The predictors' share of a format-1 model."""

from typing import Any

from driftsim.models.lemd.upgrade import upgrade_weights
from driftsim.streams.arrays import Arrays, prefixed, section


def upgrade_model(header: dict[str, Any], weights: Arrays) -> Arrays:
    """Weights that give the same log odds, with zeros on the inputs that format 1 lacked."""
    head = header["predictor_training"]["lemd_head"]
    return prefixed(upgrade_weights(section(weights, "links"), head), "links")
