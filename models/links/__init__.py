"""What every link predictor shares: the protocol, the memory of pairs, the negatives and the baselines."""

from driftsim.models.links.protocol import Predictor

__all__ = ["Predictor"]
