"""Scoring node classes: a node is classified in its first window, and only then is its label revealed."""

from collections.abc import Sequence

import numpy as np

from driftsim.models.lemd.class_training import train_classifier
from driftsim.models.lemd.labels import Evidence, LabelMemory
from driftsim.models.lemd.settings import LemdSettings
from driftsim.simulator.tasks.links.settings import PredictionSettings
from driftsim.simulator.tasks.links.summary import Row
from driftsim.simulator.tasks.node_tables import read_features, read_labels
from driftsim.streams.arrays import window_rng
from driftsim.streams.pairs import Numbers
from driftsim.streams.settings import ReadSettings
from driftsim.streams.snapshots import Snapshot, SourcePeriod

CLASSIFIERS = ("lemd", "majority", "neighbour_vote")
MOST_NODES = 10_000
"""Scored in one window."""


class ClassTask:
    def __init__(
        self,
        settings: PredictionSettings,
        reading: ReadSettings,
        training: LemdSettings,
        visible: Sequence[Snapshot],
        period: SourcePeriod,
        *,
        seed: int,
        device: str,
    ) -> None:
        """Read the tables and train LEMD on `visible`, the training and stopping parts."""
        busy = [snapshot for snapshot in visible if len(snapshot.edges)]
        self._seed = seed
        self._labels = read_labels(str(settings.labels), reading)
        features = read_features(settings.node_features, reading, busy)
        self._lemd = train_classifier(
            busy, period, self._labels, features, training, seed=seed, device=device
        )
        self._memory = self._lemd.inputs.memory if self._lemd else LabelMemory()

    def score(self, snapshot: Snapshot) -> list[Row]:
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

    def observe(self, snapshot: Snapshot) -> None:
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
