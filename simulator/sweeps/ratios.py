"""Each model and corrector of a sweep against a baseline, paired by window and by seed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import fmean, stdev
from typing import Any

import numpy as np
import pandas as pd

from driftsim.simulator.analysis.paired import (
    GENERATOR,
    Ratio,
    can_ship,
    corrector_figures,
    errors_from_json,
    log_ratio,
)
from driftsim.simulator.analysis.uncertainty import Mean, known_mean
from driftsim.simulator.sweeps.table import LEVEL, Group, Row, across_seeds
from driftsim.streams.errors import DriftsimError

Key = tuple[str, str, str]
FIGURES = {"squared_error": "squared_error", "brier": "brier", "loss": "log_loss"}
"""The summary's name for the mean of each measure."""


def ratio_rows(groups: Sequence[Group], baselines: Sequence[str]) -> list[Row]:
    """A row for each setting, model, measure and corrector. `baselines` name correctors or predictors."""
    rows, names = [], set()
    for group in groups:
        seeds = [(summary, errors_from_json(summary["errors"])) for summary in group.summaries]
        keys = list(dict.fromkeys(key for _, errors in seeds for key in errors.columns))
        names |= {name for key in keys for name in (key[0], key[2])} - {GENERATOR}
        rows += [group.setting | row for key in keys if (row := _row(key, keys, baselines, seeds))]
    if names and (unknown := [name for name in baselines if name not in names]):
        raise DriftsimError(f"--baseline {unknown[0]} is in no cell: choose from {', '.join(sorted(names))}")
    return rows


def _baseline(key: Key, keys: list[Key], baselines: Sequence[str]) -> Key:
    """The named predictor or else the row's own model, under the named corrector or else `none`."""
    model, measure, _ = key
    model = next((name for name in baselines if (name, measure, "none") in keys), model)
    return model, measure, next((name for name in baselines if (model, measure, name) in keys), "none")


def _row(
    key: Key, keys: list[Key], baselines: Sequence[str], seeds: list[tuple[Row, pd.DataFrame]]
) -> Row | None:
    (model, measure, corrector), baseline = key, _baseline(key, keys, baselines)
    own = [
        (summary, errors, figures)
        for summary, errors in seeds
        if (figures := corrector_figures(summary, model).get(corrector, {})).get(FIGURES[measure]) is not None
    ]
    if not own:
        return None
    logs = [
        log
        for _, errors, _ in own
        if baseline in errors and (log := log_ratio(errors[key], errors[baseline]))
    ]
    ratio = Ratio.of(across_seeds(logs) if logs else None, LEVEL)
    leaks = any(
        summary["links"].get(model, {}).get("leak_suspected") for summary, *_ in own if model != GENERATOR
    )
    return {
        "model": model,
        "measure": FIGURES[measure],
        "corrector": corrector,
        "seeds": len(own),
        "mean": fmean(figures[FIGURES[measure]] for *_, figures in own),
        **{name: known_mean(figures.get(name) for *_, figures in own) for name in ("mrr", "count_error")},
        "deployable": not leaks and all(can_ship(summary, model, corrector) for summary, *_ in own),
        "baseline": f"{baseline[0]}, {baseline[2]}" if baseline[0] in baselines else baseline[2],
        **dict(zip(("ratio", "ratio_low", "ratio_high"), asdict(ratio).values(), strict=True)),
        "finding": "baseline" if key == baseline else ratio.finding,
    }


def across_data(rows: Sequence[Row], names: Sequence[str]) -> list[Row]:
    """The geometric mean of each ratio over the data sets, with an interval that takes them as a sample.

    An option that has one value for each data set, such as its width, does not divide them.
    """
    axes = [
        name
        for name in names
        if name != "data" and len({(r["data"], r[name]) for r in rows}) > len({r["data"] for r in rows})
    ]
    groups: dict[tuple[Any, ...], list[Row]] = {}
    columns = (*axes, "model", "measure", "corrector", "baseline")
    for row in rows:
        if row["ratio"] is not None:
            groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return [dict(zip(columns, key, strict=True)) | _geometric(own) for key, own in groups.items()]


def _geometric(rows: list[Row]) -> Row:
    logs = np.log([row["ratio"] for row in rows]).tolist()
    error = stdev(logs) / len(logs) ** 0.5 if len(logs) > 1 else np.inf
    ratio = Ratio.of(Mean(fmean(logs), error, max(1, len(logs) - 1)), LEVEL)
    return {
        "data_sets": len(rows),
        "deployable": all(row["deployable"] for row in rows),
        **dict(zip(("ratio", "ratio_low", "ratio_high"), asdict(ratio).values(), strict=True)),
        **{finding: sum(row["finding"] == finding for row in rows) for finding in ("better", "worse")},
        "finding": "baseline" if all(row["finding"] == "baseline" for row in rows) else ratio.finding,
    }


def window_rows(groups: Sequence[Group]) -> Iterator[Row]:
    for group in groups:
        for summary in group.summaries:
            stored, shared = summary["errors"], group.setting | {"seed": summary["settings"]["seed"]}
            for (window, start), values in zip(stored["index"], stored["data"], strict=True):
                for (model, measure, corrector), value in zip(stored["columns"], values, strict=True):
                    if value is not None:
                        own = {"model": model, "measure": measure, "corrector": corrector}
                        yield shared | own | {"window": window, "start": start, "error": value}
