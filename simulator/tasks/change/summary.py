"""Its keys of the summary."""

from typing import TypedDict


class ChangeSummary(TypedDict):
    pass
