"""`driftsim study`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.report.pages import write_page
from driftsim.simulator.runs.summary import command
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.claims import judge
from driftsim.simulator.studies.drawing import draw
from driftsim.simulator.studies.findings import Cells
from driftsim.simulator.studies.plan import Plan
from driftsim.simulator.sweeps.cells import Cell, Packer
from driftsim.simulator.sweeps.running import run_cells
from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.simulator.terminal import paragraphs

FORMAT = 1
CONDUCT = "driftsim.simulator.studies.experiments:conduct"


def study(
    data: str,
    out: Path,
    settings: Settings,
    plan: Plan,
    experiments: Sequence[str],
    workers: WorkerSettings,
    words: list[str],
) -> dict[str, Any]:
    """Run the experiments, and write study.json and study.html. `words` begin the command that repeats it."""
    # Read here first, so that a bad file is refused once and not by every cell.
    stream = prepare(data, settings).stream
    options = {name: value for name, value in settings.given.items() if name != "quiet"}
    shared, files = Packer(Path()).pack({"data": data, **options}, [])
    cases = [(name, case) for name in experiments for case in plan.cases(name, settings.tokens.nodes)]
    cells = [
        Cell(
            " ".join([name, *(f"{key}={value}" for key, value in case.items())]),
            CONDUCT,
            {"experiment": name, "plan": asdict(plan), "case": case, **shared},
            files,
        )
        for name, case in cases
    ]
    outcomes = run_cells(cells, out, workers, settings.output.quiet)
    done: dict[str, Cells] = {name: [] for name in experiments}
    for (name, case), outcome in zip(cases, outcomes, strict=True):
        if not outcome.failure:
            done[name].append((case, outcome.result))
    found = {
        "format": FORMAT,
        "version": version("driftsim"),
        "data": stream.events.name,
        "every": stream.timeline.every,
        "split": stream.timeline.label(stream.timeline.start(stream.period.target)),
        "nodes": settings.tokens.nodes,
        "command": command(words, settings),
        "plan": asdict(plan),
        "claims": [asdict(claim) for claim in judge(done, plan)],
        "failures": {cell.label: o.failure for cell, o in zip(cells, outcomes, strict=True) if o.failure},
        "cells": done,
    }
    (out / "study.json").write_text(json.dumps(found, indent=1, allow_nan=False), "utf-8")
    drawn = {name: draw(name, own, plan) for name, own in done.items()}
    write_page("study.html", out / "study.html", study=found, drawn=drawn, full=plan == Plan())
    return found


def describe(found: dict[str, Any]) -> str:
    lines = [
        f"{claim['status'].capitalize()}: {claim['statement']}. Paper: {claim['paper']}. Here: "
        + ("; ".join(f"{name}: {text}" for name, text in claim["measured"].items()) or "no figure")
        + "."
        for claim in found["claims"]
    ]
    return paragraphs([*lines, *(f"{cell} failed: {why}" for cell, why in found["failures"].items())])
