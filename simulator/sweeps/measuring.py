"""One cell of a sweep, on its worker."""

from dataclasses import astuple
from math import isfinite
from typing import Any

from driftsim.simulator.analysis.paired import errors_to_json, window_errors
from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.simulator.api import replay
from driftsim.simulator.sweeps.table import ERRORS

FOR_THE_REPORT = ("examples", "source_marginal", "graphs")


def measure(data: str, **options: Any) -> dict[str, Any]:
    """The summary, each window's errors, and each mean as (value, standard error, degrees of freedom)."""
    result = replay(data, **options)
    means = {
        name: {error: [v if isfinite(v) else None for v in astuple(Mean.of(rows[error]))] for error in ERRORS}
        for name, rows in result.windows.groupby("corrector")
    }
    kept = {key: value for key, value in result.summary.items() if key not in FOR_THE_REPORT}
    return kept | {"means": means, "errors": errors_to_json(window_errors(result))}
