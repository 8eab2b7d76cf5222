"""Property tests for correctors and link predictors.

>>> from driftsim.correctors.persistence import Persistence
>>> run_checks(Persistence).failed
[]
"""

from driftsim.correctors.testing.checking import (
    CheckFailed,
    Report,
    check_corrector,
    check_predictor,
    run_checks,
)
from driftsim.correctors.testing.strategies import Fork, Stream, forks, streams

__all__ = [
    "CheckFailed",
    "Fork",
    "Report",
    "Stream",
    "check_corrector",
    "check_predictor",
    "forks",
    "run_checks",
    "streams",
]
