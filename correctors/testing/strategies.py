"""Hypothesis strategies for streams of tokens and of snapshots."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from driftsim.correctors.contract import Observation, Window
from driftsim.correctors.runtime.check_settings import CheckSettings
from driftsim.streams.arrays import frozen
from driftsim.streams.columns import EventColumns
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.synthetic.edges import ORIGIN
from driftsim.streams.timeline import DAY
from driftsim.streams.tokens.context import PLACE_INPUTS, Context, pool_features
from driftsim.streams.tokens.layout import Layout
from driftsim.streams.tokens.settings import TokenSettings

POOL = 8
LONGEST = 40
DEFAULTS = TokenSettings()
Step = tuple[int, int]
"""A window: how many of the pool's centres are active, and a seed for their tokens (0: every slot on).

As a snapshot, it has three edges for each active centre, and the seed chooses them.
"""
OPENING = tuple((3 + index % 4, 4 * index + 1) for index in range(12))
"""Windows that start each of a predictor's streams: a run never fits one on less."""
SEGMENTS = np.array([20.0, 40, 80, 200, 1_000, 10_000, 1_000_000])
"""The pairs in each of a link predictor's segments."""


@cache
def _tokens(step: Step, nodes: int) -> NDArray[np.bool_]:
    (active, pattern), layout = step, Layout(nodes)
    tokens = np.random.default_rng(pattern).random((POOL, layout.slots)) < (0.6 if pattern else 1)
    tokens[:, 0] = np.arange(POOL) < active
    tokens[:, : layout.nodes] &= tokens[:, :1]
    tokens[:, layout.spokes] = tokens[:, layout.contacts]
    return frozen(tokens & layout.possible(tokens))


@lru_cache(4096)
def _snapshot(step: Step, index: int) -> Snapshot:
    (active, pattern), start = step, ORIGIN + index * DAY
    rng = np.random.default_rng(pattern)
    # Every fourth pattern reaches nodes that the opening does not have.
    pairs = np.transpose(np.triu_indices(12 if pattern % 4 == 3 else 8, 1)).astype(np.int32)
    edges = rng.permuted(rng.permutation(pairs)[: 3 * active], axis=1)
    ends = edges.repeat(rng.integers(1, 3, len(edges)), axis=0)
    events = EventColumns(
        np.array([f"n{node:02}" for node in range(12)], object),
        ends[:, 0],
        ends[:, 1],
        start + rng.integers(0, DAY, len(ends)).astype(float),
        weight=rng.integers(1, 6, len(ends)).astype(float),
        category=rng.choice(np.array(["a", "b"], object), len(ends)),
    )
    return Snapshot.of(index, start, start + DAY, events)


@dataclass(frozen=True)
class Stream:
    """A whole stream, as a factory gets it. It also acts as its (windows, D) array of marginals.

    A corrector is shown its `tokens` and `marginals`, and a link predictor its `snapshots`.
    """

    steps: tuple[Step, ...]
    source: int = 0
    """The number of windows before the target period."""
    nodes: int = field(default=DEFAULTS.nodes, repr=False)
    covariates: int = field(default=0, repr=False)

    opening: int = field(default=0, repr=False)
    """How many of the first windows are the same in every stream."""

    @property
    def drawn(self) -> tuple[Step, ...]:
        return self.steps[self.opening :]

    def redrawn(self, steps: tuple[Step, ...]) -> "Stream":
        return replace(self, steps=self.steps[: self.opening] + steps)

    def opened(self) -> "Stream":
        return replace(
            self, steps=OPENING + self.steps, source=len(OPENING) + self.source, opening=len(OPENING)
        )

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """Item t is window t."""
        return [_snapshot(step, index) for index, step in enumerate(self.steps)]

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
            places = np.bitwise_count(packed[:, : self.nodes, None]).repeat(len(PLACE_INPUTS), axis=2)
            arrays = features, np.log1p(places, dtype=np.float32), packed[:, 2 * self.nodes - 1 :]
            context = Context(frozen(packed), DEFAULTS.history, *map(frozen, arrays))
            side = frozen((index % (3 + np.arange(self.covariates)) == 0).astype(float))
            centres = frozen(np.array([f"n{row:02}" for row in range(POOL)], object))
            window = Window(index, start, start + DAY, part, frozen(forecast), context, side, seed, centres)
            yield Observation(window, frozen(tokens), frozen(marginal))
            packed = (packed << 1 | tokens) & np.uint16((1 << DEFAULTS.history) - 1)
            forecast = 0.05 + 0.5 * forecast + 0.3 * marginal


def sample_stream(settings: CheckSettings) -> Stream:
    """One on which a factory is tried, to see what it makes."""
    return Stream(((4, 1), (2, 2), (6, 3)) * 12, 18, settings.nodes, settings.covariates)


def as_links(observation: Observation) -> Observation:
    """The window as a link predictor's segments, whose rates span five orders of magnitude."""
    window, top = observation.window, SEGMENTS[0] / SEGMENTS
    forecast, rates = (top * np.resize(row, len(top)) for row in (window.forecast, observation.marginal))
    span = window.index, window.start, window.end, window.part
    return Observation.for_links(
        Window.for_links(*span, forecast, SEGMENTS, window.covariates, window.seed), rates
    )


def with_changing_pool(observation: Observation) -> Observation:
    """As in a real stream: other centres in each window, and not always as many."""
    window = observation.window
    rows = np.arange(POOL * (1 + window.index % 2)) % POOL
    centres = frozen(np.array([f"n{window.index + row:02}" for row in range(len(rows))], object))
    window = replace(window, context=window.context[rows], centres=centres)
    return Observation(window, frozen(observation.tokens[rows]), observation.marginal)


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
