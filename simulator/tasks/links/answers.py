"""Questions about the open window. Asking changes nothing."""

import numpy as np
import pandas as pd
from scipy.special import expit

from driftsim.models.links.baselines import DecayedCount
from driftsim.models.links.memory import GraphMemory
from driftsim.simulator.tasks.links.corrected import Corrected
from driftsim.simulator.tasks.links.exam import id_columns
from driftsim.simulator.tasks.links.segments import Segments
from driftsim.simulator.tasks.links.top_links import QUICK, THOROUGH, candidates
from driftsim.streams.arrays import Floats, Ids
from driftsim.streams.pairs import Numbers

NEVER_COUNT = 1e-3


class Answers:
    """They come from LEMD, or if it is untrained from the decayed count, under the corrector named.

    No name means `deployed`. One that has failed, or the oracle before the snapshot, means no correction.
    """

    memory: GraphMemory
    main: Corrected
    deployed: str
    """The first link corrector that was asked for."""
    _segments: Segments | None

    @property
    def segments(self) -> Segments:
        if self._segments is None:
            self._segments = Segments(self.memory)
        return self._segments

    def rates(self, corrector: str | None = None) -> Floats:
        """The share of each segment that is expected to link."""
        return self.main.aim(corrector or self.deployed).rates

    def expected_links(self, corrector: str | None = None) -> float:
        """Between nodes that are known."""
        return float(self.rates(corrector) @ self.segments.sizes)

    def own_log_odds(self, ends: Numbers) -> Floats:
        """With no calibration or correction, so that they mean the same in the source period as after it."""
        scores = self.main.predictor.score_numbers(ends)
        return np.log(scores + NEVER_COUNT) if isinstance(self.main.predictor, DecayedCount) else scores

    def log_odds(self, ends: Numbers, corrector: str | None = None) -> Floats:
        """For (n, 2) node numbers, with -1 for a node not seen yet."""
        corrector = corrector or self.deployed
        return self._aimed(corrector, self.main.model(corrector).score_numbers(ends), ends)

    def probabilities(self, ends: Numbers, corrector: str | None = None) -> Floats:
        return expit(self.log_odds(ends, corrector))

    def score(self, pairs: Ids) -> Floats:
        """The probability of a link, for (n, 2) ids."""
        return expit(self._by_id(pairs)) * (pairs[:, 0] != pairs[:, 1])

    def recommend(self, node: str, k: int) -> tuple[Ids, Floats]:
        """The `k` likeliest partners, best first, and their probabilities."""
        ids = self.memory.nodes.ids[self.main.predictor.candidates(node, k)]
        log_odds = self._by_id(np.stack([np.full(len(ids), node, object), ids], axis=1))
        best = np.argsort(-log_odds, kind="stable")[:k]
        return ids[best], expit(log_odds[best])

    def likeliest(self, k: int) -> pd.DataFrame:
        """`source`, `target` and `probability` of the `k` likeliest links, from a short list of pairs."""
        return self.top_links(k, QUICK)[["source", "target", "probability"]]

    def top_links(self, k: int, searched: int = THOROUGH) -> pd.DataFrame:
        ends = candidates(self.memory, max(searched, 2 * k))
        scores = self.main.model(self.deployed).score_numbers(ends)
        log_odds = self._aimed(self.deployed, scores, ends)
        best = np.argsort(-log_odds, kind="stable")[:k]
        return pd.DataFrame(
            {
                "window": self.memory.window,
                "rank": np.arange(1, len(best) + 1),
                **id_columns(self.memory, ends[best]),
                "probability": expit(log_odds[best]),
                "score": scores[best],
                "linked_before": self.memory.last_linked(ends[best]) >= 0,
            }
        )

    def _by_id(self, pairs: Ids) -> Floats:
        """A node that was never seen may have features, which only its id finds."""
        scores = self.main.model(self.deployed).score(pairs)
        return self._aimed(self.deployed, scores, self.memory.nodes.find(pairs))

    def _aimed(self, corrector: str, scores: Floats, ends: Numbers) -> Floats:
        shifts = self.main.aim(corrector).shifts[self.segments.of(ends)]
        return self.main.calibrated(self.main.model(corrector), scores) + shifts
