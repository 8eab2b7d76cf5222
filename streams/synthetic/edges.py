"""Edge streams whose activity follows one of the marginal processes."""

import copy

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.events import Events
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.synthetic.processes import marginal_process
from driftsim.streams.timeline import DAY
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Tokeniser

# Monday 2024-01-01.
ORIGIN = 19_723 * DAY
GROUP = 10
# The standard deviation of a day's innovation in log-odds; smaller where innovations pile up.
SCALES = {"stationary": 0.0, "random-walk": 0.08, "momentum": 0.03, "trend": 0.12, "mean-reverting": 0.3}


class EdgeProcess:
    """Nodes in groups of ten. Each pair in a group meets at its own log-odds plus the day's level."""

    def __init__(
        self, kind: str = "mean-reverting", windows: int = 200, nodes: int = 150, seed: int = 0
    ) -> None:
        self.kind, self.windows, self.seed, self.scale = kind, windows, seed, SCALES.get(kind, 0.25)
        level = marginal_process(kind, windows, 1, seed, self.scale)
        centre = level.expected.mean()
        self.levels, self.expected = level.marginals[:, 0] - centre, level.expected[:, 0] - centre
        groups = GROUP * np.arange(max(1, nodes // GROUP))
        self.pairs = (groups[:, None, None] + np.transpose(np.triu_indices(GROUP, 1))).reshape(-1, 2)
        self.affinity = np.random.default_rng([seed, *b"pairs"]).normal(-2.5, 1.0, len(self.pairs))

    def _draw(self, level: float, rng: np.random.Generator) -> NDArray[np.int64]:
        return self.pairs[rng.logistic(size=len(self.pairs)) < self.affinity + level]

    def _day(self, index: int) -> NDArray[np.int64]:
        return self._draw(self.levels[index], np.random.default_rng([self.seed, index, *b"day"]))

    def events(self) -> Events:
        days = [self._day(index) for index in range(self.windows)]
        times = ORIGIN + DAY * np.repeat(np.arange(self.windows), [len(day) for day in days])
        source, target = np.concatenate(days).T
        return Events.from_arrays(source, target, times, f"synthetic:{self.kind}")

    def floor(self, first: int = 0, redraws: int = 20, settings: TokenSettings | None = None) -> float:
        """The true floor from window `first` on, by drawing each day again from the same past.

        The past here includes the hidden level, so no corrector can be expected below it. The one jump
        of a `shift` is not counted.
        """
        tokeniser, rng = Tokeniser(settings or TokenSettings(), self.seed), np.random.default_rng(self.seed)
        variances = []

        def snapshot(index: int, pairs: NDArray[np.int64]) -> Snapshot:
            return Snapshot.from_pairs(index, index, index + 1, pairs.astype(str).tolist())

        for index in range(self.windows):
            pool = tokeniser.open(index, index)
            if pool is not None and index >= first:
                levels = rng.normal(self.expected[index], self.scale, redraws)
                days = [snapshot(index, self._draw(level, rng)) for level in levels]
                marginals = [copy.deepcopy(tokeniser).reveal(pool, day).mean(0) for day in days]
                variances.append(np.var(marginals, axis=0, ddof=1).mean())
            tokeniser.reveal(pool, snapshot(index, self._day(index)))
        return float(np.mean(variances))
