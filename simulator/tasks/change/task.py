"""The test for change in the engine's loop."""

from typing import cast

import pandas as pd

from driftsim.simulator.analysis.change.segments import Segments
from driftsim.simulator.analysis.change.watch import Watch
from driftsim.simulator.engine.task import Record, Row, Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.change.collapses import Collapses
from driftsim.simulator.tasks.change.summary import ChangeSummary
from driftsim.simulator.tasks.node_tables import read_node_features
from driftsim.streams.snapshots import Snapshot


class ChangeTask(Task):
    """It predicts nothing, so all its work is in `reveal`, where the link task has left its errors."""

    name = "change"

    def __init__(self, model: Model, settings: Settings) -> None:
        self._timeline = model.timeline
        segments = Segments.read(settings.change.segments, settings.read.encoding, model.bipartite)
        features = read_node_features(settings.prediction.node_features, settings.read, model.timeline)
        self._watch = Watch(model.period, model.timeline, segments, features)
        self._collapses = Collapses()
        self._source_rows: list[Row] | None = None

    @staticmethod
    def check_inputs(settings: Settings) -> None:
        Segments.read(settings.change.segments, settings.read.encoding)

    def reveal(self, snapshot: Snapshot, record: Record) -> None:
        detector, deployed = self._watch.detector, record.span.part == "target"
        if deployed and not record.scored and not len(snapshot.edges):
            # Before a later file's first event, windows are unknown and not empty.
            return
        if deployed and self._source_rows is None:
            self._source_rows = [self._source_row(*window) for window in detector.source_readings()]
        alarm = self._watch.update(snapshot, record.shared.get("edge_errors"))
        if record.scored:
            self._collapses.update(snapshot.index, record.rows)
            change = record.shared["change"] = detector.answer()
            own = {"status": change["status"], "alarm": int(alarm), **detector.readings}
            # Records of the source period are not kept, so its rows go with the first one that is.
            record.rows["signals"], self._source_rows = [*(self._source_rows or ()), own], []
            for row in record.rows.get("windows", ()):
                row["alarm"] = int(alarm)

    def _source_row(self, index: int, readings: dict[str, float]) -> Row:
        start = self._timeline.label(self._timeline.start(index))
        return {"window": index, "start": start, "status": "source", "alarm": 0, **readings}

    def summary(self) -> ChangeSummary:
        return cast(ChangeSummary, self._watch.answers() | {"collapses": self._collapses.found()})

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"movers": self._watch.movers()}
