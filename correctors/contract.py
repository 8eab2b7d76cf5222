"""What a corrector is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import frozen, window_rng
from driftsim.streams.tokens.context import Context

Marginal = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Window:
    """All that is known of a window before its snapshot arrives. Every array is read-only.

    For the generator, the D slots are those of a token. For a link predictor they are segments of pairs,
    sorted by how long ago they last linked, and there are no centres: P is 0.
    """

    index: int
    """Counted from the stream's first snapshot. It skips windows whose pool is empty."""
    start: float
    end: float
    part: str
    """`training`, `stopping` or `calibration` in the source period, then `target`."""
    forecast: Marginal
    """(D,) the uncorrected generator's marginals, or the predictor's mean probability in each segment."""
    context: Context
    covariates: NDArray[np.float64]
    """(C,) the columns of the covariates file for this window; empty without one."""
    seed: int
    centres: NDArray[np.object_] = field(default_factory=lambda: frozen(np.empty(0, object)))
    """(P,) the centres' ids, in the order of the rows of `context` and of the tokens."""
    pairs: NDArray[np.float64] | None = None
    """(D,) how many pairs each segment holds. None for the generator."""

    @classmethod
    def for_links(
        cls,
        index: int,
        start: float,
        end: float,
        part: str,
        forecast: Marginal,
        pairs: NDArray,
        covariates: NDArray[np.float64],
        seed: int,
    ) -> "Window":
        nobody = Context(frozen(np.zeros((0, len(forecast)), np.uint16)), 1, frozen(np.zeros((0, 0), "f")))
        counts = frozen(np.asarray(pairs, float))
        return cls(index, start, end, part, frozen(forecast), nobody, frozen(covariates), seed, pairs=counts)

    @property
    def in_sample(self) -> bool:
        """Whether the model was fitted on this window, which flatters its forecast."""
        return self.part in ("training", "stopping")

    @property
    def pool_size(self) -> int:
        """The number of centres, or for a link predictor the number of pairs."""
        return len(self.context) if self.pairs is None else int(self.pairs.sum())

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
    """(D,) the mean of the tokens, or the share of each segment's pairs that linked."""
    examples: Any = None
    """For a corrector that adapts a link predictor: what that predictor trains on, from this window."""

    @classmethod
    def for_links(cls, window: Window, marginal: Marginal, examples: Any = None) -> "Observation":
        return cls(window, frozen(np.zeros((0, len(marginal)), bool)), frozen(marginal), examples)

    @property
    def histories(self) -> NDArray[np.bool_]:
        """(P, L, D), oldest first."""
        return self.window.context.histories


class Corrector:
    """Names the marginals at which the generator or a link predictor should aim, from the past alone.

    For each window the engine calls `predict`, reveals the snapshot, and calls `update`. Three
    further methods are used if a corrector has them:

    - `adapt(model, observation)` changes a private copy of the model, after each `update`
      in the target period.
    - `state()` returns a dict of arrays and `restore(state)` takes it back. They let a resumed run
      skip replaying the earlier observations.
    """

    reaims: ClassVar[bool] = True
    """False for a corrector that names no target, so that its model is used as it is."""

    def predict(self, window: Window) -> Marginal:
        """Values in [0, 1]: (D,) for the whole pool, or (P, D) for each centre."""
        return window.forecast

    def update(self, observation: Observation) -> None:
        """Take in a revealed window."""
