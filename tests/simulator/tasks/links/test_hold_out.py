from dataclasses import replace

import numpy as np
import pytest

from driftsim.simulator.tasks.links.hold_out import HoldOut
from driftsim.simulator.tasks.links.settings import PredictorTraining
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events


def held_out_events(events, training, source_end, seed, clusters=None):
    rule = (
        HoldOut(training.hold_out, clusters) if clusters else HoldOut.fit(events, training, source_end, seed)
    )
    return rule.events(events), rule.clusters


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def test_held_out_edges_are_not_trained_on_but_are_history_and_are_scored_apart(stream_of, lasting_ties):
    def stream(*partners):
        secrets = [(node, "secret", "secret") for node in partners]
        windows = [[*((u, v, "open") for u, v in links), *secrets] for links in lasting_ties()]
        return stream_of(windows, columns=["category"], hold_out="secret", lemd_steps=5)

    marked = stream("0", "1")
    assert same(marked.model.predictors, stream("5").model.predictors)
    result = marked.replay(save_pairs=True)
    positives = result.pairs.query("kind == 'positive'")
    assert positives.held_out.equals((positives[["source", "target"]] == "secret").any(axis=1))
    held_out = result.summary["held_out_links"]["decayed_count"]
    assert held_out["positives"] == 2 * 7 and held_out["mrr"] == 1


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


def test_edges_are_clustered_by_their_weight_too(events):
    weighted = replace(events, features=None, weight=events.features[:, 2].astype(float))
    held, _ = held_out_events(weighted, PredictorTraining(hold_out="cluster:2", clusters=2), 600, seed=0)
    assert np.array_equal(held, events.category == "c")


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
