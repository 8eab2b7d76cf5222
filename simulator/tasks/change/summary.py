"""Its keys of the summary. docs/verdict.md describes them."""

from typing import Any, TypedDict


class ChangeSummary(TypedDict):
    change: dict[str, Any]
    alarms: list[int]
    collapses: dict[str, Any]
    movers: dict[str, Any]
