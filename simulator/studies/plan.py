"""Which experiments a study runs, and how large they are."""

from dataclasses import dataclass
from typing import Any

from driftsim.streams.options import option, validate

EXPERIMENTS = ("training", "sampling", "correction", "increments")
FAMILIES = ("masked", "diffusion")
ROSTERS = ("recency", "id")
# The options of `driftsim run` behind each arm of the corrector experiments.
PAPER_LIKE = {"sampler": "free", "objective": "any-order"}
ARMS = {"paper-like": PAPER_LIKE, "paper-like, by id": PAPER_LIKE | {"roster": "id"}, "ours": {}}


@dataclass(frozen=True)
class StudySettings:
    experiment: tuple[str, ...] = option((), "run only this experiment; repeatable", choices=EXPERIMENTS)
    quick: bool = option(False, "a rough version: one seed, shorter training, fewer sizes and windows")

    def __post_init__(self) -> None:
        validate(self)


@dataclass(frozen=True)
class Plan:
    seeds: int = 3
    checkpoints: tuple[int, ...] = (60, 125, 250, 500, 1000, 2000, 4000, 8000)
    fitted: tuple[int, int] = (250, 4000)
    """The checkpoints of the power law's fit. The last is also the model that is sampled."""
    sizes: tuple[int, ...] = (8, 16, 24, 32)
    sampling_steps: tuple[int, ...] = (1, 2, 5, 10, 20, 50)
    draws: int = 3
    strengths: tuple[float, ...] = (0.25, 0.5, 0.75)
    histories: tuple[int, ...] = (1, 2, 4, 8, 16, 32, 64, 256)
    tta_steps: int = 200
    most_windows: int = 200
    counts: tuple[int, ...] = (10, 12, 15, 20, 25, 30, 40, 50)

    def cases(self, experiment: str, nodes: int) -> list[dict[str, Any]]:
        """What sets each of an experiment's cells apart. `nodes` is the size that is not varied."""
        cases: dict[str, list[dict[str, Any]]] = {
            "training": [
                {"family": family, "roster": roster, "repeat": repeat}
                for family in FAMILIES
                for roster in ROSTERS
                for repeat in range(1 if (family, roster) == ("diffusion", "id") else self.seeds)
            ],
            "sampling": [
                *({"nodes": size, "roster": "recency"} for size in self.sizes),
                {"nodes": nodes, "roster": "id"},
            ],
            "correction": [{"arm": arm} for arm in ARMS],
            "increments": [
                *({"nodes": size, "roster": "recency"} for size in sorted({nodes, max(self.sizes)})),
                {"nodes": nodes, "roster": "id"},
            ],
        }
        return cases[experiment]


QUICK = Plan(
    seeds=1,
    checkpoints=(60, 125, 250, 500, 1000),
    fitted=(250, 1000),
    sizes=(8, 16),
    sampling_steps=(1, 5, 50),
    draws=1,
    strengths=(0.5,),
    histories=(1, 8, 64),
    most_windows=15,
)
