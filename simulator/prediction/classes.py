"""Scoring node classes: a node is classified in its first window, and only then is its label revealed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driftsim.models.lemd.classes import LemdClassifier
from driftsim.models.lemd.labels import Evidence, LabelMemory
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.pair_index import Numbers
from driftsim.simulator.prediction.node_tables import read_features, read_labels
from driftsim.simulator.prediction.settings import PredictionSettings
from driftsim.simulator.prediction.summary import Row
from driftsim.streams.snapshots import Snapshot, SourcePeriod

CLASSIFIERS = ("lemd", "majority", "neighbour_vote")


class ClassTask:
    def __init__(
        self,
        settings: PredictionSettings,
        training: LemdSettings,
        visible: Sequence[Snapshot],
        period: SourcePeriod,
        *,
        seed: int,
        device: str,
    ) -> None:
        """Read the tables and train LEMD on `visible`, the training and stopping parts."""
        busy = [snapshot for snapshot in visible if len(snapshot.edges)]
        self._labels = read_labels(str(settings.labels))
        features = read_features(settings.node_features, busy)
        self._lemd = LemdClassifier(busy, period, self._labels, features, training, seed=seed, device=device)
        self._memory = LabelMemory()

    def score(self, snapshot: Snapshot) -> list[Row]:
        evidence, truth = self._memory.evidence(snapshot), self._labels(snapshot.nodes)
        rows = np.flatnonzero(evidence.new & (truth != ""))
        guesses: Sequence[NDArray[np.object_] | None] = [None] * len(CLASSIFIERS)
        if len(rows) and len(self._memory.classes):
            guesses = [self._lemd.classify(snapshot, evidence, rows), *self._baselines(evidence, rows)]
        return [
            {
                "window": snapshot.index,
                "task": "nodes",
                "predictor": name,
                "accuracy": None if guess is None else float(np.mean(guess == truth[rows])),
                "nodes": len(rows),
            }
            for name, guess in zip(CLASSIFIERS, guesses, strict=True)
        ]

    def observe(self, snapshot: Snapshot) -> None:
        if len(snapshot.edges):
            seen = len(self._memory.nodes)
            self._memory.observe(snapshot, self._labels(snapshot.nodes))
            self._lemd.inputs.observe(snapshot, len(self._memory.nodes) - seen)

    def _baselines(self, evidence: Evidence, rows: Numbers) -> list[NDArray[np.object_]]:
        """The commonest class so far, and the commonest among labelled neighbours with ties to the former."""
        totals, names = self._memory.totals, self._memory.classes.ids
        votes = (evidence.adjacency @ evidence.known)[rows] + totals / (totals.sum() + 1)
        return [names[np.full(len(rows), totals.argmax())], names[votes.argmax(axis=1)]]
