from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

from driftsim.simulator import inspect
from driftsim.simulator.analysis.change import memory, steps
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.state import State

HERE = Path(__file__).parent
SHOWS_IN = {
    "doubled": {"events", "edges", "nodes"},
    "halved": {"events", "edges", "nodes"},
    "rewired": {"new_pairs"},
    "replaced": {"new_nodes", "new_pairs"},
    "reversed": {"pair_direction"},
    "weights": {"weight"},
    "category": {"new_categories"},
}


def fed(watch, snapshots):
    for snapshot in snapshots:
        watch.detector.update(snapshot)
    return watch.detector


@pytest.mark.parametrize("kind", SHOWS_IN)
@pytest.mark.parametrize("at", [37, 50], ids=["just before the split", "after it"])
def test_a_planted_change_is_found_dated_and_named(watching, mail, kind, at):
    detector = fed(watching(40), mail(np.ones(66), kind, at))
    found = detector.answer()
    assert (found["status"], found["at"]) == ("changed", pytest.approx(at, abs=2))
    assert next(iter(found["signals"])) in SHOWS_IN[kind]
    assert detector.alarms == [pytest.approx(at + 6, abs=2)]


def test_steady_streams_with_seasons_bursts_and_wanders_raise_no_alarm(watching, mail):
    statuses = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        weekly = np.where(np.arange(80) % 7 < 5, 1, 0.1 * seed)
        bursts = np.where(rng.random(80) < 0.08, 6, 1)
        wander = np.exp(lfilter([0.25], [1, -0.5], rng.normal(size=80)))
        for levels in (weekly, bursts, wander):
            statuses.append(fed(watching(48), mail(levels, seed=seed)).answer()["status"])
    assert "changed" not in statuses
    assert statuses.count("steady") >= 10


def test_a_doubling_shows_through_a_daily_season_with_empty_nights(watching, mail):
    hours = np.clip(np.sin(2 * np.pi * np.arange(144) / 24), 0, None)
    steady, doubled = (
        fed(watching(84, every="1h"), mail(hours, kind, 99)).answer() for kind in (None, "doubled")
    )
    assert (steady["status"], steady["season"]) == ("steady", 24)
    assert doubled["at"] == pytest.approx(99, abs=3)


def test_steady_gives_a_range_that_holds_the_truth_and_a_wide_one_is_unknown(watching, mail):
    events = fed(watching(40), mail(np.ones(70))).answer()["signals"]["events"]
    assert 130 < events["low"] < 150 < events["high"] < 170
    wild = fed(watching(20), mail(np.random.default_rng(0).lognormal(0, 1, 28))).answer()
    assert wild["status"] == "unknown"
    assert wild["signals"]["edges"]["high"] > 2 * wild["signals"]["edges"]["before"]


def test_a_stream_that_falls_silent_is_unknown_at_first_and_then_changed(watching, mail):
    detector, statuses = watching(40).detector, []
    for snapshot in mail(np.arange(400) < 55):
        detector.update(snapshot)
        statuses.append(detector.answer()["status"])
    assert [statuses[index] for index in (41, 54, 57, 59, 399)] == [
        "unknown",
        "steady",
        "unknown",
        "changed",
        "changed",
    ]
    assert (detector.answer()["at"], detector.alarms) == (55, [59])


@pytest.mark.parametrize("level", [0, 8])
def test_an_outage_or_a_burst_of_four_windows_is_no_change(watching, mail, level):
    assert fed(watching(40), mail(np.repeat([1, level, 1], [50, 4, 20]))).alarms == []


def test_a_second_change_raises_a_second_alarm(watching, mail):
    assert fed(watching(40), mail(np.repeat([1, 3, 1], [50, 40, 20]))).alarms == [54, 94]


def test_a_stream_that_grew_from_nothing_cannot_fade_away_unnoticed(watching, mail):
    levels = np.exp(np.interp(np.arange(110), [0, 25, 60, 110], [-3, 1, 1, -3]))
    noise = np.random.default_rng(0).lognormal(0, 0.3, 110)
    edges = fed(watching(55), mail(levels * noise)).answer()["signals"]["edges"]
    assert edges["after"] < edges["before"] / 2


def test_snapshots_that_turn_bare_are_no_change_and_their_details_are_unknown(watching, mail):
    snapshots = (s if s.index < 40 else replace(s, details=None) for s in mail(np.ones(70)))
    found = fed(watching(40), snapshots).answer()
    assert found["status"] == "steady"
    assert {found["signals"][name]["status"] for name in ("events", "reciprocity", "weight")} == {"unknown"}


def test_no_answer_depends_on_a_later_window_or_on_a_restart(watching, mail):
    first, second = list(mail(np.ones(70), "rewired", 45)), list(mail(np.ones(70), "doubled", 60))
    straight, restarted = watching(40), watching(40)
    state = State(restarted)
    for snapshot in first[:52]:
        straight.update(snapshot)
        restarted.update(snapshot)
        restarted.answers()
    stored, restarted = state.save(), watching(40)
    State(restarted).restore(stored)
    for snapshot in second[52:]:
        assert straight.update(snapshot) == restarted.update(snapshot)
    assert straight.answers() == restarted.answers()
    assert straight.detector.alarms[0] == 49


