"""A model at work. File replay, `serve`, the studies and a user's own service all drive one of these."""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.pipeline import Pipeline
from driftsim.simulator.engine.setup import ALL_TASKS
from driftsim.simulator.engine.shipping import Place, lateness_in_time, load_model, recommended
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.engine.task import Span
from driftsim.simulator.metrics.server import Metrics, metrics_server
from driftsim.simulator.report import write_report
from driftsim.simulator.runs.fingerprint import fingerprint, input_files
from driftsim.simulator.runs.folder import RunFolder
from driftsim.simulator.runs.journal import Damaged
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.ownership import REPORT
from driftsim.simulator.runs.result import Result
from driftsim.simulator.runs.summary import About, Summary, summarise
from driftsim.simulator.settings import Settings
from driftsim.streams.columns import EventColumns
from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.reading.batches import plain_ids, read_batch, read_ids, read_pairs, read_time
from driftsim.streams.settings import Duration, Moment
from driftsim.streams.snapshots import SIDES, Snapshot


class Instant(float):
    """One of a window's own times, which `advance` takes as it is, whatever unit the training data had."""


class Deployment:
    """Takes raw events, and answers questions about the first window that is not closed.

    Its methods may be called from several threads. docs/shipping.md shows it in a service.
    """

    def __init__(
        self,
        model: Model | Place,
        *,
        corrector: Any = None,
        link_corrector: Any = None,
        lateness: Duration | None = None,
        out: Place | None = None,
        **options: Any,
    ) -> None:
        """`options` are those of `replay`. With `out`, the same call carries on from the last one."""
        loaded = load_model(model)
        for argument, given in (("corrector", corrector), ("link_corrector", link_corrector)):
            if given is not None or not options.get(f"{argument}s"):
                options[f"{argument}s"] = recommended(model, argument) if given is None else given
        settings, delay = Settings.of(**{"quiet": True} | options), lateness_in_time(lateness, loaded)
        loaded.timeline.check_every(settings.cut.every, loaded.event_format.unit)
        with ExitStack() as stack:
            folder = None
            if out is not None:
                identity = fingerprint(settings, ["deployment"], loaded, [repr(delay)])
                folder = RunFolder(Path(out), identity, settings.output.overwrite, input_files(settings))
                stack.enter_context(closing(folder))
            metrics = stack.enter_context(metrics_server(settings))
            self._start(loaded, settings, folder, metrics, ALL_TASKS, delay, Stopwatch())
            self._owned.enter_context(stack.pop_all())

    @classmethod
    def of(
        cls,
        model: Model,
        settings: Settings,
        folder: RunFolder | None = None,
        metrics: Metrics | None = None,
        *,
        tasks: Collection[str] = ALL_TASKS,
        lateness: float = 0.0,
        watch: Stopwatch | None = None,
    ) -> Self:
        """For driftsim's own commands, which take the folder and the port before they train."""
        deployment = cls.__new__(cls)
        deployment._start(model, settings, folder, metrics, tasks, lateness, watch or Stopwatch())
        return deployment

    def _start(
        self,
        model: Model,
        settings: Settings,
        folder: RunFolder | None,
        metrics: Metrics | None,
        tasks: Collection[str],
        lateness: float,
        watch: Stopwatch,
    ) -> None:
        self.model, self.settings, self.watch, self._folder = model, settings, watch, folder
        self.about = About(model.name, ["serve", "MODEL", "--events"])
        self.lock, self._owned = threading.RLock(), ExitStack()
        self._stopped: str | None = None
        self._result: Result | None = None
        with computing(settings.common.device), ExitStack() as stack:
            while True:
                self.pipeline = Pipeline(model, settings, tasks, lateness, watch)
                stack.enter_context(closing(self.pipeline.tables))
                try:
                    self.pipeline.start(folder)
                    break
                except Damaged:
                    if not (folder and folder.start_afresh()):
                        raise
            if metrics:
                self.pipeline.sinks.append(metrics.sink(self))
            self._owned.enter_context(stack.pop_all())

    def add(self, events: Any) -> None:
        """A DataFrame like the training data, or rows of (source, target, time). One bad row stops all."""
        self.add_columns(read_batch(events, self.model.event_format))

    def add_columns(
        self,
        events: EventColumns,
        ids: Sequence[str | None] | None = None,
        facts: Mapping[str, str] | None = None,
    ) -> None:
        """Events that have been read. One with an id counts once. `facts` go into the journal with them."""
        with self.lock:
            self._check_open()
            self.pipeline.add(events, ids, facts)
            if self.pipeline.windower.due:
                with self._working():
                    self.pipeline.settle()

    def advance(self, time: Moment) -> None:
        """Time has reached this point: close every window that ends at or before it."""
        now = float(time) if isinstance(time, Instant) else read_time(time, self.model.event_format)
        if now > self.model.timeline.start(MAX_WINDOWS):
            raise DriftsimError(f"{time!r} is past the limit of {MAX_WINDOWS:,} windows")
        with self.lock:
            self._check_open()
            if now >= self.pipeline.engine.span.end:
                self.pipeline.advance(now)
                with self._working():
                    self.pipeline.settle()

    def feed(self, snapshot: Snapshot, scored: bool = True, facts: Mapping[str, str] | None = None) -> None:
        """The whole of the next window, from a sender that cuts its own."""
        with self.lock:
            self._check_open()
            if snapshot.index != self.window.index:
                raise DriftsimError(f"window {self.window.index} comes next, not {snapshot.index}")
            self.pipeline.log_snapshot(snapshot, scored, facts)
            with self._working():
                self.pipeline.settle(snapshot, scored)

    @property
    def window(self) -> Span:
        """The first window that is not closed: the one that is predicted."""
        span = self.pipeline.engine.span
        return replace(span, start=Instant(span.start), end=Instant(span.end))

    @property
    def late(self) -> int:
        """How many events came for a window that was closed, or for the source period."""
        return self.pipeline.windower.counts["late"]

    def score(self, pairs: Any) -> NDArray[np.float64]:
        """The probability that each of the (n, 2) pairs of ids links in `window`."""
        ids = read_pairs(pairs, self.model.event_format)
        with self.asking("links") as links:
            return links.score(ids)

    def recommend(self, node: Any, k: int = 10) -> pd.DataFrame:
        """The `k` known nodes that are likeliest to link with `node` in `window`: `target`, `probability`."""
        if not isinstance(k, int | np.integer) or k < 0:
            raise DriftsimError(f"k must be a whole number, 0 or more, not {k!r}")
        (source,) = read_ids([node], SIDES[0] if self.model.bipartite else "")
        with self.asking("links") as links:
            ids, probabilities = links.recommend(source, int(k))
        return pd.DataFrame({"target": plain_ids(ids, self.model.bipartite), "probability": probabilities})

    def sample(self, seed: int = 0) -> pd.DataFrame:
        """A whole generated snapshot of `window`: `source`, `target`. Another seed gives another draw."""
        with self.asking("graphs") as graphs:
            return graphs.sample(seed)

    @contextmanager
    def asking(self, task: str) -> Iterator[Any]:
        """A task, with the next window committed, and with no other thread in the way."""
        with self.lock, computing(self.settings.common.device):
            self._check_open()
            with self._working():
                self.pipeline.engine.predict()
            yield self.pipeline.engine.tasks[task]

    def summary(self) -> Summary:
        """The summary so far, without reading the tables."""
        with self.lock, computing(self.settings.common.device):
            engine, windower = self.pipeline.engine, self.pipeline.windower
            events = {**windower.counts, "waiting": windower.waiting}
            return summarise(engine, self.model, self.settings, self.about, events, dict(self.watch.seconds))

    def result(self) -> Result:
        """The result so far. Its `folder` is None until `close` has written it."""
        with self.lock, computing(self.settings.common.device):
            if self._result:
                return self._result
            self._check_open()
            engine, summary = self.pipeline.engine, self.summary()
            tables, marginals = self.pipeline.tables.read()
            for name, task in engine.tasks.items():
                if task.predicts_next:
                    with self.asking(name):
                        tables |= task.tables()
                else:
                    tables |= task.tables()
            summary["tables"] = {name: len(table) for name, table in tables.items()}
            return Result(summary, marginals, None, **tables)

    def finish(self, keep_journal: bool = False) -> Result:
        """Write the results, and take nothing more. With its journal, the run can be carried on."""
        with self.lock:
            self._check_open()
            if keep_journal:
                self.pipeline.checkpoint()
            result = self.result()
            if folder := self._folder:
                result = replace(result, folder=folder.path)
                with self.watch("writing"):
                    result.write_tables(folder.work)
                with self.watch("report"):
                    write_report(result, folder.work / REPORT)
                result.summary["seconds"] = dict(self.watch.seconds)
                result.write_summary(folder.work)
                self.pipeline.tables.close()
                folder.finish(keep_journal)
            self._result, self._stopped = result, "it has been closed"
            return result

    def close(self) -> None:
        """Write the results so far into `out`. Events of windows that are still open stay in its journal."""
        # The lock goes first, so that the last scrape can have it.
        with self._owned, self.lock:
            if not self._stopped:
                self.finish(keep_journal=True)

    def release(self) -> None:
        """Let go of the files and the port without writing results, as a killed process would."""
        with self._owned, self.lock:
            self._stopped = self._stopped or "it has been closed"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._stopped:
            raise DriftsimError(f"this deployment has stopped: {self._stopped}")

    @contextmanager
    def _working(self) -> Iterator[None]:
        """After a fault half-way through a window, only the journal can be trusted."""
        try:
            yield
        except BaseException as error:
            kept = " All that it was given is in its journal, and opening it again carries on."
            self._stopped = f"{str(error) or type(error).__name__}.{kept * bool(self._folder)}"
            if isinstance(error, DriftsimError) and self._folder:
                raise DriftsimError(self._stopped) from error.__cause__
            raise
