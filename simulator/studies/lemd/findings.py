"""Paired differences between LEMD's variants, and what TTA won back, from a study's cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from driftsim.simulator.studies.judging import Cells
from driftsim.streams.arrays import Floats

CONDITIONS = {"categories": "held-out category", "classes": "node classes"}
LAST = 3
"""Recovery is judged on the mean of these last windows: the eighth to the tenth after the flip."""


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds, and the half-width of its 95% Student interval."""

    mean: float
    reach: float

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        if len(values) < 2:
            return cls(float(values.mean()), np.inf)
        error = values.std(ddof=1) / len(values) ** 0.5
        return cls(float(values.mean()), float(stdtrit(len(values) - 1, 0.975) * error))

    def written(self, style: str = "+z.3f") -> str:
        reach = f" ± {self.reach:{style.lstrip('+')}}" if np.isfinite(self.reach) else ""
        return f"{self.mean:{style}}{reach}"


@dataclass(frozen=True)
class Trials:
    """One condition's figures: for each seed, by variant."""

    seeds: list[dict[str, dict[str, float]]]

    @property
    def variants(self) -> list[str]:
        return list(self.seeds[0])

    def values(self, variant: str, figure: str = "shifted") -> Floats:
        return np.array([seed[variant].get(figure) for seed in self.seeds], float)

    def gain(self, variant: str, over: str, figure: str = "shifted") -> Estimate:
        return Estimate.of(self.values(variant, figure) - self.values(over, figure))


def trials(cells: Cells) -> dict[str, Trials]:
    groups: dict[str, list[Any]] = {}
    for case, result in cells:
        name = CONDITIONS.get(case["experiments"][0]) or f"spurious, P = {case['strength']}"
        groups.setdefault(name, []).append(result)
    return {name: Trials(seeds) for name, seeds in groups.items()}


@dataclass(frozen=True)
class Recovery:
    auc: dict[str, Floats]
    """(seeds, windows) for `kept`, `flipped`, `tta`, `faster` and `blind`; NaN for no score."""
    named: int
    """Seeds on which the verdict named a feature's signal after the flip, and none without it."""

    @property
    def seeds(self) -> int:
        return len(self.auc["tta"])

    def last(self, arm: str) -> Floats:
        """(seeds,)"""
        return np.ma.masked_invalid(self.auc[arm][:, -LAST:]).mean(axis=1).filled(np.nan)

    def won_back(self, corrector: str) -> float:
        """The share of the AUC that the flip cost. NaN if too little was lost to tell."""
        flipped, tta, aim = (self.last(arm).mean() for arm in ("flipped", corrector, "kept"))
        return (tta - flipped) / (aim - flipped) if aim - flipped >= 0.002 else np.nan


def recoveries(cells: Cells) -> dict[str, Recovery]:
    """By the kind of feature."""
    groups: dict[str, list[Any]] = {}
    for case, result in cells:
        groups.setdefault(case["feature"], []).append(result)
    return {
        name: Recovery(
            {arm: np.array([seed["auc"][arm] for seed in seeds], float) for arm in seeds[0]["auc"]},
            sum(bool(seed["named"]["flipped"]) and not seed["named"]["kept"] for seed in seeds),
        )
        for name, seeds in groups.items()
    }
