"""The pairs on which a window is scored: its links, and pairs that are not links."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.streams.pairs import LOW, Numbers, pair_ends, pair_keys
from driftsim.streams.snapshots import Snapshot

KINDS = ("positive", "random", "historical")
RIVALS = 100
"""A link is ranked among this many negatives of its own source, up to half of them earlier partners."""


def link_keys(memory: GraphMemory, ends: Numbers) -> Numbers:
    """(..., 2) node numbers as keys, which tell the two directions apart if the memory does."""
    first, second = ends[..., 0], ends[..., 1]
    return first << 32 | second if memory.directed else pair_keys(first, second)


def link_ends(memory: GraphMemory, keys: Numbers) -> Numbers:
    """(n, 2) in an order that says nothing about the window: the source, or else the older node, first."""
    ends = pair_ends(keys)
    return np.where(memory.is_target(ends[:, :1]), ends[:, ::-1], ends) if memory.bipartite else ends


def possible_links(memory: GraphMemory) -> int:
    return memory.possible_pairs * (1 + memory.directed)


def possible_keys(memory: GraphMemory, picks: Numbers) -> Numbers:
    """Each number below `possible_links(memory)` names a different pair of seen nodes."""
    sources = memory.side(0)
    step, first = np.divmod(picks, max(len(sources), 1))
    if memory.bipartite:
        return pair_keys(sources[first], memory.side(1)[step])
    # With the nodes on a circle, a pair is one node and a step: at most half-way round, unless directed.
    return link_keys(memory, np.stack([first, (first + step + 1) % len(sources)], axis=1))


def last_windows(memory: GraphMemory) -> NDArray[np.int32]:
    """When each remembered pair last linked, with a cell for each direction if directed; -1 for never."""
    return memory.last_window[: len(memory.pairs)].ravel()


def cell_keys(memory: GraphMemory, cells: Numbers) -> Numbers:
    """The keys of these places in `last_windows`."""
    keys = memory.pairs.keys[cells >> memory.directed]
    return np.where(cells & 1, (keys & LOW) << 32 | keys >> 32, keys) if memory.directed else keys


def among_sorted(keys: Numbers, members: Numbers) -> NDArray[np.bool_]:
    """`np.isin`, for `members` that are sorted already."""
    if not len(members):
        return np.zeros(keys.shape, bool)
    return members.take(members.searchsorted(keys), mode="clip") == keys


@dataclass(frozen=True)
class LabelledPairs:
    keys: Numbers
    """Link keys, in the order of KINDS."""
    kinds: Numbers
    """Each pair's place in KINDS."""
    eligible: int
    """Links between nodes seen before, of which the positives are all or a sample."""
    left_out: int
    """Links with an end that is new in this window."""


