"""What a corrector is given, and what it gives back."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import window_rng
from driftsim.streams.tokens.context import Context

Marginal = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Window:
    """All that is known of a window before its snapshot arrives. Every array is read-only."""

    index: int
    """Counted from the stream's first snapshot. It skips windows whose pool is empty."""
    start: float
    end: float
    part: str
    """`training`, `stopping` or `calibration` in the source period, then `target`."""
    forecast: Marginal
    """(D,) the marginals of the uncorrected generator."""
    context: Context
    covariates: NDArray[np.float64]
    """(C,) the columns of the covariates file for this window; empty without one."""
    seed: int

    @property
    def in_sample(self) -> bool:
        """Whether the generator was fitted on this window, which flatters its forecast."""
        return self.part in ("training", "stopping")

    @property
    def pool_size(self) -> int:
        return len(self.context)

    def rng(self) -> np.random.Generator:
        """Random numbers fixed by the run's seed and this window. Each call starts them afresh."""
        return window_rng(self.seed, self.index, "corrector")


@dataclass(frozen=True, eq=False)
class Observation:
    """A window once it is revealed."""

    window: Window
    tokens: NDArray[np.bool_]
    """(P, D)"""
    marginal: Marginal
    """(D,) the mean of the tokens."""

    @property
    def histories(self) -> NDArray[np.bool_]:
        """(P, L, D), oldest first."""
        return self.window.context.histories


class Corrector:
    """Names the marginals at which the generator should aim, from the past alone.

    For each window the engine calls `predict`, reveals the snapshot, and calls `update`. Three
    further methods are used if a corrector has them:

    - `adapt(generator, observation)` changes a private copy of the generator, after each `update`
      in the target period.
    - `state()` returns a dict of arrays and `restore(state)` takes it back. They let a resumed run
      skip replaying the earlier observations.
    """

    reaims: ClassVar[bool] = True
    """False for a corrector that names no target, so that its generator is sampled as it is."""

    def predict(self, window: Window) -> Marginal:
        """(D,) values in [0, 1]."""
        return window.forecast

    def update(self, observation: Observation) -> None:
        """Take in a revealed window."""
