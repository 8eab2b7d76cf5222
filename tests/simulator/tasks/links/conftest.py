import json

import numpy as np
import pandas as pd
import pytest

from driftsim.simulator import Deployment
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.engine.training import fit
from driftsim.simulator.settings import Settings


class Stream:
    """Windows of (source, target, ...) rows, with a model of their first `split`. Only links are deployed."""

    def __init__(self, windows, split=15, trained=True, columns=(), **options):
        rows = [(str(u), str(v), t, *more) for t, links in enumerate(windows) for u, v, *more in links]
        events = pd.DataFrame(rows, columns=["source", "target", "time", *columns])
        settings = Settings.of(
            **{"every": "1", "split": str(split), "lemd_steps": 60, "quiet": True} | options
        )
        prepared = prepare(events, settings)
        self.model = fit(prepared, settings, tasks=["links"] * trained)
        self.snapshots = list(prepared.snapshots(0))
        self.target = self.snapshots[split:]

    def deploy(self, snapshots=(), model=None, **options):
        live = Deployment.of(model or self.model, Settings.of(quiet=True, **options), tasks=["links"])
        for snapshot in snapshots:
            live.feed(snapshot)
        return live

    def replay(self, snapshots=None, **options):
        with self.deploy(self.target if snapshots is None else snapshots, **options) as live:
            result = live.result()
        json.dumps(result.summary, allow_nan=False)
        return result


@pytest.fixture(scope="session")
def stream_of():
    return Stream


@pytest.fixture(scope="session")
def lasting_ties():
    def windows(seed=0, count=22, nodes=30):
        """Each tie lasts to the next window with probability 0.7, and new nodes keep coming."""
        rng, ties = np.random.default_rng(seed), []
        for index in range(count):
            fresh = [(u, v) for u, v in rng.integers(nodes + index, size=(12, 2)).tolist() if u != v]
            ties = [tie for tie in ties if rng.random() < 0.7] + fresh
            yield ties

    return windows


@pytest.fixture(scope="session")
def ties(lasting_ties):
    return Stream(lasting_ties())


@pytest.fixture(scope="session")
def replayed(ties):
    return ties.replay(save_pairs=True)
