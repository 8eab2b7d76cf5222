"""What is known of a window before it starts: its place in the calendar, covariates and node features."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.models.lemd.node_features import NodeFeatures, ScaledFeatures
from driftsim.models.links.features import Features
from driftsim.models.links.scaling import UNUSED, Scaling
from driftsim.streams.arrays import Arrays, prefixed, section
from driftsim.streams.covariates import Covariates
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import DAY, YEAR, Timeline

CYCLES = ((DAY, 3), (7 * DAY, 3), (YEAR, 2))
"""The seconds of each cycle, and how many harmonics describe it."""
FEWEST_CYCLES = 3
"""Training must span a cycle this often. Otherwise its phase would only name the training windows."""
MOST_COVARIATES = 8


@dataclass(frozen=True, eq=False)
class KnownAhead:
    timeline: Timeline | None = None
    covariates: Covariates | None = None
    node_features: NodeFeatures | None = None


NOTHING = KnownAhead()


def fit_outlook(ahead: KnownAhead, training: Sequence[Snapshot], last: int) -> Arrays:
    """The scalings of an `Outlook`, from the training part's snapshots that have an edge.

    They carry the node features as of window `last`, for a deployment that is not given the table.
    """
    periods: list[float] = []
    if ahead.timeline and (width := ahead.timeline.seconds):
        span = width * (training[-1].index + 1 - training[0].index)
        for period, harmonics in CYCLES:
            if span >= FEWEST_CYCLES * period:
                periods += [period / k for k in range(1, harmonics + 1) if period / k >= 2 * width]
    covariates = nodes = UNUSED
    if table := ahead.covariates:
        rows = np.array([table.at(window) for window in range(training[0].index, training[-1].index + 1)])
        covariates = Scaling.fit(rows, table.names, MOST_COVARIATES)
    ids, values, stamped = [], np.empty((0, 0), np.float32), False
    if features := ahead.node_features:
        nodes, stamped = features.scaling(training), features.stamped
        latest = features.as_of(ahead.timeline.start(last) if ahead.timeline else -np.inf)
        ids, values = latest.nodes.ids.tolist(), latest.values[:-1]
    return {
        "periods": np.array(periods),
        "node_ids": np.frombuffer(json.dumps(ids).encode(), np.uint8),
        "node_values": values,
        "stamped": np.array(stamped),
        **prefixed(covariates.to_arrays(), "covariates"),
        **prefixed(nodes.to_arrays(), "nodes"),
    }


class Outlook:
    """What is known ahead, on the scales of training. What the deployment lacks is taken to be usual."""

    def __init__(self, arrays: Arrays, ahead: KnownAhead) -> None:
        self._timeline, self._periods = ahead.timeline, arrays["periods"]
        self._covariates = ahead.covariates or Covariates()
        self._scaling, scaling = (Scaling(**section(arrays, name)) for name in ("covariates", "nodes"))
        self._nodes, given = ScaledFeatures(ahead.node_features, scaling), ahead.node_features
        if given is None:
            ids = np.array(json.loads(arrays["node_ids"].tobytes()), object)
            stored = NodeFeatures.of(ids, None, arrays["node_values"], scaling.names.tolist())
            self._nodes = ScaledFeatures(stored, scaling)
        lacks = {
            "covariates": self._scaling.lacks(self._covariates.names),
            "node features": scaling.lacks(given.names) if given else bool(arrays["stamped"]),
        }
        self.lacking = [name for name, lacking in lacks.items() if lacking]
        self.uses_ids = scaling.width > 0

    def of_window(self, window: int) -> Features:
        clock = self._timeline.local([self._timeline.start(window)]) if self._timeline else 0
        angles = 2 * np.pi * clock / self._periods
        covariates = self._scaling.apply(self._covariates.at(window)[None], self._covariates.names)[0]
        return np.concatenate([np.sin(angles), np.cos(angles), covariates], dtype=np.float32)

    def of_nodes(self, ids: NDArray[np.object_], window: int) -> Features:
        return self._nodes.at(ids, self._timeline.start(window) if self._timeline else -np.inf)
