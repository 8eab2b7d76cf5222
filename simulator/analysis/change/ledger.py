"""Each node's, category's or group's events and errors, summed in a bounded number of blocks of windows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.analysis.change.memory import Keys
from driftsim.streams.arrays import Floats, run_starts

EVENTS, ERROR, SCORED = range(3)
MOST_KEPT, MOST_WAITING = 20_000, 1_000_000


@dataclass(frozen=True, eq=False)
class Block:
    keys: Keys
    names: NDArray[np.object_]
    sums: Floats
    """(3, keys) events, the sum of the prediction errors, and how many errors that is."""
    missed: float = 0.0
    """The most events that a name can have had without being counted."""

    @classmethod
    def joined(cls, blocks: list["Block"], most: int = MOST_KEPT) -> "Block":
        """With the `most` busiest names, in order of key."""
        if not (filled := [block for block in blocks if len(block.keys)]):
            return cls(np.empty(0, np.uint64), np.empty(0, object), np.empty((3, 0)))
        keys = np.concatenate([block.keys for block in filled])
        order = keys.argsort()
        starts = run_starts(keys[order])
        # By `bincount`, which adds in the order of the windows, however the sort broke its ties.
        places = np.empty(len(keys), np.int64)
        places[order] = np.arange(len(starts)).repeat(np.diff(starts, append=len(keys)))
        parts = np.hstack([block.sums for block in filled])
        sums = np.array([np.bincount(places, row) for row in parts], float)
        least = np.partition(sums[EVENTS], -most - 1)[-most - 1] if len(starts) > most else 0.0
        kept = sums[EVENTS] > least
        rows = order[starts[kept]]
        names = np.concatenate([block.names for block in filled])[rows]
        return cls(keys[rows], names, sums[:, kept], least + sum(block.missed for block in filled))


class Ledger:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._waiting: list[Block] = []

    def add(self, window: Block) -> None:
        self._waiting.append(window)
        if len(self._waiting) > 64 or sum(len(block.keys) for block in self._waiting) > MOST_WAITING:
            self._waiting = [Block.joined(self._waiting, 4 * MOST_KEPT)]

    def close(self) -> None:
        self.blocks.append(Block.joined(self._waiting))
        self._waiting = []

    def halve(self, first: int) -> None:
        """Join the blocks from `first` on in twos."""
        later = range(first, len(self.blocks), 2)
        self.blocks[first:] = [Block.joined(self.blocks[at : at + 2]) for at in later]

    def table(self) -> tuple[NDArray[np.object_], Floats]:
        """The busiest names, and their (3, names, blocks) sums."""
        whole = Block.joined(self.blocks)
        sums = np.zeros((3, len(whole.keys), len(self.blocks)))
        for column, block in enumerate(self.blocks):
            _, rows, own = np.intersect1d(whole.keys, block.keys, assume_unique=True, return_indices=True)
            sums[:, rows, column] = block.sums[:, own]
        return whole.names, sums
