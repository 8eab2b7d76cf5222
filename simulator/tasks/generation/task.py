"""The generator and its correctors, through the four steps of a window."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from driftsim.correctors.contract import Observation, Window
from driftsim.correctors.runtime.group import Correction, CorrectorGroup
from driftsim.correctors.runtime.guard import blaming
from driftsim.models.generator.protocols import Generator, OffersLoss
from driftsim.models.generator.sampler import Request, WindowSampler
from driftsim.models.generator.sampling import Sample
from driftsim.simulator.analysis.brier import brier
from driftsim.simulator.analysis.errors import score
from driftsim.simulator.engine.task import Record, Span, Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.generation.egos import EXAMPLES, Egos
from driftsim.simulator.tasks.generation.plug_ins import build_plug_ins, ready_generator
from driftsim.simulator.tasks.generation.summary import GenerationSummary, summarise_generation
from driftsim.simulator.tasks.generation.tally import Scores, Tally
from driftsim.streams.arrays import frozen, window_rng
from driftsim.streams.covariates import Covariates
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.tokeniser import Pool, Tokeniser

LOSS_TOKENS = 400


@dataclass(eq=False)
class OpenWindow:
    """All that lasts only from a window's opening until it has been learnt from."""

    pool: Pool
    window: Window
    sampler: WindowSampler
    corrections: dict[str, Correction] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
    """What was generated under each correction."""
    observation: Observation | None = None


