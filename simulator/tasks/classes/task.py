"""Scoring node classes: a node is classified in its first window, and only then is its label revealed."""

import numpy as np

from driftsim.models.lemd.class_training import train_classifier
from driftsim.models.lemd.labels import Evidence, LabelMemory
from driftsim.models.lemd.node_features import ScaledFeatures
from driftsim.simulator.engine.task import Record, Row, Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.classes.summary import Accuracy, ClassSummary, class_notes
from driftsim.simulator.tasks.links.hold_out import without_held_out
from driftsim.simulator.tasks.node_tables import read_feature_table, read_labels, read_node_features
from driftsim.streams.arrays import window_rng
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

CLASSIFIERS = ("lemd", "majority", "neighbour_vote")
MOST_NODES = 10_000
"""Scored in one window."""


class ClassTask(Task):
    name = "classes"

    @staticmethod
    def check_inputs(settings: Settings) -> None:
        if (labels := settings.prediction.labels) is not None:
            read_labels(labels, settings.read)
        if (features := settings.prediction.node_features) is not None:
            read_feature_table(features, settings.read)

    def __init__(self, model: Model, settings: Settings) -> None:
        """Read the tables, and train LEMD on the training and stopping parts."""
        options, period, device = settings.prediction, model.period, settings.common.device
        busy = [s for s in without_held_out(model.source[: period.calibration]) if len(s.edges)]
        self._seed = seed = settings.common.seed
        self._labels = read_labels(str(options.labels), settings.read)
        table = read_node_features(options.node_features, settings.read, model.timeline)
        features = ScaledFeatures(table, table.scaling(busy)) if table else ScaledFeatures()
        self._lemd = train_classifier(
            busy, period, self._labels, features, model.predictor_training, seed=seed, device=device
        )
        self._memory = self._lemd.inputs.memory if self._lemd else LabelMemory()
        self._accuracy = {name: Accuracy() for name in CLASSIFIERS}

    def reveal(self, snapshot: Snapshot, record: Record) -> None:
        if record.scored and len(snapshot.edges):
            for row in self._score(snapshot):
                record.rows.setdefault("predictions", []).append(row)
                if row["accuracy"] is not None:
                    self._accuracy[row["predictor"]].add(row["accuracy"], row["nodes"])

    def summary(self) -> ClassSummary:
        return {"nodes": {name: accuracy.means() for name, accuracy in self._accuracy.items()}}

    def notes(self) -> list[str]:
        return class_notes(self.summary()["nodes"])

    def _score(self, snapshot: Snapshot) -> list[Row]:
        evidence, truth = self._memory.evidence(snapshot), self._labels(snapshot.nodes)
        rows = np.flatnonzero(evidence.new & (truth != ""))
        if len(rows) > MOST_NODES:
            rows = window_rng(self._seed, snapshot.index, "nodes").choice(rows, MOST_NODES, replace=False)
        accuracy: dict[str, float | None] = dict.fromkeys(CLASSIFIERS)
        if len(rows) and len(self._memory.classes):
            for name, guess in self._guesses(snapshot, evidence, rows).items():
                accuracy[name] = float(np.mean(self._memory.classes.ids[guess] == truth[rows]))
        return [
            {
                "window": snapshot.index,
                "task": "nodes",
                "predictor": name,
                "accuracy": share,
                "nodes": len(rows),
            }
            for name, share in accuracy.items()
        ]

    def learn(self, snapshot: Snapshot) -> None:
        if len(snapshot.edges):
            (self._lemd.inputs if self._lemd else self._memory).observe(
                snapshot, self._labels(snapshot.nodes)
            )

    def _guesses(self, snapshot: Snapshot, evidence: Evidence, rows: Numbers) -> dict[str, Numbers]:
        totals = self._memory.totals
        # The fraction settles a tie, or a lack of votes, in favour of the commoner class.
        votes = (evidence.adjacency @ evidence.known)[rows] + totals / (totals.sum() + 1)
        guesses = {"majority": np.full(len(rows), totals.argmax()), "neighbour_vote": votes.argmax(axis=1)}
        if self._lemd:
            guesses["lemd"] = self._lemd.classify(snapshot, evidence, rows)
        return guesses
