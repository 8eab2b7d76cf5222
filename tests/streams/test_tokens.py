import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams import nodes
from driftsim.streams.columns import EventColumns
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline
from driftsim.streams.tokens.context import NEEDS_EVENTS, PLACE_INPUTS
from driftsim.streams.tokens.layout import Layout
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Coverage, Tokeniser

ids = st.sampled_from(["1", "10", "2", "007", "a", "B", "é", "NA"])
streams = st.lists(st.lists(st.tuples(ids, ids), max_size=16), min_size=1, max_size=9)
# Many other nodes, with which pairs are searched for and not read from a table.
crowds = st.sampled_from([[], [(f"x{i}", f"y{i}") for i in range(30)]])


def graph(pairs):
    return nx.Graph([(u, v) for u, v in pairs if u != v])


def ego_token(snapshot, roster, size):
    centre = roster[0]
    ego = nx.ego_graph(snapshot, centre) if centre in snapshot else nx.Graph()
    places = [*roster, *[None] * size][:size]
    edges = [ego.has_edge(places[i], places[j]) for i in range(size) for j in range(i + 1, size)]
    return [node in ego for node in places] + edges


def brute_force(past, present, size, order, free=0):
    for centre in sorted({node for snapshot in past for node in snapshot}):
        weights = {}
        for age, snapshot in enumerate(reversed(past)):
            for node in snapshot.adj.get(centre, ()):
                weights[node] = weights.get(node, 0) + 0.8**age
        ranked = sorted(weights, key=lambda node: (-weights[node] * (order == "recency"), node))
        roster = [centre, *ranked][: size - free]
        newcomers = sorted(set(present.adj.get(centre, ())) - set(roster))
        history = [ego_token(snapshot, roster, size) for snapshot in past]
        yield roster, history, ego_token(present, roster + newcomers, size)


@given(
    crowds,
    streams,
    st.integers(2, 6),
    st.sampled_from([1, 2, 4, 9]),
    st.sampled_from(["recency", "id"]),
    st.integers(0, 4),
)
def test_tokens_rosters_and_histories_agree_with_networkx(crowd, stream, size, length, order, free):
    free = min(free, size - 2)
    tokeniser = Tokeniser(TokenSettings(nodes=size, history=length, roster=order, free_places=free))
    past = [nx.Graph()] * length
    for index, pairs in enumerate([crowd, *stream]):
        expected = list(brute_force(past, graph(pairs), size, order, free))
        pool = tokeniser.open(index, index)
        tokens = tokeniser.reveal(pool, Snapshot.from_pairs(index, index, index + 1, pairs))
        past = [*past[1:], graph(pairs)]
        assert (pool is None) == (not expected)
        if expected:
            rosters, histories, truth = map(list, zip(*expected, strict=True))
            rows = np.argsort(tokeniser.rosters(pool)[:, 0])
            assert [list(filter(None, row)) for row in tokeniser.rosters(pool, rows)] == rosters
            assert pool.context.histories[rows].tolist() == histories
            assert tokens[rows].tolist() == truth
            assert tokeniser.layout.valid(tokens).all()


@given(crowds, streams, st.integers(2, 6), st.integers(0, 4), st.sampled_from([1, 3, 1500]))
def test_coverage_counts_the_contacts_in_every_centres_token_whatever_the_cap(crowd, stream, size, free, cap):
    free = min(free, size - 2)
    tokeniser = Tokeniser(TokenSettings(nodes=size, history=2, pool=cap, free_places=free))
    past, coverage, expected = [nx.Graph()] * 2, Coverage(), Coverage()
    for index, pairs in enumerate([crowd, *stream]):
        expected.ends += 2 * graph(pairs).number_of_edges()
        expected.reached += sum(
            sum(t[1:size]) for *_, t in brute_force(past, graph(pairs), size, "recency", free)
        )
        snapshot = Snapshot.from_pairs(index, index, index + 1, pairs)
        tokeniser.reveal(tokeniser.open(index, index), snapshot, coverage)
        past = [*past[1:], graph(pairs)]
    assert coverage == expected


