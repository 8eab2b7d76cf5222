"""What a smooth curve through each slot's recent windows leaves unexplained."""

from collections import deque
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.streams.arrays import Floats

KEPT = 320
FEWEST = 30
LONGEST_PAUSE = 64
SEARCHED_SLOTS = 12
LAGS = tuple(f"lag {lag}" for lag in range(1, 9))
INPUTS = (*LAGS, "forecast", "season mean")
STRAIGHT = (*LAGS[:3], "forecast", "season mean", "level")
"""What every fit has a slope for. The level is the sum of the last window's slots."""
Shape = tuple[dict[str, int], ...]
"""A sum of splines. Each names its inputs, and how many basis functions each of them has."""
COARSE, MEDIUM, FINE = 6, 11, 22
SEVERAL_LAGS: tuple[Shape, ...] = (
    ({"lag 1": 9}, {"lag 2": 9}, {"lag 3": 9}),
    ({"lag 1": 4, "lag 2": 4},),
    ({"lag 1": 7, "lag 2": 7},),
)
RIDGE = 0.01
# A uniform cubic B-spline's four pieces, as coefficients of 1, u, u^2 and u^3.
PIECES = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


class Curves:
    """A regression for each slot on the last `KEPT` windows, fitted afresh now and then."""

    def __init__(self) -> None:
        self.ratio = 1.0
        """What the curves left unexplained at the last review, over what the linear fits left."""
        self._rows: deque[Floats] = deque(maxlen=KEPT)
        self._counted: deque[bool] = deque(maxlen=KEPT)
        """Which rows the bound covers, and `_settled` does not yet."""
        self._settled, self._due = 0.0, 0

    def add(
        self, marginal: Floats, lags: list[Floats], others: dict[str, Floats], weights: Floats, counted: bool
    ) -> None:
        self._rows.append(
            np.array([weights, marginal, *lags, *(others[name] for name in INPUTS[len(LAGS) :])])
        )
        self._counted.append(counted)

    def is_due(self, windows: int) -> bool:
        return windows >= self._due and len(self._rows) >= FEWEST

    def review(self, windows: int, linear: float) -> None:
        """`linear` is the variance that the linear fits leave over the same counted `windows`."""
        rows, counted = np.array(self._rows).transpose(1, 2, 0), np.array(self._counted)
        self.ratio = 1.0
        if linear and (shape := _search(rows)):
            ratio = (self._settled + _fit(rows, shape, slice(None))[0][counted].sum()) / (windows * linear)
            # The least of many fits is too low, so a small gain is not believed.
            self.ratio = float(ratio) if ratio < 1 - max(0.1, 1.5 / windows**0.5) else 1.0
        self._due = windows + min(windows // (2 if self.ratio == 1 else 5) + 1, LONGEST_PAUSE)
        # Rows must be settled before they leave.
        if counted[:LONGEST_PAUSE].any() and len(counted) + LONGEST_PAUSE > KEPT:
            self._settled, self._counted = self.ratio * windows * linear, deque([False] * len(counted), KEPT)


def _search(rows: Floats) -> Shape | None:
    """The best shape on the slots that vary most, if it predicts left-out windows better than a line does."""
    slots = np.argsort(-rows[1].std(1) * rows[0, :, -1], kind="stable")[:SEARCHED_SLOTS]
    straight = _fit(rows, (), slots)[1]

    def judged(shape: Shape) -> tuple[bool, float, Shape]:
        squares, left_out = _fit(rows, shape, slots)
        # The first sum alone would favour the most pliant shape, and the second the stiffest.
        size = squares.sum() ** 0.75 * left_out.sum() ** 0.25
        return not Mean.of(straight - left_out).interval()[0] > 0, size, shape

    tried = [judged(({name: MEDIUM},)) for name in (*LAGS, "level")]
    (name,) = min(tried, key=lambda each: each[1])[2][0]
    tried += map(judged, (({name: COARSE},), ({name: FINE},), *SEVERAL_LAGS))
    no_better, _, shape = min(tried, key=lambda each: each[:2])
    return None if no_better else shape


def _fit(rows: Floats, shape: Shape, slots: NDArray[np.int64] | slice) -> tuple[Floats, Floats]:
    """By window: the residual times that of a fit without the window, and the square of the latter."""
    weights, output, *inputs = rows[:, slots]
    level = np.broadcast_to(rows[0, :, -1] @ rows[2], output.shape)
    named = dict(zip((*INPUTS, "level"), (*inputs, level), strict=True))
    columns = [np.stack([np.ones_like(output), *(_unit(named[name]) for name in STRAIGHT)], axis=2)]
    for term in shape:
        columns.append(reduce(_products, (_spline(_unit(named[name]), size) for name, size in term.items())))
    design, output = np.concatenate(columns, axis=2), output - output.mean(1, keepdims=True)
    # Only a fine spline has cells with too few windows in them.
    fine = any(size > COARSE for term in shape for size in term.values())
    ridge = np.where(np.arange(design.shape[2]) <= len(STRAIGHT), 1e-6, RIDGE if fine else RIDGE / 100)
    solved = design @ np.linalg.inv(design.mT @ design + np.diag(ridge))
    residuals = weights * (output - (solved @ (design.mT @ output[..., None]))[..., 0])
    left_out = residuals / np.maximum(1 - np.einsum("swk,swk->sw", solved, design), 1e-3)
    return (residuals * left_out).mean(0), (left_out**2).mean(0)


def _products(first: Floats, second: Floats) -> Floats:
    return (first[..., None] * second[..., None, :]).reshape(*first.shape[:2], -1)


def _unit(values: Floats) -> Floats:
    """Each row stretched to fill [0, 1]."""
    return (values - values.min(1, keepdims=True)) / (np.ptp(values, axis=1, keepdims=True) + 1e-300)


def _spline(values: Floats, size: int) -> Floats:
    """The `size` cubic B-splines over [0, 1], along a new last axis."""
    cell = np.minimum((values * (size - 3)).astype(int), size - 4)
    within = values * (size - 3) - cell
    powers = np.stack([np.ones_like(within), within, within**2, within * within**2], axis=2)
    basis = np.zeros((*values.shape, size))
    np.put_along_axis(basis, cell[..., None] + np.arange(4), powers @ PIECES, axis=2)
    return basis
