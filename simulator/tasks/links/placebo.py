"""Catching a predictor that reads the answers from elsewhere, with a copy that is shown next to nothing.

The copy runs a few windows behind, and is asked about the same links in window after window. What it knows
for good, such as groups of nodes, moves no score. What it knows of a cycle moves a score again one period
later. A past that it reads for itself moves a score after the link. Only the answers make a score rise
just in time, and at no later lag.
"""

from array import array
from collections import deque

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.runtime.predictors import RunningPredictor
from driftsim.models.links.negatives import WindowLinks, link_ends
from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.streams.pairs import pair_keys
from driftsim.streams.snapshots import Snapshot

BEHIND, AFTER, LONG_AFTER = 4, 8, 170
"""In windows. Most links are followed until AFTER their own, and a few for as long as a week of hours."""
FOLLOWED, FOLLOWED_LONG = 48, 8
FEWEST_WINDOWS, LEAST_RISE, LEVEL = 5, 0.02, 0.999


class Placebo:
    def __init__(self, copy: RunningPredictor) -> None:
        self.copy = copy
        self._coming: deque[tuple[Snapshot, int]] = deque()
        """What the copy will be shown, each with the memory's tick from before that window."""
        self._pairs = np.empty((0, 2), object)
        self._lags, self._last_lags = np.empty(0, np.int64), np.empty(0, np.int64)
        """How many windows the copy is past each pair's link, and how far the pair is followed."""
        self._scores = np.empty(0)
        self._rises = [array("d") for _ in range(BEHIND + 1)]
        """For each lag from 1 - BEHIND to 1, and each window's links: the share that rose, less the usual."""
        self._later = np.zeros((3, LONG_AFTER + 1))
        """The count, sum and sum of squares of those, at each lag after the link."""

    def observe(self, snapshot: Snapshot, links: WindowLinks, follow: bool, rng: np.random.Generator) -> None:
        """Before the memory has observed the snapshot. Its links are followed only if `follow`."""
        self._coming.append((_introductions(snapshot, links), links.memory.tick))
        if len(self._coming) > BEHIND and not self.copy.failure:
            shown, tick = self._coming[0]
            if follow:
                self._follow(_surprises(links, tick, rng))
            if len(self._pairs) and (scores := self.copy.score(self._pairs)) is not None:
                self._compare(scores)
            self.copy.observe(shown)
        if len(self._coming) > BEHIND:
            self._coming.popleft()

    @property
    def reason(self) -> str | None:
        after = np.array(self._rises[-1])
        if len(after) < FEWEST_WINDOWS:
            return None
        for own in self._rises[:-1]:
            rises = np.array(own)[: len(after)]
            rise, lead = Mean.of(rises), Mean.of(rises - after)
            clear = all(mean.value > LEAST_RISE and mean.interval(LEVEL)[0] > 0 for mean in (rise, lead))
            if clear and not self._recurs(rise):
                return (
                    "a copy of it that was shown almost none of the past still raised its scores for "
                    f"{rise.value:.0%} of the links just before they came. It seems to read the answers from "
                    "elsewhere: look for a join or a lookup that is a window off."
                )
        return None

    def _recurs(self, rise: Mean) -> bool:
        """Whether some later lag has a clear rise that is not clearly smaller."""
        counts, totals, squares = self._later[:, self._later[0] > 0]
        means = totals / counts
        pooled = (squares - totals * means).sum() / max(counts.sum() - len(counts), 1)
        errors = np.sqrt(max(pooled, 0) / counts)
        clear = (means > 3.5 * errors + LEAST_RISE) & (counts >= 2)
        return bool((clear & (means > 0.9 * rise.value - 3 * np.hypot(errors, rise.error))).any())

    def _follow(self, pairs: NDArray[np.object_]) -> None:
        self._pairs = np.concatenate([self._pairs, pairs])
        self._lags = np.append(self._lags, np.full(len(pairs), -BEHIND))
        self._last_lags = np.r_[
            self._last_lags, np.where(np.arange(len(pairs)) < FOLLOWED_LONG, LONG_AFTER, AFTER)
        ]

    def _compare(self, scores: NDArray[np.float64]) -> None:
        """Pairs that have just been added come last, and have no earlier score."""
        if known := len(self._scores):
            # Signs see a leak however small its weight. Their mean is what moves all, such as the hour.
            signs = np.sign(scores[:known] - self._scores)
            places = self._lags[:known] + BEHIND - 1
            counts = np.bincount(places)
            present = np.flatnonzero(counts)
            means = np.bincount(places, signs)[present] / counts[present] - signs.mean()
            for place, mean in zip(present[: BEHIND + 1].tolist(), means.tolist(), strict=False):
                if place <= BEHIND:
                    self._rises[place].append(mean)
            later = present >= BEHIND
            self._later[:, present[later] + 1 - BEHIND] += means[later] ** np.arange(3)[:, None]
        kept = self._lags < self._last_lags
        self._pairs, self._scores = self._pairs[kept], scores[kept]
        self._lags, self._last_lags = self._lags[kept] + 1, self._last_lags[kept]


def _introductions(snapshot: Snapshot, links: WindowLinks) -> Snapshot:
    """Only the edges that bring a node, so that the copy knows every id, and the last, so that time moves."""
    if not len(snapshot.edges):
        return snapshot
    new = np.zeros(len(snapshot.nodes), bool)
    new[links.positions[links.ends < 0]] = True
    kept = new[snapshot.edges].any(axis=1)
    kept[snapshot.event_edges[-1]] = True
    return snapshot.with_edges(kept)


def _surprises(links: WindowLinks, tick: int, rng: np.random.Generator) -> NDArray[np.object_]:
    """Links between nodes that the copy knew at `tick`. None was a link one window ago, or brought a node."""
    memory = links.memory
    ends = link_ends(memory, rng.permutation(links.keys[links.seen])[: 20 * FOLLOWED])
    arrived = memory.node_activity.first[ends].max(axis=1)
    began = memory.pair_activity.first[memory.pairs.find(pair_keys(*ends.T))]
    fresh = (arrived <= tick) & (began != arrived) & (memory.last_linked(ends) < memory.window - 1)
    return memory.nodes.ids[ends[fresh][:FOLLOWED]]