@pytest.mark.parametrize(("size", "contacts"), [(2, 1), (4, 2), (8, 4), (16, 9), (32, 19)])
def test_three_eighths_of_the_places_are_kept_free(size, contacts):
    assert TokenSettings(nodes=size).roster_contacts == contacts
    with pytest.raises(DriftsimError, match=f"--free-places must be between 0 and {size - 2}"):
        TokenSettings(nodes=size, free_places=size - 1)


def with_events(index, rows):
    """Rows of (source, target, share of the window that has passed)."""
    names = sorted({name for row in rows for name in row[:2]})
    source, target = (np.array([names.index(row[end]) for row in rows], np.int32) for end in (0, 1))
    times = index + np.array([row[2] for row in rows], float)
    return Snapshot.of(index, index, index + 1, EventColumns(np.array(names, object), source, target, times))


def next_pool(tokeniser, snapshots):
    list(tokeniser.tokenise(snapshots))
    return tokeniser.open(len(snapshots), len(snapshots))


def test_a_place_holds_fading_sums_of_its_pairs_and_its_nodes_events():
    first = with_events(0, [("a", "b", 0.1), ("a", "b", 0.2), ("b", "a", 0.3), ("b", "c", 0.5)])
    tokeniser = Tokeniser(TokenSettings(nodes=4))
    pool = next_pool(tokeniser, [first, with_events(1, [("b", "a", 0.8), ("a", "d", 0.0)])])
    assert tokeniser.rosters(pool)[0].tolist() == ["a", "b", "d", None]
    of_b = dict(zip(PLACE_INPUTS, np.expm1(pool.context.places[0, 1]), strict=True))
    # Each sum is divided by 1 - decay^2, since the stream is two windows old.
    expected = {
        "pair: sent": 0.7 * np.log(3) / 0.51,
        "pair: received": 1.7 * np.log(2) / 0.51,
        "pair: late events": np.log1p(np.exp(-1)),
        "pair: windows linked": 1 / 0.07,
        "node: sent": (0.7 * 2 + 1) * np.log(2) / 0.51,
        "node: degree": (0.5 * 2 + 1) / 0.75,
        "node: new contacts": 0.8 * 2 / 0.36,
    }
    assert {name: of_b[name] for name in expected} == pytest.approx(expected, rel=2e-3)
    assert not pool.context.places[0, 3].any()


def test_bare_edges_leave_out_the_inputs_that_need_events_and_change_nothing_else():
    whole = [with_events(i, [("a", "b", 0.9), ("a", "b", 0.5), ("c", "a", 0.7)]) for i in range(3)]
    bare = [*whole[:2], Snapshot.from_pairs(2, 2, 3, whole[2].pairs.tolist())]
    rich, poor = (next_pool(Tokeniser(TokenSettings()), stream).context for stream in (whole, bare))
    assert rich.places[:, :, NEEDS_EVENTS].any((0, 1)).all()
    assert np.array_equal(poor.places, rich.places * ~NEEDS_EVENTS)
    assert np.array_equal(poor.packed, rich.packed)


def test_ties_remember_an_edge_between_contacts_that_the_centre_did_not_see():
    stream = [[("b", "c")], [("a", "b"), ("a", "c")]]
    tokeniser = Tokeniser(TokenSettings(nodes=3, free_places=0))
    pool = next_pool(tokeniser, [Snapshot.from_pairs(i, i, i + 1, pairs) for i, pairs in enumerate(stream)])
    row = tokeniser.centres(pool).tolist().index("a")
    assert (pool.context.ties[row, 0], pool.context.packed[row, -1]) == (0b10, 0)


def test_the_calendar_follows_the_time_zone():
    # 03:00 UTC on Friday 5 January 2024 is 22:00 on Thursday in New York.
    start, features = 1_704_423_600, []
    for zone in (None, "America/New_York"):
        tokeniser = Tokeniser(TokenSettings(), 0, Timeline.starting(start, "1h", "dates", zone))
        tokeniser.reveal(None, Snapshot.from_pairs(0, start - 3600, start, [("a", "b")]))
        features.append(tokeniser.open(1, start).context.features[0])
    assert [row[9:].argmax() for row in features] == [1, 0]
    assert [row[1] for row in features] == pytest.approx(np.sin(2 * np.pi * np.array([3, 22]) / 24), abs=1e-6)


