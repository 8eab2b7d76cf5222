"""How correctors compare, for the summary, the metrics and the pages alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

RANKING_LEVEL = 0.95
MOST_ALIKE = 0.6
"""Gaps that are more alike than this in neighbouring windows are a lasting lead, and not chance."""
BARS = {
    "sees_present": "sees the present",
    "leak_suspected": "leak?",
    "failure": "failed",
    "worsens_brier": "worse by centre",
}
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


def ranking(squared: "pd.DataFrame", correctors: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The deployable corrector with the least squared error, and those a paired test cannot tell from it."""
    from driftsim.simulator.analysis.uncertainty import Mean  # scipy, which `--help` must not load

    names = deployable(correctors)
    best = min(names, key=names.__getitem__)
    # On the roots, or one or two bursts would be all that the test sees.
    roots = squared**0.5
    gaps = {name: Mean.of(roots[name] - roots[best], MOST_ALIKE) for name in names if name != best}
    tied = [name for name, gap in gaps.items() if gap.interval(RANKING_LEVEL)[0] <= 0]
    rivals = gaps or any(figures.get("worsens_brier") for figures in correctors.values())
    return {"best": best, "tied": tied, "recommended": best if rivals and not tied else None}
