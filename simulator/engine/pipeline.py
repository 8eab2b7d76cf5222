"""An engine with its windower, journal and sinks. What it is given is journalled, and then applied."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from time import monotonic
from typing import Any, Protocol

import numpy as np

from driftsim.correctors.runtime.guard import Guarded
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.loop import Engine
from driftsim.simulator.engine.setup import build_tasks
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.engine.task import Record
from driftsim.simulator.metrics.totals import Totals
from driftsim.simulator.runs.folder import RunFolder
from driftsim.simulator.runs.journal import Damaged, Journal
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.ownership import MODEL
from driftsim.simulator.runs.tables import Tables
from driftsim.simulator.settings import Settings
from driftsim.simulator.terminal import note
from driftsim.streams import archive, codec
from driftsim.streams.columns import EventColumns
from driftsim.streams.errors import DriftsimError
from driftsim.streams.progress import progress_bar
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.state import State
from driftsim.streams.windower import Windower

CHECKPOINT_SHARE = 0.05
"""Of the time, at most this much goes into checkpoints, however large the state is."""
WARM_UPS = 3
MOST_BATCHES = 1000
"""So many entries within one window give way to one that holds the windower. Each takes time to redo."""


class Sink(Protocol):
    def window(self, record: Record) -> None:
        """Called after each window of the target period that closes from now on, scored or not."""


class Pipeline:
    """It takes no lock, and reads no user's input: `Deployment` does both."""

    def __init__(
        self, model: Model, settings: Settings, tasks: Collection[str], lateness: float, watch: Stopwatch
    ) -> None:
        self._model, self._settings, self._watch = model, settings, watch
        with watch("warm_up"):
            self.engine = Engine(build_tasks(model, settings, tasks), model.timeline, model.period, watch)
        self.windower = Windower(model.timeline, model.period.target, lateness)
        self.tables, self.totals = Tables(model.timeline), Totals()
        self.sinks: list[Sink] = []
        self.journal: Journal | None = None
        self._state = State([self.engine, self.windower, self.tables, self.totals])
        self._windower_state, self._batches = State(self.windower), 0
        self._foreign = [each for each in self._state.instances(Guarded) if each.foreign]
        self._relearning = not all(each.offers_state for each in self._foreign)
        self._catching_up = self._unsaved = False
        self._most_batches = MOST_BATCHES
        self._failed: set[str] = set()
        self._next_checkpoint = monotonic() + settings.output.checkpoint_every

    def start(self, folder: RunFolder | None) -> None:
        """Go through the source period, or take up where the folder's journal ends."""
        resumes = bool(folder and folder.resumes)
        if not resumes:
            began = monotonic()
            self._warm_up()
            # The state is about as large as the warm-up was long, which paces the first checkpoint.
            self._next_checkpoint += WARM_UPS * (monotonic() - began)
        if folder:
            with self._watch("writing"):
                self.journal = folder.claim()
                if not (folder.work / MODEL).exists():
                    self._model.save(folder.work / MODEL)
        if folder and self.journal and folder.resumes:
            self._resume(self.journal, folder)
        else:
            self.tables.open(folder.work if folder else None)

    def add(
        self, events: EventColumns, ids: Sequence[str | None] | None, facts: Mapping[str, str] | None
    ) -> None:
        if self.journal:
            fields, arrays = codec.encode_events(events)
            self._log((fields | {"kind": "events", "event_ids": ids and list(ids)}, arrays), facts)
        self.windower.add(events, ids)
        if self.journal and self._batches >= self._most_batches and not self.windower.due:
            state = {"state": np.frombuffer(self._windower_state.save(), np.uint8)}
            # The batch is on disk, so a disk that has filled up since is for the next one to report.
            with suppress(DriftsimError):
                self.journal.replace_last(self._batches, ({"kind": "windower"}, state))
                self._batches, self._most_batches = 1, max(MOST_BATCHES, self.windower.waiting // 100)

    def advance(self, time: float) -> None:
        self._log(({"kind": "advance", "time": time}, {}))
        self.windower.advance(time)

    def log_snapshot(self, snapshot: Snapshot, scored: bool, facts: Mapping[str, str] | None) -> None:
        if self.journal:
            with self._watch("writing"):
                fields, arrays = codec.encode_snapshot(snapshot)
                self._log((fields | {"kind": "snapshot", "scored": scored}, arrays), facts)

    def settle(self, snapshot: Snapshot | None = None, scored: bool = True) -> None:
        """Take in the snapshot that was logged, close the windows that are due, and perhaps checkpoint."""
        if snapshot or self.windower.due:
            with computing(self._settings.common.device):
                self._close(snapshot, scored)
            if self._settings.output.checkpoint_every == 0 or monotonic() >= self._next_checkpoint:
                self.checkpoint()

    def checkpoint(self) -> None:
        """Only between windows. Once the next is committed, the journal's entries have to do."""
        if self.journal and self._unsaved and not self.engine.committed:
            began = monotonic()
            with self._watch("writing"):
                self.journal.save_checkpoint(self._state.save(), keep_entries=self._relearning)
            pause = max(self._settings.output.checkpoint_every, (monotonic() - began) / CHECKPOINT_SHARE)
            self._next_checkpoint, self._unsaved, self._batches = monotonic() + pause, False, 0

    def _log(self, entry: codec.Encoded, facts: Mapping[str, str] | None = None) -> None:
        if self.journal:
            self.journal.append(entry, facts)
            self._unsaved, self._batches = True, self._batches + 1

    def _warm_up(self) -> None:
        source = self._model.source[self.engine.span.index :]
        for snapshot in progress_bar(
            source, "warm-up", None, bool(source) and not self._settings.output.quiet
        ):
            self.engine.step(snapshot, scored=False)

    def _close(self, snapshot: Snapshot | None, scored: bool, **shared: Any) -> None:
        if snapshot:
            self.windower.skip_to(snapshot.index + 1)
            self._step(snapshot, scored, **shared)
        for closed in self.windower.closed():
            self._step(closed, True)

    def _step(self, snapshot: Snapshot, scored: bool, **shared: Any) -> None:
        # Until the first event comes, nobody can tell a quiet stream from one that is not connected yet.
        scored &= not self._catching_up and bool(self.totals.windows or len(snapshot.edges) or shared)
        self._batches = 0
        record = self.engine.step(self._model.hold_out.mark(snapshot), scored, **shared)
        if self._catching_up:
            return
        with self._watch("writing"):
            if scored:
                self.tables.add(record)
                self.totals.window(record.rows)
            for sink in self.sinks:
                sink.window(record)
        for name, failure in self.engine.failures.items():
            if name not in self._failed:
                self._failed.add(name)
                note(self._settings, f"{name} failed at {failure}. The others go on.")

    def _resume(self, journal: Journal, folder: RunFolder) -> None:
        """A plug-in that offers no state is taught every window again. All else comes from the checkpoint."""
        state = journal.checkpoint()
        if self._foreign or not state:
            self._warm_up()
        if state and self._relearning:
            self._catching_up = True
            self._redo(journal.entries(checkpointed=True))
            self._catching_up, self._batches = False, 0
        if state:
            try:
                self._state.restore(state)
            except (*archive.DAMAGE, AttributeError, ImportError):
                raise Damaged(journal.path) from None
        self.tables.check(folder.work)
        folder.reopen()
        self.tables.open(folder.work)
        self._redo(journal.entries(checkpointed=False))
        note(self._settings, f"Resuming the run in {folder.path} at window {self.engine.span.index}.")
        if monotonic() >= self._next_checkpoint:
            self.checkpoint()

    def _redo(self, entries: Iterator[codec.Encoded]) -> None:
        for fields, arrays in entries:
            snapshot, self._unsaved, self._batches = None, True, self._batches + 1
            if fields["kind"] == "events":
                self.windower.add(codec.decode_events(fields, arrays), fields["event_ids"])
            elif fields["kind"] == "windower":
                self._windower_state.restore(arrays["state"].tobytes())
            elif fields["kind"] == "advance":
                self.windower.advance(fields["time"])
            else:
                snapshot = codec.decode_snapshot(fields, arrays, self._model.timeline)
            shared = {"recorded": fields["recorded"]} if "recorded" in fields else {}
            self._close(snapshot, fields.get("scored", True), **shared)
