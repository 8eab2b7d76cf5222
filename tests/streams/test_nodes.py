import numpy as np
import pytest

from driftsim.streams.nodes import CAPACITY, FEWEST_INDEXED, NodeIndex, rows_to_keep


def test_nodes_are_numbered_as_a_dict_would_however_many_there_are():
    spellings = ("{}", "0{}", "{}\0a", "{}\0b", "{}.0", "NA{}")
    names = np.array([form.format(n) for n in range(FEWEST_INDEXED) for form in spellings], object)
    rng, index, expected = np.random.default_rng(0), NodeIndex(), {}
    for _ in range(30):
        asked, added = rng.choice(names, (500, 2)), rng.choice(names, 1500, replace=False)
        assert index.find(asked).tolist() == [[expected.get(node, -1) for node in pair] for pair in asked]
        assert index.add(added).tolist() == [expected.setdefault(node, len(expected)) for node in added]
    assert index.ids.tolist() == list(expected)
    assert len(index) > 3 * FEWEST_INDEXED


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        ([1] * 10, None),
        ([500] * 12, None),
        ([900, 3, 900, 1, 2, 900, 900, 4, 900, 900, 900], [0, 2, 5, 6, 7, 8, 9, 10]),
        ([499, *[500] * 11], list(range(1, 12))),
    ],
    ids=["within the capacity", "none idle for long enough", "longest idle first", "only the idle"],
)
def test_past_the_capacity_the_longest_idle_are_forgotten(monkeypatch, last, kept):
    monkeypatch.setitem(CAPACITY, "nodes", 10)
    rows = rows_to_keep(np.array(last), now=1000)
    assert (rows if rows is None else rows.tolist()) == kept


def test_a_forgotten_node_is_unknown_and_comes_back_with_the_next_free_number():
    index, ids = NodeIndex(), np.array(list("abcd"), object)
    index.add(ids)
    index.keep(np.array([1, 3]))
    assert index.find(ids).tolist() == [-1, 0, -1, 1]
    assert index.add(ids[2:]).tolist() == [2, 1]
    assert index.ids.tolist() == list("bdc")
