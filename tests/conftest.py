import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

settings.register_profile(
    "driftsim", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("driftsim")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which are not ours to ship."""
    folder = os.environ.get("DRIFTSIM_DATA")
    if not folder:
        pytest.skip("set DRIFTSIM_DATA to the folder of real data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def program():
    """Find a real program, or skip. Where DRIFTSIM_REQUIRE_PROGRAMS is set, a missing one fails the test."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        if not path:
            stop = pytest.fail if os.environ.get("DRIFTSIM_REQUIRE_PROGRAMS") else pytest.skip
            stop(f"{name} is not installed")
        return path

    return find
