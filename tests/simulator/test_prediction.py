import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from driftsim.simulator.tasks.links import top_links
from driftsim.simulator.tasks.links.hold_out import HoldOut
from driftsim.simulator.tasks.links.settings import PredictionSettings, PredictorTraining
from driftsim.simulator.tasks.links.task import (
    Predictions,
    check_inputs,
    summarise,
    train_predictors,
)
from driftsim.streams.cutting import cut
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.reading import read_events
from driftsim.streams.settings import CutSettings
from driftsim.streams.snapshots import Snapshot, SourcePeriod

PERIOD = SourcePeriod(10, 13, 15)
TRAINING = PredictorTraining(lemd_steps=60)
EXAMPLE = Path(__file__).parents[2] / "docs/examples/sklearn_predictor.py"


def held_out_events(events, training, source_end, seed, clusters=None):
    rule = (
        HoldOut(training.hold_out, clusters) if clusters else HoldOut.fit(events, training, source_end, seed)
    )
    return rule.events(events), rule.clusters


def stream_of(windows):
    return [Snapshot.from_pairs(i, i, i + 1, pairs) for i, pairs in enumerate(windows)]


def lasting_ties(seed=0, names=("{}", "{}")):
    """Each tie lasts to the next window with probability 0.7, and new nodes keep coming."""
    rng, ties, windows = np.random.default_rng(seed), [], []
    for index in range(22):
        fresh = rng.integers(30 + index, size=(12, 2))
        ties = [t for t in ties if rng.random() < 0.7] + [
            (names[0].format(u), names[1].format(v)) for u, v in fresh
        ]
        windows.append(ties)
    return windows


def train(stream, training=TRAINING, period=PERIOD, bipartite=False):
    source = stream[: period.target]
    return train_predictors(
        source, period, training, bipartite=bipartite, seed=0, device="cpu", progress=False
    )


def deploy(stream, arrays=None, training=TRAINING, period=PERIOD, bipartite=False, **settings):
    arrays = train(stream, training, period, bipartite) if arrays is None else arrays
    settings, source = PredictionSettings(save_pairs=True, **settings), stream[: period.target]
    return Predictions(arrays, training, settings, source, period, bipartite=bipartite, seed=0, device="cpu")


def replay(predictions, snapshots):
    rows, pairs = [], [pd.DataFrame()]
    for snapshot in snapshots:
        outcome = predictions.score(snapshot)
        rows, pairs = rows + outcome.rows, [*pairs, outcome.pairs]
        predictions.observe(snapshot)
    return json.loads(json.dumps(rows, allow_nan=False)), pd.concat(pairs, ignore_index=True)


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


@pytest.fixture(scope="module")
def stream():
    return stream_of(lasting_ties())


@pytest.fixture(scope="module")
def arrays(stream):
    return train(stream)


@pytest.fixture(scope="module")
def replayed(stream, arrays):
    return replay(deploy(stream, arrays), stream[15:])


def test_lemd_learns_that_ties_last_and_the_summary_follows_from_the_saved_pairs(replayed):
    rows, pairs = replayed
    links = summarise(rows)["links"]
    assert list(pairs) == ["window", "source", "target", "kind", "lemd", "edgebank", "decayed_count"]
    assert min(links["lemd"]["auc_random"], links["lemd"]["auc_historical"]) > 0.8
    for name in links:
        for kind in ("random", "historical"):
            windows = pairs[pairs.kind.isin(["positive", kind])].groupby("window")
            expected = np.mean([roc_auc_score(w.kind == "positive", w[name]) for _, w in windows])
            assert links[name][f"auc_{kind}"] == pytest.approx(expected)


def test_training_ignores_the_calibration_part_and_leaves_torchs_generator_alone(stream, arrays):
    state = torch.get_rng_state()
    assert same(arrays, train(stream[:13] + stream_of(lasting_ties(seed=1))[13:]))
    assert torch.equal(state, torch.get_rng_state())
    assert not same(arrays, train(stream[:12] + stream_of(lasting_ties(seed=1))[12:]))


def test_a_pairs_score_does_not_depend_on_the_window_that_it_is_scored_in(stream, arrays, replayed):
    changed = Snapshot.from_pairs(15, 15, 16, [*map(tuple, stream[15].pairs[::2]), ("!new", "1"), ("2", "9")])
    both = replay(deploy(stream, arrays), [changed])[1].merge(replayed[1], on=["window", "source", "target"])
    assert (both.kind_x != both.kind_y).any()
    for name in ("lemd", "edgebank", "decayed_count"):
        assert both[f"{name}_x"].tolist() == pytest.approx(both[f"{name}_y"].tolist(), abs=1e-5)


