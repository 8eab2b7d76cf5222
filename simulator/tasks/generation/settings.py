"""Options for the generator and its correctors in a replay."""

from dataclasses import dataclass
from typing import Any

from driftsim.streams.options import option


@dataclass(frozen=True)
class ReplaySettings:
    correctors: tuple[Any, ...] = option(
        (),
        "a corrector, with any (key=value, ...); repeatable; replaces the default set",
        "NAME|FILE.py:Class",
    )
    generator: Any = option(None, "deploy your own generator", "FILE.py:Class")
    covariates: Any = option(None, "a table of times and numbers that are known in advance", "FILE")
    save_egos: bool = option(False, "write every real and generated ego-network to egos.parquet")
