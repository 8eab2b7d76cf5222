"""How correctors compare, for the summary, the metrics and the pages alike."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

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


def can_deploy(name: str, figures: Mapping[str, Any]) -> bool:
    """`none` always can."""
    return name == "none" or not any(map(figures.get, BARS))


def oracle_share(error: float, none: float, oracle: float) -> float | None:
    """The share of the oracle's gain over no correction that this marginal error has won."""
    return float((none - error) / (none - oracle)) if none > oracle else None


def ranking(
    correctors: Mapping[str, Mapping[str, Any]], error: str, gaps: Callable[[str, str], "ArrayLike"]
) -> dict[str, Any] | None:
    """The deployable corrector with the least `error`, and those that a paired test cannot tell from it.

    `gaps` gives how far one corrector is behind another in each window.
    """
    from driftsim.simulator.analysis.uncertainty import Mean  # scipy, which `--help` must not load

    names = [name for name, own in correctors.items() if own[error] is not None and can_deploy(name, own)]
    if not names:
        return None
    best = min(names, key=lambda name: correctors[name][error])
    others = [name for name in names if name != best]
    tied = [name for name in others if Mean.of(gaps(name, best), MOST_ALIKE).interval(RANKING_LEVEL)[0] <= 0]
    rivals = others or any(own.get("worsens_brier") for own in correctors.values())
    return {"best": best, "tied": tied, "recommended": best if rivals and not tied else None}
