"""Feed a deployment with raw events, and close its windows by the clock or at the end marker."""

import json
import time
from collections import Counter
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from driftsim.simulator.engine.shipping import lateness_in_time
from driftsim.simulator.live.clock import WallClock
from driftsim.simulator.live.feeder import Feeder
from driftsim.simulator.live.stopping import Stop
from driftsim.streams.mqtt.consumer import Expected
from driftsim.streams.mqtt.event_consumer import Batch, EventConsumer
from driftsim.streams.mqtt.inbox import FACTS
from driftsim.streams.spacing import covered_until
from driftsim.streams.windower import REACH
from driftsim.streams.zones import DAY

RECENT = 32
"""So many of the latest times show how finely times are written, and so where the stream ends."""
NAMED = {
    "late": "events for a window that is closed. The first that is open is {index} ({start})",
    "source_period": "events from before the model's source period ends",
    "duplicate": "events with an id that has come before",
    "malformed": "events with a time that is out of range",
}


class EventFeeder(Feeder):
    consumer: EventConsumer

    def _open(self, expected: Expected) -> None:
        self.consumer = EventConsumer(expected, self._inbox, self._deployment.window.index, self._say)
        self._windower, facts = self._deployment.pipeline.windower, self._inbox.facts
        self._lateness = lateness_in_time(self._options.lateness, self._deployment.model)
        self._clock = WallClock(self._lateness, **facts.get("clock", {}))
        self._recent = np.array(facts.get("recent", ()), np.float64)
        self._saved: dict[str, Any] | None = None

    @property
    def ended(self) -> bool:
        return self.consumer.ended and self._deployment.window.end > self._end()

    def save(self) -> None:
        if (facts := self._facts()) != self._saved:
            self._inbox.save(facts)
            self._saved = facts

    def rejected(self) -> Counter[str]:
        counts = self.consumer.rejected.copy()
        counts.update(self._refused())
        return counts

    def _facts(self) -> dict[str, Any]:
        return self.consumer.facts() | {"clock": self._clock.facts(), "recent": self._recent.tolist()}

    def _refused(self) -> dict[str, int]:
        """The events that the windower has left out, by our reasons."""
        counts = self._windower.counts
        return {
            "late": counts["late"] - counts["source_period"],
            "source_period": counts["source_period"],
            "duplicate": counts["duplicate"],
            "malformed": counts["out_of_range"],
        }

    def _work(self, timeout: float, stop: Stop) -> None:
        consumer, end, lateness = self.consumer, self._deployment.window.end, self._lateness
        if not consumer.ended and (batch := consumer.take(timeout, lambda latest: latest - lateness >= end)):
            self._add(self._without_future(batch))
        if consumer.ended:
            self._advance(self._end(), stop)
            return
        due = self._clock.reached(time.time(), consumer.connected_at) >= self._deployment.window.end
        if due and (now := consumer.caught_up()):
            until = self._clock.reached(now, consumer.connected_at)
            if until >= self._deployment.window.end:
                self._clock.heard = now
                self._advance(until, stop)

    def _drain(self) -> bool:
        self._work(0, Stop())
        return bool(self.consumer.backlog)

    def _without_future(self, batch: Batch) -> Batch:
        """One sender whose calendar is wrong would otherwise make all the others late, for years."""
        reach = max(REACH * self._deployment.model.timeline.width.length, DAY) + self._lateness
        if self._clock.behind is None or (kept := batch.events.time <= batch.arrived + reach).all():
            return batch
        self.consumer.complain("malformed", "events dated far in the future", int((~kept).sum()))
        return replace(
            batch, events=batch.events.take(kept), ids=batch.ids and list(compress(batch.ids, kept))
        )

    def _add(self, batch: Batch) -> None:
        deployment, times, before = self._deployment, batch.events.time, self._refused()
        window, timeline = deployment.window, deployment.model.timeline
        in_time = times[times >= window.start]
        self._recent = np.unique(np.concatenate([self._recent, in_time]))[-RECENT:]
        deployment.add_columns(batch.events, batch.ids, {FACTS: json.dumps(self._facts())})
        if timeline.axis == "dates":
            self._clock.observe(in_time, batch.arrived, self._windower.latest)
        for reason, count in self._refused().items():
            if count > before[reason]:
                detail = NAMED[reason].format(index=window.index, start=timeline.label(window.start))
                self.consumer.name_fault(reason, detail, self.rejected()[reason])
        if deployment.window.index != window.index:
            self._closed()
            self._lag = time.time() - batch.arrived

    def _advance(self, until: float, stop: Stop) -> None:
        if self._deployment.window.end <= until:
            # After a restart, the messages before this point must not be read as if they came after it.
            self.save()
        while not stop.asked and (end := self._deployment.window.end) <= until:
            self._deployment.advance(end)
            self._closed()

    def _closed(self) -> None:
        self.consumer.index = self._deployment.window.index
        self.consumer.report()
        if self._deployment.pipeline.totals.windows or self._windower.waiting:
            self._between_windows()

    def _end(self) -> float:
        """Unless the end marker says, as for a file: a partly covered last window is left out."""
        assert self.consumer.end
        if self.consumer.end["time"] is None:
            timeline, latest = self._deployment.model.timeline, self._windower.latest
            times = self._recent[self._recent <= latest]
            if not len(times):
                end = latest
            elif timeline.width.kind == "steps" and not np.any(times % 1):
                end = timeline.start(int(timeline.index(times[-1])) + 1)
            else:
                end = covered_until(times, timeline.zone)
            self.consumer.end = self.consumer.end | {"time": float(end)}
        return self.consumer.end["time"]

    def _left_over(self) -> list[str]:
        if not (waiting := self._windower.waiting):
            return []
        if self.ended:
            return [
                f"Events in a partly covered last window, or dated far past the rest, left out: {waiting:,}."
            ]
        return [f"Events that wait in the journal for their window to close: {waiting:,}."]
