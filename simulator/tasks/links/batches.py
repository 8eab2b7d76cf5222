"""Catching a predictor whose score for a pair depends on the other pairs that it is asked about.

A window's links are among those pairs, so such a predictor can read the present from its batch.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from driftsim.models.links.ranking import auc_and_ap
from driftsim.simulator.tasks.links.calibration import tamed
from driftsim.streams.arrays import Floats
from driftsim.streams.pairs import Numbers

PROBES = 24
"""Links, and as many other pairs, that are first asked about on their own."""
ROUNDING, HALF_ROUNDING = 1e-3, 2e-2
"""Of a score's size, what a batch may change by rounding: in single precision or better, and in half."""
FEWEST_WINDOWS, LEAST_GAIN, LEVEL = 6, 0.03, 1 - 1e-5
CURE = "Score each pair from the past alone, without scaling, ranking or counting over the batch."


class BatchWatch:
    def __init__(self) -> None:
        self.reason: str | None = None
        self._noise, self._odd_windows = 0.0, 0
        self._gains = np.zeros(3)
        """The count, sum and sum of squares of what the whole batch added to the probes' AUC."""

    def ask(
        self,
        score: Callable[[Numbers], Floats | None],
        ends: Numbers,
        linked: NDArray[np.bool_],
        others: Numbers,
        rng: np.random.Generator,
    ) -> Floats | None:
        """The scores of the shuffled `ends`, of which `others` are some that are not `linked`.

        None if the predictor has failed or has been caught.
        """
        probes = rng.permutation(np.r_[np.flatnonzero(linked)[:PROBES], others[-PROBES:]])
        # The probes come first, so that nothing that it keeps from the whole batch can reach them.
        first, again, scores = score(ends[probes]), score(ends[probes]), score(ends)
        if first is None or again is None or scores is None:
            return None
        if self._differs(tamed(first), tamed(again), tamed(scores[probes]), float(tamed(scores).std())):
            self.reason = f"its score for a pair changes with the other pairs that it is asked about. {CURE}"
        elif self._gains_by_it(first, scores[probes], linked[probes]):
            self.reason = (
                f"it ranks a window's links better when it is asked about all of them at once. {CURE}"
            )
        return None if self.reason else scores

    def _differs(self, first: Floats, again: Floats, among: Floats, spread: float) -> bool:
        """By more than rounding, and than the noise that it shows when the same batch comes twice."""
        self._noise = max(self._noise, float(np.abs(first - again).max()))
        mantissas = np.frexp(np.r_[first, among])[0]
        rounding = ROUNDING if (mantissas * 2**11 % 1).any() else HALF_ROUNDING
        odd = np.abs(first - among) > rounding * (np.abs(first) + spread) + 2 * self._noise
        # Rounding can tip a pair or two over a threshold inside the model, but not window after window.
        self._odd_windows += int(odd.sum() >= 4)
        return self._odd_windows >= 2 or odd.sum() >= max(3, len(odd) / 2)

    def _gains_by_it(self, alone: Floats, among: Floats, linked: NDArray[np.bool_]) -> bool:
        """What hides in rounding or noise still shows in the ranks, over many windows."""
        if linked.any() and not linked.all():
            before, after = (auc_and_ap(scores[linked], scores[~linked])[0] for scores in (alone, among))
            self._gains += (after - before) ** np.arange(3)
        count, total, squares = self._gains
        if count < FEWEST_WINDOWS:
            return False
        error = np.sqrt(max(squares - total**2 / count, 0) / (count - 1) / count)
        return bool(total / count > max(LEAST_GAIN, stdtrit(count - 1, LEVEL) * error))
