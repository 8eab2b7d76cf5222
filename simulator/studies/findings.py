"""The figures that the paper reports, from a study's cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.studies.plan import Plan

Cells = list[tuple[dict[str, Any], Any]]
"""An experiment's finished cells: each one's case and result."""


def quotient(top: float, bottom: float) -> float:
    return top / bottom if bottom else np.nan


@dataclass(frozen=True)
class Curve:
    """One family's losses along training."""

    steps: NDArray[np.int64]
    seeds: dict[str, NDArray[np.float64]]
    """(seeds, checkpoints) for the training, source and target tokens."""
    fitted: NDArray[np.bool_]

    def mean(self, tokens: str) -> NDArray[np.float64]:
        return self.seeds[tokens].mean(0)

    def change(self, tokens: str) -> float:
        """The loss at the fit's last checkpoint over that at its first."""
        return quotient(*self.mean(tokens)[self.fitted][[-1, 0]])

    def power_law(self, against: str = "source") -> tuple[float, float, float]:
        """Exponent, factor and R squared of target = factor * source ** exponent, on the seed means."""
        x, y = (np.log(self.mean(tokens)[self.fitted]) for tokens in (against, "target"))
        exponent, intercept = np.polyfit(x, y, 1)
        return exponent, np.exp(intercept), np.corrcoef(x, y)[0, 1] ** 2

    @property
    def tension(self) -> float:
        """The largest rise in target loss, as a share, between two checkpoints over which source loss fell.

        A rise that held-out source loss shares is overfitting, and needs no drift to explain it.
        """
        source, target = self.mean("source"), self.mean("target")
        fell = np.triu(source < source[:, None])
        return float((target / target[:, None] - 1)[fell].max(initial=0))

    def after_least(self, tokens: str) -> float:
        """The last loss over that at the checkpoint with the least target loss."""
        return quotient(*self.mean(tokens)[[-1, int(self.mean("target").argmin())]])

    @property
    def best_step(self) -> int:
        return int(self.steps[self.mean("target").argmin()])


def curves(cells: Cells, plan: Plan, family: str) -> dict[str, Curve]:
    """By the order of a token's nodes."""
    steps, groups = np.array(plan.checkpoints), dict[str, list[Any]]()
    for case, losses in cells:
        if case["family"] == family:
            groups.setdefault(f"by {case['roster']}", []).append(losses)
    fitted = (steps >= plan.fitted[0]) & (steps <= plan.fitted[1])
    return {
        name: Curve(steps, {tokens: np.array([s[tokens] for s in seeds]) for tokens in seeds[0]}, fitted)
        for name, seeds in groups.items()
    }


def by_size(cells: Cells) -> dict[str, Any]:
    return {f"N = {case['nodes']}" + ", by id" * (case["roster"] == "id"): found for case, found in cells}


def spread(errors: dict[str, Any]) -> float:
    """The range of the target marginal error over the numbers of steps, as a share of its mean."""
    values = errors["target"]["marginal_error"]
    return quotient(np.ptp(values), np.mean(values))


def floor_ratio(errors: dict[str, Any]) -> float:
    """Target over source joint error, at the most steps."""
    return quotient(errors["target"]["joint_error"][-1], errors["source"]["joint_error"][-1])


def arms(cells: Cells) -> dict[str, dict[str, Any]]:
    """Each arm's correctors and their figures."""
    return {case["arm"]: found["correctors"] for case, found in cells}


def relative(correctors: dict[str, Any], name: str, error: str = "marginal_error") -> float:
    """A corrector's error over the uncorrected one."""
    return quotient(correctors[name][error], correctors["none"][error])


def share(correctors: dict[str, Any], name: str) -> float:
    return np.nan if correctors[name]["oracle_share"] is None else correctors[name]["oracle_share"]
