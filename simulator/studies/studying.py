"""`driftsim study`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from driftsim.simulator.engine.inputs import Prepared, prepare
from driftsim.simulator.report.pages import environment
from driftsim.simulator.runs.ownership import check_output, holding, is_page
from driftsim.simulator.runs.summary import command
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies import claims, drawing
from driftsim.simulator.studies.cells import Design, make_cells
from driftsim.simulator.studies.judging import CONTROL_TOO, FIRST, PARTLY, SECOND, UNTESTABLE, YES, Cells
from driftsim.simulator.studies.lemd import claims as lemd_claims
from driftsim.simulator.studies.lemd import drawing as lemd_drawing
from driftsim.simulator.studies.lemd.plan import LemdPlan
from driftsim.simulator.studies.lemd.suitable import category_to_hold_out, reasons_to_skip
from driftsim.simulator.studies.plan import FIRST_PAPER, SECOND_PAPER, Plan
from driftsim.simulator.sweeps.running import run_cells
from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.simulator.terminal import paragraphs
from driftsim.streams.archive import write_whole
from driftsim.streams.errors import DriftsimError

FORMAT = 2
OUTPUTS = {
    "study.json": holding(rb'\{\s*"format": \d+,\s*"version": ".*?"command": "driftsim study '),
    "study.html": is_page,
}


def study(
    data: str,
    out: Path,
    settings: Settings,
    design: Design,
    experiments: Sequence[str],
    workers: WorkerSettings,
    words: list[str],
) -> dict[str, Any]:
    """Run the experiments, and write study.json and study.html. `words` begin the command that repeats it."""

    def check_outputs() -> None:
        inputs = [data, settings.prediction.labels, settings.prediction.node_features]
        for name, test in OUTPUTS.items():
            check_output(out / name, test, inputs, overwrite=True)

    check_outputs()
    # Read here first, so that a bad file is refused once and not by every cell.
    prepared = prepare(data, settings)
    splits, skipped = {"late": _split(prepared)}, dict[str, str]()
    if set(experiments) & set(FIRST_PAPER[:3]):
        splits, skipped = _splits(data, settings, design, prepared)
    if set(experiments) & set(SECOND_PAPER):
        reasons = reasons_to_skip(prepared, settings, design.second.most_windows)
        skipped |= {name: reasons[name] for name in experiments if name in reasons}
    held_out = category_to_hold_out(prepared, settings)
    done: dict[str, Cells] = {name: [] for name in experiments if name not in skipped}
    cases = [
        (case, cell)
        for case, cell in make_cells(data, settings, design, done, held_out)
        if case.get("split", "late") in splits
    ]
    outcomes, failures = run_cells([cell for _, cell in cases], out, workers, settings.output.quiet), {}
    for (case, cell), outcome in zip(cases, outcomes, strict=True):
        if outcome.failure:
            failures[cell.label] = outcome.failure
        for name, result in (outcome.result or {}).items():
            done[name].append((case, result))
    judged = [*claims.judge(done, design.first), *lemd_claims.judge(done, design.second)]
    found: dict[str, Any] = {
        "format": FORMAT,
        "version": version("driftsim"),
        "data": prepared.stream.events.name,
        "every": prepared.stream.timeline.every,
        "split": splits["late"],
        "early_split": splits.get("early"),
        "nodes": settings.tokens.nodes,
        "held_out": held_out if "categories" in done else None,
        "command": command(words, settings),
        "plan": asdict(design.first),
        "lemd_plan": asdict(design.second),
        "claims": [asdict(claim) for claim in judged],
        "skipped": skipped,
        "failures": failures,
        "cells": done,
    }
    full = (design.first, design.second) == (Plan(), LemdPlan())
    content = {
        "study": found,
        "drawn": draw(done, design),
        "headline": headline(found["claims"]),
        "full": full,
    }
    page = environment().get_template("study.html").render(content)
    # A file may have come there while the cells ran.
    check_outputs()
    out.mkdir(parents=True, exist_ok=True)
    write_whole(out / "study.json", json.dumps(found, indent=1, allow_nan=False).encode())
    write_whole(out / "study.html", page.encode(errors="replace"))
    return found


def draw(done: dict[str, Cells], design: Design) -> dict[str, Any]:
    return {
        name: drawing.draw(name, own, design.first)
        if name in FIRST_PAPER
        else lemd_drawing.draw(name, own, design.second)
        for name, own in done.items()
    }


def _split(prepared: Prepared) -> str:
    timeline = prepared.stream.timeline
    return timeline.label(timeline.start(prepared.stream.period.target))


def _splits(
    data: str, settings: Settings, design: Design, late: Prepared
) -> tuple[dict[str, str], dict[str, str]]:
    """Where each source period ends, and the reason if the stream has no room for a short one."""
    splits = {"late": _split(late)}
    try:
        early = prepare(
            data, Settings.of(**dict(settings.given) | {"split": design.early_split, "quiet": True})
        )
    except DriftsimError as error:
        reason = str(error).replace("--split", "--early-split")
        if not reason.startswith("too few"):
            raise DriftsimError(reason) from None
        return splits, {"the early split": reason}
    ends = [own.stream.timeline.start(own.stream.period.target) for own in (early, late)]
    if ends[0] >= ends[1]:
        return splits, {"the early split": f"--early-split {design.early_split} is not before --split"}
    return splits | {"early": _split(early)}, {}


def headline(judged: list[dict[str, Any]]) -> list[str]:
    """A sentence for each paper. A claim that passes on its control too is not counted as reproduced."""
    sentences = []
    for whose in (FIRST, SECOND):
        statuses = [c["status"] for c in judged if c["whose"] == whose and c["status"] != UNTESTABLE]
        others = {"in part": statuses.count(PARTLY), "pass without drift too": statuses.count(CONTROL_TOO)}
        rest = "".join(f", {count} {words}" for words, count in others.items() if count)
        if statuses:
            sentences.append(
                f"Of the {whose} paper's {len(statuses)} claims, {statuses.count(YES)} reproduce{rest}."
            )
    return sentences or ["No claim of either paper was tested."]


def study_text(found: dict[str, Any]) -> str:
    def figures(claim: dict[str, Any]) -> str:
        control = {name: f", control {text}" for name, text in claim["control"].items()}
        return (
            "; ".join(f"{n}: {text}{control.get(n, '')}" for n, text in claim["measured"].items())
            or "no figure"
        )

    lines = [
        f"{claim['status'].capitalize()}: {claim['statement']}. "
        + (f"Paper: {claim['paper']}. " if claim["paper"] else "The claim is ours. ")
        + f"Here: {figures(claim)}."
        for claim in found["claims"]
    ]
    lines += [f"Skipped {name}: {why}." for name, why in found["skipped"].items()]
    lines += [f"{cell} failed: {why}" for cell, why in found["failures"].items()]
    return paragraphs([*lines, " ".join(headline(found["claims"]))])
