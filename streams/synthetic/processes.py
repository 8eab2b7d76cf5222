"""Marginal processes of the form q[t] = E[q[t] | past] + a Gaussian innovation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError

KINDS = ("mean-reverting", "random-walk", "momentum", "trend", "seasonal", "shift", "stationary", "nonlinear")
SEASON = 7
SHIFT_AT = 0.75
MEMORY = 8


@dataclass(frozen=True)
class Process:
    marginals: NDArray[np.float64]
    """(windows, slots). They are not clipped to [0, 1], which would change the answer."""
    expected: NDArray[np.float64]
    """The conditional mean of each row. The one window of a `shift` is a surprise."""
    variance: float
    """The true floor."""


def marginal_process(
    kind: str,
    windows: int = 300,
    slots: int = 36,
    seed: int = 0,
    scale: float = 0.01,
    correlation: float = 0.3,
    law: Callable[[NDArray[np.float64]], NDArray[np.float64]] | None = None,
) -> Process:
    """A process around 0.5, whose innovations have standard deviation `scale` and one `correlation`.

    A `law` replaces the kind's own. It takes the last `MEMORY` states, latest first and in units of `scale`,
    and gives the mean of the next.
    """
    if kind not in KINDS:
        raise DriftsimError(f"unknown synthetic stream {kind!r}: choose from {', '.join(KINDS)}")
    rng = np.random.default_rng([seed, *kind.encode()])
    shocks = rng.normal(size=(windows, slots)) * (1 - correlation) ** 0.5
    shocks += rng.normal(size=(windows, 1)) * correlation**0.5
    time, size = np.arange(windows)[:, None], rng.uniform(0.5, 1.5, slots)
    jump = int(SHIFT_AT * windows)
    path = {
        "trend": 0.1 * size * (time - windows / 2),
        "seasonal": 3 * size * np.sin(2 * np.pi * time / SEASON + rng.uniform(0, 1, slots)),
        "shift": 3 * size * (time > jump),
    }.get(kind, np.zeros((windows, slots)))
    one, two = {"mean-reverting": (0.6, 0), "random-walk": (1, 0), "momentum": (1.7, -0.7)}.get(kind, (0, 0))
    law = law or (lambda x: 2 * np.sin(1.5 * x[0]) if kind == "nonlinear" else one * x[0] + two * x[1])
    state = np.zeros((windows + MEMORY, slots))
    for t in range(windows):
        state[t + MEMORY] = law(state[t : t + MEMORY][::-1]) + shocks[t]
    expected = state[MEMORY:] - shocks + path + rng.uniform(-3, 3, slots)
    surprise = 3 * size * (time == jump) * (kind == "shift")
    variance = scale**2 * (1 + (surprise**2).mean())
    return Process(0.5 + scale * (expected + shocks + surprise), 0.5 + scale * expected, float(variance))
