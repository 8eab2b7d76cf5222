"""Which experiments a study runs, and how large they are."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from typing import Any

from driftsim.streams.options import option, validate
from driftsim.streams.settings import Moment

FIRST_PAPER = ("training", "sampling", "correction", "increments")
SECOND_PAPER = ("spurious", "categories", "classes", "recovery")
EXPERIMENTS = FIRST_PAPER + SECOND_PAPER
FAMILIES = ("masked", "diffusion")
SPLITS = ("early", "late")


@dataclass(frozen=True)
class StudySettings:
    experiment: tuple[str, ...] = option((), "run only this experiment; repeatable", choices=EXPERIMENTS)
    early_split: Moment = option("10%", "the end of a short source period, tried beside --split", "WHEN")
    quick: bool = option(False, "a rough version: fewer seeds, steps, sizes and windows")

    def __post_init__(self) -> None:
        validate(self)


@dataclass(frozen=True)
class Plan:
    """For the first paper."""

    seeds: int = 3
    checkpoints: tuple[int, ...] = (60, 125, 250, 500, 1000, 2000, 4000)
    """The generator is sampled and corrected as it is at the last."""
    fitted_from: int = 250
    """The first checkpoint of the power law's fit."""
    sizes: tuple[int, ...] = (8, 32)
    sampling_steps: tuple[int, ...] = (1, 2, 5, 10, 20, 50)
    draws: int = 3
    strengths: tuple[float, ...] = (0.25, 0.5, 0.75)
    histories: tuple[int, ...] = (1, 2, 4, 8, 16)
    tta_steps: int = 200
    most_windows: int = 24
    counts: tuple[int, ...] = (10, 12, 15, 20, 25, 30, 40, 50)

    def generators(self, experiments: Collection[str], nodes: int) -> list[dict[str, Any]]:
        """Each generator to train, and the experiments that it serves. `nodes` is the usual size."""
        usual = {"family": "masked", "nodes": nodes, "roster": "recency", "repeat": 0}
        kinds: list[tuple[dict[str, Any], tuple[str, ...], tuple[str, ...]]] = [
            ({}, SPLITS, ("training", "sampling", "correction")),
            ({"roster": "id"}, SPLITS, ("training", "sampling")),
            *(({"repeat": repeat}, SPLITS, ("training",)) for repeat in range(1, self.seeds)),
            ({"family": "diffusion"}, SPLITS, ("training",)),
            *(({"nodes": size}, SPLITS[:1], ("sampling",)) for size in self.sizes if size != nodes),
        ]
        return [
            usual | own | {"split": split, "control": control, "experiments": asked}
            for own, splits, serves in kinds
            if (asked := [name for name in serves if name in experiments])
            for split, control in product(splits, (False, True))
        ]

    def tokens(self, nodes: int) -> list[dict[str, Any]]:
        """The tokens whose increments are measured."""
        sizes = sorted({nodes, max(self.sizes)})
        return [*({"nodes": size, "roster": "recency"} for size in sizes), {"nodes": nodes, "roster": "id"}]


QUICK = Plan(
    seeds=1,
    checkpoints=(60, 125, 250, 500, 1000),
    sizes=(8,),
    sampling_steps=(1, 5, 50),
    draws=1,
    strengths=(0.5,),
    histories=(1, 8),
    most_windows=10,
)
