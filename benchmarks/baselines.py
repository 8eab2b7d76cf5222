"""What a careful programmer would write first, to time driftsim against."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from heapq import nsmallest
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from river import stats, utils
from scipy.special import expit

from driftsim.models.generator.network import MaskedGenerator
from driftsim.models.generator.sampling import ordered_blocks
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.context import Context, pool_features
from driftsim.streams.tokens.layout import Layout

N, L, POOL = 16, 8, 1500
LAYOUT = Layout(N)
SLOT = {pair: N + k for k, pair in enumerate(combinations(range(N), 2))}
Graph = dict[str, set[str]]


class PlainTokeniser:
    """The same tokens and histories from dicts of sets. It touches only the slots that are on."""

    def __init__(self, seed: int = 0) -> None:
        self.past: deque[Graph] = deque([{}] * L, maxlen=L)
        self.key = f"{seed:016x}"

    def step(self, snapshot: Snapshot) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        now: Graph = defaultdict(set)
        for u, v in snapshot.pairs.tolist():
            now[u].add(v)
            now[v].add(u)
        centres = np.array(list(set().union(*self.past)), object)
        if len(centres) > POOL:
            centres = centres[
                np.argsort(pd.util.hash_array(centres, hash_key=self.key, categorize=False))[:POOL]
            ]
        bits = bytearray(len(centres) * (L + 1) * LAYOUT.slots)
        for row, centre in enumerate(sorted(centres)):
            weights: dict[str, float] = defaultdict(float)
            for age, graph in enumerate(reversed(self.past)):
                weight = 0.8**age
                for node in graph.get(centre, ()):
                    weights[node] -= weight
            roster = [node for _, node in nsmallest(N - 1, zip(weights.values(), weights, strict=True))]
            newcomers = nsmallest(N - 1 - len(roster), now.get(centre, set()).difference(roster))
            for age, graph in enumerate((*self.past, now)):
                if near := graph.get(centre):
                    at = (row * (L + 1) + age) * LAYOUT.slots
                    places = enumerate(roster + newcomers if age == L else roster, 1)
                    present = [(place, node) for place, node in places if node in near]
                    bits[at] = 1
                    for place, _ in present:
                        bits[at + place] = bits[at + N - 1 + place] = 1
                    for (i, u), (j, v) in combinations(present, 2):
                        if v in graph[u]:
                            bits[at + SLOT[i, j]] = 1
        self.past.append(now)
        tokens = np.frombuffer(bits, bool).reshape(len(centres), L + 1, LAYOUT.slots)
        return tokens[:, :L], tokens[:, L]


def networkx_egos(snapshots: list[Snapshot]) -> int:
    """Bare ego-networks of the active nodes: less work than a token, and no history."""
    import networkx as nx

    graphs = (nx.Graph(snapshot.pairs.tolist()) for snapshot in snapshots)
    return sum(bool(nx.ego_graph(graph, node).edges) for graph in graphs for node in graph)


def raphtory_egos(snapshots: list[Snapshot]) -> int:
    from raphtory import Graph as Temporal

    graph, count = Temporal(), 0
    for snapshot in snapshots:
        for u, v in snapshot.pairs.tolist():
            graph.add_edge(snapshot.index, u, v)
    for snapshot in snapshots:
        view = graph.window(snapshot.index, snapshot.index + 1)
        for node in view.nodes:
            count += bool(list(view.subgraph([node, *node.neighbours]).edges.id))
    return count


class PerSlot:
    """A corrector from one river statistic for each slot."""

    def __init__(self, make: Callable[[], Any], read: Callable[[Any], float] = lambda s: s.get()) -> None:
        self.slots, self.read = [make() for _ in range(LAYOUT.slots)], read

    def predict(self) -> NDArray[np.float64]:
        return np.clip([self.read(slot) or 0.0 for slot in self.slots], 0, 1)

    def update(self, marginal: NDArray[np.float64]) -> None:
        for slot, value in zip(self.slots, marginal.tolist(), strict=True):
            slot.update(value)


def sample(
    generator: MaskedGenerator, context: Context, target: NDArray | None, seed: int
) -> NDArray[np.bool_]:
    """The same ordered sampler, on the whole pool at each step, with the history encoded each time."""
    rng, size = np.random.default_rng(seed), len(context)
    revealed, counts = (
        np.zeros((size, LAYOUT.slots), np.int8),
        None if target is None else LAYOUT.feasible(target) * size,
    )
    for block in ordered_blocks(LAYOUT, 6, rng):
        logits = generator.logits(generator.encode(context), revealed)[:, block]
        possible = LAYOUT.possible(revealed > 0)[:, block] | (block == 0)
        p = expit(logits) * possible
        for _ in range(0 if counts is None else 12):
            gap = np.minimum(counts[block], possible.sum(0)) - p.sum(0)
            if np.abs(gap).max() < 0.01:
                break
            logits = logits + np.clip(gap / ((p * (1 - p)).sum(0) + 1e-9), -3, 3)
            p = expit(logits) * possible
        ends = p.cumsum(0) + rng.random(len(block))
        revealed[:, block] = np.where(np.floor(ends) > np.floor(ends - p), 1, -1)
        revealed[:, LAYOUT.spokes] = revealed[:, LAYOUT.contacts]
    return revealed > 0


class Straightforward:
    """A replay with five cheap correctors. It leaves out the bound, the loss and the run folder."""

    def __init__(
        self, generator: MaskedGenerator, source: Iterable[Snapshot], joint: NDArray, seconds: float | None
    ) -> None:
        self.generator, self.joint, self.seconds, self.tokeniser = generator, joint, seconds, PlainTokeniser()
        self.correctors = [
            PerSlot(lambda: stats.EWMean(1.0)),
            PerSlot(lambda: stats.EWMean(0.3)),
            PerSlot(lambda: utils.Rolling(stats.Mean(), 8)),
            PerSlot(lambda: utils.Rolling(stats.Mean(), 4)),
            PerSlot(
                lambda: utils.Rolling(stats.Mean(), 2),
                lambda s: s.window and 2 * s.window[-1][0][0] - s.window[0][0][0],
            ),
        ]
        for snapshot in source:
            self.tokeniser.step(snapshot)

    def step(self, snapshot: Snapshot) -> list[tuple[float, ...]]:
        histories, real = self.tokeniser.step(snapshot)
        if not len(real):
            return []
        packed = np.packbits(histories, axis=1)[:, 0].astype(np.uint16)
        features = pool_features(np.zeros(len(real)), snapshot.start, self.seconds)
        context, observed, errors = Context(packed, L, features), real.mean(0), []
        for target in (None, *(corrector.predict() for corrector in self.correctors), observed):
            tokens = sample(self.generator, context, target, snapshot.index)
            ours, theirs = (pool[:, self.joint].astype(np.float32) for pool in (tokens, real))
            gap, joint = (
                tokens.mean(0) - observed,
                np.abs(ours.T @ ours - theirs.T @ theirs).mean() / len(real),
            )
            errors.append((np.abs(gap).mean(), (gap**2).mean(), joint))
        for corrector in self.correctors:
            corrector.update(observed)
        return errors
