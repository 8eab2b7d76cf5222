"""All that the engine, the model file and the command line need from the predictors."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from driftsim.models.lemd.link_training import collect_samples, train_links
from driftsim.models.lemd.links import Lemd
from driftsim.models.links.baselines import DecayedCount, EdgeBank
from driftsim.models.links.memory import GraphMemory
from driftsim.simulator.tasks.classes.task import ClassTask
from driftsim.simulator.tasks.links.hold_out import without_held_out
from driftsim.simulator.tasks.links.scoring import Scorer, score_links
from driftsim.simulator.tasks.links.settings import PredictionSettings, PredictorTraining
from driftsim.simulator.tasks.links.summary import Row, summarise
from driftsim.simulator.tasks.links.top_links import top_links
from driftsim.simulator.tasks.links.users import load_predictors
from driftsim.simulator.tasks.node_tables import read_feature_table, read_labels
from driftsim.streams.arrays import Arrays, prefixed, section
from driftsim.streams.settings import ReadSettings
from driftsim.streams.snapshots import Snapshot, SourcePeriod

__all__ = [
    "PredictionOutcome",
    "Predictions",
    "check_inputs",
    "summarise",
    "train_predictors",
]
_READING = ReadSettings()


def check_inputs(settings: PredictionSettings, reading: ReadSettings = _READING) -> None:
    """Refuse a predictor or a side file that cannot be used, before any time goes into training."""
    load_predictors(settings.predictor)
    if settings.labels is not None:
        read_labels(settings.labels, reading)
    if settings.node_features is not None:
        read_feature_table(settings.node_features, reading)


def train_predictors(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    training: PredictorTraining,
    *,
    bipartite: bool,
    seed: int,
    device: str,
    progress: bool,
) -> Arrays:
    """LEMD's weights; none if the source period has no link between known nodes to learn from."""
    visible = without_held_out(snapshots[: period.calibration])
    samples = collect_samples(visible, period, training, bipartite=bipartite, seed=seed, device=device)
    weights = train_links(samples, training, seed=seed, progress=progress) if samples else {}
    return prefixed(weights, "links")


@dataclass(frozen=True)
class PredictionOutcome:
    rows: list[Row]
    """One for each task and predictor."""
    pairs: pd.DataFrame | None
    """The window's rows of pairs.parquet, if they are saved and it has any."""


class Predictions:
    """LEMD, the baselines and the user's predictors, deployed at the end of the source period."""

    def __init__(
        self,
        arrays: Arrays,
        training: PredictorTraining,
        settings: PredictionSettings,
        source: Sequence[Snapshot],
        period: SourcePeriod,
        *,
        bipartite: bool,
        seed: int,
        device: str,
        reading: ReadSettings = _READING,
    ) -> None:
        self._training, self._settings, self._seed = training, settings, seed
        self._memory = memory = GraphMemory(bipartite)
        weights = section(arrays, "links")
        self._lemd = Lemd(weights, training, memory, device) if weights else None
        self._decayed_count = DecayedCount(memory)
        self._users = load_predictors(settings.predictor)
        visible = without_held_out(source[: period.calibration]) if self._users or settings.labels else []
        self._classes = None
        if settings.labels is not None:
            self._classes = ClassTask(settings, reading, training, visible, period, seed=seed, device=device)
        for user in self._users.values():
            user.fit(list(visible))
        built_in = {"lemd": self._lemd, "edgebank": EdgeBank(memory), "decayed_count": self._decayed_count}
        predictors = built_in | self._users
        self._scorers: dict[str, Scorer] = {
            n: p.score if p else lambda _: None for n, p in predictors.items()
        }
        self._observers = [observer for observer in (*predictors.values(), self._classes) if observer]
        for snapshot in source:
            self.observe(snapshot)

    @property
    def failures(self) -> dict[str, str]:
        """What went wrong with each user's predictor that has stopped."""
        return {name: user.failure for name, user in self._users.items() if user.failure}

    def restore_failures(self, failures: dict[str, str]) -> None:
        """On resuming, keep stopped the predictors that had failed."""
        for name, user in self._users.items():
            user.failure = failures.get(name, user.failure)

    def score(self, snapshot: Snapshot) -> PredictionOutcome:
        """Score the revealed snapshot, before `observe`. Nothing is learnt from it here."""
        if not len(snapshot.edges):
            return PredictionOutcome([], None)
        rows, pairs = score_links(
            self._memory,
            snapshot,
            self._scorers,
            hold_out=self._training.hold_out is not None,
            limit=self._settings.max_positives,
            seed=self._seed,
            save_pairs=self._settings.save_pairs,
        )
        rows = [row for row in rows if row["predictor"] not in self.failures]
        return PredictionOutcome(rows + (self._classes.score(snapshot) if self._classes else []), pairs)

    def observe(self, snapshot: Snapshot) -> None:
        for observer in self._observers:
            observer.observe(snapshot)

    def top_links(self, k: int) -> pd.DataFrame:
        """The `k` likeliest links of the next window by LEMD, or if it is untrained by decayed count."""
        return top_links(self._memory, self._lemd.log_odds if self._lemd else self._decayed_count.score, k)
