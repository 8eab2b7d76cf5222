"""The replay engine, and everything that reads its results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftsim.simulator.bound.estimator import estimate_bound
    from driftsim.simulator.inspection import inspect
    from driftsim.simulator.model import Model
    from driftsim.simulator.replaying import replay, train
    from driftsim.simulator.runs.result import Result
    from driftsim.streams.errors import DriftsimError

__all__ = ["DriftsimError", "Model", "Result", "estimate_bound", "inspect", "replay", "train"]

# Loaded on first use, so that the command line starts without torch or pandas.
_HOMES = {
    "DriftsimError": "streams.errors",
    "Model": "simulator.model",
    "Result": "simulator.runs.result",
    "estimate_bound": "simulator.bound.estimator",
    "inspect": "simulator.inspection",
    "replay": "simulator.replaying",
    "train": "simulator.replaying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"driftsim.{_HOMES[name]}"), name)
