"""What a stream has shown so far, in space that grows only with its distinct nodes and pairs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.activity import Activity
from driftsim.models.links.pair_index import PairIndex
from driftsim.streams.arrays import grown, spans
from driftsim.streams.nodes import NodeIndex, renumbering, rows_to_keep, with_spare
from driftsim.streams.pairs import LOW, Numbers, pair_ends, pair_keys
from driftsim.streams.snapshots import SIDES, Snapshot

CONTACTS = 32
"""Contacts kept for each node, so that a hub costs no more than any other node."""
DECAY = 0.9


@dataclass(frozen=True)
class Kept:
    """The former numbers of the nodes and pairs that were not forgotten."""

    nodes: Numbers
    pairs: Numbers


class GraphMemory:
    """Nodes, unordered pairs, their activity and each node's latest contacts.

    Several predictors may share one: a snapshot that it has already observed is ignored. Wherever a node's
    number is asked for, -1 stands for a node not seen yet.
    """

    def __init__(self, bipartite: bool = False, directed: bool = False) -> None:
        self.bipartite = bipartite
        self.directed = directed and not bipartite
        """Whether a link is an ordered pair. Between two sides it has only one way to go."""
        self.nodes = NodeIndex()
        self.pairs = PairIndex()
        self.node_activity = Activity(3)
        """Amounts: edges, snapshots with an edge, and edges to a new partner."""
        self.pair_activity = Activity(1)
        self.last_window = np.full((1, 1 + self.directed), -1, np.int32)
        """When each pair last linked, or -1. If directed, column 1 is from the higher number to the lower."""
        self.window = 0
        """The index of the next window."""
        self.tick = 0
        """How many snapshots had an edge."""
        self.latest: Numbers = np.empty(0, np.int64)
        """The pairs of the latest snapshot that had an edge, in the order of its edges."""
        self.latest_nodes: Numbers = np.empty(0, np.int64)
        self.novelty = (0, 0)
        """How many of that snapshot's nodes and pairs were new."""
        self.kept: Kept | None = None
        """Set if the latest window made the memory forget, which renumbers nodes and pairs."""
        self._counts = np.zeros((1, 1 + self.directed))
        self._contacts = np.full((1, CONTACTS), -1, np.int32)
        self._sides = [np.empty(0, np.int64), np.empty(0, np.int64)]
        self._side_sizes = [0, 0]
        self._is_target = np.zeros(1, bool)

    def observe(self, snapshot: Snapshot) -> None:
        if snapshot.index < self.window:
            return
        self.window, self.kept = snapshot.index + 1, None
        if not len(snapshot.edges):
            return
        self.tick += 1
        known_nodes, known_pairs = len(self.nodes), len(self.pairs)
        self.latest_nodes = nodes = self.nodes.add(snapshot.nodes)
        self.latest = self.pairs.add(pair_keys(*nodes[snapshot.edges.T]))
        self.novelty = len(self.nodes) - known_nodes, len(self.pairs) - known_pairs
        degree = np.bincount(snapshot.edges.ravel(), minlength=len(nodes))
        new = np.bincount(snapshot.edges[self.latest >= known_pairs].ravel(), minlength=len(nodes))
        amounts = np.stack([degree, np.ones(len(nodes)), new], axis=1, dtype=np.float32)
        self.node_activity.add(nodes, amounts, self.tick)
        self.pair_activity.add(self.latest, np.ones((1, 1), np.float32), self.tick)
        self._add_links(snapshot)
        self._add_contacts(nodes, snapshot.edges, degree)
        self._add_sides(known_nodes)
        self._forget()

    def links_of(self, snapshot: Snapshot) -> NDArray[np.int32]:
        """(links, 2) positions in the snapshot's nodes: its edges, or if directed its ordered pairs."""
        if not self.directed:
            return snapshot.edges
        edges, ways = np.nonzero(_ways(snapshot))
        return np.where(ways[:, None], snapshot.edges[edges, ::-1], snapshot.edges[edges])

    def last_linked(self, ends: Numbers) -> NDArray[np.int32]:
        """The window in which each of the (n, 2) pairs last linked, or -1."""
        return self.last_window[self._cells(ends)]

    def decayed_count(self, ends: Numbers) -> NDArray[np.float64]:
        """The sum of 0.9^age over the windows in which each pair linked. The latest window's age is 0."""
        return self._decayed(*self._cells(ends))

    def contacts(
        self, nodes: NDArray[np.integer], limit: int = CONTACTS
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """(*nodes, limit) each node's latest pairs, newest first, and their other ends; -1 past the last."""
        pairs = self._contacts[nodes, :limit]
        at, partners = np.flatnonzero(pairs >= 0), np.full(pairs.shape, -1, np.int32)
        keys = self.pairs.keys.take(pairs.take(at))
        partners.put(at, (keys >> 32) + (keys & LOW) - nodes.take(at // limit))
        return pairs, partners

    def side(self, side: int) -> Numbers:
        """The nodes of side 0 (sources) or 1 (targets). Unless the stream is bipartite, all are sources."""
        return self._sides[side][: self._side_sizes[side]]

    def is_target(self, nodes: Numbers) -> NDArray[np.bool_]:
        return self._is_target[nodes]

    @property
    def possible_pairs(self) -> int:
        sources, targets = self._side_sizes
        return sources * targets if self.bipartite else sources * (sources - 1) // 2

    def _cells(self, ends: Numbers) -> tuple[Numbers, Numbers]:
        """Each pair's row and column in `last_window`."""
        first, second = ends.T
        return self.pairs.find(pair_keys(first, second)), (first > second) * int(self.directed)

    def _decayed(self, pairs: Numbers, ways: Numbers | int) -> NDArray[np.float64]:
        return self._counts[pairs, ways] * DECAY ** (self.window - 1.0 - self.last_window[pairs, ways])

    def _add_links(self, snapshot: Snapshot) -> None:
        room = len(self.pairs) + 1
        self.last_window, self._counts = grown(self.last_window, room, -1), grown(self._counts, room)
        cells: tuple[Numbers, Numbers | int] = self.latest, 0
        if self.directed:
            edges, ways = np.nonzero(_ways(snapshot))
            first, second = self.latest_nodes[snapshot.edges[edges].T]
            cells = self.latest[edges], ways ^ (first > second)
        self._counts[cells] = self._decayed(*cells) + 1
        self.last_window[cells] = snapshot.index

    def _add_contacts(self, nodes: Numbers, edges: NDArray[np.int32], degree: Numbers) -> None:
        self._contacts = grown(self._contacts, len(self.nodes) + 1, -1)
        # Within a snapshot the strongest ties come first, so that they are the ones a hub keeps.
        strength = self.pair_activity.sums(self.latest, self.tick)[:, 0, 3]
        owners = edges.ravel()
        order = np.argsort(owners * 32.0 - np.repeat(strength, 2), kind="stable")
        places = spans(0 * degree, degree)
        # The extra column takes whatever does not fit.
        rows = np.full((len(nodes), CONTACTS + 1), -1, np.int32)
        rows[owners[order], np.minimum(places, CONTACTS)] = self.latest[order // 2]
        # The earlier contacts that were not renewed follow, in the order that they had.
        old = self._contacts.take(nodes, axis=0)
        at = np.flatnonzero(old >= 0)
        at = at[self.pair_activity.last.take(old.take(at)) < self.tick]
        counts = np.bincount(at // CONTACTS, minlength=len(nodes))
        places = np.minimum(spans(degree, counts), CONTACTS)
        rows.put(at // CONTACTS * (CONTACTS + 1) + places, old.take(at))
        self._contacts[nodes] = rows[:, :CONTACTS]

    def _add_sides(self, known: int) -> None:
        new = np.arange(known, len(self.nodes))
        self._is_target = grown(self._is_target, len(self.nodes) + 1)
        if self.bipartite:
            self._is_target[new] = [node.startswith(SIDES[1]) for node in self.nodes.ids[new]]
        for side, size in enumerate(self._side_sizes):
            members = new[self._is_target[new] == side]
            self._side_sizes[side] += len(members)
            self._sides[side] = grown(self._sides[side], size + len(members))
            self._sides[side][size : size + len(members)] = members

    def _forget(self) -> None:
        nodes = rows_to_keep(self.node_activity.last[: len(self.nodes)], self.tick)
        pairs = rows_to_keep(self.pair_activity.last[: len(self.pairs)], self.tick, "pairs")
        if nodes is None and pairs is None:
            return
        nodes = np.arange(len(self.nodes)) if nodes is None else nodes
        pairs = np.arange(len(self.pairs)) if pairs is None else pairs
        node_numbers = renumbering(nodes, len(self.nodes))
        ends = node_numbers[pair_ends(self.pairs.keys[pairs])]
        whole = (ends >= 0).all(axis=1)
        self.kept = Kept(nodes, pairs := pairs[whole])
        pair_numbers = renumbering(pairs, len(self.pairs)).astype(np.int32)
        self.nodes.keep(nodes)
        self.pairs = PairIndex()
        self.pairs.add(pair_keys(*ends[whole].T))
        self.node_activity.keep(nodes)
        self.pair_activity.keep(pairs)
        self.last_window, self._counts = with_spare(self.last_window, pairs), with_spare(self._counts, pairs)
        self.latest_nodes = node_numbers[self.latest_nodes]
        self.latest = pair_numbers[self.latest].astype(np.int64)
        contacts = pair_numbers[with_spare(self._contacts, nodes)]
        self._contacts = np.take_along_axis(contacts, np.argsort(contacts < 0, axis=1, kind="stable"), axis=1)
        self._is_target, self._side_sizes = np.zeros(1, bool), [0, 0]
        self._add_sides(0)


def _ways(snapshot: Snapshot) -> NDArray[np.bool_]:
    """(edges, 2) whether an edge has an event from its first end, and from its second; both if bare."""
    ways = np.full((len(snapshot.edges), 2), snapshot.details is None)
    if events := snapshot.details:
        ways[snapshot.event_edges, (events.source > events.target).astype(np.intp)] = True
    return ways
