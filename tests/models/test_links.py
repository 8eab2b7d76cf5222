from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as runs
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.utils import compute_sample_weight

from driftsim.models.links.activity import RATES
from driftsim.models.links.baselines import DecayedCount, EdgeBank
from driftsim.models.links.features import NodeTable
from driftsim.models.links.marks import Marks
from driftsim.models.links.memory import CONTACTS, GraphMemory
from driftsim.models.links.negatives import WindowLinks, possible_keys
from driftsim.models.links.pair_index import PairIndex
from driftsim.models.links.ranking import auc_and_ap
from driftsim.models.links.traces import HALF_LIVES, NEVER, Traces, rhythms_within
from driftsim.streams import nodes
from driftsim.streams.columns import EventColumns
from driftsim.streams.pairs import pair_ends
from driftsim.streams.snapshots import Snapshot

node = st.sampled_from("abcdefgh")
streams = st.lists(st.lists(st.tuples(node, node), max_size=14), min_size=2, max_size=8)


def snapshots_of(windows):
    return [Snapshot.from_pairs(i, i, i + 1, pairs) for i, pairs in enumerate(windows)]


def memory_of(snapshots, bipartite=False):
    memory = GraphMemory(bipartite)
    for snapshot in snapshots:
        memory.observe(snapshot)
    return memory


def timed(index, events):
    """A snapshot of (source, target, time) events."""
    ids, ends = np.unique([end for *pair, _ in events for end in pair], return_inverse=True)
    times = np.array([time for *_, time in events], float)
    columns = EventColumns(ids.astype(object), *ends.astype(np.int32).reshape(-1, 2).T, times)
    return Snapshot.of(index, index, index + 1, columns)


def followed(snapshots):
    memory, traces = GraphMemory(), Traces(Marks(), rhythms_within(1000))
    for snapshot in snapshots:
        memory.observe(snapshot)
        if len(snapshot.edges):
            traces.observe(snapshot, memory)
    return memory, traces


def edges_of(snapshot):
    return set(map(frozenset, snapshot.pairs))


def named(memory, keys):
    return list(map(frozenset, memory.nodes.ids[pair_ends(keys)]))


def test_pair_index_agrees_with_a_dict_as_it_grows():
    rng, index, expected = np.random.default_rng(0), PairIndex(), {}
    for _ in range(20):
        keys = np.unique(rng.integers(200, size=900) << 32 | rng.integers(200, size=900))
        assert index.find(keys).tolist() == [expected.get(key, -1) for key in keys]
        assert index.add(keys).tolist() == [expected.setdefault(key, len(expected)) for key in keys]


@given(st.lists(st.integers(0, 5), min_size=1), st.lists(st.integers(0, 5), min_size=1))
@runs(max_examples=40)
def test_auc_and_ap_agree_with_scikit_learn_under_ties(positives, negatives):
    truth, scores = [1] * len(positives) + [0] * len(negatives), positives + negatives
    weights = compute_sample_weight("balanced", truth)
    expected = roc_auc_score(truth, scores), average_precision_score(truth, scores, sample_weight=weights)
    assert auc_and_ap(np.array(positives, float), np.array(negatives, float)) == pytest.approx(expected)


@given(streams)
@runs(max_examples=40)
def test_baselines_follow_their_definitions_with_empty_windows_counted(windows):
    snapshots, memory = snapshots_of(windows), GraphMemory()
    bank, count = EdgeBank(memory), DecayedCount(memory)
    for snapshot in snapshots:
        bank.observe(snapshot)
        count.observe(snapshot)
    pairs = np.array(list(combinations("abcdefgh", 2)), object)
    ages = [[age for age, s in enumerate(snapshots[::-1]) if frozenset(p) in edges_of(s)] for p in pairs]
    assert bank.score(pairs).tolist() == [bool(a) for a in ages]
    assert count.score(pairs) == pytest.approx([sum(0.9**age for age in a) for a in ages])


