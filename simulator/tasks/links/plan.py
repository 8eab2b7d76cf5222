"""How much is asked of the predictors, and in which source windows. It depends on the past alone."""

from dataclasses import dataclass

import numpy as np

from driftsim.simulator.runs.model import Model
from driftsim.simulator.tasks.links.settings import PredictionSettings

WARM_WINDOWS, WARM_EDGES = (24, 500), 2_000_000
"""Correctors learn from the last source windows: as many as hold these edges, within these limits."""
CALIBRATING_WINDOWS, COMPARED_WINDOWS = 170, 60
FEWEST_EDGES = 100
"""With fewer in the calibration part, the calibration reaches back into windows that were trained on."""
PAIRS, SOURCES, MOST_EFFORT = 64, 24, 8
LINKS_A_PAIR, LINKS_A_SOURCE, BUSY_SOURCES = 3, 40, 100
"""Busier windows get larger samples, so that sampling stays small beside the noise of the stream itself."""
FEW_PAIRS = 5000
USUAL_WINDOWS = 60
"""A source period with fewer promises few scored windows too, so each gets larger samples."""


@dataclass(frozen=True)
class Plan:
    warm: int
    """The first window that correctors learn from."""
    calibrating: int
    compared: int
    """The first whose edges' errors are kept, as those from before deployment."""
    edges: float
    """In a source window, on average."""
    least_effort: float
    asked_effort: float

    @classmethod
    def of(cls, model: Model, positives: int) -> "Plan":
        period, edges = model.period, np.array([len(snapshot.edges) for snapshot in model.source])
        enough = period.target - 1 - int(edges[::-1].cumsum().searchsorted(FEWEST_EDGES))
        warm = max(0, period.target - int(np.clip(WARM_EDGES / max(edges.mean(), 1), *WARM_WINDOWS)))
        return cls(
            warm=warm,
            calibrating=max(warm, min(enough, max(period.calibration, period.target - CALIBRATING_WINDOWS))),
            compared=max(warm, period.stopping, period.target - COMPARED_WINDOWS),
            edges=float(edges.mean()),
            least_effort=max(1, USUAL_WINDOWS / period.target),
            asked_effort=max(1, positives / PredictionSettings.max_positives),
        )

    def pairs(self, links: float) -> int:
        """How many to draw from a segment, if recent windows had this many links."""
        return self._scaled(PAIRS, links / LINKS_A_PAIR)

    def sources(self, links: float, possible: int) -> int:
        """How many to rank the links of. With few `possible` pairs, all cost little more than some."""
        return (
            possible + 1
            if possible <= FEW_PAIRS
            else self._scaled(SOURCES, min(links / LINKS_A_SOURCE, BUSY_SOURCES))
        )

    def _scaled(self, least: int, wanted: float) -> int:
        return round(self.asked_effort * min(MOST_EFFORT * least, max(self.least_effort * least, wanted)))
