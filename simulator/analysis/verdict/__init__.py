"""The tests behind a run's conclusions, and the conclusions in plain words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from driftsim.simulator.analysis.bound.estimator import FEWEST_WINDOWS
from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.simulator.analysis.verdict import stream

# Stricter than usual, because the errors of a few calibration windows are far from Gaussian.
DRIFT_LEVEL = 0.99
# A wander with more autocorrelation than this is not chance: it is the drift that is being looked for.
CHANCE_ALIKE = 0.5


def drift_test(calibration: Sequence[float], target: Sequence[float]) -> dict[str, Any] | None:
    """A figure's mean in the target period over that in the calibration windows, with a test."""
    if not (np.sum(calibration) > 0 and np.sum(target) > 0):
        return None
    ratio = Mean.of(target, CHANCE_ALIKE).log_ratio(Mean.of(calibration, CHANCE_ALIKE))
    low, high = ratio.interval(DRIFT_LEVEL)
    known = high - low < 20
    return {
        "ratio": float(np.exp(ratio.value)),
        "low": float(np.exp(low)) if known else None,
        "high": float(np.exp(high)) if known else None,
        "detected": known and (low > 0 or high < 0),
        "calibration_windows": len(calibration),
    }


def sentences(summary: dict[str, Any]) -> list[str]:
    if not summary["windows"]:
        return ["No window was scored: none of the target period had a node active shortly before it."]
    said = [
        *stream.change(summary),
        *stream.whom(summary),
        *_floor(summary),
        _best(summary),
    ]
    if summary["unscored"] > 0.1 * summary["windows"]:
        said.append(
            f"{summary['unscored']} windows with events had an empty pool, and were not scored: try a larger "
            "--every."
        )
    for name, figures in summary["correctors"].items():
        if figures["leak_suspected"]:
            said.append(
                f"Warning: {name} foresees {figures['foresight']:.0%} of what the past does not predict. "
                "That means a leak, side information, or a pattern that the estimate misses. "
                "It is left out of the ranking."
            )
    return said + [f"{name} failed at {failure}" for name, failure in summary["failures"].items()]


def _floor(summary: dict[str, Any]) -> list[str]:
    bound, none = summary["bound"], summary["correctors"]["none"]["squared_error"]
    if bound["variance"] is None:
        return [
            f"The bound has no estimate: it needs {FEWEST_WINDOWS} scored windows. Try a smaller --every."
        ]
    if not (bound["variance"] and none):
        return ["The past predicts these marginals exactly, so the estimated floor is zero."]
    share, low, high = (min(1.0, bound[key] / none) for key in ("variance", "low", "high"))
    said = [
        f"An estimated {share:.0%} of the uncorrected squared error is not predicted by the past (floor "
        f"{bound['variance']:.2e}; 90% interval {low:.0%} to {high:.0%}). "
        "That is what linear predictors leave, so the true floor may be lower. "
        f"About {bound['noise_share']:.0%} of the floor is sampling noise."
    ]
    if alone := summary["bound_without_covariates"]:
        said.append(
            f"The floor is {bound['variance']:.2e} with the covariates, {alone['variance']:.2e} without."
        )
    return said


def _best(summary: dict[str, Any]) -> str:
    best, tied = summary["ranking"]["best"], summary["ranking"]["tied"]
    figures, none = summary["correctors"][best], summary["correctors"]["none"]["squared_error"]
    if best == "none":
        lead = "No deployable corrector did better than the uncorrected generator"
    else:
        gain = 1 - figures["squared_error"] / none
        lead = f"{best} did best, with {gain:.0%} less squared error than no correction"
        if figures["oracle_share"] is not None:
            lead += f" and {figures['oracle_share']:.0%} of the oracle's gain in marginal error"
    if tied:
        return f"{lead}. In a paired test over windows it cannot be told apart from {', '.join(tied)}."
    return (
        f"{lead}. A paired test over windows supports it."
        if summary["ranking"]["recommended"]
        else f"{lead}."
    )
