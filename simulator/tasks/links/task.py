"""LEMD, the baselines and the user's predictors, through the four steps of a window."""

from typing import Any, cast

import numpy as np
import pandas as pd

from driftsim.correctors.runtime.building import build_correctors
from driftsim.models.lemd.links import load_lemd
from driftsim.models.links.baselines import DecayedCount, EdgeBank
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import WindowLinks, link_keys, possible_links
from driftsim.simulator.engine.task import Record, Span, Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.answers import Answers
from driftsim.simulator.tasks.links.corrected import Corrected, Opening, Revealed
from driftsim.simulator.tasks.links.exam import Exam
from driftsim.simulator.tasks.links.hold_out import without_held_out
from driftsim.simulator.tasks.links.plan import Plan
from driftsim.simulator.tasks.links.segments import SEGMENTS
from driftsim.simulator.tasks.links.settings import DEFAULT_CORRECTORS, PredictionSettings
from driftsim.simulator.tasks.links.summary import LinkSummary, scoring_notes, summarise_predictor, user_notes
from driftsim.simulator.tasks.links.tally import Tally
from driftsim.simulator.tasks.links.training import known_ahead
from driftsim.simulator.tasks.links.users import UserPredictor, create_predictor, named_predictors
from driftsim.simulator.terminal import note
from driftsim.streams.arrays import Floats, section, window_rng
from driftsim.streams.covariates import Covariates
from driftsim.streams.snapshots import Snapshot

MEMORY = 0.9
"""Of a segment's usual rate, for each window in which it has pairs."""
LESS_DETAIL = (
    "LEMD was trained with {}, which the deployed stream lacks. It goes on, but may predict less well."
)


