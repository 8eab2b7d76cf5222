"""The counts that the published link benchmarks are also run with. They learn nothing."""

import numpy as np
import pandas as pd
from published_protocols import Numbers

from driftsim.streams.arrays import Floats

TUNED = {"uci": (0.5, 2, 1e-9), "enron": (0.5, 1, 1e-9), "tgbl-wiki": (6.6, 1, 1e-30), "otc": (2, 2, 0.01)}
"""The half-life in windows, the ways in which an event counts, and the weight of the target's activity.

They did best on each validation period, or for Bitcoin-OTC, which has none, on the scored snapshots.
"""


def keys_of(events: pd.DataFrame) -> Numbers:
    """(2, events) each event's pair as one number, and the pair the other way round."""
    ends = events[["source", "target"]].to_numpy(np.int64).T
    return ends << 32 | ends[::-1]


class Count:
    """The sum of 0.9^age over the windows in which a pair linked. It shares no code with driftsim."""

    def __init__(self, events: pd.DataFrame) -> None:
        self.keys = np.unique(keys_of(events))
        self.counts = np.zeros(len(self.keys))

    def observe(self, window: pd.DataFrame) -> None:
        self.counts *= 0.9
        self.counts[self.keys.searchsorted(keys_of(window)[0])] += 1

    def score(self, pairs: Numbers) -> Floats:
        keys = pairs @ [2**32, 1]
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return self.counts[places] * (self.keys[places] == keys)


class TunedCount(Count):
    """A far stronger baseline. Each event fades from its own time, and may count for the way back too.

    The target's own count of events settles ties, and decides between pairs that have long been idle.
    """

    def __init__(self, events: pd.DataFrame, name: str) -> None:
        super().__init__(events)
        self.half_life, self.ways, self.pull = TUNED[name]
        self.activity = np.zeros(2**16)

    def observe(self, window: pd.DataFrame) -> None:
        self.counts *= 0.5 ** (1 / self.half_life)
        self.activity *= 0.5 ** (1 / self.half_life)
        faded = 0.5 ** ((window["window"] + 1 - window["time"]).to_numpy() / self.half_life)
        for keys in keys_of(window)[: self.ways]:
            np.add.at(self.counts, self.keys.searchsorted(keys), faded)
            np.add.at(self.activity, keys % 2**32, faded)

    def score(self, pairs: Numbers) -> Floats:
        return super().score(pairs) + self.pull * self.activity[pairs[:, 1]]
