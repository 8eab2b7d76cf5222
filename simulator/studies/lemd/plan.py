"""The variants of LEMD that a study trains, and on what."""

from dataclasses import dataclass
from typing import Any

from driftsim.models.lemd.settings import PARTS, LemdSettings

PLAIN, WHOLE, BLIND = "plain", "whole", "plain, never given the feature"
WITHOUT = {part: f"without {part}" for part in PARTS}
PLAIN_TRAINING = {"lemd_without": ("invariance", "correlation", "evolution")}
SWEPT = {
    "lemd_invariance": "invariance weight",
    "lemd_correlation": "correlation weight",
    "lemd_counterfactuals": "K",
}
FASTER = "tta(rate=0.001)"
"""Twice the usual rate, tried beside it after a flip."""
K_SWEPT_AT = 0.1
"""The invariance weight while K varies. At the paper's weight the loss is too small for K to show."""


@dataclass(frozen=True)
class LemdPlan:
    seeds: int = 5
    recoveries: int = 3
    """Seeds of the recovery experiment, which trains and deploys the default LEMD."""
    recovery_steps: int = LemdSettings.lemd_steps
    steps: int = 300
    width: int = 32
    messages: int = 6
    strengths: tuple[float, ...] = (0.4, 0.6, 0.8)
    """The share of the spurious feature's pairs that are true links in the source period."""
    weights: tuple[float, ...] = (0.1, 1.0)
    """Tried for each loss, beside the paper's."""
    counterfactuals: tuple[int, ...] = (1, 16)
    steadying: tuple[float, ...] = (1.0, 10.0)
    """Weights of our own penalty, on the variance of the risk over windows."""
    most_windows: int = 12
    """Target windows that are scored."""

    def cases(self, experiment: str) -> list[dict[str, Any]]:
        own: dict[str, list[dict[str, Any]]] = {
            "spurious": [{"strength": s, "swept": s == max(self.strengths)} for s in self.strengths],
            "recovery": [{"feature": "spurious"}, {"feature": "reversed"}],
        }
        return [
            {"experiments": [experiment], **case, "repeat": repeat}
            for case in own.get(experiment, [{"swept": True}])
            for repeat in range(self.recoveries if experiment == "recovery" else self.seeds)
        ]

    def variants(self, swept: bool) -> dict[str, dict[str, Any]]:
        """The settings of each. `steadying` is ours, and no option of a run."""
        variants: dict[str, dict[str, Any]] = {PLAIN: PLAIN_TRAINING, WHOLE: {}}
        variants |= {name: {"lemd_without": (part,)} for part, name in WITHOUT.items()}
        variants |= {ours(weight): PLAIN_TRAINING | {"steadying": weight} for weight in self.steadying}
        if swept:
            for name in ("lemd_invariance", "lemd_correlation"):
                variants |= {setting(name, weight): {name: weight} for weight in self.weights}
            for count in self.counterfactuals:
                options = {"lemd_counterfactuals": count, "lemd_invariance": K_SWEPT_AT}
                variants[setting("lemd_counterfactuals", count)] = options
        return variants


def setting(name: str, value: float) -> str:
    return f"{SWEPT[name]} {value:g}"


def ours(weight: float) -> str:
    return f"ours: risk variance {weight:g}"


LEMD_QUICK = LemdPlan(seeds=2, steps=150, strengths=(0.8,), weights=(0.1,), recoveries=1)
