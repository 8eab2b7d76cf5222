"""The replay engine. It does no I/O: snapshots go in, in order, and records come out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray

from driftsim.correctors.contract import Observation, Window
from driftsim.correctors.runtime.building import Lineup
from driftsim.correctors.runtime.group import Commitment, Panel
from driftsim.correctors.runtime.guard import describe
from driftsim.models.generator.protocols import Generator, OffersLoss
from driftsim.models.generator.sampler import WindowSampler
from driftsim.simulator.analysis.errors import score
from driftsim.simulator.engine.records import EXAMPLES, Egos, Record, Scores
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.generation.tally import Tally
from driftsim.simulator.tasks.links.task import Predictions
from driftsim.streams.arrays import frozen, window_rng
from driftsim.streams.covariates import Covariates
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.tokeniser import Pool, Tokeniser

LOSS_TOKENS = 400


class Engine:
    """Call `warm_up` with the model's source period, then `step` with each later snapshot."""

    def __init__(
        self,
        model: Model,
        generator: Generator,
        lineup: Lineup,
        predictions: Predictions | None,
        covariates: Covariates,
        settings: Settings,
        watch: Stopwatch | None = None,
    ) -> None:
        self.model, self.predictions, self.watch = model, predictions, watch or Stopwatch()
        self._generator, self._covariates, self._settings = generator, covariates, settings
        self._seed = settings.common.seed
        self._tokeniser = Tokeniser(model.tokens, self._seed, model.timeline.seconds)
        self.layout = self._tokeniser.layout
        self.panel = Panel(lineup, generator)
        self.tally = Tally(self.panel.names, self.panel.oracles, self.layout.slots, len(covariates.names))
        self.index = 0
        """The window whose snapshot comes next."""

    def step(self, snapshot: Snapshot) -> Record:
        watch, scores, egos = self.watch, None, None
        # 1. Open, and 2. commit. Neither is given the snapshot.
        with watch("tokens"):
            pool = self._open()
        if pool:
            with watch("sampling"), self._blame(self.index):
                sampler = self._sampler(pool)
                window = self._window(pool, sampler.forecast(self._generator))
                commitments = self.panel.commit(window, sampler)
        # 3. Reveal.
        with watch("tokens"):
            tokens = self._reveal(pool, snapshot)
        if pool:
            observation = Observation(window, tokens, frozen(tokens.mean(0)))
            with watch("sampling"), self._blame(window.index):
                commitments |= self.panel.peek(observation, sampler)
            with watch("scoring"), self._blame(window.index):
                scores, egos = self._score(observation, commitments), self._egos(pool, tokens, commitments)
        with watch("prediction"):
            outcome = self.predictions.score(snapshot) if self.predictions else None
        # 4. Learn.
        if scores:
            with watch("learning"):
                self.panel.learn(observation)
            with watch("bound"):
                self.tally.update(window.index, scores, window.covariates)
        self._observe(snapshot)
        rows, pairs = (outcome.rows, outcome.pairs) if outcome else ([], None)
        return Record(
            snapshot.index, snapshot.start, snapshot.end, len(snapshot.edges), scores, egos, rows, pairs
        )

    def warm_up(self, snapshots: Iterable[Snapshot]) -> None:
        """Windows that are learnt from but not scored, except that calibration gives the yardstick."""
        for snapshot in snapshots:
            with self._blame(self.index):
                self._rehearse(snapshot)
            # The predictors come warm from the source period.
            if snapshot.index >= self.model.period.target:
                self._observe(snapshot)

    def _rehearse(self, snapshot: Snapshot) -> None:
        if pool := self._open():
            sampler = self._sampler(pool)
            window = self._window(pool, sampler.forecast(self._generator))
        tokens = self._reveal(pool, snapshot)
        if pool:
            observation = Observation(window, tokens, frozen(tokens.mean(0)))
            self.panel.rehearse(observation)
            scores = Scores(len(pool), observation.marginal, window.forecast, {}, {}, {})
            if window.part in ("stopping", "calibration"):
                (own,) = sampler.draw([(self._generator, None)])
                scores = self._score(observation, {"none": Commitment(self._generator, None, own.tokens)})
            self.tally.warm(window.index, window.part, scores, window.covariates)

    def retrace(self, snapshot: Snapshot, record: Record) -> None:
        """Rebuild what `step` left behind from its record, after `panel.restore`. Nothing is sampled."""
        if (pool := self._open()) and record.scores:
            window = self._window(pool, record.scores.forecast)
        tokens = self._reveal(pool, snapshot)
        if record.scores:
            self.panel.rehearse(Observation(window, tokens, frozen(record.scores.observed)), restored=True)
            self.tally.update(window.index, record.scores, window.covariates)
        self._observe(snapshot)

    @contextmanager
    def _blame(self, index: int) -> Iterator[None]:
        """Correctors and predictors catch their own faults, so what gets here is a user's generator's."""
        try:
            yield
        except Exception as error:
            if self._settings.replay.generator is None:
                raise
            raise DriftsimError(f"the generator failed in window {index}: {describe(error)}") from error

    def _open(self) -> Pool | None:
        return (
            None
            if self._tokeniser.idle
            else self._tokeniser.open(self.index, self.model.timeline.start(self.index))
        )

    def _sampler(self, pool: Pool) -> WindowSampler:
        return WindowSampler(pool.context, self.layout, self._settings.sampler, self._seed, self.index)

    def _window(self, pool: Pool, forecast: NDArray[np.float64]) -> Window:
        start, end = self.model.timeline.starts([self.index, self.index + 1]).tolist()
        part, covariates = self.model.period.part(self.index), self._covariates.at(self.index)
        return Window(
            self.index, start, end, part, frozen(forecast.clip(0, 1)), pool.context, covariates, self._seed
        )

    def _reveal(self, pool: Pool | None, snapshot: Snapshot) -> NDArray[np.bool_]:
        if snapshot.index != self.index:
            raise ValueError(f"window {self.index} comes next, not {snapshot.index}")
        self.tally.unscored += not pool and len(snapshot.edges) > 0 and self.index >= self.model.period.target
        self.index += 1
        return self._tokeniser.reveal(pool, snapshot)

    def _observe(self, snapshot: Snapshot) -> None:
        if self.predictions:
            with self.watch("prediction"):
                self.predictions.observe(snapshot)

    def _score(self, observation: Observation, commitments: dict[str, Commitment]) -> Scores:
        window, real = observation.window, observation.tokens
        generators = {id(c.generator): c.generator for c in commitments.values()}
        losses = {key: self._loss(generator, observation) for key, generator in generators.items()}
        generated, errors = score(
            real,
            [c.tokens for c in commitments.values()],
            [losses[id(c.generator)] for c in commitments.values()],
            self.layout,
            self.model.joint_slots,
        )
        return Scores(
            pool=len(real),
            observed=observation.marginal,
            forecast=window.forecast,
            generated=dict(zip(commitments, generated, strict=True)),
            targets={name: c.target for name, c in commitments.items() if c.target is not None},
            errors=dict(zip(commitments, errors, strict=True)),
        )

    @torch.no_grad()
    def _loss(self, generator: Generator, observation: Observation) -> float | None:
        if not isinstance(generator, OffersLoss):
            return None
        rng = window_rng(self._seed, observation.window.index, "loss")
        rows = rng.permutation(len(observation.tokens))[:LOSS_TOKENS]
        return float(generator.loss(observation.window.context[rows], observation.tokens[rows], rng))

    def _egos(self, pool: Pool, real: NDArray[np.bool_], commitments: dict[str, Commitment]) -> Egos:
        busy = np.bitwise_count(pool.context.packed[:, : self.layout.nodes]).sum(1, dtype=np.int64)
        rows = np.argsort(-busy, kind="stable")[: None if self._settings.replay.save_egos else EXAMPLES]
        tokens = {"observed": real[rows]} | {name: c.tokens[rows] for name, c in commitments.items()}
        return Egos(self._tokeniser.rosters(pool, rows).tolist(), tokens)
