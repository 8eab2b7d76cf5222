from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from driftsim.simulator import replay
from driftsim.simulator.analysis.errors import score
from driftsim.simulator.analysis.ranking import ranking
from driftsim.simulator.analysis.verdict import conclude, drift_test, sentences
from driftsim.simulator.analysis.verdict.shipping import choice
from driftsim.streams.synthetic.edges import EdgeProcess
from driftsim.streams.tokens.layout import Layout


def errors(rng, windows, alike=0.0):
    return np.exp(lfilter([0.3], [1, -alike], rng.normal(size=windows)))


@pytest.mark.parametrize("alike", [0, 0.5])
def test_chance_is_seldom_called_drift_and_a_tripling_mostly_is(alike):
    rng = np.random.default_rng(0)
    called = [
        [drift_test(errors(rng, 20, alike), k * errors(rng, 80, alike))["detected"] for k in (1, 3)]
        for _ in range(200)
    ]
    chance, tripled = np.mean(called, axis=0)
    assert chance < 0.05
    assert tripled > 0.85


def test_a_corrector_is_recommended_only_if_the_paired_gap_is_beyond_chance():
    rng = np.random.default_rng(0)
    shared = 10 * errors(rng, 60)
    squared = pd.DataFrame(
        {name: shared + errors(rng, 60) + gap for name, gap in {"a": 0, "b": 0.01, "c": 0.5}.items()}
    )

    def ranked(*names):
        means = {name: {"error": squared[name].mean()} for name in names}
        return ranking(means, "error", lambda one, other: squared[one] - squared[other])

    assert ranked("a", "c") == {"best": "a", "tied": [], "recommended": "a"}
    tie = ranked("a", "b", "c")
    assert ({tie["best"], *tie["tied"]}, tie["recommended"]) == ({"a", "b"}, None)


def test_the_joint_error_sees_what_equal_marginals_hide():
    together = np.array([[1, 1, 1, 1, 1, 0], [1, 0, 0, 0, 0, 0]], bool)
    apart = np.array([[1, 1, 0, 1, 0, 0], [1, 0, 1, 0, 1, 0]], bool)
    _, (found,) = score(together, [apart], [None], Layout(3), np.array([0, 1, 2]))
    assert (found.marginal_error, found.joint_error) == pytest.approx((0, 0.5 / 3))


def summary_of(process):
    return replay(
        process.events(), every="1d", steps=300, hidden=32, lemd_steps=1, correctors="anchor"
    ).summary


def test_a_stationary_edge_stream_shows_no_drift_and_its_true_floor():
    summary = summary_of(process := EdgeProcess("stationary", 120, 100))
    assert summary["verdict"][0].startswith("The stream is steady")
    assert not summary["alarms"]
    assert summary["bound"]["variance"] == pytest.approx(
        process.floor(summary["period"]["target"], 6), rel=0.3
    )


def test_an_abrupt_shift_shows_drift_and_raises_an_alarm_after_it():
    summary = summary_of(EdgeProcess("shift", 120, 100))
    assert summary["drift"]["detected"]
    assert 90 <= summary["alarms"][0] < 100


def repeated_pair(times):
    events = pd.DataFrame({"source": "a", "target": "b", "time": times})
    return replay(
        events, every=1, steps=5, hidden=4, lemd_steps=1, correctors=["persistence", "auto"]
    ).summary


def test_a_stream_that_never_changes_has_no_floor_and_no_leak():
    summary = repeated_pair(range(50))
    assert summary["bound"]["variance"] == 0
    assert not any(figures["leak_suspected"] for figures in summary["correctors"].values())
    assert summary["correctors"]["persistence"]["squared_error"] == 0


def test_windows_too_narrow_to_have_a_pool_are_pointed_out():
    said = " ".join(repeated_pair(range(0, 100, 10))["verdict"])
    assert "4 windows with events had no recently active node" in said


class Frozen:
    """Knows the pairs of the source period, and learns nothing later."""

    def fit(self, snapshots):
        self.known = {frozenset(pair) for snapshot in snapshots for pair in snapshot.pairs}

    def observe(self, snapshot):
        pass

    def score(self, pairs):
        return [float(frozenset(pair) in self.known) for pair in pairs]


@pytest.fixture(scope="module")
def rewired():
    """Every group is reshuffled on 2024-04-20."""
    options = {"start": "2024-03-10", "end": "2024-05-01", "split": "2024-04-10", "every": "1d", "nodes": 6}
    file, quick = (
        Path(__file__).parent / "change" / "rewired.csv.gz",
        {"steps": 60, "hidden": 16, "lemd_steps": 30},
    )
    return replay(
        file, correctors="auto", link_correctors="auto", predictor=Frozen, **options, **quick
    ).summary


def test_the_verdict_speaks_of_the_change_and_of_every_model_that_it_hurt(rewired):
    change, _, generator, lemd, frozen, *rest = rewired["verdict"]
    assert change.startswith("The stream changed on 2024-04-20")
    assert "An alarm was raised: 2024-04-24" in change
    assert generator.startswith("The generator's mean error")
    assert lemd.startswith("Warning: LEMD collapsed on 2024-04-20")
    assert frozen.startswith("Warning: Frozen collapsed on 2024-04-20")
    assert ("has come back" in lemd, "has come back" in frozen, "worse than" in frozen) == (True, False, True)
    assert [sentence.split()[1] for sentence in rest if sentence.startswith("Ship")] == ["the", "LEMD"]


@pytest.mark.parametrize(("high", "words"), [(0.01, "adds nothing over"), (-0.01, "is worse than")])
def test_a_generator_that_does_not_beat_the_marginals_is_pointed_out(rewired, high, words):
    skill = rewired["skill"] | {"adds": False, "high": high}
    assert f"{words} the marginals alone" in " ".join(sentences(rewired | {"skill": skill}))


def test_no_other_key_says_drift_where_the_stream_has_not_changed(rewired):
    change = rewired["change"] | {"status": "unknown", "at": None, "signals": {}}
    drifted = rewired | {"drift": rewired["drift"] | {"detected": True}}
    assert [
        conclude(summary)["drift"]["detected"] for summary in (drifted, drifted | {"change": change})
    ] == [True, False]


@pytest.mark.parametrize(
    ("tied", "shipped"), [([], "anchor"), (["none", "auto"], "auto"), (["none"], "none"), (["tta"], "anchor")]
)
def test_among_equal_correctors_auto_ships_and_then_none(tied, shipped):
    assert choice({"best": "anchor", "tied": tied, "recommended": None if tied else "anchor"}) == shipped
