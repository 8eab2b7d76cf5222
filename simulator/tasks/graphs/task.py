"""Whole snapshots in the engine's loop. It learns their shape from every window, and draws only on demand."""

import numpy as np
import pandas as pd

from driftsim.correctors.runtime.guard import blaming
from driftsim.models.graphs.drawing import draw_snapshot
from driftsim.models.graphs.shape import ShapeForecast
from driftsim.models.graphs.sizes import Silences
from driftsim.simulator.engine.task import Record, Span, Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.generation.task import GenerationTask, OpenWindow
from driftsim.simulator.tasks.graphs.summary import Example, GraphSummary, picture
from driftsim.simulator.tasks.links.task import LinkTask
from driftsim.streams.arrays import Floats, window_rng
from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading.batches import plain_ids
from driftsim.streams.snapshots import Snapshot

REFERENCE = "auto"
"""The corrector that sets the scale of a free run."""
TEMPERATURE = 0.5
"""Of a draw one window ahead. Below 1, it favours the likelier pairs more than their odds do."""
MOST_SHIFT = np.log(5)
"""A free run stays within this of the reference, since a corrector fed its own output may run away."""
LARGEST_EXAMPLE, ORDINARY = 30_000, 0.7


class GraphTask(Task):
    name = "graphs"

    def __init__(self, model: Model, settings: Settings, generation: GenerationTask, links: LinkTask) -> None:
        self._model, self._settings, self._generation, self._links = model, settings, generation, links
        self.corrector = generation.correctors.shipped(
            settings.replay.correctors, generation.correctors.names
        )
        self._shapes = ShapeForecast(links.memory, model.timeline.seconds)
        self._silences, self._silent = Silences(model.timeline.seconds), 0
        self.running_free = False
        """From then on the snapshots are its own, and teach it nothing about the stream."""
        self._example: Example | None = None
        self._example_is_final = False

    def open(self, span: Span) -> None:
        self._span = span

    def reveal(self, snapshot: Snapshot, record: Record) -> None:
        if record.scored and self._settings.graphs.save_graphs:
            self._save(snapshot, record)
        if record.scored and len(snapshot.edges) and not self._example_is_final:
            self._keep_example(snapshot)
        if self.running_free:
            return
        self._silences.observe(snapshot.index, self._silent, len(snapshot.edges) > 0)
        if len(snapshot.edges):
            now = self._generation.now
            held = self._held(now, now.observation.marginal) if now and now.observation else np.zeros(3)
            self._shapes.observe(snapshot, held)

    def learn(self, snapshot: Snapshot) -> None:
        self._silent = 0 if len(snapshot.edges) else self._silent + 1

    def sample(self, seed: int = 0) -> pd.DataFrame:
        """A snapshot of the open window under the first corrector, with ids as in the file."""
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise DriftsimError(f"the seed must be a whole number, 0 or more, not {seed!r}")
        return self.frame(self.draw(self.corrector, int(seed)))

    def draw(self, corrector: str, seed: int = 0) -> Snapshot:
        """Of the size that is expected. A corrector that has failed leaves the generator uncorrected."""
        return self._draw(self._logs(corrector), TEMPERATURE, self._rng(f"graph {seed}"))

    def draw_further(self) -> Snapshot:
        """In a free run. Its size varies as the stream's did, around the level at which the stream ended."""
        rng, logs = self._rng("free run"), None
        if self._silences.draw(self._span.index, self._silent, rng):
            logs = self._shapes.varied_logs(self._span.index, rng)
            if now := self._generation.now:
                shift = self._shapes.shift(self._aim(now, self.corrector), self._aim(now, REFERENCE))
                logs += shift.clip(-MOST_SHIFT, MOST_SHIFT)
        return self._draw(logs, 1.0, rng)

    def frame(self, snapshot: Snapshot) -> pd.DataFrame:
        ids = plain_ids(snapshot.nodes, self._model.bipartite)[self._links.memory.links_of(snapshot)]
        return pd.DataFrame(ids, columns=["source", "target"], dtype=str)

    def summary(self) -> GraphSummary:
        return {"graphs": self._example}

    def _rng(self, purpose: str) -> np.random.Generator:
        return window_rng(self._settings.common.seed, self._span.index, purpose)

    def _logs(self, corrector: str) -> Floats | None:
        """None if the window is expected to have no events."""
        if not self._links.memory.tick or self._silences.chance(self._span.index, self._silent) < 0.5:
            return None
        now = self._generation.now
        return self._shapes.logs(self._span.index, self._aim(now, corrector) if now else None)

    def _draw(self, logs: Floats | None, temperature: float, rng: np.random.Generator) -> Snapshot:
        window = Snapshot(self._span.index, self._span.start, self._span.end)
        if logs is None or not (shape := self._shapes.shape(logs, rng)):
            return window
        return draw_snapshot(window, shape, self._links.memory, self._links.own_log_odds, temperature, rng)

    def _aim(self, now: OpenWindow, corrector: str) -> Floats:
        """What the pool's tokens are expected to hold under this corrector."""
        generation = self._generation
        correction = generation.correctors.corrections([corrector]).get(corrector)
        if correction and correction.target is not None:
            return self._held(now, generation.tokeniser.layout.feasible(correction.target))
        if correction and correction.model is not generation.generator:
            with blaming(f"the generator that {corrector} adapted failed in window {self._span.index}"):
                return self._held(now, now.sampler.forecast(correction.model))
        return self._held(now, now.window.forecast)

    def _held(self, now: OpenWindow, marginal: Floats) -> Floats:
        """The contacts, the links between contacts, and the centres, in tokens with these marginals."""
        layout = self._generation.tokeniser.layout
        return len(now.pool) * np.array([marginal[at].sum() for at in (layout.contacts, layout.links, [0])])

    def _save(self, snapshot: Snapshot, record: Record) -> None:
        group = self._generation.correctors
        drawn = {name: self.draw(name) for name in group.names if name not in group.failures}
        frames = {name: self.frame(each) for name, each in {"observed": snapshot, **drawn}.items()}
        table = pd.concat(frames, names=["corrector"]).reset_index(0).reset_index(drop=True)
        table.insert(0, "start", self._model.timeline.label(snapshot.start))
        table.insert(0, "window", snapshot.index)
        if len(table):
            record.frames["graphs"] = table

    def _keep_example(self, snapshot: Snapshot) -> None:
        """The first window that is expected to be of ordinary size, and until then the first of any size."""
        if (logs := self._logs(self.corrector)) is None or (edges := np.expm1(logs[0])) > LARGEST_EXAMPLE:
            return
        ordinary = bool(edges >= ORDINARY * self._shapes.usual_edges)
        if ordinary or not self._example:
            memory, numbers = self._links.memory, dict[str, int]()
            self._example_is_final, self._example = (
                ordinary,
                Example(
                    window=snapshot.index,
                    start=self._model.timeline.label(snapshot.start),
                    corrector=self.corrector,
                    observed=picture(snapshot, memory, numbers),
                    generated=picture(self.draw(self.corrector), memory, numbers),
                ),
            )
