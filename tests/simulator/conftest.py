import numpy as np
import pandas as pd
import pytest

from driftsim.simulator import train

DAY = 86_400
START = 19_723 * DAY


@pytest.fixture(scope="session")
def quick():
    """Settings under which a whole run takes about a second."""
    return {"every": "1d", "split": "2024-01-25", "nodes": 5, "steps": 60, "hidden": 16, "lemd_steps": 10}


@pytest.fixture(scope="session")
def events():
    """Forty days of mail between 30 people, busier after the split."""
    rng = np.random.default_rng(0)
    days = np.repeat(np.arange(40), np.where(np.arange(40) < 24, 25, 60))
    source = rng.integers(30, size=len(days))
    target = (source + rng.geometric(0.4, len(days))) % 30
    times = pd.to_datetime(START + DAY * days, unit="s")
    return pd.DataFrame({"source": source, "target": target, "time": times}).astype(
        {"source": str, "target": str}
    )


@pytest.fixture(scope="session")
def small_model(events, quick):
    return train(events, **quick)
