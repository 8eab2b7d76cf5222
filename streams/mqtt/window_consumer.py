"""A consumer of whole windows, which it gives out once each and in order."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any

from driftsim.streams.mqtt.client import Message, Say
from driftsim.streams.mqtt.consumer import Consumer, Expected
from driftsim.streams.mqtt.inbox import Inbox, Stored
from driftsim.streams.mqtt.messages import End, Rejected
from driftsim.streams.mqtt.payload import decode
from driftsim.streams.mqtt.recent_edges import RecentEdges
from driftsim.streams.mqtt.sequencer import ROOM, Binding, Delivery, Sequencer

REPORT_EVERY = 16
"""Windows between two cursors, while more are waiting."""
READ_AHEAD = ROOM // 8
"""Past this many bytes of windows that wait to be scored, later messages stay on disk."""
END_PATIENCE = 3.0
"""Seconds for which an end marker that names no window waits for missing ones."""


class WindowConsumer(Consumer):
    """`take` each delivery, and say when its windows are `scored`."""

    def __init__(self, expected: Expected, inbox: Inbox, index: int, max_gap: int, say: Say) -> None:
        super().__init__(expected, inbox, index, say)
        facts, self._reading_again = inbox.facts, True
        binding = Binding(*facts["binding"]) if facts.get("binding") else None
        recent = RecentEdges(inbox.window_edges())
        self.sequencer = Sequencer(
            expected.timeline, expected.target, index, binding, max_gap, self._complain_once, recent
        )
        # What is still there of the messages that were read waits for its turn, and has been counted.
        number = 0
        while held := [message for message in inbox.after(number) if message.number <= self.read]:
            for message in held:
                with suppress(Rejected):
                    self._offer(message)
            number = held[-1].number
        self.sequencer.end, self.sequencer.end_is_guess = facts.get("end"), facts.get("end_is_guess", False)
        self._reading_again, self._reported, self._asked_for = False, index, -1
        self._scoring: Delivery | None = None
        self._moved, self._saved_index = monotonic(), index

    @property
    def run(self) -> str | None:
        return binding.run if (binding := self.sequencer.binding) else None

    @property
    def ended(self) -> bool:
        return self.sequencer.ended

    @property
    def wanted(self) -> int:
        return self.sequencer.wanted

    @property
    def exhausted(self) -> bool:
        with self._changed:
            return self.ended and not self.sequencer.ready

    def take(self, timeout: float) -> Delivery | None:
        self.link.check()
        sequencer = self.sequencer
        with self._changed:
            self._read()
            self._changed.wait_for(lambda: sequencer.ready or sequencer.ended, timeout)
            if sequencer.end_is_guess and monotonic() - self._moved > END_PATIENCE:
                sequencer.end = min(sequencer.end or 0, sequencer.wanted)
            self._scoring = sequencer.take() if sequencer.ready else None
        if sequencer.recent.changes:
            self.save()
        return self._scoring

    def scored(self, index: int) -> None:
        """Every window before `index` is in the journal."""
        self.index = index
        if index >= min(self.wanted, self._reported + REPORT_EVERY):
            self._reported = index
            self.report()

    def facts(self) -> dict[str, Any]:
        sequencer = self.sequencer
        binding = sequencer.binding and [sequencer.binding.run, sequencer.binding.score_from]
        return super().facts() | {
            "binding": binding,
            "end": sequencer.end,
            "end_is_guess": sequencer.end_is_guess,
        }

    def save(self) -> None:
        """Note what has been read, and remove the messages that are no longer needed."""
        with self._changed:
            facts, recent = self.facts(), self.sequencer.recent
            if facts != self._inbox.facts or self.index != self._saved_index or recent.changes:
                scoring = self._scoring
                unscored = scoring.stored if scoring and scoring.snapshot.index >= self.index else ()
                self._inbox.save(facts, self.sequencer.held().union(unscored), recent.changes)
                recent.changes, self._saved_index = {}, self.index

    def received(self, messages: Sequence[Message]) -> None:
        with self._changed:
            super().received(messages)
            self._read()

    def _read(self) -> None:
        sequencer = self.sequencer
        while self.backlog and not (self._sealed or (sequencer.ready and sequencer.size > READ_AHEAD)):
            before = sequencer.wanted, sequencer.end
            try:
                self._offer(self._next())
            except Rejected as rejected:
                self.complain(rejected.reason, str(rejected))
                if rejected.reason == "gap" and self._asked_for != sequencer.wanted:
                    self._asked_for = sequencer.wanted
                    self._request()
            if before != (sequencer.wanted, sequencer.end):
                self._moved = monotonic()

    def _offer(self, message: Stored) -> None:
        expected = self._expected
        read = decode(self._payload(message), expected.timeline, expected.written, expected.hold_out)
        self.sequencer.offer(read if isinstance(read, End) else replace(read, stored=message.number))

    def _complain_once(self, reason: str, detail: str) -> None:
        if not self._reading_again:
            self.complain(reason, detail)
