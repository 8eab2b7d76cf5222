"""When the wall clock may close a window, which is only on a stream that runs in real time."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

SLACK = 60.0
"""An event is fresh if it arrives within the lateness and so many seconds of its own time."""
GRACE = 2.0
"""Seconds for the way from a sender to the broker, so that a stream needs no lateness for that alone."""
SETTLE = 3.0
"""The least seconds after a connection in which other senders may come back too."""


@dataclass
class WallClock:
    """It reads no clock itself. All its times are Unix seconds."""

    lateness: float
    newest: float | None = None
    """The latest time of an event that is believed."""
    behind: float | None = None
    """How long that event took to come, or None if it was not fresh."""
    replayed: bool = False
    """Whether old data have ever come."""
    heard: float = 0.0
    """When the stream was last known to be up to date."""

    def facts(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "lateness"}

    def observe(self, times: NDArray[np.float64], arrived: float, believed: float) -> None:
        """`believed` is the windower's latest time, which a stray date does not move."""
        oldest_fresh = arrived - self.lateness - SLACK
        if self.newest is not None and self.newest > believed and (times < oldest_fresh).any():
            self.newest = self.behind = None
        if self.newest is not None:
            times = times[times > self.newest]
        self.replayed |= bool((times < oldest_fresh).any())
        # One of today's dates among old ones is a slip. Among no others, it is the stream starting.
        times = times[times <= (believed if self.replayed else max(believed, arrived + SLACK))]
        if len(times):
            self.newest = float(times.max())
            fresh = oldest_fresh <= self.newest <= arrived + SLACK
            self.behind = min(max(arrived - self.newest, 0.0), SLACK) if fresh else None
            self.heard = arrived if fresh else self.heard

    def reached(self, now: float, connected_at: float) -> float:
        """The time before which no more events are to be expected.

        Senders back off from a broker that is away, so after a reconnection they get as long again.
        """
        if self.behind is None or not connected_at:
            return -math.inf
        if now < connected_at + SETTLE + max(connected_at - self.heard, 0.0):
            return -math.inf
        return now - self.lateness - self.behind - GRACE
