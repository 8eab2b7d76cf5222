"""From a predictor's bare scores to the log odds of a link, by a rising curve, so that ranks stay."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from driftsim.streams.arrays import Floats

POINTS, RAMPS = 100, 12
STIFFNESS = 3.0
"""The cost in nats of a ramp that rises by one. With few links the curve stays nearly straight."""
LEAST_RISE = 1e-3


@dataclass(frozen=True)
class Calibration:
    scores: Floats
    log_odds: Floats
    """At each of the ascending `scores`."""

    def __call__(self, scores: Floats) -> Floats:
        """Beyond the scores that the source period showed, the curve goes on ever more slowly."""
        scores, (low, high) = tamed(scores), self.scores[[0, -1]]
        slope = np.ptp(self.log_odds) / (high - low) if high > low else LEAST_RISE
        beyond = np.arcsinh(((scores - scores.clip(low, high)) * slope).clip(-1e6, 1e6))
        return np.interp(scores, self.scores, self.log_odds) + beyond

    @classmethod
    def fit(cls, scores: Floats, links: Floats, others: Floats, usual: float) -> "Calibration":
        """Least log loss, where each score stands for so many `links` and `others`.

        Half a link at the `usual` rate is added, which settles the curve where there is little to go by.
        """
        if not len(scores):
            return cls(np.zeros(1), logit([usual]))
        scores, levels = tamed(scores), np.linspace(0, 1, POINTS + 1)
        kinds = [np.sort(own) for own in (scores[links > 0], scores[others > 0]) if len(own)]
        grid = np.unique([np.quantile(own, levels, method="nearest") for own in kinds])
        # Scores often have a floor, such as a count of 0, and whatever lies above it is of another kind.
        grid = np.union1d(grid, np.sort(scores[scores > grid[0]])[:1])
        ranks = np.mean(
            [(own.searchsorted(grid) + own.searchsorted(grid, "right")) / (2 * len(own)) for own in kinds], 0
        )
        places = np.interp(scores, grid, np.arange(len(grid))).round().astype(int)
        links, others = (np.bincount(places, amounts, len(grid)).astype(float) for amounts in (links, others))
        links, others = (
            links + 0.5 / len(grid),
            others + 0.5 * (1 - usual) / usual * others / others.sum().clip(1),
        )
        return cls(grid, _rising_fit(_shapes(grid, ranks), links, others + 0.5 / len(grid)))


def tamed(scores: Floats) -> Floats:
    """Within a range where no slope or square overflows. A count that has decayed for years lies outside."""
    return np.sign(scores) * np.abs(scores).clip(1e-100, 1e100)


def _shapes(grid: Floats, ranks: Floats) -> Floats:
    """(2 + RAMPS, points) rising curves: the score, its log odds or logarithm, and ramps along its rank."""
    bent = grid
    if grid[0] >= 0 and len(grid) > 1:
        least = grid[grid > 0][0] / 2
        bent = logit(grid.clip(least, 1 - 1e-9)) if grid[-1] <= 1 else np.log(grid.clip(least))
    plain = [(curve - curve[0]) / (np.ptp(curve) or 1) for curve in (grid, bent)]
    return np.vstack([*plain, (RAMPS * ranks - np.arange(RAMPS)[:, None]).clip(0, 1)])


def _rising_fit(shapes: Floats, links: Floats, others: Floats) -> Floats:
    """Logistic regression on the shapes, with no coefficient below zero."""
    pairs, total = links + others, links.sum()
    shapes = np.vstack([np.ones(len(links)), shapes - (shapes @ links / total)[:, None]])
    stiffness = np.r_[0, 1e-3, 1e-3, np.full(RAMPS, STIFFNESS)]

    def loss(slopes: Floats) -> tuple[float, Floats]:
        z = slopes @ shapes
        value = pairs @ np.logaddexp(0, z) - links @ z + stiffness @ slopes**2
        return value / total, (shapes @ (pairs * expit(z) - links) + 2 * stiffness * slopes) / total

    start = np.r_[logit(total / pairs.sum()), 0, 0, np.full(RAMPS, LEAST_RISE)]
    bounds = [(None, None), (0, None), (0, None), *[(LEAST_RISE, None)] * RAMPS]
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9).x @ shapes
