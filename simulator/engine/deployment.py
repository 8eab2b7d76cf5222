"""An engine joined to its journal and its sinks. File replay and MQTT both feed one of these."""

import json
from collections.abc import Sequence
from time import monotonic
from typing import Any, Protocol

from driftsim.simulator.engine.loop import Engine
from driftsim.simulator.engine.records import Record
from driftsim.simulator.report import write_report
from driftsim.simulator.runs.folder import MODEL, SUMMARY, RunFolder
from driftsim.simulator.runs.result import Result, read_csv
from driftsim.simulator.runs.summary import summarise
from driftsim.simulator.runs.tables import Tables
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.generation.tally import Tally
from driftsim.simulator.terminal import note
from driftsim.streams.archive import write_whole
from driftsim.streams.snapshots import Snapshot


class Sink(Protocol):
    def window(self, record: Record, tally: Tally) -> None:
        """Called once for each target window, in order; after a restart, again from the first."""

    def start(self) -> None:
        """Called once, before the first new window: after any that a restart sends again."""


class Deployment:
    """`feed` it the snapshot for `index`, again and again, then `finish`. A folder that is not `kept`
    gets no journal entries, model or report."""

    def __init__(
        self,
        engine: Engine,
        folder: RunFolder,
        settings: Settings,
        sinks: Sequence[Sink] = (),
        kept: bool = True,
    ) -> None:
        self.engine, self._folder, self._settings, self._kept = engine, folder, settings, kept
        with engine.watch("writing"):
            self.journal = folder.claim()
            if kept and not (folder.path / MODEL).exists():
                engine.model.save(folder.path / MODEL)
        names, save_egos = engine.panel.names, settings.replay.save_egos
        self._tables = Tables(folder.path, engine.model.timeline, engine.layout, names, save_egos)
        self._sinks, self._checkpointed = sinks, monotonic()
        self._failed: set[str] = set()
        if folder.resumes:
            self._resume()
        for sink in sinks:
            sink.start()

    @property
    def index(self) -> int:
        return self.engine.index

    def feed(self, snapshot: Snapshot) -> None:
        """Score one window. When this returns, the snapshot is in the journal."""
        record = self.engine.step(snapshot)
        with self.engine.watch("writing"):
            if self._kept:
                self.journal.append(snapshot, record)
                if monotonic() - self._checkpointed >= self._settings.output.checkpoint_every:
                    self._checkpoint()
            self._emit(record)

    def rehearse(self, snapshot: Snapshot) -> None:
        """Learn from a window without scoring it. All such windows come before the first that is fed."""
        with self.engine.watch("warm_up"):
            self.engine.warm_up([snapshot])
        self.journal.append(snapshot, None)

    def _checkpoint(self) -> None:
        predictions, index = self.engine.predictions, self.index - 1
        self.journal.checkpoint(
            index, predictions.failures if predictions else {}, self.engine.panel.state(index)
        )
        self._checkpointed = monotonic()

    def _emit(self, record: Record) -> None:
        self._tables.window(record, self.engine.tally)
        for sink in self._sinks:
            sink.window(record, self.engine.tally)
        for name, failure in self.engine.panel.failures.items():
            if name not in self._failed:
                self._failed.add(name)
                note(self._settings, f"{name} failed at {failure}. The other correctors go on.")

    def _resume(self) -> None:
        """Up to the checkpoint the records stand. The snapshots after it go through the engine again."""
        saved, failures, state = self.journal.last_checkpoint() or (-1, {}, {})
        for snapshot, record in self.journal.entries():
            if record is None:
                self.rehearse(snapshot)
            elif snapshot.index <= saved:
                # Not sooner, or the rehearsed windows would be learnt on top of the restored state.
                if state:
                    self.engine.panel.restore(saved, state)
                    if self.engine.predictions:
                        self.engine.predictions.restore_failures(failures)
                    state = {}
                with self.engine.watch("warm_up"):
                    self.engine.retrace(snapshot, record)
                self._emit(record)
            else:
                self.feed(snapshot)
        note(self._settings, f"Resuming the run in {self._folder.path} at window {self.index}.")

    def finish(self, about: dict[str, Any], keep_journal: bool = False) -> Result:
        """Write the rest of the folder. `about` holds `data`, `command` and `notes` for the summary."""
        engine, path, top = self.engine, self._folder.path, self._settings.prediction.top_k
        with engine.watch("writing"):
            if keep_journal and engine.tally.windows:
                self._checkpoint()
            predictions = self._tables.finish()
            if top and engine.predictions:
                engine.predictions.top_links(top).to_parquet(path / "top_links.parquet", index=False)
            summary = summarise(engine, self._settings, read_csv(path / "windows.csv"), predictions, about)
            summary |= {"examples": self._tables.examples, "seconds": engine.watch.seconds}
            result = Result.around(summary, path)
        if self._kept:
            with engine.watch("report"):
                write_report(result, path / "report.html")
        write_whole(path / SUMMARY, json.dumps(summary, indent=1, allow_nan=False).encode())
        if not keep_journal:
            self._folder.drop_journal()
        return result

    def close(self) -> None:
        self._tables.close()
        self._folder.close()
