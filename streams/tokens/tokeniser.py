"""Pools, rosters, histories and tokens, kept up one snapshot at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.arrays import grown, sealed, spans
from driftsim.streams.nodes import NodeIndex, renumbering, rows_to_keep
from driftsim.streams.pairs import LOW, Numbers
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline
from driftsim.streams.tokens.adjacency import Adjacency
from driftsim.streams.tokens.context import NEEDS_EVENTS, PLACE_INPUTS, Context, pool_features
from driftsim.streams.tokens.layout import Layout
from driftsim.streams.tokens.places import fill_places, link_bits, slots
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.traces import PAIR, NodeTraces, edge_traces, filled_share

ROSTER_DECAY = 0.8


@dataclass(frozen=True, eq=False)
class Pool:
    """The centres of one window, in order of first appearance, chosen before it is revealed."""

    places: Numbers
    """(P, N) the tokeniser's number for the node in each place, or -1 where the place is free."""
    context: Context

    def __len__(self) -> int:
        return len(self.places)


@dataclass
class Coverage:
    """Edge ends, and how many of them reach a token before the pool's cap."""

    ends: int = 0
    reached: int = 0

    @property
    def share(self) -> float | None:
        return self.reached / self.ends if self.ends else None


class Tokeniser:
    """Call `open` for a window, then `reveal` with its snapshot, for every window in turn."""

    def __init__(
        self, settings: TokenSettings, seed: int = 0, timeline: Timeline | None = None, inputs: bool = True
    ) -> None:
        """Without a timeline a context has no calendar, and without `inputs` no `places` or `ties`."""
        self.settings, self.layout = settings, Layout(settings.nodes)
        self._timeline, self._inputs, self._hash_key = timeline, inputs, f"{seed % 2**64:016x}"
        self._nodes, self._traces = NodeIndex(), NodeTraces()
        self._past = Adjacency(np.empty(0, np.int64), np.empty(0, np.uint16), np.empty((0, len(PAIR)), "f"))
        self._hashes, self._ranks = np.empty(0, np.uint64), np.empty(0, np.int64)
        self._events_known = False
        # Forgetting counts windows with events.
        self._busy_windows, self._last_active = 0, np.empty(0, np.int64)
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
        return self._pool(active, offsets, self._choose(active), index, start)

    def everyone(self, index: int, start: float) -> Pool | None:
        """The pool that the next window would have without a cap."""
        if self.idle:
            return None
        active, offsets = self._past.owners()
        return self._pool(active, offsets, np.arange(len(active)), index, start)

    def reveal(
        self, pool: Pool | None, snapshot: Snapshot, coverage: Coverage | None = None
    ) -> NDArray[np.bool_]:
        """(P, D) the pool's tokens in `snapshot`, which then joins the history and counts in `coverage`."""
        tokens = np.zeros((0 if pool is None else len(pool), self.layout.slots), bool)
        if self.idle and not len(snapshot.edges):
            return tokens
        numbers = self._nodes.add(snapshot.nodes)
        # Both directions of each edge. Positions in a snapshot follow the ids, and so will the neighbours.
        owners, others = numbers.take(snapshot.edges.ravel()) << 32, snapshot.edges[:, ::-1].ravel()
        pairs = owners | numbers.take(others)
        order = pairs.argsort()
        now = Adjacency(pairs.take(order), np.ones(len(pairs), bool), edge_traces(snapshot).take(order, 0))
        if coverage and len(now):
            coverage.ends, coverage.reached = coverage.ends + len(now), coverage.reached + self._reached(now)
        if pool is not None and len(now):
            by_id = np.sort(owners | others)
            places, presence = fill_places(pool.places, by_id >> 32, numbers.take(by_id & LOW))
            tokens = slots(
                self.layout, presence, link_bits(self.layout, places, presence, now, len(self._nodes))
            )
        self._past, unseen = self._past.followed_by(now, self.settings.history)
        if len(now):
            self._traces.observe(*now.owners(), now.traces, unseen, snapshot.index)
            self._events_known = snapshot.details is not None
            self._forget_idle(numbers)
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

    def centres(self, pool: Pool) -> NDArray[np.object_]:
        """(P,) the centres' ids. Like `rosters`, it is for the time between `open` and `reveal`."""
        return self._nodes.ids[pool.places[:, 0]]

    def _pool(self, active: Numbers, offsets: Numbers, chosen: Numbers, index: int, start: float) -> Pool:
        centres, starts = active[chosen], offsets[chosen]
        places, presence, entries = self._roster(centres, starts, offsets[chosen + 1] - starts)
        filled, contacts = np.flatnonzero(places >= 0), np.flatnonzero(entries >= 0)
        inputs = np.zeros((places.size, len(PLACE_INPUTS)), np.float32)
        inputs[contacts, : len(PAIR)] = self._past.traces.take(entries.take(contacts), 0)
        inputs[filled, len(PAIR) : -1] = self._traces.at(places.take(filled), index - 1)
        inputs = inputs.reshape(*places.shape, -1)
        local = float(self._timeline.local(start)) if self._timeline else start
        degrees = inputs[:, 0, PLACE_INPUTS.index("node: degree")]
        features = pool_features(degrees, local, self._timeline.seconds if self._timeline else None)
        ties = link_bits(self.layout, places, places >= 0, self._past, len(self._nodes))
        context = Context(sealed(slots(self.layout, presence, ties)), self.settings.history, sealed(features))
        if not self._inputs:
            return Pool(places, context)
        inputs /= np.append(filled_share(index), np.float32(1))
        inputs[:, 0, -1] = 1
        if not self._events_known:
            inputs[:, :, NEEDS_EVENTS] = 0
        return Pool(places, replace(context, places=sealed(np.log1p(inputs)), ties=sealed(ties)))

    def _reached(self, now: Adjacency) -> int:
        """How many of a snapshot's edge ends would be in a token if the pool had no cap."""
        owners, offsets = now.owners()
        degrees, starts = np.diff(offsets), self._past.pairs.searchsorted(owners << 32)
        known = self._past.pairs.searchsorted((owners + 1) << 32) - starts
        room = (self.layout.nodes - 1 - np.minimum(known, self.settings.roster_contacts)) * (known > 0)
        # Who is on a roster matters only to a centre whose free places could not hold all its contacts.
        crowded = np.flatnonzero((degrees > room) & (known > 0))
        if len(crowded):
            rosters = self._roster(owners[crowded], starts[crowded], known[crowded])[0]
            rows, places = np.nonzero(rosters[:, 1:] >= 0)
            present = now.between(rosters[rows, 0], rosters[rows, places + 1], len(self._nodes))
            room[crowded] += np.bincount(rows[present], minlength=len(crowded))
        return int(np.minimum(degrees, room).sum())

    def _forget_idle(self, active: Numbers) -> None:
        self._busy_windows += 1
        count = len(self._nodes)
        self._last_active = grown(self._last_active, count)
        self._last_active[active] = self._busy_windows
        if (kept := rows_to_keep(self._last_active[:count], self._busy_windows)) is not None:
            self._nodes.keep(kept)
            self._traces.keep(kept)
            self._past = self._past.renumbered(renumbering(kept, count))
            self._last_active = self._last_active[kept]
            self._hashes, self._ranks = self._hashes[:0], self._ranks[:0]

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

    def _roster(
        self, centres: Numbers, starts: Numbers, degrees: Numbers
    ) -> tuple[Numbers, NDArray, Numbers]:
        """(P, N) each: the node in each place, the snapshots in which it was present, and its pair's row."""
        entries, nodes = spans(starts, degrees), self.layout.nodes
        contacts, bits = self._past.pairs.take(entries) & LOW, self._past.bits.take(entries)
        rows = np.arange(len(centres)).repeat(degrees)
        strengths = rows << self.settings.history | self._rank_of_bits.take(bits)
        order = (strengths * (len(self._nodes) + 1) + self._id_ranks(contacts)).argsort()
        firsts, placed = degrees.cumsum() - degrees, np.minimum(degrees, self.settings.roster_contacts)
        order, cells = order[spans(firsts, placed)], spans(np.arange(1, len(centres) * nodes, nodes), placed)
        places, presence = np.full((len(centres), nodes), -1), np.zeros((len(centres), nodes), np.uint16)
        pair_rows = places.copy()
        places[:, 0], presence[:, 0] = centres, np.bitwise_or.reduceat(bits, firsts)
        places.ravel()[cells], presence.ravel()[cells] = contacts[order], bits[order]
        pair_rows.ravel()[cells] = entries[order]
        return places, presence, pair_rows
