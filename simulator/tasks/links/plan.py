"""How much is asked of the predictors, and in which source windows. It depends on the source period alone."""

from dataclasses import dataclass

import numpy as np

from driftsim.simulator.runs.model import Model

WARM_WINDOWS, CALIBRATING_WINDOWS, COMPARED_WINDOWS = 500, 170, 60
FEWEST_EDGES = 100
"""With fewer in the calibration part, the calibration reaches back into windows that were trained on."""
PAIRS, SOURCES, MOST_EFFORT = 96, 24, 8
USUAL_WINDOWS, USUAL_EDGES, USUAL_POSITIVES = 100, 1000, 2000


@dataclass(frozen=True)
class Plan:
    warm: int
    """The first window that correctors learn from."""
    calibrating: int
    compared: int
    """The first whose edges' errors are kept, as those from before deployment."""
    pairs: int
    """Drawn from a segment."""
    sources: int
    """Whose links are ranked in a window."""
    edges: float
    """In a source window, on average."""

    @classmethod
    def of(cls, model: Model, positives: int) -> "Plan":
        """A stream of few windows needs more from each, and one of large windows can afford it."""
        period, edges = model.period, np.array([len(snapshot.edges) for snapshot in model.source])
        enough = period.target - 1 - int(edges[::-1].cumsum().searchsorted(FEWEST_EDGES))
        warm, mean = max(0, period.target - WARM_WINDOWS), float(edges.mean())
        effort = min(MOST_EFFORT, max(1, USUAL_WINDOWS / period.target, mean / USUAL_EDGES))
        return cls(
            warm=warm,
            calibrating=max(warm, min(enough, max(period.calibration, period.target - CALIBRATING_WINDOWS))),
            compared=max(period.stopping, period.target - COMPARED_WINDOWS),
            pairs=round(PAIRS * effort * max(1, positives / USUAL_POSITIVES)),
            sources=round(SOURCES * effort * max(1, positives / USUAL_POSITIVES)),
            edges=mean,
        )
