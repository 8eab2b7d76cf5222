"""The detector and the movers together, as `run` and `inspect` both use them."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from driftsim.simulator.analysis.change.detector import ChangeDetector
from driftsim.simulator.analysis.change.measuring import hashed
from driftsim.simulator.analysis.change.movers import Movers
from driftsim.simulator.analysis.change.segments import Segments
from driftsim.streams.arrays import Floats
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import Timeline

if TYPE_CHECKING:
    from driftsim.models.lemd.node_features import NodeFeatures


class Watch:
    def __init__(
        self,
        period: SourcePeriod,
        timeline: Timeline,
        segments: Segments | None,
        features: "NodeFeatures | None" = None,
    ) -> None:
        self.detector = ChangeDetector(period, timeline, features)
        self._movers = Movers(period, self.detector.source_windows, segments)
        self._segments, self._matched = segments, segments is None

    def update(self, snapshot: Snapshot, errors: Floats | None = None) -> bool:
        """Whether this window raises an alarm. `errors` has each edge's prediction error, or NaN."""
        keys = hashed(snapshot.nodes)
        if self._segments and not self._matched:
            self._matched = self._segments.has_any(keys)
        self._movers.update(snapshot, keys, errors)
        return self.detector.update(snapshot, keys)

    def answers(self) -> dict[str, Any]:
        """The summary's `change`, `alarms` and `movers`."""
        change = self.detector.answer()
        movers = self._movers.answer(change["at"]) | {"segments_matched": self._matched}
        return {"change": change, "alarms": self.detector.alarms, "movers": movers}

    def movers(self) -> pd.DataFrame:
        return self._movers.table(self.detector.answer()["at"])
