import numpy as np
import pytest

from driftsim.simulator.analysis.change.watch import Watch
from driftsim.streams.columns import EventColumns
from driftsim.streams.events import number_nodes
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import Timeline


def snapshot_of(index, source, target, **details):
    kept = np.asarray(source) != np.asarray(target)
    ids, ends = number_nodes([np.asarray(source, int)[kept], np.asarray(target, int)[kept]])
    details = {name: column[kept] for name, column in details.items()}
    return Snapshot.of(index, index, index + 1, EventColumns(ids, *ends, np.zeros(kept.sum()), **details))


@pytest.fixture
def snapshot():
    return snapshot_of


@pytest.fixture
def mail():
    """120 people who write to the next five, with weights and categories. `kind` changes at window `at`."""

    def stream(levels, kind=None, at=0, seed=0):
        rng = np.random.default_rng(seed)
        shuffled = rng.permutation(120)
        for index, level in enumerate(levels):
            now = kind if index >= at else None
            count = rng.poisson(150 * level * {"doubled": 2, "halved": 0.5}.get(now, 1))
            source = rng.integers(120, size=count)
            ends = np.array([source, (source + rng.integers(1, 6, count)) % 120])
            ends = {
                "rewired": shuffled[ends],
                "replaced": ends + 120 * (ends < 40),
                "reversed": ends[::-1],
            }.get(now, ends)
            category = rng.choice(["memo", "reply"], count).astype(object)
            category[(rng.random(count) < 0.05) & (now == "category")] = "spam"
            yield snapshot_of(
                index, *ends, weight=rng.normal(5 + (now == "weights"), 2, count), category=category
            )

    return stream


@pytest.fixture
def watching():
    def start(split, segments=None, every="1d"):
        part = round(0.15 * split)
        return Watch(
            SourcePeriod(split - 2 * part, split - part, split), Timeline.starting(0, every), segments
        )

    return start