def test_a_sample_of_the_pairs_finds_a_rewiring_and_the_state_stops_growing(watching, mail, monkeypatch):
    monkeypatch.setattr(memory, "MOST_KEYS", 40)
    watch, sizes = watching(40), []
    state = State(watch.detector)
    for snapshot in mail(np.ones(400), "rewired", 50):
        watch.detector.update(snapshot)
        if snapshot.index in (250, 399):
            sizes.append(len(state.save()))
    assert watch.detector.answer()["at"] == 50
    assert sizes[1] < 1.02 * sizes[0]


def test_a_windows_readings_agree_with_networkx(watching, snapshot):
    graph, detector = nx.gnp_random_graph(30, 0.15, seed=0, directed=True), watching(40).detector
    detector.update(snapshot(0, *np.transpose(graph.edges)))
    edges = graph.to_undirected()
    expected = {
        "events": graph.size(),
        "triangles": nx.transitivity(edges),
        "reciprocity": graph.size() / edges.size() - 1,
        "concentration": nx.density(nx.line_graph(edges)),
    }
    assert {name: detector.readings[name] for name in expected} == pytest.approx(expected)


def test_a_steps_size_is_that_of_generalised_least_squares(monkeypatch):
    for name, value in {"PHI": 0.5, "PHI_PRIOR": 0.0, "GRADUAL": False}.items():
        monkeypatch.setattr(steps, name, np.full((1, 1) if name == "PHI_PRIOR" else (1, 1, 1), value))
    covariance = 0.5 ** np.abs(np.subtract.outer(np.arange(200), np.arange(200)))
    design = np.column_stack([np.ones(200), np.arange(200) >= 120])
    values = multivariate_normal(design @ [3, 1], covariance, seed=0).rvs()
    found = steps.Steps.of(values[None], np.ones((1, 200)), np.zeros((4, 1, 1)), np.zeros(1))
    precision = design.T @ np.linalg.inv(covariance)
    assert found.size[0, 119] == pytest.approx(
        np.linalg.solve(precision @ design, precision @ values)[1], abs=0.04
    )
    assert found.error[0, 119] == pytest.approx(np.linalg.inv(precision @ design)[1, 1] ** 0.5, rel=0.15)


def test_a_source_period_without_events_leaves_the_answer_unknown(watching):
    assert (
        fed(watching(10), (Snapshot(index, index, index + 1) for index in range(30))).answer()["status"]
        == "unknown"
    )


@pytest.mark.parametrize(
    ("source", "status", "at"),
    [
        (HERE / "steady.csv.gz", "steady", None),
        (HERE / "rewired.csv.gz", "changed", 110),
        ("synthetic", "steady", None),
    ],
)
def test_streams_with_a_known_answer_get_it(source, status, at):
    found = inspect(source)
    assert (found["change"]["status"], found["change"]["at"], len(found["alarms"])) == (
        status,
        at,
        at is not None,
    )


@pytest.mark.parametrize("flip", [None, 45])
def test_features_that_stop_telling_who_links_are_a_change_though_the_edges_are_steady(tmp_path, flip):
    rng, events, features = np.random.default_rng(0), [], []
    for day in range(60):
        pairs, values = rng.permutation(200)[:80].reshape(40, 2), rng.normal(size=(200, 4))
        if flip is None or day < flip:
            values[pairs[:, 1], 1:] = values[pairs[:, 0], 1:]
            values[pairs.ravel(), 0] += 2
        events += [(*pair, day) for pair in pairs]
        features += [(node, day, *row) for node, row in enumerate(values)]
    pd.DataFrame(features, columns=["node", "time", *"abcd"]).to_csv(tmp_path / "features.csv", index=False)
    table = pd.DataFrame(events, columns=["source", "target", "time"])
    found = inspect(table, every=1, node_features=tmp_path / "features.csv")["change"]
    assert found["at"] == flip
    assert flip is None or found["signals"].keys() == {"feature_match", "feature_activity"}


def test_bitcoin_otc_fades_and_its_mirror_image_changes_at_the_split(data):
    table = pd.read_csv(data / "soc-sign-bitcoinotc.csv.gz", names=["source", "target", "weight", "time"])
    options = {"every": "2w", "split": "2013-04-15"}
    edges = inspect(table, **options)["change"]["signals"]["edges"]
    assert edges["lately"] < 20 < 200 < edges["before"]
    mirrored = table.assign(source=table["target"], target=table["source"], weight=-table["weight"])
    found = inspect(table.where(table["time"] < pd.Timestamp("2013-04-15").timestamp(), mirrored), **options)
    assert found["change"]["date"] == "2013-04-15"
    assert {"weight", "pair_direction"} <= found["change"]["signals"].keys()
