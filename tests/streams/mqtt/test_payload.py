import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams import columns
from driftsim.streams.mqtt.messages import End, Rejected
from driftsim.streams.mqtt.payload import EVENT_FIELDS, decode, encode, join
from driftsim.streams.mqtt.settings import LARGEST_PAYLOAD
from driftsim.streams.reading.batches import read_batch
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

MONDAY = 1_704_067_200  # 2024-01-01
WEEKS = Timeline.starting(MONDAY, "1w")
GOOD = {"format": 1, "every": "1w", "window": 2, "edges": [["a", "b"]]}
EVENTS = {"ids": ["a", "b"], "source": [0], "target": [1], "time": [MONDAY + 15 * 86_400]}
NAMES = ("source", "target", "time", "weight", "category", "size")
PLAIN = EventFormat()
ids = st.text('ab9é"\\:字😀', min_size=1, max_size=4) | st.sampled_from("abcd")


def read(bipartite=False, hold_out=False, **fields):
    message = {name: value for name, value in (GOOD | fields).items() if value is not None}
    return decode(json.dumps(message).encode(), WEEKS, EventFormat(bipartite=bipartite), hold_out)


@given(st.lists(st.tuples(ids, ids), max_size=30))
def test_edges_in_any_order_give_the_snapshot_that_a_file_would(pairs):
    got, expected = read(edges=pairs).snapshot, Snapshot.from_pairs(2, 0, 0, pairs)
    assert got.nodes.tolist() == expected.nodes.tolist()
    assert got.edges.dtype == expected.edges.dtype
    np.testing.assert_array_equal(got.edges, expected.edges)


numbers = st.floats(-1e9, 1e9) | st.just(np.nan)
events = st.tuples(ids, ids, st.floats(0, 600_000), numbers, st.sampled_from(["", "to", "cc"]), numbers)


@given(st.lists(events, max_size=40), st.booleans(), st.integers(400, 900), st.randoms())
def test_parts_keep_to_the_limit_and_give_back_every_bit_in_any_order(rows, bipartite, limit, random):
    written = EventFormat(bipartite=bipartite, time_unit="s", weight="w", category="c", features=("size",))
    batch = read_batch(
        [dict(zip(NAMES, (u, v, WEEKS.start(2) + t, *more), strict=True)) for u, v, t, *more in rows], written
    )
    sent = Snapshot.of(2, WEEKS.start(2), WEEKS.start(3), columns.join([batch]))
    messages = encode(sent, {"every": "1w"}, bipartite, limit)
    assert max(map(len, messages)) <= limit and not any(b"NaN" in message for message in messages)
    random.shuffle(messages)
    got = join([decode(message, WEEKS, written, True).snapshot for message in messages])
    assert (got.index, got.start, got.end) == (2, MONDAY + 14 * 86_400, MONDAY + 21 * 86_400)
    pd.testing.assert_frame_equal(got.events, sent.events, check_exact=True)


def test_bare_parts_stay_bare_and_keep_their_marks():
    parts = [read(hold_out=True, edges=[["c", "a"], ["a", "b"]], held_out=[0]), read(hold_out=True)]
    whole = join([part.snapshot for part in parts])
    assert (whole.pairs.tolist(), whole.held_out.tolist()) == ([["a", "b"], ["a", "c"]], [False, True])
    assert whole.details is None


@pytest.mark.parametrize("repeats", [1, 300])
def test_ids_lose_their_spaces_and_have_one_unicode_form_as_in_a_file(repeats):
    edges = [[" ann ", "Zoe\u0308"], ["ann", "Zo\u00eb"], ["ann", "ann "]] * repeats
    assert read(edges=edges).snapshot.pairs.tolist() == [["Zo\u00eb", "ann"]]


def test_a_start_without_an_offset_is_in_the_model_s_time_zone():
    days = Timeline.starting(MONDAY + 43_200, "1d", zone="America/New_York")
    message = json.dumps({"format": 1, "every": "1d", "start": "2024-01-03", "edges": []}).encode()
    assert decode(message, days, PLAIN, False).snapshot.start == MONDAY + 2 * 86_400 + 5 * 3600


@pytest.mark.parametrize("start", ["2024-01-15", "2024-01-15T01:00:00+01:00", MONDAY + 14 * 86_400])
def test_a_window_can_be_named_by_its_start(start):
    assert read(window=None, start=start, every="7d").snapshot.index == 2


def test_a_whole_number_is_the_same_node_as_its_text():
    assert read(edges=[[10, "9"], ["10", 9]]).snapshot.pairs.tolist() == [["10", "9"]]


def test_a_bipartite_stream_keeps_its_sides_apart_and_sends_plain_ids():
    snapshot = read(bipartite=True, edges=[["x:1", "x:1"]]).snapshot
    assert snapshot.pairs.tolist() == [["source:x:1", "target:x:1"]]
    assert json.loads(encode(snapshot, {}, True, 999)[0])["events"]["ids"] == ["x:1", "x:1"]


def test_an_edge_is_held_out_if_any_of_its_repeats_is():
    edges = [["b", "c"], ["z", "z"], ["a", "b"], ["c", "b"]]
    assert read(hold_out=True, edges=edges, held_out=[1, 3]).snapshot.held_out.tolist() == [False, True]


def test_the_end_marker_needs_nothing_else():
    assert decode(b'{"format": 1, "end": true}', WEEKS, PLAIN, False) == End("", None)


@pytest.mark.parametrize(
    ("fields", "reason", "named"),
    [
        ({"format": 3}, "malformed", "format 3"),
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
        ({"events": EVENTS}, "malformed", "either"),
        ({"edges": None, "events": EVENTS | {"target": [2]}}, "malformed", "positions"),
        ({"edges": None, "events": EVENTS | {"time": [MONDAY]}}, "malformed", "outside its window"),
        ({"edges": None, "events": EVENTS | {"weight": [1, 2]}}, "malformed", "length"),
        ({"edges": None, "events": EVENTS | {"weight": [10**400]}}, "malformed", "too large"),
        ({"edges": None, "events": EVENTS | {"features": [[1]]}}, "malformed", "feature_names"),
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


spoilt = st.dictionaries(names, values, max_size=2).map(GOOD.__or__) | st.dictionaries(
    st.sampled_from(sorted(EVENT_FIELDS)), values, max_size=2
).map(lambda fields: {"format": 2, "every": "1w", "window": 2, "events": EVENTS | fields})


@given(st.binary() | spoilt.map(lambda message: json.dumps(message).encode()))
def test_any_payload_is_read_or_rejected_in_one_short_line(payload):
    try:
        message = decode(payload, WEEKS, PLAIN, True)
    except Rejected as rejected:
        assert str(rejected).isprintable() and len(str(rejected)) < 300
    else:
        assert isinstance(message, End) or message.snapshot.index >= 0


def test_json_nested_past_the_recursion_limit_is_malformed():
    with pytest.raises(Rejected, match="not JSON"):
        decode(b"[" * 100_000, WEEKS, PLAIN, False)


def test_a_window_past_the_calendar_is_malformed():
    message = json.dumps(GOOD | {"every": "1y", "window": 1_000_000}).encode()
    with pytest.raises(Rejected, match="out of range"):
        decode(message, Timeline.starting(MONDAY, "1y"), PLAIN, False)
