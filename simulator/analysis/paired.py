"""Two models' errors on the same windows. Pairing takes out how hard each window was."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from driftsim.simulator.analysis.ranking import can_deploy
from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.streams.arrays import with_none

if TYPE_CHECKING:
    from driftsim.simulator.runs.result import Result

GENERATOR = "generator"
MEASURES = {"squared_error": "squared error", "brier": "Brier score", "loss": "log loss"}
"""Lower is better in each. A predictor's `loss` is in nats a window, so that windows can be summed."""
KEYS = ["model", "measure", "corrector"]


@dataclass(frozen=True)
class Ratio:
    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, log: Mean | None, level: float) -> "Ratio":
        if log is None:
            return cls(None, None, None)
        low, high = log.interval(level)
        ends = (float(np.exp(low)), float(np.exp(high))) if high - low < 20 else (None, None)
        return cls(float(np.exp(log.value)), *ends)

    @property
    def finding(self) -> str:
        if self.low is None or self.high is None:
            return "unknown"
        return "better" if self.high < 1 else "worse" if self.low > 1 else "tied"


def log_ratio(ours: ArrayLike, theirs: ArrayLike, most_alike: float = 0.9) -> Mean | None:
    """log(mean of ours / mean of theirs), with its error by the delta method. None if one is not above 0."""
    first, second = np.asarray(ours, float), np.asarray(theirs, float)
    both = np.isfinite(first) & np.isfinite(second)
    first, second = first[both], second[both]
    if not (first.sum() > 0 and second.sum() > 0):
        return None
    gaps = Mean.of(first / first.mean() - second / second.mean(), most_alike)
    return Mean(float(np.log(first.sum() / second.sum())), gaps.error, gaps.freedom)


def window_errors(result: "Result") -> pd.DataFrame:
    """A row for each `window` and `start`, and a column for each model, measure and corrector."""
    generator = result.windows.assign(predictor=GENERATOR)
    parts = [
        table.melt(["window", "start", "predictor", "corrector"], list(MEASURES.keys() & measures), "measure")
        for table, measures in (
            (generator, set(generator) - {"loss"}),
            (result.link_windows, {"loss"}),
        )
        if table is not None and len(table)
    ]
    if not parts:
        return pd.DataFrame(index=pd.MultiIndex.from_tuples([], names=["window", "start"]))
    rows = pd.concat(parts).rename(columns={"predictor": "model"})
    rows = rows.sort_values("measure", key=lambda names: names.map(list(MEASURES).index), kind="stable")
    order = pd.MultiIndex.from_frame(rows[KEYS].drop_duplicates())
    return rows.pivot(index=["window", "start"], columns=KEYS, values="value").reindex(columns=order)


def errors_to_json(errors: pd.DataFrame) -> dict[str, Any]:
    return with_none(errors).to_dict("tight")


def errors_from_json(stored: dict[str, Any]) -> pd.DataFrame:
    if not stored["index"]:
        return pd.DataFrame()
    index, columns = (list(map(tuple, stored[key])) for key in ("index", "columns"))
    return pd.DataFrame.from_dict(stored | {"index": index, "columns": columns}, "tight").astype(float)


def model_figures(summary: Any, model: str) -> dict[str, Any]:
    """The part of a summary that has this model's `correctors` and `ranking`."""
    return summary if model == GENERATOR else summary["links"].get(model, {})


def corrector_figures(summary: Any, model: str) -> dict[str, dict[str, Any]]:
    return model_figures(summary, model).get("correctors") or {}


def can_ship(summary: Any, model: str, corrector: str) -> bool:
    figures = corrector_figures(summary, model).get(corrector)
    return figures is not None and can_deploy(corrector, figures)
