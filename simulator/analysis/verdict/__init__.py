"""A run's conclusions in plain words, in the order in which a reader asks for them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.simulator.analysis.verdict import costs, honesty, shipping, stream
from driftsim.simulator.analysis.verdict.stream import Summary

# Stricter than usual, because the errors of a few calibration windows are far from Gaussian.
DRIFT_LEVEL = 0.99
# A wander with more autocorrelation than this is not chance: it is the drift that is being looked for.
CHANCE_ALIKE = 0.5


def drift_test(calibration: Sequence[float], target: Sequence[float]) -> dict[str, Any] | None:
    """A figure's mean in the target period over that in the calibration windows, with its interval."""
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


def answers(summary: Summary) -> dict[str, list[str]]:
    """The sentences under each question. They hold no node id."""
    return {
        "Has it changed?": stream.change(summary),
        "For whom?": stream.whom(summary),
        "What does it cost?": [*costs.generator(summary), *costs.links(summary)],
        "What to ship?": shipping.sentences(summary),
        "Is it honest?": honesty.sentences(summary),
    }


def conclude(summary: Summary) -> dict[str, Any]:
    """The summary's `verdict`, and its two ratios with `detected` only where the stream has changed."""
    changed = summary["change"]["status"] == "changed"
    ratios = {key: ratio for key in ("drift", "activity") if (ratio := summary[key])}
    return {
        **{key: ratio | {"detected": ratio["detected"] and changed} for key, ratio in ratios.items()},
        "verdict": sentences(summary),
    }


def sentences(summary: Summary) -> list[str]:
    return [sentence for said in answers(summary).values() for sentence in said]
