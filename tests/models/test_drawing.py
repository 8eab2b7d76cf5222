from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftsim.models.graphs import triangles
from driftsim.models.graphs.drawing import draw_snapshot
from driftsim.models.graphs.shape import ShapeForecast
from driftsim.models.graphs.sizes import Silences, Sizes, seasons_of
from driftsim.models.graphs.triangles import count_triangles
from driftsim.models.links.memory import GraphMemory
from driftsim.streams import nodes
from driftsim.streams.columns import EventColumns, join
from driftsim.streams.snapshots import Snapshot

HOUR, DAY = 3600, 86_400


def snapshot(index, pairs):
    ends = np.arange(2 * len(pairs), dtype=np.int32).reshape(-1, 2).T
    events = EventColumns(np.array(pairs, object).ravel(), *ends, np.full(len(pairs), index + 0.5))
    return Snapshot.of(index, index, index + 1, join([events]))


def drawn(stream, seed=0, scored=None, **kind):
    """The next snapshot after these lists of pairs, with a decayed count for a predictor."""
    memory = GraphMemory(**kind)
    shapes, rng, index = ShapeForecast(memory, None), np.random.default_rng(seed), len(stream)
    for each in map(snapshot, range(index), stream):
        shapes.observe(each, np.zeros(3))
        memory.observe(each)

    def log_odds(ends):
        if scored is not None:
            scored.append(len(ends))
        return 2 * np.log(memory.decayed_count(ends) + 0.02)

    shape = shapes.shape(shapes.logs(index, None), rng)
    return draw_snapshot(Snapshot(index, index, index + 1), shape, memory, log_odds, 1.0, rng)


def ties(pairs):
    return set(map(frozenset, pairs))


def named(pairs):
    return [(f"n{one}", f"n{other}") for one, other in pairs if one != other]


def by_hand(pairs):
    edges = ties(pairs)
    contacts = {
        node: {v for edge in edges if node in edge for v in edge} - {node} for e in edges for node in e
    }
    return sum(len(contacts[u] & contacts[v]) for u, v in edges) // 3


def friends(count=200, events=150, windows=20):
    rng = np.random.default_rng(0)
    sources = rng.integers(count, size=(windows, events))
    return [named(zip(own, (own + rng.geometric(0.5, events)) % count, strict=True)) for own in sources]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=40))
@settings(max_examples=40)
def test_triangles_are_counted_as_by_hand(pairs):
    assert count_triangles(Snapshot.from_pairs(0, 0, 1, named(pairs)).edges) == by_hand(named(pairs))


def test_a_sample_of_paths_estimates_the_triangles(monkeypatch):
    edges = np.argwhere(np.triu(np.random.default_rng(0).random((150, 150)) < 0.3, 1))
    adjacency = np.zeros((150, 150))
    adjacency[tuple(edges.T)] = 1
    monkeypatch.setattr(triangles, "MOST_PATHS", 5000)
    assert count_triangles(edges) == pytest.approx(((adjacency @ adjacency) * adjacency).sum(), rel=0.06)


def test_the_calendar_suggests_the_seasons():
    assert seasons_of(HOUR) == [1, 24, 168]
    assert seasons_of(7 * DAY) == [1, 52]


def test_sizes_follow_a_week_and_a_change_of_level():
    sizes, week = Sizes(1, DAY), np.log([100, 110, 120, 110, 90, 20, 10])
    for index in range(100):
        sizes.observe(index, week[[index % 7]] + (index >= 60))
    assert [sizes.expected(index)[0] for index in range(140, 147)] == pytest.approx(week + 1, abs=0.1)


def silences_after(filled, seconds):
    silences, silent = Silences(seconds), 0
    for index, events in enumerate(filled):
        silences.observe(index, silent, events)
        silent = 0 if events else silent + 1
    return silences, silent


def ahead(filled, seconds, windows):
    (silences, silent), rng, future = silences_after(filled, seconds), np.random.default_rng(0), []
    for index in range(len(filled), len(filled) + windows):
        future.append(silences.draw(index, silent, rng))
        silent = 0 if future[-1] else silent + 1
    return future


def test_nights_stay_silent_and_mornings_come():
    day = [8 <= hour < 18 for hour in range(24)]
    assert ahead(day * 5, HOUR, 72) == day * 3


def test_an_outage_is_neither_replayed_nor_carried_on():
    assert all(ahead([True] * 20 + [False] * 30 + [True] * 20, None, 200))
    assert all(ahead([True] * 40 + [False] * 30, 7 * DAY, 200)[50:])


