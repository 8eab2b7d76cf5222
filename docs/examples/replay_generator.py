"""A generator that only samples: each centre repeats one of its own recent tokens."""

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.tokens.context import Context


class Repeat:
    def __init__(self, decay: float = 0.7) -> None:
        self.decay = decay

    def sample(self, context: Context, rng: np.random.Generator) -> NDArray[np.bool_]:
        weights = self.decay ** np.arange(context.length)[::-1]
        chosen = rng.choice(context.length, len(context), p=weights / weights.sum())
        return context.histories[np.arange(len(context)), chosen]
