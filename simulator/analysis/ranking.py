"""How correctors compare, for the summary, the metrics and the pages alike."""

from collections.abc import Mapping
from typing import Any

BARS = {"sees_present": "sees the present", "leak_suspected": "leak?", "failure": "failed"}
"""What keeps a corrector from being deployed, and how it is marked."""


def deployable(correctors: Mapping[str, Mapping[str, Any]]) -> dict[str, float]:
    """The squared error of each scored corrector that could be shipped. `none` always could."""
    return {
        name: figures["squared_error"]
        for name, figures in correctors.items()
        if figures.get("squared_error") is not None and (name == "none" or not any(map(figures.get, BARS)))
    }


def oracle_share(error: float, none: float, oracle: float) -> float | None:
    """The share of the oracle's gain over no correction that this marginal error has won."""
    return float((none - error) / (none - oracle)) if none > oracle else None
