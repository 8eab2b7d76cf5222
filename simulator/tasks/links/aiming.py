"""Re-aiming a predictor: one shift of the log odds for each segment, so that its mean meets the target."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from driftsim.simulator.tasks.links.segments import SEGMENTS, Sample
from driftsim.streams.arrays import Floats

FEWEST_LINKS, LEAST_SHARE = 0.25, 0.1
"""A target of 0 would make one link cost without limit. So a segment keeps the lesser of this many links
and this share of what the predictor expected. Likewise for a target of 1."""
STEPS, LONGEST_STEP, CLOSE = 30, 4.0, 1e-4
TINY = 1e-12


@dataclass(frozen=True)
class Aim:
    shifts: Floats
    rates: Floats
    """(SEGMENTS,) the mean probability after the shift; 0 where there is no pair."""


def aim(log_odds: Floats, sample: Sample, sizes: Floats, target: Floats | None) -> Aim:
    """Newton's method, on the log odds of each segment's mean. No target means no shift."""
    sizes, shifts, chances = sizes.clip(1), np.zeros(SEGMENTS), expit(log_odds)
    rates = sample.total(chances) / sizes
    if target is None:
        return Aim(shifts, rates)
    low, high = (np.minimum(FEWEST_LINKS / sizes, LEAST_SHARE * own) for own in (rates, 1 - rates))
    wanted, present = _logit(target.clip(low, 1 - high)), np.bincount(sample.segments, None, SEGMENTS) > 0
    for _ in range(STEPS):
        gaps = (wanted - _logit(rates)) * present
        if np.abs(gaps).max() < CLOSE:
            break
        slopes = sample.total(chances * (1 - chances)) / (sizes * rates * (1 - rates) + TINY)
        shifts = shifts + (gaps / slopes.clip(0.05, 1)).clip(-LONGEST_STEP, LONGEST_STEP)
        chances = expit(log_odds + shifts[sample.segments])
        rates = sample.total(chances) / sizes
    return Aim(shifts, rates)


def _logit(rates: Floats) -> Floats:
    return logit(rates.clip(TINY**2, 1 - TINY))
