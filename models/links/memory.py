"""What a stream has shown so far, in space that grows only with its distinct nodes and pairs."""

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.activity import Activity
from driftsim.models.links.pair_index import PairIndex
from driftsim.streams.arrays import grown
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.pairs import LOW, Numbers, pair_keys
from driftsim.streams.snapshots import SIDES, Snapshot

CONTACTS = 32
"""Contacts kept for each node, so that a hub costs no more than any other node."""


class GraphMemory:
    """Nodes, pairs, their activity and each node's latest contacts.

    Several predictors may share one: a snapshot that it has already observed is ignored.
    """

    def __init__(self, bipartite: bool = False) -> None:
        self.bipartite = bipartite
        self.nodes = NodeIndex()
        self.pairs = PairIndex()
        self.node_activity = Activity(3)
        """Amounts: edges, snapshots with an edge, and edges to a new partner."""
        self.pair_activity = Activity(1)
        self.window = 0
        """The index of the next window."""
        self.tick = 0
        """How many snapshots had an edge."""
        self.latest: Numbers = np.empty(0, np.int64)
        """The pairs of the latest snapshot that had an edge."""
        self._contacts = np.full((0, CONTACTS), -1, np.int32)
        self._sides = [np.empty(0, np.int64), np.empty(0, np.int64)]
        self._side_sizes = [0, 0]
        self._is_target = np.zeros(0, bool)

    def observe(self, snapshot: Snapshot) -> None:
        if snapshot.index < self.window:
            return
        self.window = snapshot.index + 1
        if not len(snapshot.edges):
            return
        self.tick += 1
        known_nodes, known_pairs = len(self.nodes), len(self.pairs)
        nodes = self.nodes.add(snapshot.nodes)
        self.latest = self.pairs.add(pair_keys(*nodes[snapshot.edges.T]))
        degree = np.bincount(snapshot.edges.ravel(), minlength=len(nodes))
        new = np.bincount(snapshot.edges[self.latest >= known_pairs].ravel(), minlength=len(nodes))
        amounts = np.stack([degree, np.ones(len(nodes)), new], axis=1, dtype=np.float32)
        self.node_activity.add(nodes, amounts, self.tick)
        self.pair_activity.add(self.latest, np.ones((1, 1), np.float32), self.tick)
        self._add_contacts(nodes, snapshot.edges, degree)
        self._add_sides(known_nodes)

    def contacts(self, nodes: Numbers, limit: int = CONTACTS) -> tuple[NDArray[np.int32], Numbers]:
        """(nodes, limit) each node's latest pairs, newest first, and their other ends; -1 past the last."""
        pairs = self._contacts[nodes, :limit]
        keys = self.pairs.keys[pairs]
        return pairs, np.where(pairs >= 0, (keys >> 32) + (keys & LOW) - nodes[:, None], -1)

    def side(self, side: int) -> Numbers:
        """The nodes of side 0 (sources) or 1 (targets). Unless the stream is bipartite, all are sources."""
        return self._sides[side][: self._side_sizes[side]]

    def is_target(self, nodes: Numbers) -> NDArray[np.bool_]:
        return self._is_target[nodes]

    @property
    def possible_pairs(self) -> int:
        sources, targets = self._side_sizes
        return sources * targets if self.bipartite else sources * (sources - 1) // 2

    def _add_contacts(self, nodes: Numbers, edges: NDArray[np.int32], degree: Numbers) -> None:
        self._contacts = grown(self._contacts, len(self.nodes), -1)
        # Within a snapshot the strongest ties come first, so that they are the ones a hub keeps.
        strength = self.pair_activity.sums(self.latest, self.tick)[:, 0, 3]
        owners = edges.ravel()
        order = np.argsort(owners * 32.0 - np.repeat(strength, 2), kind="stable")
        places = np.arange(len(owners)) - np.repeat(np.cumsum(degree) - degree, degree)
        # The extra column takes whatever does not fit.
        rows = np.full((len(nodes), CONTACTS + 1), -1, np.int32)
        rows[owners[order], np.minimum(places, CONTACTS)] = self.latest[order // 2]
        # The earlier contacts that were not renewed follow, in the order that they had.
        old = self._contacts.take(nodes, axis=0)
        kept = (old >= 0) & (self.pair_activity.last.take(old) < self.tick)
        first, count = np.minimum(degree, CONTACTS)[:, None], kept.sum(axis=1, keepdims=True)
        columns = np.arange(CONTACTS)
        kept &= kept.cumsum(axis=1, dtype=np.int8) <= CONTACTS - first
        rows[:, :CONTACTS][(columns >= first) & (columns < first + count)] = old[kept]
        self._contacts[nodes] = rows[:, :CONTACTS]

    def _add_sides(self, known: int) -> None:
        new = np.arange(known, len(self.nodes))
        self._is_target = grown(self._is_target, len(self.nodes))
        if self.bipartite:
            self._is_target[new] = [node.startswith(SIDES[1]) for node in self.nodes.ids[new]]
        for side, size in enumerate(self._side_sizes):
            members = new[self._is_target[new] == side]
            self._side_sizes[side] += len(members)
            self._sides[side] = grown(self._sides[side], size + len(members))
            self._sides[side][size : size + len(members)] = members
