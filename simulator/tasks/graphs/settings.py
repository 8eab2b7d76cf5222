"""Its options."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GraphSettings:
    pass
