"""What the engine measured in one window."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.simulator.analysis.errors import Errors

EXAMPLES = 4


@dataclass(frozen=True, eq=False)
class Scores:
    """The generator's side of a window. Its dicts lack the correctors that have failed."""

    pool: int
    observed: NDArray[np.float64]
    forecast: NDArray[np.float64]
    generated: dict[str, NDArray[np.float64]]
    targets: dict[str, NDArray[np.float64]]
    """Of the correctors that name one."""
    errors: dict[str, Errors]


@dataclass(frozen=True, eq=False)
class Egos:
    """Real and generated tokens, the busiest past first: of a few centres, or of all if they are saved."""

    rosters: list[list[str | None]]
    tokens: dict[str, NDArray[np.bool_]]
    """(centres, D) under `observed`, and under each corrector's name."""


@dataclass(frozen=True, eq=False)
class Record:
    index: int
    start: float
    end: float
    edges: int
    scores: Scores | None
    """None where the pool is empty."""
    egos: Egos | None = None
    predictions: list[dict[str, Any]] = field(default_factory=list)
    """A row for each task and predictor."""
    pairs: pd.DataFrame | None = None
