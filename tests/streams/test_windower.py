import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams import archive, codec
from driftsim.streams.columns import EventColumns
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline
from driftsim.streams.windower import Windower

TENS = Timeline.starting(0, 10, "numbers")
nodes = st.sampled_from(["a", "b", "10", "9", "é"])
rows = st.tuples(nodes, nodes, st.integers(0, 400), st.integers(0, 2), st.sampled_from("xy")).filter(
    lambda row: row[0] != row[1]
)


def batch(rows):
    source, target, time, weight, category = (np.array([row[at] for row in rows], object) for at in range(5))
    ends = np.arange(2 * len(rows), dtype=np.int32).reshape(2, -1)
    numbers = weight.astype(float)
    return EventColumns(
        np.concatenate([source, target]),
        *ends,
        time.astype(float),
        weight=numbers,
        category=category,
        features=-numbers.astype(np.float32)[:, None],
        feature_names=("size",),
    )


def at(*times):
    return batch([("a", "b", time, 1, "x") for time in times])


def closing(windower, *times):
    windower.add(at(*times))
    return [snapshot.index for snapshot in windower.closed()]


def listed(snapshot):
    return [row[:5] for row in snapshot.events.itertuples(index=False, name=None)]


def cut(batches):
    windower, snapshots = Windower(TENS, 0, lateness=25), []
    for part in batches:
        windower.add(batch(part))
        snapshots += windower.closed()
    windower.advance(410)
    assert windower.counts["late"] == 0
    return snapshots + list(windower.closed())


@given(st.lists(st.tuples(rows, st.integers(0, 25)), max_size=60), st.integers(1, 9))
def test_any_batches_within_the_lateness_give_each_window_its_own_events_in_one_order(delayed, size):
    arrivals = [row for row, _ in sorted(delayed, key=lambda each: each[0][2] + each[1])]
    snapshots = cut(arrivals[start : start + size] for start in range(0, len(arrivals), size))
    assert [snapshot.index for snapshot in snapshots] == list(range(41))
    for snapshot, at_once in zip(snapshots, cut([arrivals[::-1]]), strict=True):
        own = [row for row in arrivals if row[2] // 10 == snapshot.index]
        assert sorted(listed(snapshot)) == sorted(own)
        assert listed(snapshot) == listed(at_once)
        assert snapshot.pairs.tolist() == sorted(map(list, {tuple(sorted(row[:2])) for row in own}))


def test_a_window_closes_when_the_latest_event_less_the_lateness_reaches_its_end():
    windower = Windower(TENS, 1, lateness=3)
    assert [closing(windower, time) for time in (12, 22.9, 19, 23, 19, 5, 55)] == [
        [],
        [],
        [],
        [1],
        [],
        [],
        [2, 3, 4],
    ]
    assert (windower.counts["late"], windower.counts["source_period"], windower.waiting) == (2, 1, 1)


def test_mistyped_dates_close_nothing_however_many_they_become():
    windower = Windower(TENS, 0)
    assert closing(windower, *[9000] * 50) == []
    for day in range(30):
        assert closing(windower, 10 * day + 10, 9001 + day, 1e18) == [day]
        assert closing(windower, 9100 + day) == []
    assert windower.counts["late"] == 0


@pytest.mark.parametrize("size", [1, 5])
def test_a_stream_that_goes_on_after_a_long_gap_is_believed(size):
    windower, times = Windower(TENS, 0), [500, 501, 9000, 502, 513]
    closed = [closing(windower, *times[start : start + size]) for start in range(0, 5, size)]
    assert closed[-1] == list(range(51))


def test_an_id_counts_once_even_just_after_its_window():
    windower = Windower(TENS, 0)
    windower.add(at(1, 1, 1, 1, 12), ["x", "x", None, None, "y"])
    (first,) = windower.closed()
    windower.add(at(1, 21), ["x", "y"])
    assert (len(first.events), windower.counts["duplicate"], windower.counts["late"]) == (3, 3, 0)


@given(st.lists(rows, max_size=40))
def test_the_codec_keeps_events_bare_edges_and_marks(events):
    snapshots = cut([events])
    snapshots[3] = Snapshot.from_pairs(3, 30, 40, [("b", "a"), ("c", "a")]).with_held_out(
        np.array([False, True])
    )
    stored = archive.loads(archive.dumps(*codec.encode_snapshots(snapshots)))
    for got, sent in zip(codec.decode_snapshots(*stored, TENS, 41), snapshots, strict=True):
        assert got.events.equals(sent.events) and (got.details is None) == (sent.details is None)
        np.testing.assert_equal((got.start, got.edges, got.held_out), (sent.start, sent.edges, sent.held_out))
