"""Pictures in the shape of a token: where the marginals moved, and ego-networks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.simulator.analysis.verdict.shipping import choice
from driftsim.simulator.runs.result import Result
from driftsim.streams.tokens.layout import Layout

CLEAR_LEVEL = 0.99
RADIUS = 42


def sharpening_cost(source: ArrayLike, target: ArrayLike) -> NDArray[np.float64]:
    """Equation (6), (q - p)(1/2 - p) / p(1 - p): positive where a closer source fit hurts the target."""
    p, q = np.asarray(source, float), np.asarray(target, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(p == q, 0.0, (q - p) * (0.5 - p) / (p * (1 - p)))


@dataclass(frozen=True)
class Slot:
    name: str
    row: int
    column: int
    source: float
    target: float
    cost: float
    clear: bool
    """Dangerous, and the source marginal lies outside the target marginal's interval."""
    shade: float


@dataclass(frozen=True)
class DriftMap:
    nodes: int
    slots: list[Slot]
    largest: float


def drift_map(result: Result, layout: Layout) -> DriftMap:
    observed, source = result.marginals["observed"], np.array(result.summary["source_marginal"])
    target, places = observed.mean(0), np.arange(layout.nodes)
    cost, change = sharpening_cost(source, target), np.abs(target - source)
    clear = cost > 0
    for slot in np.flatnonzero(clear):
        low, high = Mean.of(observed[:, slot]).interval(CLEAR_LEVEL)
        clear[slot] = not low <= source[slot] <= high
    # By square root, or the few presence slots would leave every edge slot blank.
    shade = np.sqrt(change / (change.max() or 1))
    columns = (
        np.append(places, layout.first),
        np.append(places, layout.second),
        source,
        target,
        cost,
        clear,
        shade,
    )
    slots = [Slot(*row) for row in zip(layout.names, *(column.tolist() for column in columns), strict=True)]
    return DriftMap(layout.nodes, slots, float(change.max()))


@dataclass(frozen=True)
class Ego:
    present: set[int]
    edges: list[tuple[int, int]]


@dataclass(frozen=True)
class Gallery:
    places: list[list[float]]
    """The centre, then the roster clockwise from the top."""
    columns: list[str]
    rows: list[tuple[list[str | None], list[Ego]]]
    """A roster, and its ego-network in each column."""


def egos(summary: dict[str, Any], layout: Layout) -> Gallery:
    examples = summary["examples"]
    columns = list(dict.fromkeys(["observed", "none", choice(summary["ranking"]) or "none", "oracle"]))
    # The ring holds only the places in use, or small networks would crowd into one corner of a large token.
    slots = [slot for name in columns for token in examples["slots"][name] for slot in token]
    listed = [sum(node is not None for node in roster) - 1 for roster in examples["rosters"]]
    ring = max(1, *listed, *(slot if slot < layout.nodes else layout.needs[1, slot] for slot in slots))
    angles = 2 * np.pi * np.arange(ring) / ring
    places = np.vstack([[0, 0], RADIUS * np.column_stack([np.sin(angles), -np.cos(angles)])])

    def ego(slots: list[int]) -> Ego:
        edges = [tuple(layout.needs[:, slot].tolist()) for slot in slots if slot >= layout.nodes]
        return Ego({slot for slot in slots if slot < layout.nodes}, edges)

    rows = [
        (roster, [ego(examples["slots"][name][row]) for name in columns])
        for row, roster in enumerate(examples["rosters"])
    ]
    return Gallery(places.round(1).tolist(), columns, rows)
