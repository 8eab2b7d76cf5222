import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams.mqtt.payload import End, Rejected, decode, encode, join
from driftsim.streams.mqtt.settings import LARGEST_PAYLOAD
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

MONDAY = 1_704_067_200  # 2024-01-01
WEEKS = Timeline.starting(MONDAY, "1w")
GOOD = {"format": 1, "every": "1w", "window": 2, "edges": [["a", "b"]]}
ids = st.text(min_size=1, max_size=4) | st.sampled_from("abcd")


def read(bipartite=False, hold_out=False, **fields):
    message = {name: value for name, value in (GOOD | fields).items() if value is not None}
    return decode(json.dumps(message).encode(), WEEKS, bipartite, hold_out)


@given(st.lists(st.tuples(ids, ids), max_size=30))
def test_edges_in_any_order_give_the_snapshot_that_a_file_would(pairs):
    got, expected = read(edges=pairs).snapshot, Snapshot.from_pairs(2, 0, 0, pairs)
    assert got.nodes.tolist() == expected.nodes.tolist()
    assert got.edges.dtype == expected.edges.dtype
    np.testing.assert_array_equal(got.edges, expected.edges)


@given(st.lists(st.tuples(ids, ids), max_size=60), st.integers(200, 600), st.randoms())
def test_parts_keep_to_the_limit_and_join_up_in_any_order(pairs, limit, random):
    plain = Snapshot.from_pairs(2, WEEKS.start(2), WEEKS.start(3), pairs)
    marks = np.arange(len(plain.edges)) % 3 == 0
    sent = Snapshot(2, plain.start, plain.end, plain.nodes, plain.edges, marks)
    messages = encode(sent, {"every": "1w"}, False, limit)
    assert max(map(len, messages)) <= limit
    random.shuffle(messages)
    got = join([decode(message, WEEKS, False, True).snapshot for message in messages], WEEKS)
    assert (got.index, got.start, got.end) == (2, MONDAY + 14 * 86_400, MONDAY + 21 * 86_400)
    assert got.pairs.tolist() == sent.pairs.tolist()
    assert got.held_out.tolist() == marks.tolist()


@pytest.mark.parametrize("start", ["2024-01-15", "2024-01-15T01:00:00+01:00", MONDAY + 14 * 86_400])
def test_a_window_can_be_named_by_its_start(start):
    assert read(window=None, start=start, every="7d").snapshot.index == 2


def test_a_whole_number_is_the_same_node_as_its_text():
    assert read(edges=[[10, "9"], ["10", 9]]).snapshot.pairs.tolist() == [["10", "9"]]


def test_a_bipartite_stream_keeps_its_sides_apart_and_sends_plain_ids():
    snapshot = read(bipartite=True, edges=[["x:1", "x:1"]]).snapshot
    assert snapshot.pairs.tolist() == [["source:x:1", "target:x:1"]]
    assert json.loads(encode(snapshot, {}, True, 999)[0])["edges"] == [["x:1", "x:1"]]


def test_an_edge_is_held_out_if_any_of_its_repeats_is():
    edges = [["b", "c"], ["z", "z"], ["a", "b"], ["c", "b"]]
    assert read(hold_out=True, edges=edges, held_out=[1, 3]).snapshot.held_out.tolist() == [False, True]


def test_the_end_marker_needs_nothing_else():
    assert decode(b'{"format": 1, "end": true}', WEEKS, False, False) == End("", None)


@pytest.mark.parametrize(
    ("fields", "reason", "named"),
    [
        ({"format": 2}, "malformed", "format 2"),
        ({"format": None}, "malformed", "format"),
        ({"empty_befor": 1}, "malformed", "empty_befor"),
        ({"every": None}, "malformed", '"1w"'),
        ({"every": "often"}, "malformed", '"every"'),
        ({"window": None}, "malformed", "neither"),
        ({"window": True}, "malformed", "window"),
        ({"window": 10**12}, "malformed", "window"),
        ({"start": float("nan")}, "malformed", "out of range"),
        ({"start": 10**400}, "malformed", "out of range"),
        ({"start": "soon"}, "malformed", "no time"),
        ({"edges": None}, "malformed", "edges"),
        ({"edges": ["ab"]}, "malformed", "pairs"),
        ({"edges": [["a", "b", 3]]}, "malformed", "pairs"),
        ({"edges": [["a", 1.5]]}, "malformed", "node id"),
        ({"edges": [["a", ""]]}, "malformed", "node id"),
        ({"edges": [["a", "\ud800"]]}, "malformed", "Unicode"),
        ({"held_out": [1]}, "malformed", "held_out"),
        ({"part": 2, "parts": 2}, "malformed", "part"),
        ({"run": "a\nb"}, "malformed", "run"),
        ({"end": True}, "malformed", "without edges"),
        ({"edges": [["a", "b" * LARGEST_PAYLOAD]]}, "oversized", "in parts"),
        ({"every": "1d"}, "other_timeline", "'1d', and the model's is 1w"),
        ({"start": "2024-01-22"}, "other_timeline", "window 2 starts at 2024-01-15"),
        ({"window": None, "start": "2024-01-16"}, "other_timeline", "starts at 2024-01-16"),
        ({"start": "2023-12-25"}, "source_period", "before the model's first"),
    ],
)
def test_a_bad_message_is_rejected_by_name(fields, reason, named):
    with pytest.raises(Rejected, match=named) as caught:
        read(**fields)
    assert caught.value.reason == reason


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=5
)
names = st.sampled_from([*GOOD, "start", "run", "held_out", "part", "parts", "end", "score_from"])


@given(st.binary() | st.dictionaries(names, values, max_size=2).map(lambda d: json.dumps(GOOD | d).encode()))
def test_any_payload_is_read_or_rejected_in_one_short_line(payload):
    try:
        message = decode(payload, WEEKS, False, True)
    except Rejected as rejected:
        assert str(rejected).isprintable() and len(str(rejected)) < 300
    else:
        assert isinstance(message, End) or message.snapshot.index >= 0


def test_json_nested_past_the_recursion_limit_is_malformed():
    with pytest.raises(Rejected, match="not JSON"):
        decode(b"[" * 100_000, WEEKS, False, False)


def test_a_window_past_the_calendar_is_malformed():
    message = json.dumps(GOOD | {"every": "1y", "window": 1_000_000}).encode()
    with pytest.raises(Rejected, match="out of range"):
        decode(message, Timeline.starting(MONDAY, "1y"), False, False)