class LinkTask(Answers, Task):
    name = "links"

    @staticmethod
    def check_inputs(settings: Settings) -> None:
        build_correctors(settings.prediction.link_correctors)
        for spec in settings.prediction.predictor:
            create_predictor(spec)

    def __init__(self, model: Model, settings: Settings, covariates: Covariates, judged: bool = True) -> None:
        """Unless `judged`, it only follows the stream, and offers nothing but `own_log_odds`."""
        self._model, self._settings, self._covariates = model, settings, covariates
        self._judged = judged
        options, training, self._seed = settings.prediction, model.predictor_training, settings.common.seed
        options = options if judged else PredictionSettings()
        self._plan = Plan.of(model, options.max_positives)
        self.memory = memory = GraphMemory(model.bipartite, training.directed)
        self._lemd = None
        if weights := section(model.predictors, "links"):
            ahead = known_ahead(model, settings, covariates)
            self._lemd = load_lemd(weights, training, memory, settings.common.device, ahead)
        seen = without_held_out(model.source[: model.period.calibration]) if options.predictor else []
        self._users = {
            n: UserPredictor(s, memory, seen) for n, s in named_predictors(options.predictor).items()
        }
        built_in = {"lemd": self._lemd, "edgebank": EdgeBank(memory), "decayed_count": DecayedCount(memory)}
        asked = options.link_correctors or DEFAULT_CORRECTORS
        predictors = built_in | self._users
        built = {name: build_correctors(asked) for name in predictors}
        self.predictors = {
            name: Corrected(predictor, built[name], len(covariates.names))
            for name, predictor in predictors.items()
        }
        self.main = self.predictors["lemd" if self._lemd else "decayed_count"]
        self.deployed = self.main.correctors.shipped(options.link_correctors, list(built["lemd"]))
        self._tasks = ["links", "held_out_links"][: 1 + (model.hold_out.name is not None)]
        self._tallies = {
            name: Tally(self._tasks, own.correctors.names) for name, own in self.predictors.items()
        }
        self._usual, self._missing = np.zeros((2, SEGMENTS)), list[str]()
        self._segments = None
        self._opening: Opening | None = None

    def open(self, span: Span) -> None:
        if not self._judged or span.index < self._plan.warm or not possible_links(self.memory):
            return
        pairs = self._plan.pairs(self._usual[0].sum() * (1 - MEMORY))
        sample = self.segments.sample(pairs, window_rng(self._seed, span.index, "link forecast"))
        usual, known = self._usual[0] / self._usual[1].clip(1e-9), self._covariates.at(span.index)
        self._opening = Opening(span, self.segments.sizes, sample, usual, known, self._seed)
        for predictor in self.predictors.values():
            predictor.open(self._opening)

    def commit(self, scored: bool) -> None:
        for predictor in self.predictors.values():
            predictor.commit(scored)

    def reveal(self, snapshot: Snapshot, record: Record) -> None:
        span, plan = record.span, self._plan
        if not (self._judged and (self._opening or self._users or record.scored)):
            return
        links = WindowLinks(self.memory, snapshot)
        for user in self._users.values():
            # In the windows that it was fitted to, a predictor has every right to know the answers.
            follow = span.index >= max(self._model.period.calibration, plan.warm) and not user.batches.reason
            user.placebo.observe(snapshot, links, follow, window_rng(self._seed, span.index, "placebo"))
        calibrating = span.part != "target" and span.index >= plan.calibrating
        ranking = record.scored or (span.part != "target" and span.index >= plan.compared)
        exam = self._exam(snapshot, links, ranking) if ranking or calibrating else None
        scores = self._sit(exam, record, everyone=record.scored or calibrating)
        if exam and record.scored:
            self._write_ranks(record, exam, scores)
        if opening := self._opening:
            counts = np.bincount(self.segments.of(links.ends[links.seen]), minlength=SEGMENTS).astype(float)
            self._usual = np.where(
                opening.sizes > 0, MEMORY * self._usual + [counts, opening.sizes], self._usual
            )
            unlinked = opening.sample.weights * ~links.hold(link_keys(self.memory, opening.sample.ends))
            exam = exam if exam and len(exam.ends) else None
            revealed = Revealed(counts, unlinked, exam, self.segments.of(exam.ends) if exam else None)
            for name, predictor in self.predictors.items():
                predictor.reveal(counts, record.scored, self._examples(predictor, snapshot, span))
                if calibrating:
                    predictor.keep_lesson(revealed, scores.get(name, {}))
                if record.scored:
                    self._write_correctors(record, name, predictor.figures(revealed, scores.get(name, {})))

    def learn(self, snapshot: Snapshot) -> None:
        for predictor in self.predictors.values():
            predictor.learn()
        self._opening = self._segments = None
        for observer in (self._lemd or self.memory, *(user.running for user in self._users.values())):
            observer.observe(snapshot)
        if snapshot.index + 1 == self._model.period.target:
            usual = np.clip(self._plan.edges / max(possible_links(self.memory), 1), 1e-12, 0.5)
            for predictor in self.predictors.values():
                predictor.calibrate(usual)
        elif self._lemd and snapshot.index >= self._model.period.target and len(snapshot.edges):
            for kind in [kind for kind in self._lemd.missing if kind not in self._missing]:
                self._missing.append(kind)
                note(self._settings, LESS_DETAIL.format(kind))

    @property
    def failures(self) -> dict[str, str]:
        failures = {name: user.running.failure for name, user in self._users.items() if user.running.failure}
        for name, predictor in self.predictors.items():
            failures |= {
                f"{key} on {name}": failure for key, failure in predictor.correctors.failures.items()
            }
        return failures

    def summary(self) -> LinkSummary:
        figures = {
            name: summarise_predictor(own, self._tallies[name]) for name, own in self.predictors.items()
        }
        tasks = {task: {name: own[task] for name, own in figures.items()} for task in self._tasks}
        return cast(LinkSummary, {**tasks, "link_ranking": tasks["links"]["lemd"]["ranking"]})

    def notes(self) -> list[str]:
        baseline = self._tallies["edgebank"].tasks
        notes = [line for task, tally in baseline.items() for line in scoring_notes(task, tally.figures())]
        if not self._lemd and baseline["links"].scorable:
            notes.append(
                "LEMD has no link scores: the source period has no links between known nodes to learn from."
            )
        if self._lemd and self.main.left_out:
            notes.append(
                f"This head of LEMD cannot be adapted, so it has no {', '.join(self.main.left_out)}."
            )
        notes += map(LESS_DETAIL.format, self._missing)
        return notes + [line for name, user in self._users.items() for line in user_notes(name, user)]

    @property
    def predicts_next(self) -> bool:
        return self._settings.prediction.top_k > 0

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"top_links": self.top_links(k)} if (k := self._settings.prediction.top_k) else {}

    def _exam(self, snapshot: Snapshot, links: WindowLinks, ranking: bool) -> Exam | None:
        if not len(snapshot.edges):
            return None
        rng, positives = (
            window_rng(self._seed, snapshot.index, "links"),
            self._settings.prediction.max_positives,
        )
        return Exam(
            links,
            snapshot,
            rng,
            self._tasks,
            positives,
            self._plan.sources(len(links.keys), possible_links(self.memory)) * ranking,
        )

    def _sit(self, exam: Exam | None, record: Record, everyone: bool) -> dict[str, dict[int, Floats]]:
        if not exam or not len(exam.ends):
            return {}
        sitting = {name: own for name, own in self.predictors.items() if everyone or own is self.main}
        scores = {name: own.sit(exam, self._seed) for name, own in sitting.items()}
        if exam.ranks:
            main = scores["lemd" if self._lemd else "decayed_count"]
            record.shared["edge_errors"] = exam.edge_errors(main[id(self.main.predictor)])
        return scores

    def _examples(self, predictor: Corrected, snapshot: Snapshot, span: Span) -> Any:
        if not predictor.correctors.adapting or span.part != "target":
            return None
        return predictor.predictor.examples(snapshot, window_rng(self._seed, span.index, "link examples"))

    def _write_ranks(self, record: Record, exam: Exam, scores: dict[str, dict[int, Floats]]) -> None:
        bare = {name: scores.get(name, {}).get(id(own.predictor)) for name, own in self.predictors.items()}
        for task in self._tasks:
            for name in [name for name in bare if name not in self.failures]:
                row = {"task": task, "predictor": name, "log_loss": None}
                row |= exam.ranking(task, bare[name]) | exam.counts(task)
                self._tallies[name].tasks[task].add(row)
                record.rows.setdefault("predictions", []).append(row)
        if self._settings.prediction.save_pairs and len(exam.ends):
            record.frames["pairs"] = exam.table(bare)

    def _write_correctors(self, record: Record, name: str, figures: dict[str, dict[str, Any]]) -> None:
        ranked = 0
        for row in record.rows.get("predictions", []):
            if (row["task"], row["predictor"]) == ("links", name) and figures:
                row["log_loss"], ranked = figures["none"]["log_loss"], row["edges"] - row["left_out"]
        for corrector, row in figures.items():
            self._tallies[name].correctors[corrector].add(row, ranked)
            record.rows.setdefault("link_windows", []).append(
                {"predictor": name, "corrector": corrector, **row}
            )
