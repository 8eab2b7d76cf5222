import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams import columns
from driftsim.streams.columns import EventColumns
from driftsim.streams.mqtt.messages import Rejected
from driftsim.streams.mqtt.raw_events import MOST_BAD, EndOfEvents, Numbering, decode
from driftsim.streams.mqtt.settings import PublishSettings
from driftsim.streams.mqtt.sources import EventSource
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.timeline import Timeline

MONDAY, DAY = 1_704_067_200, 86_400
DAYS = Timeline.starting(MONDAY, "1d")
GOOD = {"source": "a", "target": "b", "time": "2024-01-02"}
OWN = EventFormat(source="from", target="to", time=("at",), time_unit="ms", list_marks=";", weight="size")
PLAIN = EventFormat()


def read(content, written=PLAIN):
    return decode(json.dumps(content).encode(), DAYS, written)


def test_the_training_file_s_own_names_units_and_lists_hold():
    sent = read({"from": " ann ", "to": ["bo", 7], "at": 1000 * MONDAY + 500, "size": 3, "more": {}}, OWN)
    assert sent.events.to_frame().to_numpy().tolist() == [["ann", to, MONDAY + 0.5, 3] for to in ("bo", "7")]


def test_ids_stay_with_their_events_past_self_loops_lists_and_bad_events():
    targets = ["a", "b;c", "", "d", "e"]
    sent = read(
        [{**GOOD, "target": to, "id": n} for to, n in zip(targets, [0, 1, 2, 3, None], strict=True)], OWN
    )
    assert sent.events.to_frame()["target"].tolist() == ["b", "c", "d", "e"]
    assert (sent.ids[0], sent.ids[2:], len(set(sent.ids))) == ("1", ["3", None], 4)
    assert sent.faults == ["event 3 has no source or target"]


def test_a_column_that_the_training_file_called_id_is_no_event_id():
    written = EventFormat(source="id", target="target", time=("time",))
    assert read({"id": "a", "target": "b", "time": "2024-01-02"}, written).ids is None


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (7, "neither"),
        (["a", "b", MONDAY], "neither"),
        ({"id": 1, "target": "b", "time": MONDAY}, "needs the fields"),
        (GOOD | {"source": ["a"]}, "no source"),
        (GOOD | {"time": None}, "no time"),
        (GOOD | {"time": "2024-13-45"}, "2024-13-45"),
        (GOOD | {"category": "\ud800"}, "Unicode"),
        ({"format": 1, "every": "1d", "window": 3, "edges": []}, "whole window"),
        ({"end": True, "time": "soon"}, "no time"),
        ([GOOD] + [{}] * (MOST_BAD + 1), "all are dropped"),
    ],
)
def test_a_bad_message_is_rejected_by_name(content, named):
    with pytest.raises(Rejected, match=named):
        read(content)


@pytest.mark.parametrize(
    ("fields", "time"),
    [
        ({}, None),
        ({"format": 1}, None),
        ({"time": "2024-01-03"}, MONDAY + 2 * DAY),
        ({"window": 1}, MONDAY + DAY),
    ],
)
def test_the_end_marker_may_say_where_the_stream_ends(fields, time):
    assert read({"end": True} | fields) == EndOfEvents(time, None)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3
)
spoilt = st.dictionaries(st.sampled_from([*GOOD, "id", "weight", "category", "end"]), values, max_size=2)


@given(st.lists(spoilt.map(GOOD.__or__), max_size=3) | spoilt)
def test_whatever_is_taken_can_be_joined_and_whatever_is_not_is_named_briefly(content):
    try:
        sent = read(content)
    except Rejected as rejected:
        assert len(str(rejected)) < 300
    else:
        assert isinstance(sent, EndOfEvents) or np.isfinite(columns.join([sent.events]).time).all()


@pytest.mark.parametrize("batch", [1, 150, 1000])
def test_published_events_come_back_to_the_last_bit_within_their_delay_and_the_limit(batch):
    rng, count = np.random.default_rng(0), 700
    written = EventFormat(
        source="from", target="to", time=("at",), time_unit="ms", list_marks=";", features=("id",)
    )
    events = EventColumns(
        np.array(["007", "7", "a;b", "é"], object),
        rng.integers(2, size=count, dtype=np.int32),
        rng.integers(2, 4, size=count, dtype=np.int32),
        np.sort(MONDAY + 2 * DAY * rng.random(count)),
        weight=np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count)).copy()
        if batch > 1
        else None,
        features=rng.random((count, 1), np.float32),
        feature_names=("id",),
    )
    settings = PublishSettings(events=True, batch=batch)
    source = EventSource.of(events, DAYS, False, range(2), 3600 * rng.random(count), "r", settings)
    *messages, end = (parcel.messages[0] for parcel in source.parcels(0, 40_000))
    parts = [decode(message, DAYS, written) for message in messages]
    got = columns.join([part.events for part in parts]).to_frame()
    assert 0 < (got["time"].cummax() - got["time"]).max() < 3600
    pd.testing.assert_frame_equal(
        got.sort_values("time", ignore_index=True), events.to_frame(), check_exact=True
    )
    assert max(map(len, messages)) <= 40_000 and max(len(part.events) for part in parts) <= batch
    assert [part.numbering.first for part in parts[1:]] == np.cumsum(
        [len(p.events) for p in parts[:-1]]
    ).tolist()
    assert decode(end, DAYS, written) == EndOfEvents(MONDAY + 2 * DAY, Numbering("r", count, 1))
