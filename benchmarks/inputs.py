"""Synthetic streams of shapes that nothing was tuned on."""

import numpy as np
import pandas as pd

from driftsim.streams.synthetic.edges import ORIGIN
from driftsim.streams.timeline import DAY


def stream(events: int, nodes: int, windows: int, shape: str = "sparse", seed: int = 0) -> pd.DataFrame:
    """Daily windows. Activity is heavy-tailed, and most events go to a few usual contacts."""
    rng = np.random.default_rng(seed)
    source = (nodes * rng.random(events) ** 2).astype(np.int64)
    target = (source + rng.geometric(0.02 if shape == "dense" else 0.3, events)) % nodes
    if shape == "bipartite":
        target = nodes + target % (nodes // 20)
    if shape == "hub":
        source[::2], target[::2] = 0, 1 + rng.integers(nodes - 1, size=len(source[::2]))
    days = np.sort(rng.choice(windows, events, p=rng.dirichlet(np.full(windows, 30.0))))
    return pd.DataFrame({"source": source, "target": target, "time": (ORIGIN + DAY * days).astype(np.int64)})


SHAPES = {
    "dense": (600_000, 300, 60),
    "sparse": (300_000, 100_000, 60),
    "bipartite": (300_000, 20_000, 60),
    "hub": (1_200_000, 101_000, 40),
}
