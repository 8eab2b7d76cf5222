"""The content of summary.json."""

import shlex
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date, timedelta
from importlib.metadata import version
from typing import Any

import pandas as pd

from driftsim.correctors.runtime.plugins import label_of
from driftsim.simulator.analysis import verdict
from driftsim.simulator.analysis.uncertainty import Mean, known_mean
from driftsim.simulator.engine.loop import Engine
from driftsim.simulator.runs.result import FORMAT
from driftsim.simulator.settings import GROUPS, TRAINED, UNRECORDED, Settings
from driftsim.simulator.tasks.generation.tally import FIGURES
from driftsim.simulator.tasks.links.summary import summarise as summarise_predictions
from driftsim.streams.options import flag

NO_FIGURES = dict.fromkeys((*FIGURES, "oracle_share", "bound_ratio", "foresight")) | {
    "leak_suspected": False,
    "sees_present": False,
}


def plain(value: Any) -> Any:
    """A setting as JSON. An object is recorded by its name alone."""
    if isinstance(value, tuple | Mapping):
        return [plain(item) for item in (value.values() if isinstance(value, Mapping) else value)]
    if isinstance(value, date | timedelta):
        return value.isoformat() if isinstance(value, date) else f"{value.total_seconds():g}s"
    if hasattr(value, "dtype") and not value.shape:
        return value.item()
    return value if value is None or isinstance(value, str | int | float) else label_of(value)


def command(words: list[str], settings: Settings) -> str:
    """`words`, then the options that were given and shape the figures."""
    ignored = {name for group in UNRECORDED for name in vars(getattr(settings, group))}
    for name, value in (
        (name, plain(value)) for name, value in settings.given.items() if name not in ignored
    ):
        for item in value if isinstance(value, list) else [value]:
            if item is not False:
                text = str(item)
                words = words + (
                    [flag(name)]
                    if item is True
                    else [f"{flag(name)}={text}"]
                    if text[:1] == "-"
                    else [flag(name), text]
                )
    return shlex.join(["driftsim", *words])


def summarise(
    engine: Engine,
    settings: Settings,
    windows: pd.DataFrame,
    predictions: list[dict[str, Any]],
    about: dict[str, Any],
) -> dict[str, Any]:
    tally, model, timeline = engine.tally, engine.model, engine.model.timeline
    failures, scored = engine.panel.failures, tally.correctors()
    # A corrector that failed covers fewer windows than the others, so it gets no means to be ranked by.
    correctors = {
        name: NO_FIGURES | {"failure": failures[name]} if name in failures else scored.get(name, NO_FIGURES)
        for name in tally.names
    }
    groups = [
        getattr(model if group in TRAINED else settings, group) for group in GROUPS if group not in UNRECORDED
    ]
    chosen = {"every": timeline.every, "split": timeline.label(timeline.start(model.period.target))}
    bound, increments = tally.bound, tally.increments.statistics()
    alone = tally.estimator.bound(with_covariates=False) if tally.has_covariates else None
    summary = {
        "format": FORMAT,
        "version": version("driftsim"),
        **about,
        "settings": {name: plain(value) for group in groups for name, value in vars(group).items()} | chosen,
        "timeline": timeline.to_json(),
        "period": asdict(model.period),
        "windows": tally.windows,
        "unscored": tally.unscored,
        "bound": (asdict(bound) if bound else dict.fromkeys(("variance", "low", "high")))
        | {"noise_share": tally.noise_share},
        "bound_without_covariates": alone and asdict(alone),
        "season": tally.estimator.past.seasons.season,
        "increments": increments and asdict(increments),
        "alarms": tally.alarms,
        "calibration": {name: known_mean([getattr(e, name) for e in tally.calibration]) for name in FIGURES},
        "correctors": correctors,
        "drift": None,
        "activity": verdict.drift_test(tally.activity["calibration"], tally.activity["target"]),
        "activity_since_stopping": verdict.drift_test(tally.activity["stopping"], tally.activity["target"]),
        "ranking": None,
        **summarise_predictions(predictions),
        "failures": failures | (engine.predictions.failures if engine.predictions else {}),
        "source_marginal": (tally.source_sum / max(tally.source_windows, 1)).tolist(),
    }
    if tally.windows:
        squared = windows.pivot(index="window", columns="corrector", values="squared_error")
        uncorrected = windows.loc[windows["corrector"] == "none", "marginal_error"]
        summary["drift"] = verdict.drift_test([e.marginal_error for e in tally.calibration], uncorrected)
        summary["ranking"] = verdict.ranking(squared, correctors)
        for name in scored.keys() - failures.keys():
            low, high = Mean.of(squared[name]).interval()
            correctors[name]["squared_error_interval"] = [max(low, 0.0), high] if len(squared) > 2 else None
    return summary | {"verdict": verdict.sentences(summary)}
