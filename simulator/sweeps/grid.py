"""From a TOML file to the runs that it describes."""

import math
import tomllib
import typing
from dataclasses import dataclass, fields
from datetime import date
from itertools import product
from pathlib import Path
from typing import Any

from driftsim.simulator.settings import GROUPS, Settings
from driftsim.streams.errors import DriftsimError

MOST_CELLS = 10_000
SPELLINGS = {
    "corrector": "correctors",
    "link_corrector": "link_correctors",
    "seeds": "seed",
    "predictors": "predictor",
}
FIELDS = {spec.name: (kind, spec) for kind in GROUPS.values() for spec in fields(kind)}
# These only shape a run's folder or its terminal, and a cell has neither.
UNUSED = {spec.name for group in ("output", "metrics") for spec in fields(GROUPS[group])} | {
    "save_egos",
    "save_pairs",
    "save_graphs",
    "top_k",
}


@dataclass(frozen=True)
class Grid:
    runs: list[dict[str, Any]]
    """The `data` and the options of each."""
    include: list[str]
    """Further files that plug-ins import or open."""

    @classmethod
    def read(cls, path: Path) -> "Grid":
        try:
            table = tomllib.loads(path.read_text("utf-8-sig"))
            include = _listed(table.pop("include", []))
            if not all(isinstance(name, str) for name in include):
                raise DriftsimError("include must list file names")
            return cls(_runs(table), include)
        except (tomllib.TOMLDecodeError, UnicodeDecodeError, DriftsimError) as error:
            raise DriftsimError(f"{path}: {error}") from None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _runs(table: dict[str, Any]) -> list[dict[str, Any]]:
    entries = [
        entry if isinstance(entry, dict) else {"path": entry} for entry in _listed(table.pop("data", []))
    ]
    if not entries or not all(isinstance(entry.get("path"), str) for entry in entries):
        raise DriftsimError('say what to run, as data = ["collegemsg", "mine.csv"] or [[data]] with a path')
    shared = _axes(table)
    grids = [{"data": [entry.pop("path")]} | shared | _axes(entry) for entry in entries]
    if (count := sum(math.prod(map(len, axes.values())) for axes in grids)) > MOST_CELLS:
        raise DriftsimError(f"the grid has {count:,} cells, over the limit of {MOST_CELLS:,}")
    runs = [dict(zip(axes, values, strict=True)) for axes in grids for values in product(*axes.values())]
    for run in runs:
        Settings.of(**{name: value for name, value in run.items() if name != "data"})
    # A seed that is listed twice would pass for two independent runs.
    return list({repr(sorted(run.items())): run for run in runs}.values())


def _axes(table: dict[str, Any]) -> dict[str, list[Any]]:
    """Each option's values. A repeatable option takes a list as one value, and a list of lists as several."""
    axes: dict[str, list[Any]] = {}
    for key, value in table.items():
        name = SPELLINGS.get(key.replace("-", "_"), key.replace("-", "_"))
        if name in UNUSED:
            raise DriftsimError(f"{key} has no meaning in a sweep")
        if name not in FIELDS:
            Settings.of(**{name: value})
        if name in axes:
            raise DriftsimError(f"{name} is given twice")
        values = _listed(value)
        if isinstance(FIELDS[name][1].default, tuple):
            nested = values and all(isinstance(item, list) for item in values)
            axes[name] = [[_checked(name, item) for item in one] for one in (values if nested else [values])]
        elif values:
            axes[name] = [_checked(name, item) for item in values]
        else:
            raise DriftsimError(f"{key} has no values")
    return axes


def _checked(name: str, value: Any) -> Any:
    hint = typing.get_type_hints(FIELDS[name][0])[name]
    kinds = {kind for kind in typing.get_args(hint) or [hint] if kind in (str, int, float, bool)} or {str}
    value = value.isoformat() if isinstance(value, date) else value
    if type(value) not in kinds and not (type(value) is int and float in kinds):
        wanted = {str: "text in quotes", float: "a number", int: "a whole number", bool: "true or false"}
        raise DriftsimError(f"{name} takes {next(wanted[k] for k in wanted if k in kinds)}, not {value!r}")
    return value
