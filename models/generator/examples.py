"""Tokens with their contexts, gathered for training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import window_rng
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import DAY
from driftsim.streams.tokens.context import WEEKDAYS, Context
from driftsim.streams.tokens.tokeniser import Tokeniser

MOST_SLOTS = 40_000_000
# With fewer, a generator takes what happened on one Tuesday for what Tuesdays are like.
FEWEST_WEEKS = 8


@dataclass(frozen=True, eq=False)
class Examples:
    context: Context
    tokens: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, rows: NDArray | slice) -> "Examples":
        return Examples(self.context[rows], self.tokens[rows])

    def draw(self, count: int, rng: np.random.Generator) -> "Examples":
        return self[rng.integers(len(self), size=count)]

    @staticmethod
    def join(parts: Sequence["Examples"]) -> "Examples":
        tokens = np.concatenate([part.tokens for part in parts])
        return Examples(Context.join([part.context for part in parts]), tokens)


def gather(
    snapshots: Sequence[Snapshot], period: SourcePeriod, tokeniser: Tokeniser, seed: int
) -> dict[str, Examples]:
    """The examples of each part that has any. Long streams are thinned evenly to bound memory."""
    busy = max(1, sum(len(snapshot.edges) > 0 for snapshot in snapshots))
    most = max(1, MOST_SLOTS // (tokeniser.layout.slots * busy))
    parts: dict[str, list[Examples]] = {}
    for index, pool, tokens in tokeniser.tokenise(snapshots):
        rows = window_rng(seed, index, "examples").permutation(len(pool))[:most]
        parts.setdefault(period.part(index), []).append(Examples(pool.context, tokens)[rows])
    joined = {part: Examples.join(examples) for part, examples in parts.items()}
    if snapshots[period.stopping].start - snapshots[0].start < FEWEST_WEEKS * 7 * DAY:
        for examples in joined.values():
            examples.context.features[:, WEEKDAYS] = 0
    return joined
