"""LEMD as a link predictor, on streams whose rule is known."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from driftsim.models.lemd.ahead import NOTHING, KnownAhead
from driftsim.models.lemd.link_examples import POSITIVES, LinkExamples, link_examples
from driftsim.models.lemd.link_training import train_lemd
from driftsim.models.lemd.links import load_lemd
from driftsim.models.lemd.node_features import NodeFeatures
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.lemd.upgrade import upgrade_weights
from driftsim.models.links import model
from driftsim.models.links.memory import GraphMemory
from driftsim.simulator import Model
from driftsim.streams.arrays import section
from driftsim.streams.columns import EventColumns
from driftsim.streams.covariates import Covariates
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import DAY, Timeline

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1" / "model.npz"
IDS = np.array([f"n{i:02}" for i in range(60)], object)
DAYS = Timeline.starting(0, "1d")
PERIOD = SourcePeriod(26, 30, 30)
QUICK = LemdSettings(lemd_steps=120, lemd_head="history")
ALL_PAIRS = np.array(list(combinations(range(len(IDS)), 2)))


def day(index, ends, hours=12, ids=IDS, **attributes):
    times = np.broadcast_to(DAY * (index + hours / 24), len(ends)).astype(float)
    events = EventColumns(ids, *np.asarray(ends, np.int32).reshape(-1, 2).T, times, **attributes)
    return Snapshot.of(index, DAY * index, DAY * (index + 1), events)


def deployed(stream, settings=QUICK, ahead=NOTHING, weights=None, **kind):
    """LEMD, trained on the first 30 days, after the whole stream."""
    weights = weights or train_lemd(stream, PERIOD, settings, ahead, **kind)
    lemd = load_lemd(weights, settings, GraphMemory(**kind), ahead=ahead)
    for snapshot in stream:
        lemd.observe(snapshot)
    return lemd


def drawn(chances, days, seed=0):
    """Each pair links on each day with the chance that `chances(day)` gives it."""
    rng = np.random.default_rng(seed)
    return [day(i, ALL_PAIRS[rng.random(len(ALL_PAIRS)) < chances(i)]) for i in range(days)]


CHANCES = np.random.default_rng(5).choice([0.002, 0.5], len(ALL_PAIRS), p=[0.95, 0.05])


@pytest.fixture(scope="module")
def steady():
    return drawn(lambda _: CHANCES, 36)


@pytest.fixture(scope="module")
def lemd(steady):
    return deployed(steady, LemdSettings(lemd_steps=240))


def test_the_score_is_the_log_odds_of_a_link(lemd):
    probabilities = expit(lemd.score(IDS[ALL_PAIRS]))
    assert probabilities[CHANCES == 0.5].mean() == pytest.approx(0.5, abs=0.07)
    assert 0.002 / 3 < probabilities[CHANCES < 0.5].mean() < 0.002 * 3


def test_examples_stand_for_all_links_and_all_other_pairs(steady):
    lemd, rng = deployed(steady[:35], replace(QUICK, lemd_steps=1)), np.random.default_rng(0)
    parts = [link_examples(lemd.inputs, steady[35], 20, rng) for _ in range(150)]
    totals = np.mean([part.chances @ part.weights for part in parts], axis=0)
    links = len(steady[35].edges)
    assert totals[:POSITIVES].sum() == pytest.approx(2 * links, rel=0.03)
    assert totals[POSITIVES:].sum() == pytest.approx(2 * (len(ALL_PAIRS) - links), rel=0.05)


def test_a_score_depends_on_neither_the_order_of_the_ends_nor_the_other_pairs(lemd, monkeypatch):
    pairs = np.vstack([IDS[ALL_PAIRS], [("new", "n00"), ("new", "other")]])
    scores = lemd.score(pairs)
    assert lemd.score(pairs[:, ::-1]) == pytest.approx(scores, abs=1e-5)
    monkeypatch.setattr("driftsim.models.lemd.links.MOST_NODES", 20)
    assert lemd.score(pairs[-40:]) == pytest.approx(scores[-40:], abs=1e-5)
    assert lemd.score(pairs[:0]).shape == (0,)


def test_a_copy_adapts_without_touching_the_original(steady):
    lemd, rng = deployed(steady), np.random.default_rng(0)
    own, pairs = lemd.copy(), lemd.memory.nodes.find(IDS[ALL_PAIRS])
    before = own.score_numbers(pairs)
    examples = LinkExamples.join([lemd.examples(day(36, ALL_PAIRS[::3]), rng)] * 2)
    optimiser = torch.optim.Adam(own.network.parameters(), 0.01)
    for _ in range(10):
        optimiser.zero_grad()
        own.network.loss(examples.draw(32, rng), rng).backward()
        optimiser.step()
    original, adapted = lemd.score_with([own], pairs)
    assert np.array_equal(original, before) and adapted.mean() > before.mean() + 1
    fresh = own.copy().score_numbers(pairs)
    assert np.array_equal(adapted, fresh)


def test_the_short_list_holds_the_likeliest_partners(lemd, monkeypatch):
    for name, value in {"ALL_RANKED": 10, "BUSIEST": 1, "NEAR": 2}.items():
        monkeypatch.setattr(model, name, value)
    short = lemd.memory.nodes.ids[lemd.candidates("n00", 3)]
    usual = IDS[ALL_PAIRS[(ALL_PAIRS[:, 0] == 0) & (CHANCES == 0.5), 1]]
    assert len(usual) and set(usual) <= set(short) and "n00" not in short and len(short) < 30
    assert len(lemd.candidates("new", 3)) >= 3


CUES = {
    "weight": lambda cue: {"weight": np.where(cue, 5.0, -5.0)},
    "category": lambda cue: {"category": np.where(cue, "question", "notice").astype(object)},
    "features": lambda cue: {"features": np.float32(cue[:, None] * [0, 1]), "feature_names": ("a", "b")},
    "time": lambda cue: {"hours": np.where(cue, 23, 1)},
}


def cued(kind):
    """Each day has 20 fresh events. Those with the cue are answered on the next day."""
    rng, stream, answers = np.random.default_rng(0), [], np.empty((0, 2), int)
    for index in range(33):
        ends = np.vstack([rng.permuted(rng.choice(ALL_PAIRS, 20, replace=False), axis=1), answers])
        cue = np.arange(len(ends)) < 10
        stream.append(day(index, ends, **CUES[kind](cue)))
        answers = ends[cue, ::-1]
    return stream, IDS[ends[:20]], cue[:20]


@pytest.mark.parametrize("kind", CUES)
def test_lemd_learns_which_events_get_an_answer_and_which_way_it_goes(kind):
    stream, pairs, answered = cued(kind)
    lemd = deployed(stream, directed=True)
    assert roc_auc_score(answered, lemd.score(pairs[:, ::-1])) > 0.85
    assert lemd.score(pairs[answered, ::-1]).mean() > lemd.score(pairs[answered]).mean() + 3
    assert lemd.missing == ()


def test_lemd_says_what_a_window_lacks_and_still_knows_the_usual_pairs(steady):
    rng = np.random.default_rng(0)
    rich = [
        day(s.index, ends := IDS.searchsorted(s.pairs).repeat(9, axis=0), weight=rng.random(len(ends)))
        for s in steady[:30]
    ]
    lemd = deployed([*rich, steady[30]])
    assert lemd.missing == ("weights",)
    for snapshot in steady[31:]:
        lemd.observe(replace(snapshot, details=None))
    assert lemd.missing == ("directions, counts and times", "weights")
    assert expit(lemd.score(IDS[ALL_PAIRS[CHANCES == 0.5]])).mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("known", ["calendar", "covariates"])
def test_lemd_foresees_a_quiet_day(known):
    quiet = np.arange(40) % 7 == 5 if known == "calendar" else np.random.default_rng(3).random(40) < 0.3
    holidays = Covariates(["holiday"], {int(i): np.ones(1) for i in np.flatnonzero(quiet)})
    ahead = KnownAhead(DAYS) if known == "calendar" else KnownAhead(covariates=holidays)
    stream = drawn(lambda i: CHANCES * (not quiet[i]), 40)
    lemd, expected = deployed(stream[:30], ahead=ahead), []
    for snapshot in stream[30:]:
        expected.append(expit(lemd.score(IDS[ALL_PAIRS])).sum())
        lemd.observe(snapshot)
    assert 2 * np.compress(quiet[30:], expected).max() < np.compress(~quiet[30:], expected).min()


def test_node_features_place_nodes_never_seen_and_travel_with_the_weights():
    rng, ids = np.random.default_rng(0), np.array([f"n{i:03}" for i in range(700)], object)
    teams = np.arange(len(ids)) % 3
    stream = []
    for index in range(30):
        ends = rng.integers(20 * index + 20, size=(150, 2))
        stream.append(day(index, ends[(np.diff(ends)[:, 0] % 3 == 0) & (ends[:, 0] != ends[:, 1])], ids=ids))
    ahead = KnownAhead(DAYS, node_features=NodeFeatures.of(ids, None, teams[:, None], ["team"]))
    weights = train_lemd(stream, PERIOD, QUICK, ahead)
    pairs = np.column_stack([rng.integers(600, 650, size=200), rng.integers(650, 700, size=200)])
    given, stored = (deployed(stream, ahead=a, weights=weights) for a in (ahead, KnownAhead(DAYS)))
    assert roc_auc_score(np.equal(*teams[pairs.T]), given.score(ids[pairs])) > 0.95
    assert np.array_equal(stored.score(ids[pairs]), given.score(ids[pairs])) and not stored.missing


@pytest.mark.parametrize(("delay", "usable"), [(0, True), (1, False)])
def test_a_stamped_feature_is_used_only_from_its_time_on(delay, usable):
    """The feature says who is at work. A row stamped a second into its day comes too late for that day."""
    working = np.random.default_rng(1).random((32, len(IDS))) < 0.4
    stream = drawn(lambda i: 0.2 * working[i][ALL_PAIRS].all(axis=1), 31)
    times = (DAY * np.arange(32.0) + delay).repeat(len(IDS))
    table = NodeFeatures.of(np.tile(IDS, 32), times, working.reshape(-1, 1), ["working"])
    lemd = deployed(stream, ahead=KnownAhead(DAYS, node_features=table))
    auc = roc_auc_score(working[31][ALL_PAIRS].all(axis=1), lemd.score(IDS[ALL_PAIRS]))
    assert auc > 0.99 if usable else auc < 0.7


def test_nothing_after_the_stopping_part_reaches_the_weights_and_nothing_after_training_the_scales():
    stream, *_ = cued("category")
    odd = [
        day(i, ALL_PAIRS[:9], category=np.full(9, "odd", object), weight=np.arange(9.0)) for i in range(33)
    ]
    settings = replace(QUICK, lemd_steps=3)
    same, late, early = (train_lemd(stream[:cut] + odd[cut:], PERIOD, settings) for cut in (33, 30, 26))
    assert all(np.array_equal(same[name], late[name]) for name in same)
    assert all(np.array_equal(same[name], early[name]) for name in same if name.startswith("scales/"))
    assert not np.array_equal(same["network/output.weight"], early["network/output.weight"])


def test_a_bipartite_pair_scores_the_same_either_way_round():
    rng = np.random.default_rng(0)
    ids = np.array([*(f"source:{i}" for i in range(10)), *(f"target:{i}" for i in range(5))], object)
    stream = [day(i, [(u, 10 + u % 5) for u in rng.choice(10, 6)], ids=ids) for i in range(30)]
    lemd = deployed(stream, bipartite=True)
    pairs = np.array([(u, v) for u in [*ids[:10], "source:new"] for v in ids[10:]], object)
    scores = lemd.score(pairs)
    assert scores.reshape(11, 5)[:10].argmax(axis=1).tolist() == [0, 1, 2, 3, 4] * 2
    assert lemd.score(pairs[:, ::-1]) == pytest.approx(scores, abs=1e-5)
    assert set(lemd.memory.nodes.ids[lemd.candidates("source:new", 3)]) == set(ids[10:])


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("full", [0.02661, 1.12357, 0.87296, -7.7647, -5.99138]),
        ("dot", [0.03345, 0.05863, 0.05462, 0.0915, 0.05922]),
        ("history", [-0.01413, 1.1359, 0.87616, -7.79721, -5.89109]),
    ],
)
def test_weights_of_format_1_give_the_log_odds_that_the_first_release_gave(head, expected):
    stored = Model.load(FORMAT_1)
    with np.load(FORMAT_1) as arrays:
        weights = upgrade_weights(section(dict(arrays), "predictors/links"), head)
    lemd = deployed(stored.source, replace(stored.predictor_training, lemd_head=head), weights=weights)
    pairs = np.array([("0", "1"), ("2", "0"), ("3", "4"), ("10", "29"), ("23", "5")], object)
    assert lemd.score(pairs) == pytest.approx(expected, abs=2e-4)
