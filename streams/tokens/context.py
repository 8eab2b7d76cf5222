"""What a generator may know about each centre before a window is revealed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import sealed
from driftsim.streams.timeline import DAY
from driftsim.streams.tokens.traces import EVENTS, NODE, PAIR

WEEKDAYS = slice(-7, None)
PLACE_INPUTS = (*(f"pair: {name}" for name in PAIR), *(f"node: {name}" for name in NODE), "events known")
"""The last axis of `Context.places`."""
NEEDS_EVENTS = np.array([name.endswith((*EVENTS, "events known")) for name in PLACE_INPUTS])
"""Which of them are zero for a stream of bare edges."""
BY_CENTRE = ("packed", "features", "places", "ties")


@dataclass(frozen=True, eq=False)
class Context:
    packed: NDArray[np.uint16]
    """(P, D) each slot's history; bit k is the snapshot k + 1 windows ago."""
    length: int
    features: NDArray[np.float32]
    """(P, F) each centre's recent degree, then 8 harmonics of the time of day and the 7 weekdays."""
    places: NDArray[np.float32] | None = None
    """(P, N, C) log(1 + sum) for the node in each place and for its tie to the centre. Zero if it is free."""
    ties: NDArray[np.uint16] | None = None
    """(P, links) like `packed` for the edges between contacts, but whether or not the centre met both."""

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, rows: NDArray | slice) -> "Context":
        return replace(self, **{name: array[rows] for name, array in self._arrays().items()})

    @cached_property
    def histories(self) -> NDArray[np.bool_]:
        """(P, L, D) the earlier tokens over each roster, oldest first."""
        narrow: type[np.unsignedinteger] = np.uint8 if self.length <= 8 else np.uint16
        ages = (1 << np.arange(self.length)[::-1, None]).astype(narrow)
        return sealed((self.packed.astype(narrow)[:, None, :] & ages) != 0)

    @staticmethod
    def join(parts: Sequence["Context"]) -> "Context":
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in parts[0]._arrays()
        }
        return replace(parts[0], **joined)

    def _arrays(self) -> dict:
        return {name: array for name in BY_CENTRE if (array := getattr(self, name)) is not None}


def pool_features(degrees: NDArray[np.floating], start: float, seconds: float | None) -> NDArray[np.float32]:
    """`Context.features`, for a window that starts at this local time.

    The calendar's are zero where a window of `seconds` spans their whole cycle.
    """
    features = np.zeros((len(degrees), 16), np.float32)
    features[:, 0] = np.log1p(degrees) / 2
    if seconds is not None and seconds < DAY:
        angles = 2 * np.pi * np.arange(1, 5) * (start % DAY) / DAY
        features[:, 1:9] = np.concatenate([np.sin(angles), np.cos(angles)])
    if seconds is not None and seconds < 7 * DAY:
        features[:, 9 + int(start // DAY) % 7] = 1
    return features
