"""Every setting of a run, in groups. Options and keyword arguments are these fields, flattened."""

import os
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

from driftsim.models.generator.settings import GeneratorTraining, SamplerSettings
from driftsim.simulator.tasks.change.settings import ChangeSettings
from driftsim.simulator.tasks.generation.settings import ReplaySettings
from driftsim.simulator.tasks.graphs.settings import GraphSettings
from driftsim.simulator.tasks.links.settings import PredictionSettings, PredictorTraining
from driftsim.streams.errors import DriftsimError
from driftsim.streams.options import option, validate
from driftsim.streams.settings import CutSettings, ReadSettings
from driftsim.streams.tokens.settings import TokenSettings


@dataclass(frozen=True)
class CommonSettings:
    seed: int = option(0, "fixes every random choice", "SEED", within=(0, 2**32 - 1))
    device: str = option("cpu", "where torch runs, such as cpu or cuda", "DEVICE")

    def __post_init__(self) -> None:
        validate(self)


@dataclass(frozen=True)
class OutputSettings:
    """None of these changes a figure."""

    overwrite: bool = option(False, "replace an earlier run or model")
    quiet: bool = option(False, "print no notes and no progress bars")
    pace: float = option(0.0, "least time between two windows", "SECONDS", within=(0, 86_400))
    checkpoint_every: float = option(3.0, "least time between checkpoints", "SECONDS", within=(0, 86_400))

    def __post_init__(self) -> None:
        validate(self)


@dataclass(frozen=True)
class MetricsSettings:
    metrics_port: int | None = option(
        None, "serve Prometheus metrics on this port", "PORT", within=(0, 65_535)
    )
    metrics_host: str = option("127.0.0.1", "the address on which metrics are served", "ADDRESS")
    linger: float | None = option(
        None,
        "serve metrics this long after the end; for one more scrape if absent",
        "SECONDS",
        within=(0, 10**9),
    )

    def __post_init__(self) -> None:
        validate(self)


@dataclass(frozen=True)
class Settings:
    read: ReadSettings
    cut: CutSettings
    common: CommonSettings
    tokens: TokenSettings
    generator_training: GeneratorTraining
    predictor_training: PredictorTraining
    replay: ReplaySettings
    sampler: SamplerSettings
    prediction: PredictionSettings
    graphs: GraphSettings
    change: ChangeSettings
    output: OutputSettings
    metrics: MetricsSettings
    given: Mapping[str, Any] = field(default_factory=dict)
    """The options that were named, as opposed to left at their defaults."""

    @classmethod
    def of(cls, **options: Any) -> "Settings":
        homes = {spec.name: (group, spec) for group, kind in GROUPS.items() for spec in fields(kind)}
        values: dict[str, dict[str, Any]] = {group: {} for group in GROUPS}
        for name, value in options.items():
            name = "link_correctors" if name == "link_corrector" else name
            if name not in homes:
                hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name, homes, 1))
                raise DriftsimError(f"unknown setting {name!r}{hint}")
            group, spec = homes[name]
            if isinstance(value, os.PathLike):
                value = os.fspath(value)
            if isinstance(spec.default, tuple) and not isinstance(value, Mapping):
                value = tuple(value) if isinstance(value, list | tuple) else (value,)
            if value is not None:
                values[group][name] = value
        given = {name: value for group in values.values() for name, value in group.items()}
        return cls(**{group: kind(**values[group]) for group, kind in GROUPS.items()}, given=given)

    def silenced(self) -> "Settings":
        return replace(self, output=replace(self.output, quiet=True))


GROUPS: dict[str, Any] = {
    name: kind for name, kind in typing.get_type_hints(Settings).items() if name != "given"
}
# What a model is trained with, and so cannot be changed when it is replayed.
TRAINED = ("tokens", "generator_training", "predictor_training")
# What changes no figure, and so is no part of a run's identity.
UNRECORDED = ("output", "metrics")
