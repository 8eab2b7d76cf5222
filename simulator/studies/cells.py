"""A study as cells for the workers."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.lemd.plan import LemdPlan
from driftsim.simulator.studies.plan import SECOND_PAPER, Plan
from driftsim.simulator.sweeps.cells import Cell, Packer
from driftsim.streams.settings import Moment

FIRST = "driftsim.simulator.studies.experiments:conduct"
SECOND = "driftsim.simulator.studies.lemd.experiments:conduct"
ONLY_SECOND = {"hold_out", "labels", "node_features"}
Case = dict[str, Any]


@dataclass(frozen=True)
class Design:
    first: Plan
    second: LemdPlan
    early_split: Moment


def make_cells(
    data: str, settings: Settings, design: Design, experiments: Collection[str], hold_out: str | None
) -> list[tuple[Case, Cell]]:
    """Each cell returns a result for every name in its case's `experiments`."""
    packer, nodes = Packer(Path()), settings.tokens.nodes

    def cell(function: str, plan: Any, case: Case, options: dict[str, Any]) -> tuple[Case, Cell]:
        shared, files = packer.pack({"data": data, **options}, [])
        words = [*case["experiments"], *(f"{k}={v}" for k, v in case.items() if k != "experiments")]
        return case, Cell(" ".join(words), function, {"plan": asdict(plan), "case": case, **shared}, files)

    # A cell gets only the options that it reads, so that the others can change without running it again.
    given = settings.given
    common = {name: given[name] for name in given.keys() - ONLY_SECOND - {"quiet", "nodes"}}
    cases = design.first.generators(experiments, nodes)
    if "increments" in experiments:
        cases += [case | {"experiments": ["increments"]} for case in design.first.tokens(nodes)]
    early = common | {"split": design.early_split}
    cells = [cell(FIRST, design.first, c, early if c.get("split") == "early" else common) for c in cases]
    extra = {
        "categories": {"hold_out": hold_out},
        "classes": {name: given[name] for name in ("labels", "node_features") if name in given},
    }
    return cells + [
        cell(SECOND, design.second, case, common | extra.get(name, {}))
        for name in SECOND_PAPER
        if name in experiments
        for case in design.second.cases(name)
    ]
