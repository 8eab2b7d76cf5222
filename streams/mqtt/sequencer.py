"""From messages in any order, any number of times, to each window once and in order."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from driftsim.streams.mqtt.messages import End, Rejected
from driftsim.streams.mqtt.payload import Part, join
from driftsim.streams.mqtt.recent_edges import RecentEdges
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

ROOM = 512 * 2**20
"""The memory that waiting messages may take, which also bounds one snapshot."""
MOST_EARLY = 1000


@dataclass(frozen=True)
class Binding:
    """What a stream's first window settles for all of it."""

    run: str
    score_from: int


@dataclass(frozen=True, eq=False)
class Delivery:
    """A snapshot. The windows between the previous one and it are empty."""

    snapshot: Snapshot
    size: int
    stored: list[int]
    """Its messages' numbers in the inbox."""
    arrived: float = field(default_factory=monotonic)


@dataclass(eq=False)
class _Waiting:
    latest: Part
    parts: dict[int, Part] = field(default_factory=dict)
    size: int = 0


class Sequencer:
    """It does no I/O and takes no lock. `complain` hears of each message that was not simply next."""

    def __init__(
        self,
        timeline: Timeline,
        target: int,
        wanted: int,
        binding: Binding | None,
        max_gap: int,
        complain: Callable[[str, str], None],
        recent: RecentEdges,
    ) -> None:
        self._timeline, self._target, self._max_gap, self._complain = timeline, target, max_gap, complain
        self.wanted, self.binding = wanted, binding
        """The first window that has not been received."""
        self.ready: deque[Delivery] = deque()
        self.early: dict[tuple[str, int], _Waiting] = {}
        self.size = 0
        self.end: int | None = None
        self.end_is_guess = False
        """The end is only that of the latest window received, whose date may have been mistyped."""
        self.recent = recent

    @property
    def ended(self) -> bool:
        return self.end is not None and self.wanted >= self.end

    def take(self) -> Delivery:
        delivery = self.ready.popleft()
        self.size -= delivery.size
        return delivery

    def held(self) -> set[int]:
        """The inbox's numbers of the messages that wait here."""
        early = {part.stored for waiting in self.early.values() for part in waiting.parts.values()}
        return early.union(*(delivery.stored for delivery in self.ready))

    def offer(self, message: Part | End) -> None:
        if self.binding and message.run != self.binding.run:
            theirs, ours = (f"run {run!r}" if run else "no run id" for run in (message.run, self.binding.run))
            raise Rejected("other_run", f"it has {theirs}, and this stream has {ours}")
        if isinstance(message, End):
            return self._close(message)
        index = message.snapshot.index
        if index < self._target:
            raise Rejected(
                "source_period",
                f"{self._name(index)} is before the model's first, {self._name(self._target)}",
            )
        if index < self.wanted:
            if new := self.recent.new_in(message.snapshot):
                raise Rejected("late", f"{self._name(index)} is closed. Edges left out of it: {new:,}")
            raise Rejected("duplicate", f"{self._name(index)} has come before")
        if self.ended:
            raise Rejected("other_run", f"{self._name(index)} comes after the end marker")
        again = self._keep(message)
        self._release(message.run)
        if index >= self.wanted and again:
            raise Rejected("duplicate", f"{self._name(index)} is already waiting")
        if index >= self.wanted and not self._follows(message):
            raise Rejected("gap", self._advice(message))

    def _name(self, index: int) -> str:
        return f"window {index} ({self._timeline.label(self._timeline.start(index))})"

    def _missing(self, part: Part) -> int:
        return part.snapshot.index - part.empty_before - self.wanted

    def _follows(self, part: Part) -> bool:
        """A sender with a run id can send again, so its windows are never assumed to be empty."""
        return self._missing(part) <= (0 if part.run else self._max_gap)

    def _advice(self, part: Part) -> str:
        index = part.snapshot.index
        problem = f"{self._name(index)} waits for {self._name(self.wanted)}"
        if part.run:
            return problem
        cure = f'{problem}. Send what is missing, or if it is empty, send {index} again with "empty_before": '
        cure += str(index - self.wanted)
        return cure if self.binding else f'{cure}. If it is unknown, add "score_from": {index} as well'

    def _close(self, end: End) -> None:
        if not (self.binding or any(run == end.run == "" for run, _ in self.early)):
            raise Rejected("other_run", "an end marker, before any window of a stream")
        latest = max((index + 1 for _, index in self.early), default=self.wanted)
        self.end, self.end_is_guess = latest if end.window is None else end.window, end.window is None
        if not self.ended:
            raise Rejected("gap", f"the end marker waits for {self._name(self.wanted)}")

    def _keep(self, part: Part) -> bool:
        """Hold a part until its turn. Return whether it had come before."""
        key, size = (part.run, part.snapshot.index), part.size
        if key in self.early and self.early[key].latest.of != part.of:
            self._drop(key)
        waiting = self.early.get(key) or _Waiting(part)
        before = waiting.parts.get(part.number)
        size -= before.size if before else 0
        if waiting.size + size > ROOM:
            self._drop(key)
            raise Rejected("oversized", f"the parts of {self._name(key[1])} pass {ROOM:,} bytes")
        while self.size + size > ROOM or (key not in self.early and len(self.early) >= MOST_EARLY):
            # The window whose turn it is takes room from early ones, or they could block it for ever.
            furthest = max(self.early.keys() - {key}, key=lambda other: other[1], default=None)
            if furthest is None or not self._follows(part):
                raise Rejected("overflow", f"no room for {self._name(key[1])}: it must be sent again")
            self._drop(furthest)
            self._complain("overflow", f"no room for {self._name(furthest[1])}: it must be sent again")
        waiting.latest, waiting.parts[part.number] = part, part
        waiting.size += size
        self.early[key] = waiting
        self.size += size
        return before is not None

    def _drop(self, key: tuple[str, int]) -> None:
        if key in self.early:
            self.size -= self.early.pop(key).size

    def _release(self, run: str) -> None:
        while key := min((key for key in self.early if key[0] == run), default=None):
            waiting, index = self.early[key], key[1]
            part = waiting.latest
            if len(waiting.parts) < part.of or not self._follows(part):
                return
            if (missing := self._missing(part)) > 0:
                self._complain("gap", f"--max-gap takes {missing} as empty, from {self._name(self.wanted)}")
            del self.early[key]
            if not self.binding:
                self.binding = Binding(run, max(part.score_from or 0, self._target))
                for other in [other for other in self.early if other[0] != run]:
                    self._drop(other)
            snapshot = join([part.snapshot for part in waiting.parts.values()])
            self.ready.append(
                Delivery(snapshot, waiting.size, [part.stored for part in waiting.parts.values()])
            )
            self.recent.add(snapshot)
            self.wanted = index + 1