def test_forgetting_idle_nodes_bounds_the_memory_and_changes_no_token(monkeypatch):
    rng = np.random.default_rng(0)
    stream = [
        Snapshot.from_pairs(i, i, i + 1, (5 * i + rng.integers(15, size=(20, 2))).astype(str).tolist())
        for i in range(60)
    ]

    def run():
        tokeniser = Tokeniser(TokenSettings(nodes=4, history=2, pool=12))
        seen = [
            (t, p.context.packed, p.context.places, p.context.ties) for _, p, t in tokeniser.tokenise(stream)
        ]
        return len(tokeniser._nodes), [np.concatenate(arrays) for arrays in zip(*seen, strict=True)]

    everyone, remembering = run()
    monkeypatch.setitem(nodes.CAPACITY, "nodes", 60)
    monkeypatch.setattr(nodes, "IDLE_WINDOWS", 5)
    left, forgetting = run()
    assert left <= 65 < 250 < everyone
    assert all(map(np.array_equal, remembering, forgetting))


def test_a_busy_window_among_many_nodes_agrees_with_networkx():
    rng = np.random.default_rng(0)
    crowd = [(f"x{i}", f"y{i}") for i in range(1000)]
    first, second = (rng.integers(40, size=(150, 2)).astype(str).tolist() for _ in range(2))
    tokeniser = Tokeniser(TokenSettings(history=1))
    snapshots = [Snapshot.from_pairs(i, i, i + 1, pairs) for i, pairs in enumerate([crowd, first, second])]
    *_, (_, pool, tokens) = tokeniser.tokenise(snapshots)
    _, histories, truth = map(
        list, zip(*brute_force([graph(first)], graph(second), 16, "recency", 6), strict=True)
    )
    rows = np.argsort(tokeniser.rosters(pool)[:, 0])
    assert pool.context.histories[rows].tolist() == histories
    assert tokens[rows].tolist() == truth


def centres(pairs_by_window, seed):
    tokeniser = Tokeniser(TokenSettings(pool=10), seed)
    for index, pairs in enumerate(pairs_by_window):
        tokeniser.reveal(tokeniser.open(index, index), Snapshot.from_pairs(index, index, index + 1, pairs))
    return set(tokeniser.rosters(tokeniser.open(len(pairs_by_window), 0))[:, 0])


def test_a_large_pool_is_sampled_by_id_and_seed_not_by_arrival():
    pairs = [(f"a{i}", f"b{i}") for i in range(40)]
    sample = centres([pairs[:20], pairs[20:]], seed=1)
    assert len(sample) == 10
    assert sample == centres([pairs[20:], pairs[:20]], seed=1)
    assert sample != centres([pairs[:20], pairs[20:]], seed=2)


def test_a_token_needs_the_ends_of_its_edges_and_the_spokes_of_its_contacts():
    tokens = np.array([[1, 1, 1, 1, 1, 1], [1, 1, 0, 1, 0, 1], [1, 1, 0, 0, 0, 0], [0, 1, 0, 1, 0, 0]], bool)
    assert Layout(3).valid(tokens).tolist() == [True, False, False, False]


def test_a_target_is_capped_by_the_slots_it_depends_on():
    capped = Layout(3).feasible(np.array([0.5, 0.9, 0.1, 0.9, 0.3, 0.4]))
    assert np.allclose(capped, [0.5, 0.5, 0.2, 0.5, 0.2, 0.2])


def test_decoding_gives_ids_and_placeholders():
    rows, pairs = Layout(3).decode(np.array([[1, 1, 1, 1, 1, 0]], bool), np.array([["ann", "bob", None]]))
    assert (rows.tolist(), pairs.tolist()) == ([0, 0], [["ann", "bob"], ["ann", "new:2"]])
