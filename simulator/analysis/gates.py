"""Conditions on a summary, on which a pipeline can stop."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from driftsim.streams.errors import DriftsimError
from driftsim.streams.options import option

SIGNS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
CONDITION = re.compile(rf"\s*(?P<path>.+?)\s*(?P<sign>{'|'.join(SIGNS)})\s*(?P<limit>[^<>=]+?)\s*")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?%?", re.IGNORECASE)


@dataclass(frozen=True)
class GateSettings:
    fail_if: tuple[str, ...] = option(
        (),
        "exit with 3 on changed, on leak, or on a figure, as in 'links.lemd.mrr<0.4'; repeatable",
        "CONDITION",
    )

    def __post_init__(self) -> None:
        for condition in self.fail_if:
            if condition not in ("changed", "leak"):
                _parse(condition)

    def met(self, summary: Mapping[str, Any]) -> list[str]:
        """A line for each condition that holds. A figure without a value fails, or its gate never could."""
        figures = dict(_flat(summary, ""))
        found = ((condition, _finding(condition, figures)) for condition in self.fail_if)
        return [f"--fail-if {condition}: {finding}" for condition, finding in found if finding]


def _parse(condition: str) -> tuple[str, str, float | str]:
    match = CONDITION.fullmatch(condition)
    if match and NUMBER.fullmatch(limit := match["limit"]):
        return match["path"], match["sign"], float(limit.rstrip("%")) / (100 if limit[-1] == "%" else 1)
    if match and match["sign"] in ("==", "!="):
        return match["path"], match["sign"], match["limit"]
    raise DriftsimError(
        f"--fail-if {condition!r} is no condition: write changed, leak, or a figure against a number, in "
        "quotes, as in 'correctors.auto.bound_ratio>1.5'"
    )


def _flat(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """A list counts as its length."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flat(item, f"{path}.{key}" if path else key)
    else:
        yield path, len(value) if isinstance(value, list) else value


def _finding(condition: str, figures: dict[str, Any]) -> str | None:
    if condition == "changed":
        return (
            f"the stream changed at {figures['change.date']}"
            if figures["change.status"] == "changed"
            else None
        )
    if condition == "leak":
        flagged = [
            path.rpartition(".")[0] for path, v in figures.items() if path.endswith(".leak_suspected") and v
        ]
        return f"a leak is suspected in {', '.join(flagged)}" if flagged else None
    path, sign, limit = _parse(condition)
    if path not in figures and not any(path.startswith(f"{p}.") for p, v in figures.items() if v is None):
        hint = "".join(f"; did you mean {close}?" for close in get_close_matches(path, figures, 1))
        raise DriftsimError(f"--fail-if: the summary has no figure {path}{hint}")
    if (value := figures.get(path)) is None:
        return f"{path} has no value"
    if isinstance(limit, str):
        value, limit = (str(value).lower(), limit.lower()) if isinstance(value, bool) else (value, limit)
    if isinstance(value, str) != isinstance(limit, str):
        raise DriftsimError(f"--fail-if: {path} is {value!r}, which cannot be compared with {limit!r}")
    return f"it is {format(value, '.4g' * isinstance(value, float))}" if SIGNS[sign](value, limit) else None
