"""The generator's share of a format-1 model."""

from typing import Any

from driftsim.streams.arrays import Arrays

ENCODER = ("past", "side", "summary", "own")


def upgrade_model(header: dict[str, Any], weights: Arrays) -> Arrays:
    """Today's weights. `header["tokens"]` is changed in place.

    Its rosters fill every place and it reads the earlier tokens alone, so it generates what it did.
    """
    header["tokens"]["free_places"] = 0
    return {f"encoder.{k}" if k.startswith(ENCODER) else k: value for k, value in weights.items()}
