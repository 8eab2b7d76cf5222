"""Pools, rosters, histories and tokens, kept up one snapshot at a time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.arrays import frozen, grown, sealed, spans
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.context import Context, RecentDegrees, calendar
from driftsim.streams.tokens.layout import Layout
from driftsim.streams.tokens.settings import TokenSettings

ROSTER_DECAY = 0.8
LOW = (1 << 32) - 1


@dataclass(frozen=True, eq=False)
class Pool:
    """The centres of one window, in order of first appearance, chosen before it is revealed."""

    places: NDArray[np.int64]
    """(P, N) the tokeniser's number for the node in each place, or -1 where the place is free."""
    context: Context

    def __len__(self) -> int:
        return len(self.places)


class Tokeniser:
    """Call `open` for a window, then `reveal` with its snapshot, for every window in turn.

    The last L snapshots are one sorted array of directed pairs, each with a bit for each snapshot,
    so a single look-up gives a slot's whole history.
    """

    def __init__(self, settings: TokenSettings, seed: int = 0, seconds: float | None = None) -> None:
        self.settings, self.layout = settings, Layout(settings.nodes)
        self._seconds, self._hash_key = seconds, f"{seed % 2**64:016x}"
        self._nodes, self._degrees = NodeIndex(), RecentDegrees()
        self._pairs: NDArray[np.int64] = np.empty(0, np.int64)
        self._bits: NDArray = np.empty(0, np.uint16)
        self._hashes, self._ranks = np.empty(0, np.uint64), np.empty(0, np.int64)
        ages = np.arange(settings.history)
        weights = ((np.arange(1 << settings.history)[:, None] >> ages) & 1) @ ROSTER_DECAY**ages
        self._rank_of_bits = np.argsort(np.argsort(-weights)) * (settings.roster == "recency")

    @property
    def idle(self) -> bool:
        """Whether no node has had an edge in the last L snapshots, so that the pool is empty."""
        return not len(self._pairs)

    def open(self, index: int, start: float) -> Pool | None:
        """The pool of the next window, or None if it is empty."""
        if self.idle:
            return None
        owners = self._pairs >> 32
        starts = np.flatnonzero(np.concatenate([[True], owners[1:] != owners[:-1]]))
        chosen = self._choose(owners[starts])
        centres = owners[starts[chosen]]
        degrees = (np.append(starts[1:], len(owners)) - starts)[chosen]
        entries = spans(starts[chosen], degrees)
        contacts, bits = self._pairs[entries] & LOW, self._bits[entries]

        rows = np.repeat(np.arange(len(centres)), degrees)
        order = np.argsort(rows << 48 | self._rank_of_bits[bits] << 32 | self._id_ranks(contacts))
        firsts = np.cumsum(degrees) - degrees
        place = np.arange(1, len(rows) + 1) - firsts[rows]
        fits = place < self.layout.nodes
        rows, place, order = rows[fits], place[fits], order[fits]

        places = np.full((len(centres), self.layout.nodes), -1)
        presence = np.zeros(places.shape, np.uint16)
        places[:, 0], presence[:, 0] = centres, np.bitwise_or.reduceat(bits, firsts)
        places[rows, place], presence[rows, place] = contacts[order], bits[order]
        packed = self._slots(places, presence, self._pairs, self._bits)
        features = np.tile(np.append(0, calendar(start, self._seconds)).astype(np.float32), (len(centres), 1))
        features[:, 0] = np.log1p(self._degrees.at(centres, index - 1)) / 2
        return Pool(places, Context(sealed(packed), self.settings.history, frozen(features)))

    def reveal(self, pool: Pool | None, snapshot: Snapshot) -> NDArray[np.bool_]:
        """(P, D) the pool's tokens in `snapshot`, which then joins the history."""
        if pool is None and not len(snapshot.edges):
            return np.zeros((0, self.layout.slots), bool)
        numbers = self._nodes.add(snapshot.nodes)
        # Both directions of each edge. The stable sort leaves each node's neighbours in id order.
        ends = np.concatenate([snapshot.edges[:, ::-1], snapshot.edges])
        owners, neighbours = numbers[ends[:, 0]], numbers[ends[:, 1]]
        order = np.argsort(owners, kind="stable")
        pairs = np.sort(owners << 32 | neighbours)
        tokens = np.zeros((0 if pool is None else len(pool), self.layout.slots), bool)
        if len(pairs):
            if pool is not None:
                places, presence = self._seat(pool.places, owners[order], neighbours[order])
                tokens = self._slots(places, presence, pairs, np.ones(len(pairs), bool))
            self._degrees.observe(numbers, np.bincount(ends[:, 0]), snapshot.index)
        self._remember(pairs)
        return sealed(tokens)

    def rosters(self, pool: Pool, rows: NDArray | slice = slice(None)) -> NDArray[np.object_]:
        """(P, N) the id in each place, or None where the place is free."""
        places = pool.places[rows]
        ids = self._nodes.ids[places]
        ids[places < 0] = None
        return ids

    def _choose(self, active: NDArray[np.int64]) -> NDArray[np.int64]:
        """Positions in `active` of the pool's centres."""
        if len(active) <= self.settings.pool:
            return np.arange(len(active))
        unhashed = self._nodes.ids[len(self._hashes) :]
        hashes = pd.util.hash_array(unhashed, hash_key=self._hash_key, categorize=False)
        self._hashes = np.concatenate([self._hashes, hashes])
        return np.sort(np.argpartition(self._hashes[active], self.settings.pool)[: self.settings.pool])

    def _id_ranks(self, nodes: NDArray[np.int64]) -> NDArray[np.int64]:
        """Numbers that order `nodes` by id. The last ranking serves for as long as it covers them."""
        self._ranks = grown(self._ranks, len(self._nodes))
        if not self._ranks[nodes].all():
            self._ranks[:] = 0
            self._ranks[nodes if len(self._nodes) > len(nodes) else slice(len(self._nodes))] = 1
            distinct = np.flatnonzero(self._ranks != 0)
            order = sorted(range(len(distinct)), key=self._nodes.ids[distinct].tolist().__getitem__)
            self._ranks[distinct[order]] = np.arange(1, len(distinct) + 1)
        return self._ranks[nodes]

    def _seat(
        self, roster: NDArray[np.int64], owners: NDArray[np.int64], neighbours: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Mark who is present, and give newcomers the free places."""
        starts = np.searchsorted(owners, roster[:, 0])
        degrees = np.searchsorted(owners, roster[:, 0], "right") - starts
        rows, neighbours = np.repeat(np.arange(len(roster)), degrees), neighbours[spans(starts, degrees)]
        listed, place = np.divmod(np.flatnonzero(roster[rows] == neighbours[:, None]), self.layout.nodes)
        presence = np.zeros(roster.shape, bool)
        presence[:, 0] = degrees > 0
        presence[rows[listed], place] = True

        new = np.ones(len(rows), bool)
        new[listed] = False
        rows, neighbours = rows[new], neighbours[new]
        place = (roster >= 0).sum(1)[rows] + np.arange(len(rows)) - np.searchsorted(rows, rows)
        fits = place < self.layout.nodes
        rows, place, places = rows[fits], place[fits], roster.copy()
        places[rows, place], presence[rows, place] = neighbours[fits], True
        return places, presence

    def _slots(self, places: NDArray, presence: NDArray, pairs: NDArray[np.int64], bits: NDArray) -> NDArray:
        """Whole tokens from presence. Only pairs of contacts that were there together are looked up."""
        (first, second), nodes = self.layout.needs[:, 2 * self.layout.nodes - 1 :], self.layout.nodes
        by_place = np.ascontiguousarray(presence.T)
        together = (by_place[first] & by_place[second]).ravel()
        found = np.flatnonzero(together != 0)
        link = found // len(places)
        rows = found - link * len(places)
        ends = (places.take(rows * nodes + end[link]) for end in (first, second))
        slots = np.zeros((len(places), self.layout.slots), presence.dtype)
        slots[:, :nodes], slots[:, nodes : 2 * nodes - 1] = presence, presence[:, 1:]
        slots.ravel()[rows * self.layout.slots + link + 2 * nodes - 1] = together[found] & self._look_up(
            pairs, bits, *ends
        )
        return slots

    def _look_up(self, pairs: NDArray[np.int64], bits: NDArray, first: NDArray, second: NDArray) -> NDArray:
        count = len(self._nodes)
        # Filling a table costs about as much for 200 cells as a binary search does for one pair.
        if count * count < 200 * len(first):
            table = np.zeros(count * count, bits.dtype)
            table[(pairs >> 32) * count + (pairs & LOW)] = bits
            return table[first * count + second]
        wanted = first << 32 | second
        at = np.searchsorted(pairs[:-1], wanted)
        return bits[at] * (pairs[at] == wanted)

    def _remember(self, new: NDArray[np.int64]) -> None:
        bits = (self._bits << 1) & np.uint16((1 << self.settings.history) - 1)
        alive = bits != 0
        pairs = np.concatenate([self._pairs[alive], new])
        bits = np.concatenate([bits[alive], np.ones(len(new), np.uint16)])
        if len(new):
            order = np.argsort(pairs, kind="stable")
            pairs = pairs[order]
            firsts = np.flatnonzero(np.concatenate([[True], pairs[1:] != pairs[:-1]]))
            pairs, bits = pairs[firsts], np.bitwise_or.reduceat(bits[order], firsts)
        self._pairs, self._bits = pairs, bits
