"""Its keys of the summary."""

from typing import TypedDict


class GraphSummary(TypedDict):
    pass
