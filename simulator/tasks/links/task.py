"""LEMD, the baselines and the user's predictors, through the four steps of a window."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from driftsim.models.lemd.links import load_lemd
from driftsim.models.links.baselines import DecayedCount, EdgeBank
from driftsim.models.links.memory import GraphMemory
from driftsim.simulator.engine.task import Record, Row, Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.hold_out import without_held_out
from driftsim.simulator.tasks.links.scoring import Scorer, score_links
from driftsim.simulator.tasks.links.summary import summarise
from driftsim.simulator.tasks.links.top_links import top_links
from driftsim.simulator.tasks.links.training import known_ahead
from driftsim.simulator.tasks.links.users import load_predictors
from driftsim.streams.arrays import section
from driftsim.streams.covariates import Covariates
from driftsim.streams.snapshots import Snapshot


class LinkTask(Task):
    name = "links"

    @staticmethod
    def check_inputs(settings: Settings) -> None:
        load_predictors(settings.prediction.predictor)

    def __init__(self, model: Model, settings: Settings, covariates: Covariates) -> None:
        self._model, self._settings = model, settings
        self.memory = memory = GraphMemory(model.bipartite, model.predictor_training.directed)
        weights = section(model.predictors, "links")
        self._lemd = (
            load_lemd(
                weights,
                model.predictor_training,
                memory,
                settings.common.device,
                known_ahead(model, settings, covariates),
            )
            if weights
            else None
        )
        self._users = load_predictors(settings.prediction.predictor)
        for user in self._users.values():
            user.fit(without_held_out(model.source[: model.period.calibration]))
        built_in = {"lemd": self._lemd, "edgebank": EdgeBank(memory), "decayed_count": DecayedCount(memory)}
        self._predictors: dict[str, Any] = built_in | self._users
        self._rows: list[Row] = []

    def reveal(self, snapshot: Snapshot, record: Record) -> None:
        if not (record.scored and len(snapshot.edges)):
            return
        options = self._settings.prediction
        scorers: dict[str, Scorer] = {
            n: p.score if p else lambda _: None for n, p in self._predictors.items()
        }
        rows, pairs = score_links(
            self.memory,
            snapshot,
            scorers,
            hold_out=self._model.hold_out.name is not None,
            limit=options.max_positives,
            seed=self._settings.common.seed,
            save_pairs=options.save_pairs,
        )
        rows = [row for row in rows if row["predictor"] not in self.failures]
        self._rows += rows
        record.rows["predictions"] = list(rows)
        if pairs is not None:
            record.frames["pairs"] = pairs

    def learn(self, snapshot: Snapshot) -> None:
        for predictor in filter(None, self._predictors.values()):
            predictor.observe(snapshot)

    def score(self, pairs: NDArray[np.object_]) -> NDArray[np.float64]:
        """The probability of a link in the open window, for (n, 2) ids."""
        scores = self._lemd.score(pairs) if self._lemd else np.zeros(len(pairs))
        return expit(scores) * (pairs[:, 0] != pairs[:, 1])

    def recommend(self, node: str, k: int) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
        """The `k` likeliest partners in the open window, best first, and their probabilities."""
        numbers, scores = (self._lemd or self._predictors["decayed_count"]).partners(node, k)
        return self.memory.nodes.ids[numbers], expit(scores)

    @property
    def failures(self) -> dict[str, str]:
        return {name: user.failure for name, user in self._users.items() if user.failure}

    def summary(self) -> dict[str, Any]:
        return {key: value for key, value in summarise(self._rows).items() if key != "prediction_notes"}

    def notes(self) -> list[str]:
        return summarise(self._rows)["prediction_notes"]

    @property
    def predicts_next(self) -> bool:
        return self._settings.prediction.top_k > 0

    def tables(self) -> dict[str, pd.DataFrame]:
        """The likeliest links of the next window by LEMD, or if it is untrained by decayed count."""
        if not (k := self._settings.prediction.top_k):
            return {}
        score = self._lemd.log_odds if self._lemd else self._predictors["decayed_count"].score
        return {"top_links": top_links(self.memory, score, k)}
