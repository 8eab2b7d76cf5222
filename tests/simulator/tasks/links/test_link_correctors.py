from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from driftsim.correctors import Corrector
from driftsim.simulator.tasks.links import top_links
from driftsim.streams.snapshots import Snapshot

EVERY = ["auto", "persistence", "extrapolation", "anchor", "tta(steps=1)", "tta(steps=1)+auto"]
NODES = [str(node) for node in range(8)]
PAIRS = list(permutations(NODES, 2))


class Half(Corrector):
    def predict(self, window):
        return window.forecast / 2


class Broken(Corrector):
    def predict(self, window):
        return window.forecast / (window.index < 17 or 1 / 0)


class Wrecker(Corrector):
    def adapt(self, model, observation):
        model.network.level.fill_(np.nan)


@pytest.fixture(scope="module")
def surge(stream_of, lasting_ties):
    """After the split, forty more links fall at random in each window."""
    rng = np.random.default_rng(0)
    extra = [rng.integers(45, size=(40 * (index >= 15), 2)).tolist() for index in range(30)]
    return stream_of([*old, *new] for old, new in zip(lasting_ties(count=30), extra, strict=True))


def test_no_corrector_sees_the_window_that_it_predicts_or_a_later_one(ties):
    other = Snapshot.from_pairs(18, 18, 19, [*map(tuple, ties.target[3].pairs[::3]), ("!", "1"), *PAIRS])
    first, second = (
        ties.replay(snapshots, link_correctors=[*EVERY, Half], save_pairs=True)
        for snapshots in (ties.target[:5], [*ties.target[:3], other])
    )
    ours, theirs = (run.link_windows.query("window <= 18") for run in (first, second))
    pd.testing.assert_frame_equal(ours.query("window < 18"), theirs.query("window < 18"), check_exact=True)
    moved = ours.query("expected != @theirs.expected")
    assert set(zip(moved.window, moved.corrector, strict=True)) == {(18, "oracle")}
    both = first.pairs.merge(second.pairs.query("window == 18"), on=["window", "source", "target"])
    assert (both.kind_x != both.kind_y).any() and np.allclose(both.lemd_x, both.lemd_y, atol=1e-4)


def test_training_and_calibration_ignore_the_target_period(ties, stream_of, lasting_ties):
    other = stream_of([*list(lasting_ties())[:15], *list(lasting_ties(seed=1))[15:]])
    assert np.array_equal(other.deploy().score(PAIRS), ties.deploy().score(PAIRS))


def test_correctors_win_back_a_surge_for_every_predictor(surge):
    summary = surge.replay().summary
    for figures in summary["links"].values():
        none, auto, oracle = (figures["correctors"][name] for name in ("none", "auto", "oracle"))
        assert oracle["log_loss"] < auto["log_loss"] < none["log_loss"] == figures["log_loss"]
        assert oracle["count_error"] < 0.02 and auto["count_error"] < none["count_error"] / 2
        assert oracle["sees_present"] and not auto["leak_suspected"] and auto["bound_ratio"] > 0
    ranking = summary["link_ranking"]
    assert not {"none", "oracle"} & {ranking["best"], *ranking["tied"]}


def test_a_users_corrector_gets_the_rates_that_it_names(ties):
    rows = ties.replay(link_correctors=Half).link_windows
    expected = rows.pivot(index=["window", "predictor"], columns="corrector", values="expected")
    assert expected["Half"].to_numpy() == pytest.approx(expected["none"] / 2, rel=1e-3)


def test_tta_adapts_lemd_and_is_left_out_for_the_others(surge):
    summary = surge.replay(
        surge.target[:6], link_correctors=["tta(steps=0)", "tta(steps=3,rate=0.003)"]
    ).summary
    none, still, moving, _ = (each["log_loss"] for each in summary["links"]["lemd"]["correctors"].values())
    assert still == pytest.approx(none, rel=1e-4) and moving < none - 0.01
    assert list(summary["links"]["edgebank"]["correctors"]) == ["none", "oracle"] and not summary["failures"]


