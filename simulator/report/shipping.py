"""The lines of code that ship a run's recommendation."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from driftsim.correctors.runtime.building import pieces
from driftsim.correctors.runtime.names import registered
from driftsim.correctors.runtime.plugins import label_of
from driftsim.simulator.analysis.verdict.shipping import choices
from driftsim.simulator.report.privacy import Privacy
from driftsim.simulator.runs.ownership import MODEL
from driftsim.streams.errors import DriftsimError
from driftsim.streams.options import flag

UNNAMED = "FILE.py:Class"
"""Stands for a plug-in that the run was handed as an object."""


@dataclass(frozen=True)
class Lines:
    python: str
    shell: str


def lines(summary: Mapping[str, Any], privacy: Privacy) -> Lines:
    """To be run in the run's folder."""
    settings = summary["settings"]
    given = {key: _spec(name, settings.get(f"{key}s") or []) for key, name in choices(summary).items()}
    if generator := settings.get("generator"):
        given["generator"] = generator if ":" in generator else UNNAMED
    if covariates := settings.get("covariates"):
        given["covariates"] = "FILE" if covariates == "DataFrame" else covariates
    given = {key: privacy.text(value) for key, value in given.items()}
    arguments = "".join(f", {key}={_quoted(value)}" for key, value in given.items())
    options = [word for key, value in given.items() for word in (flag(key), value)]
    return Lines(
        f'from driftsim.simulator import Deployment\n\nlive = Deployment("{MODEL}"{arguments}, out="state")',
        shlex.join(["driftsim", "serve", MODEL, "--events", *options, "--out", "state"]),
    )


def _quoted(text: str) -> str:
    return repr(text) if '"' in text or "\\" in text else f'"{text}"'


def _spec(name: str, asked: list[str]) -> str:
    """How to ask for the corrector that was reported under this name."""
    for spec in [*asked, name]:
        with suppress(DriftsimError):
            parts = pieces(spec)
            named = all(":" in part or part.partition("(")[0].strip() in registered() for part in parts)
            if named and "+".join(map(label_of, parts)) == name:
                return spec
    return UNNAMED
