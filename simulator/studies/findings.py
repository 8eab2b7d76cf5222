"""The figures that the first paper reports, from a study's cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.studies.judging import Cells
from driftsim.simulator.studies.plan import Plan

TOKENS = ("training", "source", "target")


def quotient(top: float, bottom: float) -> float:
    return top / bottom if bottom else np.nan


@dataclass(frozen=True)
class Curve:
    """One family's losses along training."""

    steps: NDArray[np.int64]
    seeds: dict[str, NDArray[np.float64]]
    """(seeds, checkpoints) for the training, held-out source and target tokens."""
    fitted: NDArray[np.bool_]
    tokens: int
    """How many it trained on."""

    @classmethod
    def of(cls, results: list[dict[str, Any]], plan: Plan) -> "Curve":
        steps = np.array(plan.checkpoints)
        seeds = {name: np.array([result[name] for result in results]) for name in TOKENS}
        return cls(steps, seeds, steps >= plan.fitted_from, results[0]["tokens"])

    def mean(self, tokens: str) -> NDArray[np.float64]:
        return self.seeds[tokens].mean(0)

    def change(self, tokens: str) -> float:
        """The loss at the fit's last checkpoint over that at its first."""
        return quotient(*self.mean(tokens)[self.fitted][[-1, 0]])

    def power_law(self, against: str, of: str = "target") -> tuple[float, float, float]:
        """Exponent, factor and R squared of `of` = factor * `against` ** exponent, on the seed means."""
        x, y = (np.log(self.mean(tokens)[self.fitted].clip(1e-12)) for tokens in (against, of))
        if not np.ptp(x):
            return np.nan, np.nan, np.nan
        exponent, intercept = np.polyfit(x, y, 1)
        return exponent, np.exp(intercept), np.corrcoef(x, y)[0, 1] ** 2 if np.ptp(y) else np.nan

    @property
    def drift_share(self) -> float:
        """The part of the exponent against training loss that the same model's held-out source loss lacks.

        Those tokens have the training tokens' law, so what they share of it is memorising. NaN without a law.
        """
        target, source = (self.power_law("training", of)[0] for of in ("target", "source"))
        return 1 - source / target if target <= -0.3 else np.nan

    @property
    def tension(self) -> float:
        """The largest rise in target loss, as a share, between two checkpoints over which source loss fell.

        A rise that held-out source loss shares is overfitting, and needs no drift to explain it.
        """
        source, target = self.mean("source"), self.mean("target")
        fell = np.triu(source < source[:, None])
        return float((target / target[:, None] - 1)[fell].max(initial=0))


def condition(case: dict[str, Any], cells: Cells) -> str:
    """What sets a case apart from the usual one, which is the first of its experiment."""
    words = [case["split"]] if "split" in case else []
    if not words or case["nodes"] != cells[0][0]["nodes"]:
        words.append(f"N = {case['nodes']}")
    return ", ".join(words + ["by id"] * (case["roster"] == "id"))


def by_condition(cells: Cells, control: bool = False) -> dict[str, Any]:
    found = {condition(case, cells): own for case, own in cells if case.get("control", False) == control}
    return dict(sorted(found.items(), key=lambda item: item[0].startswith("late")))


def curves(cells: Cells, plan: Plan, family: str, control: bool = False) -> dict[str, Curve]:
    groups: dict[str, list[Any]] = {}
    for case, losses in cells:
        if (case["family"], case["control"]) == (family, control):
            groups.setdefault(condition(case, cells), []).append(losses)
    return {name: Curve.of(groups[name], plan) for name in sorted(groups)}


def spread(errors: dict[str, Any]) -> float:
    """The range of the target marginal error over the numbers of steps, as a share of its mean."""
    return quotient(np.ptp(errors["marginal_error"]), np.mean(errors["marginal_error"]))


def floor_ratio(errors: dict[str, Any], against: str) -> float:
    """The target's joint error over that of the `training` or held-out `source` tokens, at the most steps."""
    return quotient(errors["floors"]["target"], errors["floors"][against])


def relative(replay: dict[str, Any], name: str, error: str = "marginal_error") -> float:
    """A corrector's error over the uncorrected one."""
    return quotient(replay["correctors"][name][error], replay["correctors"]["none"][error])


def share(replay: dict[str, Any], name: str) -> float:
    return np.nan if (own := replay["correctors"][name]["oracle_share"]) is None else own
