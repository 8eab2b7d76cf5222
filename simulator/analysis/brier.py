"""The Brier score: how well a generator knows each single centre."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.analysis.uncertainty import Mean

LEVEL = 0.95
LEAST_GAIN = 0.005
"""A gain that is smaller than this adds nothing, however certain it is."""


def brier(real: NDArray[np.bool_], first: NDArray, second: NDArray, rows: NDArray) -> tuple[float, float]:
    """The score of a generator, and of one that gives every centre the same marginals as it does.

    For independent draws x and x' of the real token z, (x - z)(x' - z) has the mean (E x - z)^2. It equals
    (x - z)^2 + (x - z)(x' - x), where only the second term needs x'. So that one is averaged over `rows`,
    the centres that were drawn twice. A draw may be its bits, or the chances with which they were drawn.
    """
    miss = np.subtract(first, real, dtype=np.float32)
    change = np.subtract(second, first[rows], dtype=np.float32)
    own = float(np.square(miss).mean()) + float((miss[rows] * change).mean())
    observed, shared_miss = real.mean(0), miss.mean(0, dtype=np.float64)
    shared = observed * (1 - observed) + shared_miss * (shared_miss + change.mean(0, dtype=np.float64))
    return own, float(shared.mean())


class Skill(TypedDict):
    corrector: str
    brier: float
    brier_marginals: float
    gain: float
    low: float | None
    high: float | None
    adds: bool | None


def skill(corrector: str, own: Sequence[float], marginals: Sequence[float]) -> Skill:
    """The share by which a generator beats its marginals alone, with an interval paired over windows."""
    gaps, base = np.subtract(marginals, own), float(np.mean(marginals))
    scale = base if base > 0 else 1.0
    gain = float(gaps.mean()) / scale
    # Both scores rise and fall with the stream's activity, which leaves their ratio no less certain.
    low, high = (gain + end / scale for end in Mean.of(gaps - gain * np.array(marginals)).interval(LEVEL))
    known = len(own) > 2
    return Skill(
        corrector=corrector,
        brier=float(np.mean(own)),
        brier_marginals=base,
        gain=gain,
        low=low if known else None,
        high=high if known else None,
        adds=low > 0 and gain > LEAST_GAIN if known else None,
    )


def worsens(scores: Sequence[float], uncorrected: Sequence[float]) -> bool:
    """Whether a corrector's score is above that of no correction, in a test paired over windows."""
    return Mean.of(np.subtract(scores, uncorrected)).interval(LEVEL)[0] > 0