def test_a_resumed_run_that_only_observes_gives_the_same_later_results(stream, arrays, replayed):
    resumed = deploy(stream, arrays)
    for snapshot in stream[15:19]:
        resumed.observe(snapshot)
    assert replay(resumed, stream[19:])[0] == [row for row in replayed[0] if row["window"] >= 19]


def test_windows_without_a_positive_stay_out_of_the_means(stream, arrays, replayed):
    predictions = deploy(stream, arrays)
    rows, _ = replay(predictions, [stream[15], *stream_of([[]] * 17 + [[("x", "y")]])[16:]])
    lemd = summarise(rows)["links"]["lemd"]
    assert [row["auc_random"] for row in rows[3:]] == [None] * 3
    assert (lemd["windows"], lemd["auc_random"]) == (1, replayed[0][0]["auc_random"])


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        (lambda i: [(f"n{i}", f"n{i + 1}")], "100.0% of the edges bring a node"),
        (lambda i: combinations("abc", 2), "every pair"),
    ],
)
def test_the_summary_says_when_links_cannot_be_scored(pairs, reason):
    stream = stream_of(map(pairs, range(18)))
    predictions = deploy(stream)
    summary = summarise(replay(predictions, stream[15:])[0])
    assert summary["links"]["lemd"]["auc_random"] is None
    assert summary["prediction_notes"][0].startswith(f"Links cannot be scored: {reason}")
    assert len(predictions.top_links(2)) == 2


def test_bipartite_pairs_cross_the_sides_and_have_the_files_own_ids():
    stream = stream_of(lasting_ties(names=("source:u{}", "target:i{}")))
    predictions = deploy(stream, bipartite=True)
    rows, pairs = replay(predictions, stream[15:])
    for table in (pairs, predictions.top_links(10_000)):
        assert table.source.str.startswith("u").all() and table.target.str.startswith("i").all()
    assert summarise(rows)["links"]["lemd"]["auc_historical"] > 0.8


@pytest.mark.parametrize("candidates", [50_000, 200])
def test_top_links_are_mostly_edges_of_the_next_window(stream, arrays, candidates, monkeypatch):
    monkeypatch.setattr(top_links, "CANDIDATES", candidates)
    top = deploy(stream, arrays).top_links(20)
    pairs = set(map(frozenset, top[["source", "target"]].values))
    assert len(pairs) == 20 and top.score.is_monotonic_decreasing and set(top.window) == {15}
    assert len(pairs & set(map(frozenset, stream[15].pairs))) >= 10


class Position:
    """Looks for the label in the order of the pairs, or of their ends."""

    def __init__(self, ends=False):
        self.ends = ends

    def observe(self, snapshot):
        pass

    def score(self, pairs):
        return pairs[:, 0] < pairs[:, 1] if self.ends else np.arange(len(pairs))


def test_the_order_of_pairs_and_ends_gives_no_label_away(stream):
    rows, _ = replay(deploy(stream, {}, predictor=(Position, Position(ends=True))), stream[15:])
    summary = summarise(rows)
    for name in ("Position", "Position-2"):
        assert summary["links"][name]["auc_random"] == pytest.approx(0.5, abs=0.07)
    assert "LEMD has no link scores" in summary["prediction_notes"][-1]


def test_the_scikit_learn_example_runs_as_it_stands(stream):
    predictions = deploy(stream, {}, predictor=(f"{EXAMPLE}:Boosted(decay=0.5)",))
    boosted = summarise(replay(predictions, stream[15:])[0])["links"]["Boosted(decay=0.5)"]
    assert not predictions.failures
    assert min(boosted["auc_random"], boosted["auc_historical"]) > 0.75


