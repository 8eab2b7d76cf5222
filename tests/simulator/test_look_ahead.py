"""Measurability from raw events: through pools, tokens, training, every corrector, LEMD and the bound."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from driftsim.simulator import replay
from driftsim.simulator.engine.loop import Engine
from driftsim.streams.tokens.context import PLACE_INPUTS
from driftsim.streams.tokens.tokeniser import Tokeniser

CORRECTORS = [
    "persistence",
    "extrapolation",
    "anchor",
    "tta(steps=2)",
    "tta(steps=2)+anchor",
    "auto",
    "seasonal",
]
# New ids that sort before, between and after the old ones, and that make the column cease to be numbers.
ids = st.sampled_from(["!", "007", "1", "15", "150", "2", "3", "zed"])
futures = st.lists(st.tuples(ids, ids, st.integers(0, 6)), max_size=30)
FUTURE = [("!", "1", 0), ("150", "2", 0), ("15", "3", 0), ("zed", "2", 1)]


def run(events, quick):
    return replay(events, **quick, pool=20, correctors=CORRECTORS, save_pairs=True)


@pytest.fixture(scope="module")
def original(events, quick):
    return run(events, quick)


def forked(events, at, future):
    day = events["time"].min() + pd.Timedelta(days=at)
    rows = [(u, v, day + pd.Timedelta(days=later)) for u, v, later in [*future, ("1", "2", 0), ("1", "2", 7)]]
    return pd.concat([events[events["time"] < day], pd.DataFrame(rows, columns=events.columns)])


def assert_agree(first, second, at):
    """All that was scored before window `at`, and all that was committed for it."""
    for table in ("windows", "predictions", "pairs"):
        ours, theirs = (
            getattr(r, table).query("window < @at", local_dict={"at": at}) for r in (first, second)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, check_dtype=False)
    for name in first.marginals.keys() - {"observed", "oracle"}:
        ours, theirs = (r.marginals[name][r.marginals["index"] <= at] for r in (first, second))
        assert np.array_equal(ours, theirs), f"{name} saw the future"
    ours, theirs = (r.pairs[r.pairs["window"] == at] for r in (first, second))
    both = ours.merge(theirs, on=["source", "target"])
    assert np.allclose(both["lemd_x"], both["lemd_y"], atol=1e-5)


@settings(max_examples=6, phases=[Phase.generate])
@given(at=st.sampled_from([37, 24, 30]), future=futures)
def test_changing_the_future_changes_nothing_before_it(events, quick, original, at, future):
    assert_agree(original, run(forked(events, at, future), quick), at)
    assert original.windows.query("window == 36")["bound"].notna().all()


def pool_of_the_present(engine, snapshot):
    """Choose the centres that are active now."""
    tokeniser, active = engine.tasks["generation"].tokeniser, set(snapshot.nodes)

    def choose(nodes):
        chosen = Tokeniser._choose(tokeniser, nodes)
        now = [at for at in chosen if tokeniser._nodes.ids[nodes[at]] in active]
        return np.array(now or chosen)

    tokeniser._choose = choose


def history_of_the_present(engine, snapshot):
    """An off-by-one: the centre's latest history bit comes from the window itself."""
    tokeniser = engine.tasks["generation"].tokeniser

    def open_pool(index, start):
        if not (pool := Tokeniser.open(tokeniser, index, start)):
            return None
        packed = pool.context.packed.copy()
        packed[:, 0] = packed[:, 0] << 1 & 255 | np.isin(tokeniser.rosters(pool)[:, 0], snapshot.nodes)
        return replace(pool, context=replace(pool.context, packed=packed))

    tokeniser.open = open_pool


def events_of_the_present(engine, snapshot):
    """The bits are honest, but each centre's count of sent events takes in the window itself."""
    tokeniser, sent = engine.tasks["generation"].tokeniser, snapshot.events["source"].value_counts()

    def open_pool(index, start):
        if not (pool := Tokeniser.open(tokeniser, index, start)):
            return None
        places = pool.context.places.copy()
        places[:, 0, PLACE_INPUTS.index("node: sent")] += sent.reindex(tokeniser.centres(pool), fill_value=0)
        return replace(pool, context=replace(pool.context, places=places))

    tokeniser.open = open_pool


@pytest.mark.parametrize("leak", [pool_of_the_present, history_of_the_present, events_of_the_present])
def test_a_planted_leak_fails_that_property(events, quick, leak, monkeypatch):
    step = Engine.step
    monkeypatch.setattr(
        Engine,
        "step",
        lambda engine, snapshot, scored: leak(engine, snapshot) or step(engine, snapshot, scored),
    )
    with pytest.raises(AssertionError, match="saw the future"):
        assert_agree(run(events, quick), run(forked(events, 30, FUTURE), quick), 30)
