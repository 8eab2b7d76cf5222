"""Two predictors with nothing to train, which every run scores beside LEMD."""

from driftsim.models.links.model import LinkModel
from driftsim.streams.arrays import Floats
from driftsim.streams.pairs import Numbers


class EdgeBank(LinkModel):
    """1 for a pair that was ever linked, else 0."""

    def score_numbers(self, ends: Numbers) -> Floats:
        return (self.memory.last_linked(ends) >= 0).astype(float)


class DecayedCount(LinkModel):
    """The sum of 0.9^age over a pair's snapshots. Age counts every window, and is 0 for the latest."""

    def score_numbers(self, ends: Numbers) -> Floats:
        return self.memory.decayed_count(ends)