class WindowLinks:
    """The links of a snapshot that the memory has not observed yet."""

    def __init__(self, memory: GraphMemory, snapshot: Snapshot) -> None:
        self.memory, self.positions = memory, memory.links_of(snapshot)
        self.ends = memory.nodes.find(snapshot.nodes)[self.positions]
        self.seen = (self.ends[:, 0] >= 0) & (self.ends[:, 1] >= 0)
        """Whether both ends were seen before. Only such links are scored."""
        self.keys = link_keys(memory, self.ends)
        self._sorted = np.sort(self.keys[self.seen])

    def hold(self, keys: Numbers) -> NDArray[np.bool_]:
        return among_sorted(keys, self._sorted)

    def draw(
        self, rng: np.random.Generator, limit: int, among: NDArray[np.bool_] | None = None
    ) -> LabelledPairs:
        """Up to `limit` positives from the links `among`, and as many negatives of each kind.

        Negatives repeat only where there are too few, and a kind is missing only where there is none at all.
        """
        memory, among = self.memory, np.ones(len(self.keys), bool) if among is None else among
        positives = eligible = self.keys[among & self.seen]
        if len(eligible) > limit:
            positives = rng.choice(eligible, limit, replace=False)
        wanted, keys = len(positives), memory.pairs.keys
        if memory.directed:
            keys = cell_keys(memory, np.flatnonzero(last_windows(memory) >= 0))
        groups = (
            positives,
            self._others(possible_links(memory), lambda picks: possible_keys(memory, picks), wanted, rng),
            self._others(len(keys), keys.take, wanted, rng),
        )
        kinds = np.repeat(np.arange(len(KINDS)), [len(group) for group in groups])
        return LabelledPairs(np.concatenate(groups), kinds, len(eligible), int((among & ~self.seen).sum()))

    def rivals(self, sources: Numbers, rng: np.random.Generator) -> Numbers:
        """(sources, RIVALS) distinct nodes that each source does not link to now, and then -1."""
        memory, half = self.memory, RIVALS // 2
        rivals = np.full((len(sources), RIVALS), -1)
        rows, partners = self._earlier_partners(sources)
        order = np.argsort(rows + rng.random(len(rows)))
        rows, partners = rows[order], partners[order]
        places = np.arange(len(rows)) - rows.searchsorted(rows)
        rivals[rows[places < half], places[places < half]] = partners[places < half]

        # Each source takes its own stretch of one shuffled list, which bounds the nodes to be described.
        others = memory.side(int(memory.bipartite))
        others = others[rng.choice(len(others), min(len(others), 4 * RIVALS), replace=False)]
        stretch = rng.integers(len(others), size=(len(sources), 1)) + np.arange(min(len(others), 3 * RIVALS))
        ends = np.stack(np.broadcast_arrays(sources[:, None], others[stretch % len(others)]), axis=-1)
        never = memory.last_linked(ends.reshape(-1, 2)).reshape(stretch.shape) < 0
        free = never & (ends[..., 0] != ends[..., 1]) & ~self.hold(link_keys(memory, ends))
        places = (rivals >= 0).sum(axis=1, keepdims=True) + free.cumsum(axis=1) - 1
        rows, columns = np.nonzero(free & (places < RIVALS))
        rivals[rows, places[rows, columns]] = ends[rows, columns, 1]
        return rivals

    def _earlier_partners(self, sources: Numbers) -> tuple[Numbers, Numbers]:
        """Places among the sorted `sources`, and the nodes that they have linked to but do not now."""
        memory, wanted = self.memory, np.zeros(len(self.memory.nodes), bool)
        wanted[sources] = True
        keys = memory.pairs.keys
        # In pieces that stay in the cache, since `take` first widens every index.
        pieces = np.array_split(keys, 1 + len(keys) // 2**15)
        ends = pair_ends(
            np.concatenate([p[wanted.take(p.view(np.int32)).view(np.uint16) > 0] for p in pieces])
        )
        ends = np.concatenate([ends, ends[:, ::-1]])
        ends = ends[wanted[ends[:, 0]]]
        ends = pair_ends(np.sort(ends[:, 0] << 32 | ends[:, 1]))
        ends = ends[(memory.last_linked(ends) >= 0) & ~self.hold(link_keys(memory, ends))]
        return sources.searchsorted(ends[:, 0]), ends[:, 1]

    def _others(
        self, population: int, keys_of: Callable[[Numbers], Numbers], wanted: int, rng: np.random.Generator
    ) -> Numbers:
        """`wanted` keys from the population, uniformly among those that are not links."""
        if not wanted:
            return np.empty(0, np.int64)
        # The second size cannot fall short; the first spares a large window from drawing that many.
        for size in (min(2 * wanted, wanted + len(self._sorted)), wanted + len(self._sorted)):
            keys = keys_of(rng.choice(population, min(size, population), replace=False))
            keys = keys[~self.hold(keys)]
            if len(keys) >= wanted:
                break
        return np.resize(keys, wanted) if len(keys) else keys
