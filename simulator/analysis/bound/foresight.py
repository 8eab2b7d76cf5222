"""How much a corrector's output knows of what a linear predictor leaves unexplained."""

from dataclasses import dataclass

import numpy as np

from driftsim.simulator.analysis.bound.batches import Batches
from driftsim.simulator.analysis.uncertainty import Mean

LEAK_SHARE = 0.1


@dataclass(frozen=True)
class Foresight:
    share: float
    """The share of the unexplained variance that goes when a corrector's output joins the regression."""
    leak_suspected: bool
    beyond_chance: bool
    """Whether the output and the residual go together in batch after batch."""
    left: float
    """The sum of squares that remains."""


def measure(sums: Batches, regressors: int, probes: int, size: float) -> list[Foresight]:
    """For each probe. The columns are the marginal, whose sum of squares is `size`, regressors and probes."""
    outputs = np.append(0, 1 + regressors + np.arange(probes))
    products = sums.fit(0, 1 + np.arange(regressors), outputs).products
    products = np.concatenate([products.sum(0)[None], products])
    squares = np.maximum(products.diagonal(axis1=1, axis2=2), 0)
    # A probe that the regressors already span leaves only rounding, which must not count.
    # Nor must the rounding that is left of a stream which they predict exactly.
    scale = np.sqrt(squares[:, :1] * (squares[:, 1:] + 1e-6 * squares[:, :1])) + 1e-12 * size + 1e-300
    whole, *batches = ((products[:, 0, 1:] + products[:, 1:, 0]) / 2 / scale).clip(-1, 1)
    found = []
    for share, series in zip((np.maximum(whole, 0) ** 2).tolist(), np.transpose(batches), strict=True):
        sure = bool(share and Mean.of(series).interval(0.998)[0] > 0)
        found.append(Foresight(share, sure and share > LEAK_SHARE, sure, float((1 - share) * squares[0, 0])))
    return found
