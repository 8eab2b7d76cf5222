"""One predictor with its calibration and its correctors, through the steps of a window."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from driftsim.correctors.contract import Observation, Window
from driftsim.correctors.runtime.building import CorrectorSet
from driftsim.correctors.runtime.group import Correction, CorrectorGroup
from driftsim.models.lemd.links import Lemd
from driftsim.simulator.analysis.bound.estimator import BoundEstimator
from driftsim.simulator.analysis.bound.leaks import LeakWatch
from driftsim.simulator.engine.task import Row, Span
from driftsim.simulator.tasks.links.aiming import Aim, aim
from driftsim.simulator.tasks.links.calibration import Calibration
from driftsim.simulator.tasks.links.exam import RANKING, Exam
from driftsim.simulator.tasks.links.segments import SEGMENTS, Sample
from driftsim.streams.arrays import Floats, window_rng
from driftsim.streams.errors import DriftsimError
from driftsim.streams.pairs import Numbers


@dataclass(frozen=True)
class Opening:
    """What the past says of a window, for every predictor alike."""

    span: Span
    sizes: Floats
    sample: Sample
    usual: Floats
    """Each segment's rate in earlier windows. It stands in where the segment has no pair."""
    covariates: Floats
    seed: int

    def filled(self, rates: Floats) -> Floats:
        return np.where(self.sizes > 0, rates, self.usual)


@dataclass(frozen=True)
class Revealed:
    counts: Floats
    """(SEGMENTS,) the links between known nodes."""
    unlinked: Floats
    """The sample's weights, with 0 for a link."""
    exam: Exam | None
    segments: Numbers | None
    """Of the exam's pairs."""


@dataclass(eq=False)
class OpenWindow:
    opening: Opening
    scores: Floats
    """The sample's bare scores."""
    counts: Floats | None = None
    window: Window | None = None
    observation: Observation | None = None
    corrections: dict[str, Correction] = field(default_factory=dict)
    log_odds: dict[int, Floats] = field(default_factory=dict)
    """The sample's, by the `id` of the predictor or of an adapted copy."""
    aims: dict[str, Aim] = field(default_factory=dict)


