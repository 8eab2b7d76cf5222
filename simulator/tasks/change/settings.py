"""Its options."""

from dataclasses import dataclass
from typing import Any

from driftsim.streams.options import option


@dataclass(frozen=True)
class ChangeSettings:
    segments: Any = option(
        None, "a table of node ids and their groups; the groups that moved are named", "FILE"
    )
    report_ids: bool = option(False, "show node ids and local paths in report.html, which otherwise has none")