pairs = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=40)


@given(st.lists(pairs, min_size=1, max_size=4), st.sampled_from(["", "bipartite", "directed"]))
@settings(max_examples=80)
def test_any_past_gives_a_simple_graph_that_keeps_to_its_sides(stream, kind):
    one, other = ("source:", "target:") if kind == "bipartite" else ("", "")
    past = [[(f"{one}{u}", f"{other}{v if other or u != v else 8}") for u, v in each] for each in stream]
    made = drawn(past, **({kind: True} if kind else {}))
    assert 0 < len(made.edges) == len(ties(made.pairs))
    assert all(u != v and u.startswith(one) and v.startswith(other) for u, v in made.pairs)


def test_a_steady_stream_is_drawn_with_its_size_degrees_and_share_of_repeats():
    *past, real = friends(windows=21)
    made, last = drawn(past), ties(past[-1])
    edges, degrees = ties(made.pairs), np.bincount(made.edges.ravel())
    real_degrees = np.bincount(snapshot(0, real).edges.ravel())
    assert len(edges) == pytest.approx(len(ties(real)), rel=0.08)
    assert [np.mean(degrees == k) for k in (1, 2, 3)] == pytest.approx(
        [np.mean(real_degrees == k) for k in (1, 2, 3)], abs=0.08
    )
    usual = np.mean([len(ties(a) & ties(b)) / len(ties(b)) for a, b in pairwise(past)])
    assert len(edges & last) / len(edges) == pytest.approx(usual, abs=0.06)
    # Pairs at random would be real about once in 150.
    assert len(edges & ties(real)) / len(edges) > 0.1
    assert len(edges & ties(drawn(past, seed=1).pairs)) / len(edges) < 0.5


def test_a_hub_has_its_true_degree():
    rng = np.random.default_rng(0)
    past = [
        each + [("hub", f"n{n}") for n in rng.choice(2000, 700, False)] for each in friends(2000, 300, 10)
    ]
    assert np.count_nonzero(drawn(past).pairs == "hub") == pytest.approx(700, rel=0.03)


@pytest.mark.parametrize("size", [2, 3])
def test_triangles_are_as_many_as_the_past_had(size):
    """Groups are made anew in each window, so no pair's odds know of them."""
    rng = np.random.default_rng(0)
    groups = [
        [rng.choice(60, size, False) for _ in range(120 // (size * (size - 1) // 2))] for _ in range(12)
    ]
    past = [named(pair for group in each for pair in combinations(group, 2)) for each in groups]
    assert by_hand(drawn(past).pairs) == pytest.approx(np.mean(list(map(by_hand, past))), rel=0.25)


def test_new_nodes_arrive_at_their_rate_under_ids_that_nobody_has():
    past = [
        each + [(f"n{k}", f"guest {t} {k}") for k in range(12)] for t, each in enumerate(friends(40, 150))
    ]
    past[0].append(("n1", "new-20-3"))
    known = {node for each in past for pair in each for node in pair}
    assert len(set(drawn(past).nodes) - known) in (12, 13)
    assert sum(node.startswith("newer-20-") for node in drawn(past).nodes) in (12, 13)


def test_links_go_the_way_that_they_went_and_as_many_go_both_ways():
    past = [each + [(v, u) for u, v in each[:30]] for each in friends()]
    events = drawn(past, directed=True).events
    links, real = set(zip(events["source"], events["target"], strict=True)), set(past[-1])
    assert len(links) / len(ties(links)) == pytest.approx(len(real) / len(ties(real)), abs=0.06)
    single = [(int(v[1:]) - int(u[1:])) % 200 for u, v in links if (v, u) not in links]
    assert np.mean(np.array(single) < 100) > 0.8


def test_the_pairs_that_are_scored_grow_with_the_edges_and_not_with_the_nodes():
    scored = []
    made = drawn(friends(50_000, 2000, 10), scored=scored)
    assert len(made.edges) > 1800
    assert sum(scored) < 15 * len(made.edges)


def test_forgotten_nodes_are_not_drawn(monkeypatch):
    monkeypatch.setitem(nodes.CAPACITY, "nodes", 50)
    monkeypatch.setattr(nodes, "IDLE_WINDOWS", 3)
    past = [[(f"{t // 5} {u}", f"{t // 5} {v}") for u, v in each] for t, each in enumerate(friends(40, 80))]
    assert {node.split()[0] for node in drawn(past).nodes if " " in node} <= {"2", "3"}
