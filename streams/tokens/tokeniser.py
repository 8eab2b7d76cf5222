"""Pools, rosters, histories and tokens, kept up one snapshot at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.arrays import grown, sealed, spans
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.pairs import LOW, Numbers
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.adjacency import Adjacency
from driftsim.streams.tokens.context import Context, RecentDegrees, pool_features
from driftsim.streams.tokens.layout import Layout
from driftsim.streams.tokens.settings import TokenSettings

ROSTER_DECAY = 0.8


@dataclass(frozen=True, eq=False)
class Pool:
    """The centres of one window, in order of first appearance, chosen before it is revealed."""

    places: Numbers
    """(P, N) the tokeniser's number for the node in each place, or -1 where the place is free."""
    context: Context

    def __len__(self) -> int:
        return len(self.places)


class Tokeniser:
    """Call `open` for a window, then `reveal` with its snapshot, for every window in turn."""

    def __init__(self, settings: TokenSettings, seed: int = 0, seconds: float | None = None) -> None:
        self.settings, self.layout = settings, Layout(settings.nodes)
        self._seconds, self._hash_key = seconds, f"{seed % 2**64:016x}"
        self._nodes, self._degrees = NodeIndex(), RecentDegrees()
        self._past = Adjacency(np.empty(0, np.int64), np.empty(0, np.uint16))
        self._hashes, self._ranks = np.empty(0, np.uint64), np.empty(0, np.int64)
        ages = np.arange(settings.history)
        weights = ((np.arange(1 << settings.history)[:, None] >> ages) & 1) @ ROSTER_DECAY**ages
        self._rank_of_bits = np.argsort(np.argsort(-weights)) * (settings.roster == "recency")

    @property
    def idle(self) -> bool:
        """Whether no node has had an edge in the last L snapshots, so that the pool is empty."""
        return not len(self._past)

    def open(self, index: int, start: float) -> Pool | None:
        """The pool of the next window, or None if it is empty."""
        if self.idle:
            return None
        active, offsets = self._past.owners()
        chosen = self._choose(active)
        centres, starts = active[chosen], offsets[chosen]
        places, presence = self._roster(centres, starts, offsets[chosen + 1] - starts)
        packed = self._slots(places, presence, self._past)
        features = pool_features(self._degrees.at(centres, index - 1), start, self._seconds)
        return Pool(places, Context(sealed(packed), self.settings.history, sealed(features)))

    def reveal(self, pool: Pool | None, snapshot: Snapshot) -> NDArray[np.bool_]:
        """(P, D) the pool's tokens in `snapshot`, which then joins the history."""
        tokens = np.zeros((0 if pool is None else len(pool), self.layout.slots), bool)
        if pool is None and not len(snapshot.edges):
            return tokens
        numbers, ends = self._nodes.add(snapshot.nodes), snapshot.edges.ravel()
        # Both directions of each edge. Positions in a snapshot follow the ids, and so will the neighbours.
        by_id = numbers.take(ends) << 32 | snapshot.edges[:, ::-1].ravel()
        by_id.sort()
        neighbours = numbers.take(by_id & LOW)
        now = Adjacency(np.sort(by_id & ~LOW | neighbours), np.ones(len(ends), bool))
        if len(now):
            if pool is not None:
                tokens = self._slots(*self._seat(pool.places, by_id >> 32, neighbours), now)
            self._degrees.observe(numbers, np.bincount(ends), snapshot.index)
        self._past = self._past.followed_by(now.pairs, self.settings.history)
        return sealed(tokens)

    def tokenise(self, snapshots: Iterable[Snapshot]) -> Iterator[tuple[int, Pool, NDArray[np.bool_]]]:
        """The index, pool and tokens of each window that has a pool."""
        for snapshot in snapshots:
            pool = self.open(snapshot.index, snapshot.start)
            tokens = self.reveal(pool, snapshot)
            if pool:
                yield snapshot.index, pool, tokens

    def rosters(self, pool: Pool, rows: NDArray | slice = slice(None)) -> NDArray[np.object_]:
        """(P, N) the id in each place, or None where the place is free."""
        places = pool.places[rows]
        ids = self._nodes.ids[places]
        ids[places < 0] = None
        return ids

    def _choose(self, active: Numbers) -> Numbers:
        """Positions in `active` of the pool's centres."""
        if len(active) <= self.settings.pool:
            return np.arange(len(active))
        unhashed = self._nodes.ids[len(self._hashes) :]
        hashes = pd.util.hash_array(unhashed, hash_key=self._hash_key, categorize=False)
        self._hashes = np.concatenate([self._hashes, hashes])
        return np.sort(np.argpartition(self._hashes[active], self.settings.pool)[: self.settings.pool])

    def _id_ranks(self, nodes: Numbers) -> Numbers:
        """Numbers that order `nodes` by id. The last ranking serves for as long as it covers them."""
        self._ranks = grown(self._ranks, len(self._nodes))
        if not self._ranks[nodes].all():
            self._ranks[:] = 0
            self._ranks[nodes if len(self._nodes) > len(nodes) else slice(len(self._nodes))] = 1
            distinct = np.flatnonzero(self._ranks != 0)
            order = sorted(range(len(distinct)), key=self._nodes.ids[distinct].tolist().__getitem__)
            self._ranks[distinct[order]] = np.arange(1, len(distinct) + 1)
        return self._ranks[nodes]

    def _roster(self, centres: Numbers, starts: Numbers, degrees: Numbers) -> tuple[Numbers, NDArray]:
        """(P, N) the node in each place, and the bits of the snapshots in which it was present."""
        entries, nodes = spans(starts, degrees), self.layout.nodes
        contacts, bits = self._past.pairs.take(entries) & LOW, self._past.bits.take(entries)
        rows = np.arange(len(centres)).repeat(degrees)
        order = (rows << 48 | self._rank_of_bits.take(bits) << 32 | self._id_ranks(contacts)).argsort()
        firsts, seated = degrees.cumsum() - degrees, np.minimum(degrees, nodes - 1)
        order, cells = order[spans(firsts, seated)], spans(np.arange(1, len(centres) * nodes, nodes), seated)
        places, presence = np.full((len(centres), nodes), -1), np.zeros((len(centres), nodes), np.uint16)
        places[:, 0], presence[:, 0] = centres, np.bitwise_or.reduceat(bits, firsts)
        places.ravel()[cells], presence.ravel()[cells] = contacts[order], bits[order]
        return places, presence

    def _seat(
        self, roster: Numbers, owners: Numbers, neighbours: Numbers
    ) -> tuple[Numbers, NDArray[np.bool_]]:
        """Mark who is present, and give newcomers the free places."""
        nodes, centres = self.layout.nodes, roster[:, 0]
        starts = owners.searchsorted(centres)
        degrees = owners.searchsorted(centres, "right") - starts
        rows, neighbours = np.arange(len(roster)).repeat(degrees), neighbours[spans(starts, degrees)]
        listed, place = np.divmod((roster.take(rows, 0) == neighbours[:, None]).ravel().nonzero()[0], nodes)
        presence, places = np.zeros(roster.shape, bool), roster.copy()
        presence[:, 0] = degrees > 0
        presence[rows[listed], place] = True

        new = np.ones(len(rows), bool)
        new[listed] = False
        waiting = degrees - np.bincount(rows[listed], minlength=len(roster))
        # Free places come last, and the centre's is never free.
        free = (nodes - (roster < 0).argmax(1)) % nodes
        seated = np.minimum(waiting, free)
        cells = spans(np.arange(1, len(roster) + 1) * nodes - free, seated)
        places.ravel()[cells] = neighbours[new][spans(waiting.cumsum() - waiting, seated)]
        presence.ravel()[cells] = True
        return places, presence

    def _slots(self, places: Numbers, presence: NDArray, adjacency: Adjacency) -> NDArray:
        """Whole tokens from presence. Only pairs of contacts that were there together are looked up."""
        nodes, size = self.layout.nodes, len(places)
        first, second = self.layout.needs[:, 2 * nodes - 1 :]
        by_place = np.ascontiguousarray(presence.T)
        together = (by_place[first] & by_place[second]).ravel()
        found = together.astype(bool, copy=False).nonzero()[0]
        link = found // size
        rows = found - link * size
        one, other = (places.take(rows * nodes + end.take(link)) for end in (first, second))
        linked = together.take(found) & adjacency.between(one, other, len(self._nodes))
        slots = np.zeros((size, self.layout.slots), presence.dtype)
        slots[:, :nodes], slots[:, nodes : 2 * nodes - 1] = presence, presence[:, 1:]
        slots.ravel()[rows * self.layout.slots + link + (2 * nodes - 1)] = linked
        return slots
