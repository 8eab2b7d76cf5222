"""What a careful programmer would write first, to time driftsim against."""

from collections import defaultdict, deque
from heapq import nsmallest
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.snapshots import Snapshot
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
