"""Which correctors know what the past does not say."""

from dataclasses import replace

from driftsim.correctors.contract import Observation
from driftsim.correctors.runtime.group import CorrectorGroup
from driftsim.simulator.analysis.bound.estimator import BoundEstimator, Foresight


class LeakWatch:
    """The estimator's probes must be the outputs of the group's correctors, in the order of its names."""

    def __init__(self, group: CorrectorGroup, estimator: BoundEstimator) -> None:
        self._group, self._estimator = group, estimator

    def update(self, observation: Observation) -> None:
        """Call for every window that the group learns from, once the estimator has taken it in."""

    def foresight(self) -> dict[str, Foresight]:
        """By corrector. It is empty while there are too few windows."""
        found = zip(self._group.names, self._estimator.foresight() or [], strict=False)
        return {
            name: replace(each, leak_suspected=each.leak_suspected and name not in self._group.oracles)
            for name, each in found
        }