@given(streams)
@runs(max_examples=40)
def test_pair_features_agree_with_counts_over_sets(windows):
    busy = [edges_of(s) for s in snapshots_of(windows) if len(s.edges)]
    (memory, traces), ever = followed(snapshots_of(windows)), set().union(*busy)
    if not busy:
        return
    ids, ends = memory.nodes.ids, np.array(list(combinations(range(len(memory.nodes)), 2)))
    table = NodeTable(memory, traces, np.arange(len(ids)), np.empty((len(ids), 0), np.float32))
    for (u, v), row in zip(ids[ends], table.pair_features(memory, traces, ends), strict=True):
        counts = [sum(r**age for age, edges in enumerate(busy[::-1]) if {u, v} in edges) for r in RATES]
        two = sum({u, w} in ever and {v, w} in ever for w in ids)
        three = sum(all(e in ever for e in ({u, a}, {a, b}, {b, v})) for a in ids for b in ids if b != u)
        assert row[0] == ({u, v} in ever)
        assert np.expm1(row[[1, 2, 3, 4, 5, 6, -17]]) / 10 == pytest.approx([*counts, two], abs=1e-4)
        if sum(u in edge for edge in ever) <= 4 and len(ids) <= 7:
            assert np.expm1(row[-3]) / 10 == pytest.approx(three, abs=1e-4)


@given(streams)
@runs(max_examples=30)
def test_a_directed_memory_tells_the_two_ways_apart(windows):
    windows = [[(u, v) for u, v in pairs if u != v] for pairs in windows]
    memory = GraphMemory(directed=True)
    for index, pairs in enumerate(windows):
        memory.observe(snapshot := timed(index, [(u, v, index) for u, v in pairs]))
        assert sorted(map(tuple, snapshot.nodes[memory.links_of(snapshot)])) == sorted(set(pairs))
    pairs = np.array(list(permutations("abcdefgh", 2)), object)
    linked = [[index for index, links in enumerate(windows) if (u, v) in links] for u, v in pairs]
    assert memory.last_linked(memory.nodes.find(pairs)).tolist() == [max(i, default=-1) for i in linked]
    counts = [sum(0.9 ** (len(windows) - 1 - index) for index in indexes) for indexes in linked]
    assert DecayedCount(memory).score(pairs) == pytest.approx(counts)


