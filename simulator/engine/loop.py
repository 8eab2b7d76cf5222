"""The one loop, for warm-up, scoring and resuming. It does no I/O: snapshots go in, and records come out."""

from collections.abc import Iterator, Sequence
from typing import Any

from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.engine.task import Record, Span, Task
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import Timeline


class Engine:
    def __init__(
        self, tasks: Sequence[Task], timeline: Timeline, period: SourcePeriod, watch: Stopwatch
    ) -> None:
        self.tasks = {task.name: task for task in tasks}
        self._timeline, self._period, self._watch = timeline, period, watch
        self.span = self._span(0)
        """The window whose snapshot comes next."""
        self.committed = False

    def predict(self, scored: bool = True) -> None:
        """Steps 1 and 2 of the next window, once. They run when it closes, or when a question needs them."""
        if self.committed:
            return
        self.committed = True
        for task in self._timed():
            task.open(self.span)
        for task in self._timed():
            task.commit(scored)

    def step(self, snapshot: Snapshot, scored: bool, **shared: Any) -> Record:
        if snapshot.index != self.span.index:
            raise ValueError(f"window {self.span.index} comes next, not {snapshot.index}")
        self.predict(scored)
        record = Record(self.span, scored, shared=shared)
        for task in self._timed():
            task.reveal(snapshot, record)
        for task in self._timed():
            task.learn(snapshot)
        self.span, self.committed = self._span(snapshot.index + 1), False
        return record

    @property
    def failures(self) -> dict[str, str]:
        return {name: failure for task in self.tasks.values() for name, failure in task.failures.items()}

    def _span(self, index: int) -> Span:
        start, end = self._timeline.starts([index, index + 1]).tolist()
        return Span(index, start, end, self._period.part(index))

    def _timed(self) -> Iterator[Task]:
        for name, task in self.tasks.items():
            with self._watch(name if self.span.part == "target" else "warm_up"):
                yield task
