"""One cell of a sweep, on its worker."""

from dataclasses import astuple
from math import isfinite
from typing import Any

from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.simulator.api import replay
from driftsim.simulator.sweeps.table import ERRORS


def measure(data: str, **options: Any) -> dict[str, Any]:
    """The run's summary, and for each corrector and error its (mean, standard error, degrees of freedom)."""
    result = replay(data, **options)
    means = {
        name: {error: [v if isfinite(v) else None for v in astuple(Mean.of(rows[error]))] for error in ERRORS}
        for name, rows in result.windows.groupby("corrector")
    }
    kept = {key: value for key, value in result.summary.items() if key not in ("examples", "source_marginal")}
    return kept | {"means": means}
