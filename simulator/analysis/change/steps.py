"""The evidence that a series has stepped to a new level, for many series and dates at once.

Without a change, u[t] (x[t] - mean) is an AR(1) process with coefficient phi. With one at window k, the mean
moves by delta from k on. The Bayes factor between the two integrates out the mean, the noise's size, phi and
delta, so a short past or a wandering one yields little evidence. Where nothing changes it is close to a
martingale, as is its average over dates, and so it seldom grows large however often it is looked at.
"""

from dataclasses import dataclass

import numpy as np

from driftsim.streams.arrays import Floats

# A wander slower than these is not chance: it is the drift that is being looked for.
PHI = np.array([0.0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.55, 0.7, 0.8])[:, None, None]
PHI_PRIOR = np.log([0.32, 0.17, 0.22, 0.15, 0.04, 0.01, 0.05, 0.03, 0.01])[:, None]
GRADUAL = (np.arange(len(PHI)) >= 6)[:, None, None]
"""In the last three, the series does not jump to its new level, but drifts there at the pace of phi."""
USUAL_STEP = 2.0
"""The scale of delta's Cauchy prior, in standard deviations of a window."""


def terms(values: Floats, weights: Floats) -> Floats:
    """(4, phi, series, windows - 1) what each window but the first adds to the sums n, YY, UU and UY.

    `values` and `weights` are (series, windows), and a weight of 0 marks an unknown value.
    """
    return _terms(*_whitened(values, weights), weights)


def _whitened(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    known, scaled = weights[:, 1:] > 0, values * weights
    return scaled[:, 1:] - PHI * (scaled[:, :-1] * known), weights[:, 1:] - PHI * (weights[:, :-1] * known)


def _terms(y: Floats, u: Floats, weights: Floats) -> Floats:
    return np.stack([np.broadcast_to(weights[:, 1:] > 0, y.shape), y * y, u * u, u * y])


@dataclass(frozen=True)
class Steps:
    """Each is (series, windows - 1): for a step at each window but the first."""

    evidence: Floats
    """The log of the Bayes factor."""
    size: Floats
    error: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats, earlier: Floats, floor: Floats) -> "Steps":
        """`earlier` sums `terms` over a longer past. White noise of variance `floor` is added."""
        y, u = _whitened(values, weights)
        own = _terms(y, u, weights)
        count, yy, uu, uy = (earlier + own.sum(-1))[..., None]
        uu, freedom, first = uu + 1e-12, np.maximum(count - 1, 1), np.where(GRADUAL, u, weights[:, 1:])
        later_uu, later_uy = own[2:].sum(-1, keepdims=True) - own[2:].cumsum(-1)
        overlap = first * u + later_uu
        information = np.maximum(first**2 + later_uu - overlap**2 / uu, 1e-9)
        size = (first * y + later_uy - overlap * uy / uu) / information
        flat = np.maximum(yy - uy**2 / uu, 0) + freedom * floor[:, None] * (1 + PHI**2) + 1e-12
        stepped = np.maximum(flat - size**2 * information, 1e-9 * flat)
        variance = stepped / freedom / information
        usual = USUAL_STEP**2 * stepped / freedom / (1 - PHI**2) / _typical(weights)
        # Laplace's approximation: the prior's density at the estimate, times the width of the likelihood.
        room = np.minimum(np.sqrt(2 / np.pi * variance * usual) / (usual + size**2), 1)
        base = PHI_PRIOR[..., None] - np.log(uu) / 2
        without, with_step = base - freedom / 2 * np.log(flat), base - freedom / 2 * np.log(stepped)
        top = with_step.max(0)
        shares = np.exp(with_step - top) * room
        total = shares.sum(0)
        mean = (shares * size).sum(0) / total
        spread = (shares * (variance + (size - mean) ** 2)).sum(0) / total
        return cls(top + np.log(total) - np.logaddexp.reduce(without), mean, np.sqrt(spread))


def _typical(weights: Floats) -> Floats:
    return ((weights**2).sum(1) / np.maximum(np.count_nonzero(weights, axis=1), 1))[:, None] + 1e-12