class GenerationTask(Task):
    name = "generation"

    @staticmethod
    def check_inputs(settings: Settings) -> None:
        build_plug_ins(settings)

    def __init__(self, model: Model, settings: Settings, covariates: Covariates) -> None:
        self._model, self._settings, self._covariates = model, settings, covariates
        own, correctors = build_plug_ins(settings)
        self.generator = ready_generator(model, own, settings)
        self.tokeniser = Tokeniser(model.tokens, settings.common.seed, model.timeline)
        self.correctors = group = CorrectorGroup(correctors, self.generator)
        self.tally = Tally(group, self.tokeniser.layout.slots, len(covariates.names))
        self.now: OpenWindow | None = None
        """None between windows, and where the pool is empty."""
        self._examples: dict[str, Any] | None = None
        self._fullest = -1

    def open(self, span: Span) -> None:
        if not (pool := self.tokeniser.open(span.index, span.start)):
            return
        seed, known = self._settings.common.seed, self._covariates.at(span.index)
        sampler = WindowSampler(pool.context, self.tokeniser.layout, self._settings.sampler, seed, span.index)
        with self._blame(span.index):
            forecast = frozen(sampler.forecast(self.generator).clip(0, 1))
        centres = frozen(self.tokeniser.centres(pool))
        window = Window(
            span.index, span.start, span.end, span.part, forecast, pool.context, known, seed, centres
        )
        self.now = OpenWindow(pool, window, sampler)

    def commit(self, scored: bool) -> None:
        if not (now := self.now):
            return
        self.correctors.predict(now.window)
        if scored:
            self.correctors.try_adapted(now.window.index, now.sampler.probe)
            self._draw(now, self.correctors.honest)
        elif now.window.part == "calibration":
            self._draw(now, ["none"])

    def reveal(self, snapshot: Snapshot, record: Record) -> None:
        now = self.now
        rosters = self._busiest(now) if now and record.scored else None
        real = self.tokeniser.reveal(
            now.pool if now else None, snapshot, self.tally.ends if record.scored else None
        )
        if not now:
            self.tally.unscored += record.scored and len(snapshot.edges) > 0
            return
        window = now.window
        now.observation = observation = Observation(window, real, frozen(real.mean(0)))
        if not rosters:
            scores = self._score(now, observation) if window.part == "calibration" else None
            scores = scores or Scores(len(real), observation.marginal, window.forecast, {}, {}, {})
            self.tally.warm(window.index, window.part, scores, window.covariates)
            return
        self.correctors.peek(observation)
        self._draw(now, self.correctors.oracles)
        # A window that an earlier release has scored keeps the scores that it gave.
        scores = self._score(now, observation).with_recorded(record.shared.get("recorded"))
        self.tally.update(window.index, scores, window.covariates)
        self._write(record, scores, len(snapshot.edges))
        self._keep_egos(record, *rosters, {"observed": real} | {n: s.tokens for n, s in now.samples.items()})

    def learn(self, snapshot: Snapshot) -> None:
        if self.now and self.now.observation:
            self.tally.leaks.update(self.now.observation)
            self.correctors.learn(self.now.observation)
        self.now = None

    @property
    def failures(self) -> dict[str, str]:
        return self.correctors.failures

    def summary(self) -> GenerationSummary:
        return summarise_generation(self.tally, self.failures, self._examples)

    def _blame(self, index: int) -> AbstractContextManager:
        """Correctors catch their own faults, so what gets here is a user's generator's."""
        own = self._settings.replay.generator is not None
        return blaming(f"the generator failed in window {index}") if own else nullcontext()

    def _draw(self, now: OpenWindow, names: list[str]) -> None:
        corrections = self.correctors.corrections(names)
        with self._blame(now.window.index):
            samples = now.sampler.draw(_requests(corrections))
        now.corrections |= corrections
        now.samples |= zip(corrections, samples, strict=True)

    def _score(self, now: OpenWindow, observation: Observation) -> Scores:
        corrections, real = now.corrections, observation.tokens
        generators = {id(each.model): each.model for each in corrections.values()}
        with self._blame(now.window.index):
            losses = {key: self._loss(generator, observation) for key, generator in generators.items()}
            again, rows = now.sampler.again()
            second = again.draw(_requests(corrections))
        generated, errors = score(
            real,
            [sample.tokens for sample in now.samples.values()],
            [losses[id(each.model)] for each in corrections.values()],
            self.tokeniser.layout,
            self._model.joint_slots,
        )
        for row, (one, other) in enumerate(zip(now.samples.values(), second, strict=True)):
            own, shared = brier(real, one.chances, other.chances, rows)
            errors[row] = replace(errors[row], brier=own, brier_marginals=shared)
        return Scores(
            pool=len(real),
            observed=observation.marginal,
            forecast=now.window.forecast,
            generated=dict(zip(corrections, generated, strict=True)),
            targets={name: each.target for name, each in corrections.items() if each.target is not None},
            errors=dict(zip(corrections, errors, strict=True)),
            by_centre=tuple(name for name, each in corrections.items() if each.by_centre is not None),
        )

    @torch.no_grad()
    def _loss(self, generator: Generator, observation: Observation) -> float | None:
        if not isinstance(generator, OffersLoss):
            return None
        rng = window_rng(self._settings.common.seed, observation.window.index, "loss")
        rows = rng.permutation(len(observation.tokens))[:LOSS_TOKENS]
        return float(generator.loss(observation.window.context[rows], observation.tokens[rows], rng))

    def _write(self, record: Record, scores: Scores, edges: int) -> None:
        tally = self.tally
        bound = astuple(tally.bound)[:3] if tally.bound else (None,) * 3
        shared = {
            "pool": scores.pool,
            "edges": edges,
            **dict(zip(("bound", "bound_low", "bound_high"), bound, strict=True)),
            "alarm": 0,  # The change task sets it.
        }
        record.rows["windows"] = [
            {"corrector": name, **vars(e), **shared} for name, e in scores.errors.items()
        ]
        failed = np.full_like(scores.observed, np.nan)
        generated = {name: scores.generated.get(name, failed) for name in tally.names}
        record.marginals = {"observed": scores.observed, "forecast": scores.forecast, **generated}

    def _busiest(self, now: OpenWindow) -> tuple[NDArray[np.int64], NDArray[np.object_]]:
        """The rows and rosters of the egos to keep. Revealing a snapshot may renumber the nodes."""
        presence = now.pool.context.packed[:, : self.tokeniser.layout.nodes]
        busy = np.bitwise_count(presence).sum(1, dtype=np.int64)
        rows = np.argsort(-busy, kind="stable")[: None if self._settings.replay.save_egos else EXAMPLES]
        return rows, self.tokeniser.rosters(now.pool, rows)

    def _keep_egos(self, record: Record, rows: NDArray, rosters: NDArray, tokens: dict[str, NDArray]) -> None:
        """The report shows the first window with the fullest rosters, so the past alone chooses it."""
        layout, index, saved = self.tokeniser.layout, record.span.index, self._settings.replay.save_egos
        egos = Egos(rosters, {name: pool[rows] for name, pool in tokens.items()})
        if egos.fullness > self._fullest:
            start = self._model.timeline.label(record.span.start)
            self._fullest, self._examples = (
                egos.fullness,
                {"window": index, "start": start, **egos.examples()},
            )
        if saved:
            record.frames["egos"] = egos.edge_list(index, layout)


def _requests(corrections: dict[str, Correction]) -> list[Request]:
    return [(c.model, c.target if c.by_centre is None else c.by_centre) for c in corrections.values()]