class Corrected:
    """The calibration needs the end of the source period. So the correctors go through it only then."""

    def __init__(self, predictor: Any, correctors: CorrectorSet, covariates: int) -> None:
        self.predictor = predictor
        adapting = [name for name, parts in correctors.items() if hasattr(parts[0], "adapt")]
        self.left_out = [] if isinstance(predictor, Lemd) else adapting
        correctors = {name: parts for name, parts in correctors.items() if name not in self.left_out}
        self.correctors = group = CorrectorGroup(correctors, predictor, Lemd.copy)
        self.estimator = BoundEstimator(SEGMENTS, covariates, len(group.names), relative=True)
        self.leaks = LeakWatch(group, self.estimator)
        self.calibration: Calibration | None = None
        self.now: OpenWindow | None = None
        self._level = 0.0
        """The part of the calibration that adapted copies carry themselves, so that they can unlearn it."""
        self._source: list[OpenWindow] = []
        self._lessons: list[tuple[Floats, Floats, Floats]] = []
        """Scores, and how many links and other pairs each stands for."""

    def open(self, opening: Opening) -> None:
        scores = self.predictor.score_numbers(opening.sample.ends) if self.predictor else None
        self.now = None if scores is None else OpenWindow(opening, scores)

    def commit(self, scored: bool) -> None:
        if not (now := self.now) or not self.calibration:
            return
        opening, span, group = now.opening, now.opening.span, self.correctors
        now.log_odds[id(self.predictor)] = self.calibration(now.scores)
        now.corrections = group.corrections(["none"])
        forecast = opening.filled(self.aim("none").rates).clip(0, 1)
        known = opening.sizes, opening.covariates, opening.seed
        now.window = Window.for_links(span.index, span.start, span.end, span.part, forecast, *known)
        group.predict(now.window)
        if scored:
            group.try_adapted(span.index, lambda model: self._sample_odds(now, model))
        now.corrections = group.corrections(group.honest)

    def reveal(self, counts: Floats, scored: bool, examples: Any = None) -> None:
        if not (now := self.now):
            return
        now.counts, group = counts, self.correctors
        if not (window := now.window):
            self._source.append(now)
            return
        rates = now.opening.filled(counts / now.opening.sizes.clip(1))
        now.observation, probes = Observation.for_links(window, rates, examples), []
        if scored:
            group.peek(now.observation)
            now.corrections |= group.corrections(group.oracles)
            for name in group.names:
                target = now.corrections[name].target if name in now.corrections else window.forecast
                probes.append(self.aim(name).rates if target is None else target)
            probes = [now.opening.filled(probe) for probe in probes]
        self.estimator.update(window.index, rates, window.forecast, window.covariates, probes, scored)

    def learn(self) -> None:
        if self.now and self.now.observation:
            self.correctors.learn(self.now.observation)
            self.leaks.update(self.now.observation)
        self.now = None

    def sit(self, exam: Exam, seed: int) -> dict[int, Floats]:
        """The exam's bare scores by the `id` of the predictor and of each adapted copy; none if it is out."""
        if not (now := self.now):
            return {}
        own = self.predictor
        copies = {id(each.model): each.model for each in now.corrections.values() if each.model is not own}
        if copies:
            return dict(zip([id(own), *copies], own.score_with([*copies.values()], exam.ends), strict=True))
        if hasattr(own, "sit"):
            scores = own.sit(exam, window_rng(seed, now.opening.span.index, "probes"))
        else:
            scores = own.score_numbers(exam.ends)
        if scores is None:
            self.now = None
        return {} if scores is None else {id(own): scores}

    def keep_lesson(self, revealed: Revealed, scores: dict[int, Floats]) -> None:
        """Of a source window, for the calibration."""
        if self.now:
            self._lessons.append((self.now.scores, np.zeros(len(revealed.unlinked)), revealed.unlinked))
            if exam := revealed.exam:
                links = exam.links[exam.links > 0]
                self._lessons.append((scores[id(self.predictor)][exam.links > 0], links, 0 * links))

    def calibrate(self, usual: float) -> None:
        """At the end of the source period, whose windows the correctors then learn from."""
        scores, links, others = np.concatenate([np.empty((3, 0)), *self._lessons], axis=1)
        self.calibration = calibration = Calibration.fit(scores, links, others, usual)
        if (group := self.correctors).adapting and links.any():
            self._level = float(np.average(calibration(scores) - scores, weights=links))
            group.try_adapted(0, lambda model: model.network.level.add_(self._level))
        source, self._source, self._lessons = self._source, [], []
        for self.now in source:
            self.commit(scored=False)
            self.reveal(np.asarray(self.now.counts), scored=False)
            self.learn()

    def model(self, corrector: str) -> Any:
        """The predictor, or the copy that this corrector has adapted."""
        correction = self.now.corrections.get(corrector) if self.now else None
        return correction.model if correction else self.predictor

    def aim(self, corrector: str) -> Aim:
        """That of `none`, for a corrector that has named nothing for this window."""
        if not (now := self.now) or not self.calibration:
            return Aim(np.zeros(SEGMENTS), np.zeros(SEGMENTS))
        corrector = corrector if corrector in now.corrections else "none"
        if corrector not in now.aims:
            correction, opening = now.corrections[corrector], now.opening
            log_odds = self._sample_odds(now, correction.model)
            now.aims[corrector] = aim(log_odds, opening.sample, opening.sizes, correction.target)
        return now.aims[corrector]

    def calibrated(self, model: Any, scores: Floats) -> Floats:
        if not self.calibration:
            return scores
        return self.calibration(scores if model is self.predictor else scores - self._level)

    def figures(self, revealed: Revealed, scores: dict[int, Floats]) -> dict[str, Row]:
        """Of a scored window, for each corrector that has not failed."""
        if not (now := self.now):
            return {}
        sample, links, figures = now.opening.sample, int(revealed.counts.sum()), {}
        models = {id(each.model): each.model for each in now.corrections.values()}
        asked = {key: self.calibrated(models[key], own) for key, own in scores.items()}
        for name, correction in now.corrections.items():
            own, key, ranks = self.aim(name), id(correction.model), dict.fromkeys(RANKING)
            loss = revealed.unlinked @ np.logaddexp(0, now.log_odds[key] + own.shifts[sample.segments])
            if exam := revealed.exam:
                log_odds, linked = asked[key] + own.shifts[revealed.segments], exam.links > 0
                loss += exam.links[linked] @ np.logaddexp(0, -log_odds[linked])
                # Unshifted, the bare scores rank alike, and no rounding makes ties among them.
                ranks = exam.ranking("links", scores[key] if correction.target is None else log_odds)
            expected = float(own.rates @ now.opening.sizes)
            figures[name] = {
                "links": links,
                "expected": expected,
                "loss": float(loss),
                "log_loss": float(loss) / links if links else None,
                "count_error": abs(expected - links) / links if links else None,
                **ranks,
            }
        return figures

    def _sample_odds(self, now: OpenWindow, model: Any) -> Floats:
        if id(model) not in now.log_odds:
            scores = model.score_numbers(now.opening.sample.ends)
            if not np.isfinite(scores).all():
                raise DriftsimError("a score is NaN or infinite")
            now.log_odds[id(model)] = self.calibrated(model, scores)
        return now.log_odds[id(model)]
