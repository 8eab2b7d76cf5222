"""Hypothesis strategies for streams of tokens."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from driftsim.correctors.contract import Observation, Window
from driftsim.streams.arrays import frozen
from driftsim.streams.synthetic.edges import ORIGIN
from driftsim.streams.timeline import DAY
from driftsim.streams.tokens.context import Context, pool_features
from driftsim.streams.tokens.layout import Layout
from driftsim.streams.tokens.settings import TokenSettings

POOL = 8
LONGEST = 40
DEFAULTS = TokenSettings()
Step = tuple[int, int]
"""A window: how many of the pool's centres are active, and a seed for their tokens (0: every slot on)."""


@cache
def _tokens(step: Step, nodes: int) -> NDArray[np.bool_]:
    (active, pattern), layout = step, Layout(nodes)
    tokens = np.random.default_rng(pattern).random((POOL, layout.slots)) < (0.6 if pattern else 1)
    tokens[:, 0] = np.arange(POOL) < active
    tokens[:, : layout.nodes] &= tokens[:, :1]
    tokens[:, layout.spokes] = tokens[:, layout.contacts]
    return frozen(tokens & layout.possible(tokens))


@dataclass(frozen=True)
class Stream:
    """A whole stream, as a factory gets it. It also acts as its (windows, D) array of marginals."""

    steps: tuple[Step, ...]
    source: int = 0
    """The number of windows before the target period."""
    nodes: int = field(default=DEFAULTS.nodes, repr=False)
    covariates: int = field(default=0, repr=False)

    @cached_property
    def tokens(self) -> NDArray[np.bool_]:
        """(windows, P, D)"""
        return frozen(np.array([_tokens(step, self.nodes) for step in self.steps]))

    @cached_property
    def marginals(self) -> NDArray[np.float64]:
        """(windows, D); row t is window t."""
        return frozen(self.tokens.mean(1))

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, key: Any) -> Any:
        return self.marginals[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.array(self.marginals, dtype)

    def observations(self, seed: int = 0) -> Iterator[Observation]:
        """Daily windows. Each is a copy, from which no later one can be reached."""
        packed, forecast = np.zeros(self.tokens.shape[1:], np.uint16), np.full(self.tokens.shape[2], 0.25)
        for index, (tokens, marginal) in enumerate(zip(self.tokens, self.marginals, strict=True)):
            start, left = ORIGIN + index * DAY, self.source - index
            part = "target" if left <= 0 else {1: "calibration", 2: "stopping"}.get(left, "training")
            features = pool_features(np.zeros(POOL), start, DAY)
            context = Context(frozen(packed), DEFAULTS.history, frozen(features))
            side = frozen((index % (3 + np.arange(self.covariates)) == 0).astype(float))
            window = Window(index, start, start + DAY, part, frozen(forecast), context, side, seed)
            yield Observation(window, frozen(tokens), frozen(marginal))
            packed = (packed << 1 | tokens) & np.uint16((1 << DEFAULTS.history) - 1)
            forecast = 0.05 + 0.5 * forecast + 0.3 * marginal


@dataclass(frozen=True)
class Fork:
    """Two streams that agree before window `at`."""

    first: Stream
    second: Stream
    at: int


def _steps(fewest: int, most: int) -> st.SearchStrategy[tuple[Step, ...]]:
    step = st.tuples(st.integers(0, POOL), st.integers(0, 50))
    # Left to itself hypothesis draws short lists, which would never reach a fault behind a warm-up.
    long = st.lists(step, min_size=max(fewest, 3 * most // 4), max_size=most)
    return (st.lists(step, min_size=fewest, max_size=most) | long).map(tuple)


@st.composite
def streams(
    draw: st.DrawFn,
    longest: int = LONGEST,
    most_target: int = LONGEST,
    nodes: int = DEFAULTS.nodes,
    covariates: int = 0,
) -> Stream:
    """Streams of 1 to `longest` windows, of which at most `most_target` lie in the target period."""
    steps = draw(_steps(1, longest))
    return Stream(steps, len(steps) - draw(st.integers(1, min(len(steps), most_target))), nodes, covariates)


@st.composite
def forks(draw: st.DrawFn, base: st.SearchStrategy[Stream] | None = None) -> Fork:
    """Only the future varies: window `at` always differs, and the later ones may, in content and number."""
    stream = draw(streams() if base is None else base)
    *past, (active, _) = stream.steps
    other = (draw(st.integers(0, POOL).filter(lambda count: count != active)), draw(st.integers(0, 50)))
    first = replace(stream, steps=(*stream.steps, *draw(_steps(0, 12))))
    return Fork(first, replace(stream, steps=(*past, other, *draw(_steps(0, 12)))), len(past))