def test_a_deployment_answers_under_its_first_corrector_or_else_uncorrected(ties):
    def scores(*correctors, windows=0):
        return ties.deploy(ties.target[:windows], link_correctors=correctors).score(PAIRS)

    plain = scores("none", Half)
    assert (scores(Half, "none") < plain).all() and np.array_equal(scores("oracle", Half), plain)
    assert np.array_equal(scores(Broken, Half, windows=3), scores("none", windows=3))
    assert np.array_equal(scores(Wrecker, windows=3), scores("none", windows=3))


def test_a_corrector_that_fails_is_named_and_the_others_go_on(ties, replayed):
    summary = ties.replay(link_correctors=[Broken, Wrecker, "auto"]).summary
    assert "window 17" in summary["failures"]["Broken on edgebank"]
    assert "NaN" in summary["failures"]["Wrecker on lemd"]
    correctors = summary["links"]["lemd"]["correctors"]
    assert correctors["Broken"]["log_loss"] is None
    assert (
        correctors["auto"]["log_loss"] == replayed.summary["links"]["lemd"]["correctors"]["auto"]["log_loss"]
    )


@pytest.mark.parametrize("trained", [True, False])
def test_scores_and_recommendations_are_the_same_probabilities(ties, trained):
    live = ties.deploy(model=ties.model if trained else replace(ties.model, predictors={}))
    best = live.recommend("1", 1000)
    assert best.probability.is_monotonic_decreasing and "1" not in set(best.target) and len(best) > 30
    assert live.score([(node, "1") for node in best.target]) == pytest.approx(best.probability, rel=1e-3)
    own, stranger, strangers = live.score([("1", "1"), ("1", "new"), ("new", "newer")])
    assert own == 0 and 0 < stranger < 0.5 and 0 < strangers < 0.5 and len(live.recommend("new", 3)) == 3
    assert best.probability[0] > 0.3


@pytest.mark.parametrize("searched", [top_links.THOROUGH, 200])
def test_top_links_are_mostly_links_of_the_next_window(ties, searched):
    with ties.deploy().asking("links") as links:
        top = links.top_links(20, searched)
        assert top.probability.tolist() == pytest.approx(
            links.score(top[["source", "target"]].values), rel=1e-3
        )
    pairs = set(map(frozenset, top[["source", "target"]].values))
    assert len(pairs) == 20 and top.probability.is_monotonic_decreasing and set(top.window) == {15}
    assert len(pairs & set(map(frozenset, ties.target[0].pairs))) >= 10


def test_a_directed_model_tells_the_two_ways_apart(stream_of, lasting_ties):
    windows = list(lasting_ties())
    live, latest = stream_of(windows, directed=True).deploy(), np.array(windows[14]).astype(str)
    assert live.score(latest).mean() > 3 * live.score(latest[:, ::-1]).mean()


def test_bipartite_pairs_cross_the_sides_and_have_the_files_own_ids(stream_of, lasting_ties):
    windows = [[(f"u{u}", f"i{v}") for u, v in links] for links in lasting_ties(count=17)]
    result = stream_of(windows, bipartite=True, lemd_steps=2).replay(save_pairs=True, top_k=10_000)
    for table in (result.pairs, result.top_links):
        assert table.source.str.startswith("u").all() and table.target.str.startswith("i").all()


def test_a_note_says_when_the_stream_has_less_detail_than_training_had(ties, replayed):
    bare = ties.replay([replace(snapshot, details=None) for snapshot in ties.target[:2]])
    lacking = [any("lacks" in line for line in run.summary["prediction_notes"]) for run in (bare, replayed)]
    assert lacking == [True, False]


def test_the_second_corrector_does_not_answer_where_the_first_cannot_adapt(stream_of, lasting_ties):
    counted = stream_of(lasting_ties(), trained=False)
    left_out, plain, halved = (
        counted.deploy(link_correctors=[first, Half]).score(PAIRS) for first in ("tta", "none", Half)
    )
    assert np.array_equal(left_out, plain) and (halved < plain).all()
