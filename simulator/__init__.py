"""The replay engine, and everything that reads its results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftsim.simulator.analysis.bound.estimator import estimate_bound
    from driftsim.simulator.analysis.compare import compare
    from driftsim.simulator.analysis.inspection import inspect
    from driftsim.simulator.api import replay, train
    from driftsim.simulator.engine.deployment import Deployment
    from driftsim.simulator.runs.model import Model
    from driftsim.simulator.runs.result import Result
    from driftsim.streams.errors import DriftsimError

__all__ = [
    "Deployment",
    "DriftsimError",
    "Model",
    "Result",
    "compare",
    "estimate_bound",
    "inspect",
    "replay",
    "train",
]

# Loaded on first use, so that the command line starts without torch or pandas.
_HOMES = {
    "Deployment": "simulator.engine.deployment",
    "DriftsimError": "streams.errors",
    "Model": "simulator.runs.model",
    "Result": "simulator.runs.result",
    "compare": "simulator.analysis.compare",
    "estimate_bound": "simulator.analysis.bound.estimator",
    "inspect": "simulator.analysis.inspection",
    "replay": "simulator.api",
    "train": "simulator.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"driftsim.{_HOMES[name]}"), name)