def test_traces_are_decayed_sums_over_the_events_of_each_direction():
    rng = np.random.default_rng(0)
    times = np.append(rng.uniform(0, 3, 60), rng.uniform(5, 7, 60))
    events = [(*rng.choice(list("edcba"), 2, replace=False), time) for time in times]
    memory, traces = followed([timed(i, [e for e in events if i <= e[2] < i + 1]) for i in range(8)])

    def expected(chosen):
        ages = np.array([8 - time for *ends, time in events if chosen(*ends)])
        return [*(0.5 ** (ages[:, None] / HALF_LIVES)).sum(axis=0), ages.min(initial=NEVER)]

    def read(trace, row):
        sums, idle = trace.read(np.array([row]), 8)
        return np.column_stack([sums[0], idle[0]])

    for row, node in enumerate(memory.nodes.ids):
        ways = [expected(lambda *ends, end=end, node=node: ends[end] == node) for end in (0, 1)]
        np.testing.assert_allclose(read(traces.nodes, row), ways, rtol=1e-4, atol=1e-8)
    for row, pair in enumerate(memory.nodes.ids[pair_ends(memory.pairs.keys)].tolist()):
        ways = [expected(lambda *ends, way=way: list(ends) == way) for way in (pair, pair[::-1])]
        np.testing.assert_allclose(read(traces.pairs, row), ways, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("full", ["nodes", "pairs"])
def test_memory_levels_off_and_what_it_keeps_is_described_as_if_nothing_were_forgotten(monkeypatch, full):
    rng = np.random.default_rng(0)
    stream = [
        timed(i, [(f"n{3 * i + a}", f"n{3 * i + b}", i + rng.random()) for a, b in combinations(range(5), 2)])
        for i in range(120)
    ]
    whole = followed(stream)
    monkeypatch.setitem(nodes.CAPACITY, full, 100)
    monkeypatch.setattr(nodes, "IDLE_WINDOWS", 5)
    forgetful = followed(stream)
    assert 80 <= len(getattr(forgetful[0], full)) <= 100 < len(getattr(whole[0], full)) / 3
    assert EdgeBank(forgetful[0]).score(stream[0].pairs).sum() == 0
    described = []
    for memory, traces in (whole, forgetful):
        numbers = memory.nodes.find(np.array([f"n{i}" for i in range(350, 362)], object))
        table = NodeTable(memory, traces, numbers, np.empty((12, 0), np.float32))
        pairs = table.pair_features(memory, traces, np.array(list(combinations(range(12), 2))))
        described.append(np.append(table.features, pairs))
    np.testing.assert_allclose(*described, rtol=1e-6)


def test_a_node_keeps_its_latest_distinct_contacts_newest_first():
    rng, memory, latest = np.random.default_rng(0), GraphMemory(), {}
    for index, size in enumerate([3, 20, 20, 70, 1, 31, 32, 5]):
        partners = rng.choice(80, size, replace=False).astype(str)
        memory.observe(Snapshot.from_pairs(index, index, index + 1, [("hub", p) for p in partners]))
        latest |= dict.fromkeys(partners, index)
        kept = memory.contacts(memory.nodes.find(np.array(["hub"], object)))[1][0]
        kept = memory.nodes.ids[kept[kept >= 0]]
        assert len(set(kept)) == len(kept)
        assert [latest[p] for p in kept] == sorted(latest.values(), reverse=True)[:CONTACTS]


@given(streams)
@runs(max_examples=60)
def test_negatives_are_never_edges_and_are_as_many_as_the_positives(windows):
    *past, now = snapshots_of(windows)
    memory, edges = memory_of(past), edges_of(now)
    drawn = WindowLinks(memory, now).draw(np.random.default_rng(0), 100)
    positive, random, historical = (named(memory, drawn.keys[drawn.kinds == kind]) for kind in range(3))
    seen = {node for snapshot in past for node in snapshot.nodes}
    assert Counter(positive) == Counter(edge for edge in edges if edge <= seen)
    assert drawn.left_out == len(edges) - len(positive)
    populations = set(map(frozenset, combinations(seen, 2))), set().union(*map(edges_of, past))
    for negatives, population in zip((random, historical), populations, strict=True):
        assert set(negatives) <= population - edges
        assert len(negatives) == (len(positive) if population - edges else 0)
        assert len(set(negatives)) == min(len(positive), len(population - edges))


@pytest.mark.parametrize("count", [2, 5, 6])
def test_every_possible_pair_has_exactly_one_number(count):
    memory = memory_of(snapshots_of([[("0", str(i)) for i in range(1, count)]]))
    pairs = named(memory, possible_keys(memory, np.arange(memory.possible_pairs)))
    assert Counter(pairs) == Counter(map(frozenset, combinations(map(str, range(count)), 2)))


def test_bipartite_random_negatives_are_uniform_across_the_two_sides():
    past, now = snapshots_of(
        [[(f"source:{i}", f"target:{i % 3}") for i in range(4)], [("source:0", "target:1")]]
    )
    memory, rng = memory_of([past], bipartite=True), np.random.default_rng(0)
    counts = Counter(named(memory, WindowLinks(memory, now).draw(rng, 10).keys[1:2])[0] for _ in range(1100))
    across = {frozenset((f"source:{i}", f"target:{j}")) for i in range(4) for j in range(3)}
    assert set(counts) == across - edges_of(now)
    assert all(60 < count < 140 for count in counts.values())


def test_positives_are_capped_by_sampling():
    star = [("hub", str(i)) for i in range(300)]
    past, now = snapshots_of([star, star[:200]])
    drawn = WindowLinks(memory_of([past]), now).draw(np.random.default_rng(0), 50)
    assert (np.bincount(drawn.kinds).tolist(), drawn.eligible) == ([50, 50, 50], 200)
