"""`auto` for a link predictor, whose segments' rates run from a half down to one in a million.

A predictor is wrong by a factor, not by an amount. So everything here is a logarithm of links seen over links
expected, which is on one scale in every segment, and a segment counts by its links, as it does in log loss.
"""

from typing import cast

import numpy as np

from driftsim.correctors.contract import Corrector, Marginal, Observation, Window
from driftsim.streams.arrays import Floats
from driftsim.streams.marginals.past import Past

# All chosen on source periods alone. The regressions are pulled towards this blend.
PRIOR = {
    "all, lag 1": 0.15,
    "all, fast": 0.15,
    "all, middle": 0.2,
    "own, middle": 0.25,
    "own, slow": 0.25,
    "all, season": 0.4,
    "all, season one back": -0.2,
}
FALLBACKS = ((), ("all, fast", "own, middle"), ("all, middle", "own, slow"))
FORGETTING = np.array([0.99, 0.99, 0.88, 0.88])[:, None, None]
PULL = np.array([2.0, 30.0, 4.0, 30.0])[:, None, None]
EAGERNESS, MEMORY = 0.7, 0.97
TINY = 1e-9


def _pairs(window: Window) -> Marginal:
    return cast(Marginal, window.pairs)


def surprises(past: Past, window: Window, expected: Marginal) -> dict[str, Marginal]:
    """(D,) logarithms by name. Each ratio is split into what all segments share, and each one's own part."""
    lag, (fast, middle, slow, _) = past.lag(window.index, 1), past.averages
    terms = {"constant": np.full(len(expected), 0.2)}

    def add(name: str, seen: Marginal, usual: Marginal) -> None:
        # The cushion keeps a window with a handful of links from looking like a large change.
        whole = 1 + 0.02 * slow[0].sum()
        shared, cushion = (seen.sum() + whole) / (usual.sum() + whole), 1 + 0.02 * slow[0]
        terms[f"all, {name}"] = np.full(len(seen), np.log(shared))
        terms[f"own, {name}"] = np.log((seen + cushion) / (shared * usual + cushion))

    add("lag 1", *lag)
    add("lag 2", *past.lag(window.index, 2))
    add("fast", *fast)
    add("middle", *middle)
    add("slow", *slow)
    # These let it damp a forecast that swings further than the links do.
    add("forecast", expected, middle[1])
    add("forecast's step", expected, lag[1])
    _, same, before = past.same_phase(window.index) or (slow, slow, slow)
    add("season", *same)
    add("season one back", *before)
    add("season's forecast", expected, expected if same is slow else same[1])
    for name in [name for name in terms if name.endswith(("season", "one back"))]:
        terms[name] = terms[name] - terms[f"{name[:3]}, slow"]
    return terms | {name: np.full(len(expected), z) for name, z in past.side(window.covariates).items()}


class AutoLinks(Corrector):
    """Poisson regressions with forgetting, beside the forecast and two plain rescalings of it."""

    def __init__(self) -> None:
        self.past: Past | None = None
        self.losses, self.typical = np.zeros(len(PULL) + len(FALLBACKS)), 0.0
        self.products: Floats | float = 0.0
        self.slopes: Floats | None = None

    def _experts(self, past: Past, window: Window) -> tuple[Marginal, Floats, Floats]:
        terms, zero = surprises(past, window, window.forecast * _pairs(window)), 0 * window.forecast
        prior, inputs = sum((w * terms[name] for name, w in PRIOR.items()), zero), np.array([*terms.values()])
        learnt = np.zeros((len(PULL), 1)) if self.slopes is None else self.slopes @ inputs
        shifts = np.vstack([prior + learnt, *(sum((terms[name] for name in f), zero) for f in FALLBACKS)])
        # An empty segment has no rate to correct.
        shifts = shifts.clip(-6, 6) * (window.pairs != 0)
        return prior, inputs, np.minimum(window.forecast * np.exp(shifts), (1 + window.forecast) / 2)

    def predict(self, window: Window) -> Marginal:
        if self.past is None:
            return window.forecast
        weights = np.exp(-EAGERNESS * (self.losses - self.losses.min()))
        return weights @ self._experts(self.past, window)[2] / weights.sum()

    def update(self, observation: Observation) -> None:
        window = observation.window
        links, expected = observation.marginal * _pairs(window), window.forecast * _pairs(window)
        if self.past is None:
            self.past = Past(len(links), len(window.covariates))
        else:
            prior, inputs, experts = self._experts(self.past, window)
            means = experts * _pairs(window) + TINY
            deviances = 2 * (links * np.log((links + TINY) / means) - links + means).sum(1)
            middle = float(np.median(deviances))
            self.typical += (middle - self.typical) * max(0.05, 1 / self.past.count)
            scale = max(self.typical, middle / 3, TINY)
            self.losses = MEMORY * self.losses + deviances / scale
            # One step of reweighted least squares. With the links in the weight, a burst cannot overshoot.
            means = means[: len(PULL)]
            weights = (2 * means + links) / 3
            outputs = np.log(means / (expected + TINY)) - prior + (links - means) / weights
            # On the windows it was fitted to, the forecast looks better than it will be.
            weighted = inputs * weights[:, None] * (0.5 if window.part == "training" else 1.0) / scale
            fresh = np.concatenate([weighted @ inputs.T, weighted @ outputs[..., None]], axis=2)
            self.products = products = FORGETTING * self.products + fresh
            self.slopes = np.linalg.solve(
                products[..., :-1] + PULL * np.eye(len(inputs)), products[..., -1:]
            )[..., 0]
        self.past.update(window.index, links, expected, window.covariates)
