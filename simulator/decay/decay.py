"""`driftsim decay`."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from driftsim.simulator.analysis.change.detector import ChangeDetector
from driftsim.simulator.analysis.paired import Ratio, errors_from_json, log_ratio
from driftsim.simulator.analysis.verdict.costs import BASELINES
from driftsim.simulator.decay.page import write_decay_page
from driftsim.simulator.decay.policies import LEVEL, Ageing, policy_rows, schedules
from driftsim.simulator.decay.settings import DecaySettings
from driftsim.simulator.decay.text import sentences
from driftsim.simulator.engine.inputs import Prepared, prepare
from driftsim.simulator.runs.fingerprint import input_files
from driftsim.simulator.runs.ownership import check_output, holding, is_page
from driftsim.simulator.settings import Settings
from driftsim.simulator.sweeps.cells import Cell, Packer
from driftsim.simulator.sweeps.running import run_cells
from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.streams.archive import write_whole
from driftsim.streams.errors import DriftsimError

FORMAT = 1
MEASURE = "driftsim.simulator.decay.measuring:measure"
OUTPUTS = {"decay.json": holding(rb'\{\s*"kind": "driftsim decay"'), "decay.html": is_page}
SHORTEST_PERIOD = 3
MOST_CHANGES = 4


def decay(
    data: str, out: Path, settings: Settings, options: DecaySettings, workers: WorkerSettings
) -> dict[str, Any]:
    """Train and score a model at each point, and write decay.json and decay.html."""
    for name, test in OUTPUTS.items():
        check_output(out / name, test, [data, *input_files(settings)], overwrite=True)
    # Read here first, so that a bad file is refused once and not by every cell.
    prepared = prepare(data, settings)
    timeline, (regular, changes) = prepared.stream.timeline, _points(prepared, options.points)
    labels = {point: timeline.label(timeline.start(point)) for point in sorted({*regular, *changes})}
    given = {name: value for name, value in settings.given.items() if name != "quiet"}
    shared, files = Packer(Path()).pack({"data": data, **given, "every": timeline.every}, [])
    cells = [Cell(f"trained at {when}", MEASURE, shared | {"split": when}, files) for when in labels.values()]
    outcomes = run_cells(cells, out, workers, settings.output.quiet)
    for cell, outcome in zip(cells, outcomes, strict=True):
        if outcome.failure:
            raise DriftsimError(f"the model {cell.label} failed: {outcome.failure}")
    results = dict(zip(labels, (outcome.result for outcome in outcomes), strict=True))
    failures = {name: why for result in results.values() for name, why in result["failures"].items()}
    found = {
        "kind": "driftsim decay",
        "format": FORMAT,
        "version": version("driftsim"),
        "data": prepared.stream.events.name,
        "timeline": timeline.to_json(),
        "points": regular,
        "changes": changes,
        "models": _models(results, regular, changes, {*BASELINES, *failures}),
        "failures": failures,
    }
    found["verdict"] = sentences(found)
    write_whole(out / "decay.json", json.dumps(found, indent=1, allow_nan=False).encode())
    write_decay_page(found, out / "decay.html")
    return found


def _points(prepared: Prepared, most: int) -> tuple[list[int], list[int]]:
    """Evenly spaced windows from the split on, and those that follow an alarm."""
    stream = prepared.stream
    first, end = stream.period.target, int(stream.filled[stream.filled < stream.count][-1]) + 1
    period = max(SHORTEST_PERIOD, -(-(end - first) // most))
    if len(regular := list(range(first, end - SHORTEST_PERIOD + 1, period))) < 2:
        raise DriftsimError(
            f"decay needs {2 * SHORTEST_PERIOD} windows after the split, and there are {end - first}: "
            "try a smaller --every or an earlier --split"
        )
    detector = ChangeDetector(stream.period, stream.timeline)
    alarms = [snapshot.index for snapshot in prepared.snapshots(0) if detector.update(snapshot)]
    return regular, [alarm + 1 for alarm in alarms if alarm + 1 < end][:MOST_CHANGES]


def _models(
    results: dict[int, Any], regular: list[int], changes: list[int], left_out: set[str]
) -> list[dict[str, Any]]:
    tables = {point: errors_from_json(result["errors"]) for point, result in results.items()}
    tables = {point: table.droplevel("start") if len(table) else table for point, table in tables.items()}
    first, planned = tables[regular[0]], schedules(regular, changes)
    barred = {tuple(key) for result in results.values() for key in result["barred"]}
    links, models = pd.Series(dict(results[regular[0]]["links"]), dtype=float), []
    for model, measure in dict.fromkeys(key[:2] for key in first.columns if key[0] not in left_out):
        keys = [key for key in first.columns if key[:2] == (model, measure) and key not in barred]
        # Only the windows that every model which was old enough has scored, so that all is paired.
        windows = first[model, measure, "none"].dropna().index
        for point, table in tables.items():
            scored = table[model, measure, "none"].dropna().index if (model, measure, "none") in table else []
            windows = windows[(windows < point) | windows.isin(scored)]
        if len(windows) < SHORTEST_PERIOD:
            continue
        best = min(keys, key=lambda key: first.loc[windows, key].sum())
        plain, corrected = (_ageing(tables, key, windows) for key in ((model, measure, "none"), best))
        per = max(1, links.reindex(windows).sum()) if measure == "loss" else len(windows)
        gain = Ratio.of(log_ratio(corrected.errors[0], plain.errors[0]), LEVEL)
        models.append(
            {
                "model": model,
                "measure": measure,
                "corrector": best[2],
                "correction": asdict(gain),
                "windows": windows.tolist(),
                "by_age": {"uncorrected": plain.by_age(regular), "corrected": corrected.by_age(regular)},
                "policies": policy_rows(plain, corrected, planned, per),
                "by_window": {
                    "never": plain.errors[0].tolist(),
                    "retrained": plain.under(regular).tolist(),
                    "corrected": corrected.errors[0].tolist(),
                },
            }
        )
    return models


def _ageing(tables: dict[int, pd.DataFrame], key: tuple[str, str, str], windows: pd.Index) -> Ageing:
    errors = [table.get(key, pd.Series(dtype=float)).reindex(windows) for table in tables.values()]
    return Ageing(np.array(list(tables)), windows.to_numpy(), np.array(errors))
