import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from driftsim.correctors import Observation, Window
from driftsim.correctors.persistence import Persistence
from driftsim.simulator import replay
from driftsim.streams.state import State
from driftsim.streams.synthetic.processes import marginal_process
from driftsim.streams.tokens.context import Context

SLOTS, POOL = 10, 500
leaky = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("leaky.py"))))


def observed(rows):
    context = Context(np.zeros((POOL, SLOTS), np.uint16), 1, np.zeros((POOL, 0), np.float32))
    parts = ["training" if t < len(rows) // 2 else "target" for t in range(len(rows))]
    windows = [
        Window(t, 1e9 + 60 * t, 1e9 + 60 * (t + 1), part, np.full(SLOTS, 0.5), context, np.empty(0), 0)
        for t, part in enumerate(parts)
    ]
    return [Observation(w, np.zeros((POOL, SLOTS), bool), row) for w, row in zip(windows, rows, strict=True)]


def nonlinear(seed=0):
    """All slots follow one level."""
    level = marginal_process("nonlinear", 160, 1, seed, 0.03).marginals
    return observed(level + np.random.default_rng(seed).normal(0, 0.01, (160, SLOTS)))


def watch(correctors):
    return leaky.Watched(correctors, SLOTS)


def suspected(found):
    return [name for name, each in found.items() if each.leak_suspected]


@pytest.mark.parametrize("seed", range(3))
def test_every_planted_leak_is_flagged_and_no_honest_nonlinear_corrector(seed):
    observations = nonlinear(seed)
    leaks = leaky.planted(observations)
    found = watch({"analogue": leaky.Analogue, "polynomial": leaky.Standardising, **leaks}).run(observations)
    assert min(found["analogue"].share, found["polynomial"].share) > 0.15
    assert suspected(found) == list(leaks)


def test_a_memory_longer_than_the_bounds_is_no_leak():
    rows = np.tile(np.random.default_rng(0).uniform(0.3, 0.7, (175, SLOTS)), (2, 1))
    found = watch({"echo": leaky.Echo(175)}).run(observed(rows)[:240])
    assert found["echo"].share > 0.9
    assert not suspected(found)


def test_to_know_the_week_is_no_leak():
    process = marginal_process("seasonal", 70, SLOTS)
    found = watch({"week": leaky.KnowsTheWeek(process.expected[:7])}).run(observed(process.marginals))
    assert found["week"].share > 0.05
    assert not suspected(found)


def test_a_leak_that_starts_after_a_corrector_was_cleared_is_flagged():
    observations = nonlinear()
    late = {each.window.index: each.marginal for each in observations[125:]}
    watched = watch({"late": leaky.Leak(late, 0.9, leaky.Analogue)})
    assert not suspected(watched.run(observations[:125]))
    assert suspected(watched.run(observations[125:])) == ["late"]


def test_only_a_corrector_with_foresight_is_copied_and_the_copy_leaves_no_trace():
    made = []

    class Plain(Persistence):
        def __init__(self):
            made.append(self)

    leaky.SharesItsPast.past = []
    found = watch({"plain": Plain, "shares": leaky.SharesItsPast, "own": leaky.Analogue}).run(nonlinear())
    assert len(made) == 1
    assert len(leaky.SharesItsPast.past) == 160
    assert found["shares"].share == pytest.approx(found["own"].share)


def test_a_leak_whose_copy_cannot_run_is_still_flagged():
    observations = nonlinear()
    licences = iter([leaky.planted(observations)["half the answer"]])
    assert suspected(watch({"once": lambda: next(licences)}).run(observations)) == ["once"]


def test_a_resumed_watch_reaches_the_same_findings():
    observations = nonlinear()
    correctors = {"analogue": leaky.Analogue, "leak": leaky.planted(observations)["clean 2%"]}
    whole, resumed = watch(correctors), watch(correctors)
    states = [State([each.group, each.estimator, each.leaks]) for each in (whole, resumed)]
    whole.run(observations[:85])
    for observation in observations[:85]:
        resumed.group.learn(observation)
    states[1].restore(states[0].save())
    found = resumed.run(observations[85:])
    assert found == whole.run(observations[85:])
    assert suspected(found) == ["leak"]


def test_a_run_ranks_an_honest_nonlinear_corrector():
    summary = replay(
        "synthetic:nonlinear", correctors=[leaky.Analogue, "anchor"], nodes=4, steps=20, lemd_steps=1
    ).summary
    figures = summary["correctors"]["Analogue"]
    assert figures["foresight"] > 0.15
    assert not figures["leak_suspected"]
    assert 0.8 < figures["bound_ratio"] < 1.3
    assert summary["ranking"]["best"] == "Analogue"
