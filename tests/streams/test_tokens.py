import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.layout import Layout
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Tokeniser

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
