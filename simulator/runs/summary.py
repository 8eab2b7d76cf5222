"""A run's summary: the one object that the terminal, the report, the metrics and summary.json all read."""

import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import date, timedelta
from functools import cache
from importlib.metadata import version
from typing import Any, TypedDict, cast

from driftsim.correctors.runtime.plugins import label_of
from driftsim.simulator.analysis import verdict
from driftsim.simulator.engine.loop import Engine
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.result import FORMAT
from driftsim.simulator.settings import GROUPS, TRAINED, UNRECORDED, Settings
from driftsim.simulator.tasks.change.summary import ChangeSummary
from driftsim.simulator.tasks.classes.summary import ClassSummary
from driftsim.simulator.tasks.generation.summary import GenerationSummary
from driftsim.simulator.tasks.graphs.summary import GraphSummary
from driftsim.simulator.tasks.links.summary import LinkSummary
from driftsim.streams.options import flag


class RunSummary(TypedDict):
    """What is said of the run as a whole."""

    format: int
    version: str
    data: str
    command: str
    notes: list[str]
    settings: dict[str, Any]
    timeline: dict[str, Any]
    period: dict[str, int]
    events: dict[str, int]
    """What became of the events that were added one batch at a time."""
    transport: dict[str, Any] | None
    tables: dict[str, int]
    """The rows of each table, by which one that is cut short is known."""
    failures: dict[str, str]
    prediction_notes: list[str]
    verdict: list[str]
    seconds: dict[str, float]


class Summary(RunSummary, GenerationSummary, LinkSummary, GraphSummary, ClassSummary, ChangeSummary):
    """Each task has keys of its own."""


@dataclass(frozen=True)
class About:
    """Where the stream came from."""

    data: str
    words: list[str]
    """The command, up to its options."""
    notes: list[str] = field(default_factory=list)
    transport: dict[str, Any] | None = None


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
    words = ["driftsim", *words]
    for name in (name for name in settings.given if name not in ignored):
        value = plain(settings.given[name])
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, bool):
                words += [flag(name)] * item
            else:
                words += [f"{flag(name)}={item}"] if str(item).startswith("-") else [flag(name), str(item)]
    return shlex.join(words)


def summarise(
    engine: Engine,
    model: Model,
    settings: Settings,
    about: About,
    events: dict[str, int],
    seconds: dict[str, float],
) -> Summary:
    """`verdict` is empty unless every task that it speaks of was deployed."""
    groups = [
        getattr(model if group in TRAINED else settings, group) for group in GROUPS if group not in UNRECORDED
    ]
    timeline, tasks = model.timeline, engine.tasks.values()
    chosen = {"every": timeline.every, "split": timeline.label(timeline.start(model.period.target))}
    run = RunSummary(
        format=FORMAT,
        version=_version(),
        data=about.data,
        command=command(about.words, settings),
        notes=about.notes,
        settings={name: plain(value) for group in groups for name, value in vars(group).items()} | chosen,
        timeline=timeline.to_json(),
        period=asdict(model.period),
        events=events,
        transport=about.transport,
        tables={},
        failures=engine.failures,
        prediction_notes=[line for task in tasks for line in task.notes()],
        verdict=[],
        seconds=seconds,
    )
    summary = {**run, **{key: value for task in tasks for key, value in task.summary().items()}}
    if {"generation", "links", "change"} <= engine.tasks.keys():
        summary |= verdict.conclude(summary)
    return cast(Summary, summary)


@cache
def _version() -> str:
    return version("driftsim")
