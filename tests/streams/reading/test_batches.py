import json
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import read_events
from driftsim.streams.reading.batches import (
    FEW,
    plain_ids,
    read_batch,
    read_ids,
    read_pairs,
    read_rows,
    read_time,
)
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.settings import ReadSettings

PARIS, PLAIN = ZoneInfo("Europe/Paris"), EventFormat()
T = 1_616_884_200  # three hours before the clocks of Paris go forward
IDS = {
    "7": [7, 7.0, "7", " 7 ", np.int64(7)],
    "Zoë": ["Zoë", "Zoe\u0308 "],
    "007": ["007"],
    "2.5": [2.5, "2.5"],
}


def local(time):
    return datetime.fromtimestamp(time, PARIS)


FILE_TIMES = {
    "seconds": int,
    "milliseconds": lambda time: 1000 * time,
    "ISO": lambda time: f"{local(time):%Y-%m-%d %H:%M:%S}",
    "day first": lambda time: f"{local(time):%d/%m/%Y %I:%M %p}",
    "compact": lambda time: int(f"{local(time):%Y%m%d%H%M}"),
}
ANY_TIMES = [
    local,
    lambda time: local(time).replace(tzinfo=None),
    lambda time: local(time).isoformat(),
    lambda time: pd.Timestamp(time, unit="s", tz="Asia/Tokyo"),
    lambda time: np.datetime64(local(time).replace(tzinfo=None)),
]


def rows(events):
    return list(events.to_frame().fillna(-1).itertuples(index=False, name=None))


@settings(max_examples=40)
@given(st.sampled_from(list(FILE_TIMES)), st.booleans(), st.data())
def test_files_and_batches_of_any_size_agree(tmp_path_factory, spelling, bipartite, data):
    node, time = st.sampled_from(list(IDS)), st.integers(0, 20_000).map(lambda minutes: T + 60 * minutes)
    true = [("7", "Zoë", T, 1.5), *data.draw(st.lists(st.tuples(node, node, time, st.just(2.0)), max_size=4))]
    path, write, header = (
        tmp_path_factory.getbasetemp() / "b.csv",
        FILE_TIMES[spelling],
        ["a", "b", "c", "amount"],
    )
    pd.DataFrame([(u, v, write(t), w) for u, v, t, w in true], columns=header).to_csv(path, index=False)
    events = read_events(path, ReadSettings("a,b,c", timezone="Europe/Paris", bipartite=bipartite))
    expected = [("source:" * bipartite + u, "target:" * bipartite + v, t, w) for u, v, t, w in true]
    expected = [row for row in expected if row[0] != row[1]]
    assert rows(events) == expected

    def spell(choices):
        return data.draw(st.sampled_from(choices))

    known = EventFormat.from_json(json.loads(json.dumps(events.format.to_json())))
    batch = [(spell(IDS[u]), spell(IDS[v]), spell([write, write, *ANY_TIMES])(t), w) for u, v, t, w in true]
    assert [row for one in batch for row in rows(read_batch(one, known))] == expected
    for copies in (1, FEW + 1):
        records = [dict(zip(header, row, strict=True)) for row in batch] * copies
        for form in (batch * copies, records, pd.DataFrame(records, dtype=object)):
            assert rows(read_batch(form, known)) == expected * copies


@pytest.mark.parametrize("copies", [0, FEW])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((None, "b", T), "has no source or target"),
        (("a", float("nan"), T), "has no source or target"),
        (("a", "b", None), "has no time"),
        (("a", "b", "soon"), ": 'soon' is no time"),
        (("a", "b", "2021-02-30"), "'2021-02-30' is no date"),
        (("a", "b", "01/02/2021"), "more than one order"),
        (("a", "b", 5), "'5' is no date"),
        (("a", "b"), "has 2 values"),
        ({"source": "a", "time": T}, "needs the fields source, target, time"),
    ],
)
def test_a_bad_row_is_named(row, message, copies):
    with pytest.raises(DriftsimError, match=f"row {copies + 2}\\b.*{message}"):
        read_batch([("a", "b", "14/05/2021")] * (copies + 1) + [row], PLAIN)


def test_a_batch_may_be_empty_or_all_self_loops():
    assert len(read_batch([], PLAIN)) == len(read_batch(pd.DataFrame(), PLAIN)) == 0
    loops = read_batch([(7, "7", T)], PLAIN)
    assert (len(loops), loops.skipped) == (0, {"self-loop": 1})


def test_a_batch_has_the_attributes_of_the_training_data():
    frame = pd.DataFrame({"src": ["a"], "dst": ["b"], "ts": [T], "rating": [3], "type": ["x"], "km": [2.5]})
    known = read_events(frame).format
    assert rows(read_batch(frame, known)) == [("a", "b", T, 3, "x", 2.5)]
    assert rows(read_batch(read_events(frame).to_frame(), known)) == [("a", "b", T, 3, "x", 2.5)]
    assert rows(read_batch(("a", "b", T), known)) == [("a", "b", T, -1, "", -1)]


@pytest.mark.parametrize(
    "value", ["2021-03-01", 20210301, 1614556800, 1614556800_000, date(2021, 3, 1), "1 Mar 2021"]
)
def test_without_a_recorded_format_a_time_speaks_for_itself(value):
    assert read_time(value, PLAIN) == datetime(2021, 3, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("copies", [1, FEW + 1])
def test_pairs_and_ids_are_read_as_the_ends_of_events_are(copies):
    pairs = read_pairs([(7.0, " Zoe\u0308")] * copies, EventFormat(bipartite=True))
    assert pairs.tolist() == [["source:7", "target:Zoë"]] * copies
    assert plain_ids(pairs, True).tolist() == [["7", "Zoë"]] * copies
    assert read_ids(np.full(copies, 7.0)).tolist() == ["7"] * copies


def test_a_later_file_is_read_as_the_training_file_was():
    def frame(when):
        return pd.DataFrame({"p": ["a"], "q": ["b"], "r": [when]})

    known = read_events(frame("14/01/2021"), ReadSettings("q,p,r")).format
    assert rows(read_events(frame("01/03/2021"), known=known)) == [("b", "a", 1614556800)]
    known = read_events(frame(1614556800_000), ReadSettings("q,p,r")).format
    assert rows(read_events(frame(1614556800), known=known)) == [("b", "a", 1614556800)]


def test_each_event_knows_its_row():
    batch = [("a", "a", T), ("a", "b;a;c", T), ("b", "c", T)]
    assert read_rows(batch, EventFormat(list_marks=";"))[1].tolist() == [1, 1, 2]


@pytest.mark.parametrize("copies", [1, FEW + 1])
def test_an_id_that_could_not_be_stored_is_refused_at_once(copies):
    with pytest.raises(DriftsimError, match="not Unicode"):
        read_batch([("\ud800", "b", T)] * copies, PLAIN)


def test_a_model_that_recorded_no_columns_gets_the_features_and_ids_that_it_was_trained_on():
    frame = pd.DataFrame({"source": ["1.0"], "target": ["2.0"], "time": [T], "km": [2], "weight": [3]})
    events = read_events(frame, known=PLAIN)
    assert (events.ids.tolist(), events.features.tolist()) == (["1.0", "2.0"], [[2, 3]])
