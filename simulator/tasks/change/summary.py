"""Its keys of the summary. docs/verdict.md describes them."""

from typing import Any, TypedDict


class ChangeSummary(TypedDict):
    change: dict[str, Any]
    alarms: list[int]
    movers: dict[str, Any]