FAULTY = """class Faulty:
    def observe(self, snapshot):
        self.index = snapshot.index
    def score(self, pairs):
        pairs[:] = "scribbled"
        return [0.0] * len(pairs) if self.index < 16 else {}
"""


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (faulty.py, line 6)"),
        ("[float('nan')] * len(pairs)", "NaN or infinite (faulty.py, line 4)"),
        ("[1.0]", "got shape (1,) (faulty.py, line 4)"),
        ("None", "got shape () (faulty.py, line 4)"),
    ],
)
def test_a_faulty_predictor_is_named_and_the_others_go_on(stream, arrays, replayed, tmp_path, fault, message):
    (tmp_path / "faulty.py").write_text(FAULTY.format(fault))
    predictions = deploy(stream, arrays, predictor=(f"{tmp_path}/faulty.py:Faulty",))
    rows, pairs = replay(predictions, stream[15:])
    assert "at window 17" in predictions.failures["Faulty"] and message in predictions.failures["Faulty"]
    assert [row["window"] for row in rows if row["predictor"] == "Faulty"] == [15, 16]
    assert pairs.drop(columns="Faulty").equals(replayed[1])
    resumed = deploy(stream, arrays, predictor=(f"{tmp_path}/faulty.py:Faulty",))
    resumed.restore_failures(predictions.failures)
    assert resumed.score(stream[15]).rows == replayed[0][:3]


def test_an_object_that_is_no_predictor_is_refused():
    with pytest.raises(DriftsimError, match="needs the methods observe"):
        check_inputs(PredictionSettings(predictor=(dict,)))


def test_held_out_edges_are_not_trained_on_but_are_history_and_are_scored_apart(stream, arrays):
    secret = [("0", "secret"), ("1", "secret")]
    marked = [
        replace(snapshot, held_out=(snapshot.pairs == "secret").any(axis=1))
        for snapshot in stream_of([*pairs, *secret] for pairs in lasting_ties())
    ]
    training = replace(TRAINING, hold_out="secret")
    assert same(arrays, train(marked, training))
    rows, pairs = replay(deploy(marked, arrays, training), marked[15:])
    positives = pairs[pairs.kind == "positive"]
    assert positives.held_out.equals((positives[["source", "target"]] == "secret").any(axis=1))
    assert (positives[positives.held_out].decayed_count > 7).all()
    assert summarise(rows)["held_out_links"]["lemd"]["positives"] == 2 * 7


@pytest.fixture
def events():
    """Blobs of 300, 200 and 100 events in the source period, and 50 from the second blob after it."""
    blob = np.repeat([0, 1, 2, 1], [300, 200, 100, 50])
    features = (10 * np.eye(3)[blob] + np.random.default_rng(0).normal(size=(650, 3))).astype(np.float32)
    plain = Events.from_arrays(np.zeros(650, int), np.ones(650, int), np.arange(650), "blobs")
    return replace(plain, features=features, category=np.array(["a", "b", "c"], object)[blob])


def test_a_cluster_is_fitted_on_the_source_period_and_reused_from_the_model(events):
    training = PredictorTraining(hold_out="cluster:2", clusters=3)
    held, clusters = held_out_events(events, training, 600, seed=0)
    assert np.array_equal(held, held_out_events(events, PredictorTraining(hold_out="b"), 600, seed=0)[0])
    assert held.sum() == 250
    assert held_out_events(events.take(np.arange(600, 650)), training, 600, 0, clusters)[0].all()
    events.features[600:] *= 100
    assert same(clusters, held_out_events(events.take(np.arange(650)[::-1]), training, 600, seed=0)[1])


@pytest.mark.parametrize(
    ("hold_out", "change", "message"),
    [
        ("z", {}, "the commonest are 'a', 'b', 'c'"),
        ("a", {"category": None}, "needs a category column"),
        ("cluster:6", {}, "from 1 to 5"),
        ("cluster:1", {"features": None}, "needs columns of numbers"),
        ("cluster:1", {"features": np.ones((650, 2), np.float32)}, "more than the 1 different"),
    ],
)
def test_a_hold_out_that_cannot_be_made_is_refused(events, hold_out, change, message):
    with pytest.raises(DriftsimError, match=message):
        held_out_events(replace(events, **change), PredictorTraining(hold_out=hold_out), 600, seed=0)


def test_on_enron16_lemd_halves_the_error_of_dida_and_sild(data):
    cut_up = cut(read_events(data / "enron16.csv.gz"), CutSettings(every="1", split="11"))
    stream = list(cut_up.snapshots(0, cut_up.count))
    predictions = deploy(stream, training=PredictorTraining(), period=cut_up.period)
    lemd = summarise(replay(predictions, stream[11:])[0])["links"]["lemd"]
    sild = (0.776 + 0.451) / 2
    assert 1 - (lemd["auc_random"] + lemd["auc_historical"]) / 2 <= (1 - sild) / 2
