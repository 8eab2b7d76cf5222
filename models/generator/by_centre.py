"""Re-aiming at a target for each centre."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from driftsim.models.generator.aiming import LOGIT_LIMIT
from driftsim.models.generator.protocols import ON
from driftsim.models.generator.sampling import Aim, Denoiser
from driftsim.streams.tokens.layout import Layout

TINY = 1e-12


def aimed_by_centre(denoiser: Denoiser, target: NDArray[np.float64], layout: Layout) -> Aim:
    """Each slot's odds become those that the (P, D) target gives it once its ends are present.

    The generator keeps its say on which contacts come together: what the revealed contacts add to its logit
    is added to the target's. The pool as a whole is then aimed at the targets' mean, like any other.
    """
    target = layout.feasible(target)
    centre, (first, second) = target[:, :1], layout.needs[:, layout.links]
    possible = np.ones_like(target)
    possible[:, 1:] = centre
    possible[:, layout.links] = target[:, first] * target[:, second] / (centre + TINY)
    wanted = logit((target / np.maximum(possible, TINY)).clip(0, 1))

    def contacts(rows: NDArray[np.int64], revealed: NDArray[np.int8], slots: NDArray[np.int64]) -> NDArray:
        return np.clip(denoiser(rows, revealed, slots), -LOGIT_LIMIT, LOGIT_LIMIT)

    centre_alone = np.zeros(target.shape, np.int8)
    centre_alone[:, 0] = ON
    at_first = contacts(np.arange(len(target)), centre_alone, layout.contacts)

    def logits(rows: NDArray[np.int64], revealed: NDArray[np.int8], slots: NDArray[np.int64]) -> NDArray:
        own = wanted[rows[:, None], slots]
        if 0 < slots[0] < layout.nodes:
            own += contacts(rows, revealed, slots) - at_first[rows[:, None], slots - 1]
        return own

    return Aim(logits, target.mean(0))
