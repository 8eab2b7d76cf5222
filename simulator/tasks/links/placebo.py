"""Catching a predictor that reads the answers from elsewhere, with a copy that has only a stale past.

The copy runs a few windows behind, and is asked about the same links in window after window. What it knows
for good, such as groups of nodes, moves no score. What it knows of a cycle moves a score again one period
later. A past that it reads for itself moves a score after the link. Only the answers make a score rise
just in time, and at no later lag.
"""

from array import array
from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.runtime.predictors import RunningPredictor
from driftsim.models.links.negatives import WindowLinks, link_ends
from driftsim.simulator.analysis.uncertainty import Mean
from driftsim.streams.arrays import run_starts
from driftsim.streams.pairs import pair_keys
from driftsim.streams.snapshots import Snapshot

BEHIND, AFTER, LONG_AFTER = 4, 8, 170
"""In windows. Most links are followed until AFTER their own, and a few for as long as a week of hours."""
FOLLOWED, FOLLOWED_LONG = 48, 8
FEWEST_WINDOWS, LEAST_RISE, CLEAR_LEAD, LEVEL = 5, 0.02, 0.2, 0.999


class Placebo:
    def __init__(self, copy: RunningPredictor, training: list[Snapshot]) -> None:
        edges = np.cumsum([0, *(len(snapshot.edges) for snapshot in training)])
        self.copy, self._whole = copy, max(2, int(edges.searchsorted(edges[-1] / 2)))
        """The copy is fitted to the windows with the first half of the training edges, and sees them."""
        copy.fit(training[: self._whole])
        self._coming: deque[tuple[Snapshot, int]] = deque()
        """What the copy will be shown, each with the memory's tick from before that window."""
        self._first_pair: NDArray[np.object_] | None = None
        self._pairs = np.empty((0, 2), object)
        self._lags, self._last_lags = np.empty(0, np.int64), np.empty(0, np.int64)
        """How many windows the copy is past each pair's link, and how far the pair is followed."""
        self._scores, self._early = np.empty(0), np.empty((0, BEHIND))
        """Each pair's latest score, and its rise at each early lag: those up to the link's own window."""
        self._rises = [array("d") for _ in range(BEHIND + 1)]
        """The mean rise of each window's links, at the early lags and at the next."""
        self._later = np.zeros((3, LONG_AFTER, 1 + BEHIND))
        """At each later lag, the count, sum and sum of squares of that mean, and of each early one's lead."""

    def observe(self, snapshot: Snapshot, links: WindowLinks, follow: bool, rng: np.random.Generator) -> None:
        """Before the memory has observed the snapshot. Its links are followed only if `follow`."""
        if self.copy.failure:
            return
        self._coming.append((self._thinned(snapshot, links), links.memory.tick))
        if len(self._coming) > BEHIND:
            shown, tick = self._coming.popleft()
            if follow:
                self._follow(_surprises(links, tick, rng))
            if len(self._pairs) and (scores := self.copy.score(self._pairs)) is not None:
                self._compare(scores)
            self.copy.observe(shown)

    @property
    def reason(self) -> str | None:
        after = np.array(self._rises[BEHIND])
        for early in range(BEHIND if len(after) >= FEWEST_WINDOWS else 0):
            rises = np.array(self._rises[early])[: len(after)]
            clear = all(
                mean.value > LEAST_RISE and mean.interval(level)[0] > 0
                for mean, level in ((Mean.of(rises), 0.95), (Mean.of(rises - after), LEVEL))
            )
            # What it remembers from `fit` can serve it for a period or so, but does not last.
            lasts = rises[len(rises) // 2 :].mean() > LEAST_RISE
            if clear and lasts and not self._recurs(early):
                return (
                    "a copy of it that was shown nothing of the recent past still raised its scores for "
                    "links just before they came. It seems to read the answers from elsewhere: look for a "
                    "join or a lookup that is a window off."
                )
        return None

    def _recurs(self, early: int) -> bool:
        """Whether some later lag has a clear rise, over which the early one has no clear lead."""
        counts, totals, squares = self._later[:, self._later[0, :, 0] >= FEWEST_WINDOWS - 1][
            ..., [0, 1 + early]
        ]
        means = totals / counts
        # The longest lags have been seen too seldom to have a spread of their own.
        spreads = (squares - totals * means).clip(0)
        pooled = spreads.sum(axis=0) / (counts - 1).sum(axis=0).clip(1)
        (rises, leads), errors = means.T, np.sqrt((spreads + 3 * pooled) / (counts + 2) / counts).T
        small = leads < np.maximum(LEAST_RISE, np.minimum(3 * errors[1], CLEAR_LEAD * rises))
        return bool(((rises > np.maximum(LEAST_RISE / 2, 2 * errors[0])) & small).any())

    def _thinned(self, snapshot: Snapshot, links: WindowLinks) -> Snapshot:
        """Only the edges that bring a node, so that the copy knows every id.

        If none does, the last edge is given to the stream's first pair: time moves, and no more is told.
        """
        if not len(snapshot.edges):
            return snapshot
        if self._first_pair is None:
            self._first_pair = snapshot.pairs[0]
        if snapshot.index < self._whole:
            return snapshot
        new = np.zeros(len(snapshot.nodes), bool)
        new[links.positions[links.ends < 0]] = True
        if new.any():
            return snapshot.with_edges(new[snapshot.edges[:, 0]] | new[snapshot.edges[:, 1]])
        last = snapshot.with_edges(np.arange(len(snapshot.edges)) == snapshot.event_edges[-1])
        details = last.details and replace(last.details, ids=self._first_pair)
        return replace(last, nodes=self._first_pair, details=details)

    def _follow(self, pairs: NDArray[np.object_]) -> None:
        count = len(pairs)
        self._pairs = np.concatenate([self._pairs, pairs])
        self._early = np.concatenate([self._early, np.zeros((count, BEHIND))])
        self._lags = np.r_[self._lags, np.full(count, -BEHIND)]
        self._last_lags = np.r_[
            self._last_lags, np.where(np.arange(count) < FOLLOWED_LONG, LONG_AFTER, AFTER)
        ]

    def _compare(self, scores: NDArray[np.float64]) -> None:
        """Pairs are in order of their links' windows. Those just added come last, with no earlier score."""
        if known := len(self._scores):
            starts = run_starts(self._lags[:known])
            lags, sizes = self._lags[starts], np.diff(starts, append=known)
            # Signs see a leak however small its weight. What moves every score, such as the hour, is no rise.
            signs = np.sign(scores[:known] - self._scores)
            means = np.add.reduceat(signs, starts) / sizes
            usual = np.median(means[lags <= 0] if (lags <= 0).sum() > 2 else means)
            coming = np.flatnonzero(self._lags[:known] <= 0)
            self._early[coming, self._lags[coming] + BEHIND - 1] = signs[coming] - usual
            for lag, mean in zip(lags[lags <= 1], means[lags <= 1], strict=True):
                self._rises[lag + BEHIND - 1].append(mean - usual)
            rises = (means - usual)[:, None]
            figures = np.hstack(
                [rises, np.add.reduceat(self._early[:known], starts) / sizes[:, None] - rises]
            )
            self._later[:, lags[lags > 0] - 1] += figures[lags > 0] ** np.arange(3)[:, None, None]
        kept = self._lags < self._last_lags
        self._pairs, self._scores, self._early = self._pairs[kept], scores[kept], self._early[kept]
        self._lags, self._last_lags = self._lags[kept] + 1, self._last_lags[kept]


def _surprises(links: WindowLinks, tick: int, rng: np.random.Generator) -> NDArray[np.object_]:
    """Links between nodes that the copy knew at `tick`. None was a link one window ago, or brought a node."""
    memory = links.memory
    ends = link_ends(memory, rng.permutation(links.keys[links.seen])[: 20 * FOLLOWED])
    arrived = memory.node_activity.first[ends].max(axis=1)
    began = memory.pair_activity.first[memory.pairs.find(pair_keys(*ends.T))]
    fresh = (arrived <= tick) & (began != arrived) & (memory.last_linked(ends) < memory.window - 1)
    return memory.nodes.ids[ends[fresh][:FOLLOWED]]
