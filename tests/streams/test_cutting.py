import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftsim.streams.binning import bin_events
from driftsim.streams.cutting import cut
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.reading import read_events
from driftsim.streams.settings import CutSettings, ReadSettings
from driftsim.streams.snapshots import Snapshot, SourcePeriod

DAY = 86_400
MONDAY = 978_307_200  # 2001-01-01


def at(times, axis="dates"):
    source = np.arange(len(times)) % 7
    return replace(Events.from_arrays(source, source + 1, times, "made"), axis=axis)


def daily(days, each=50):
    """`each` events on each of these days after MONDAY, at odd times."""
    days = np.repeat(days, each)
    return MONDAY + DAY * (days + np.random.default_rng(0).uniform(0.01, 0.99, len(days)))


def contents(snapshots):
    return [(s.index, s.start, s.end, s.nodes.tolist(), s.edges.tolist()) for s in snapshots]


@given(
    st.lists(
        st.tuples(
            st.integers(0, 11), st.integers(12, 13) | st.integers(0, 11), st.integers(-9, 30), st.booleans()
        )
    )
)
def test_snapshots_agree_with_sets_of_pairs(rows):
    rows = [(0, 1, 0, False), *(row for row in rows if row[0] != row[1])]
    source, target, time, held = map(np.array, zip(*rows, strict=True))
    events = replace(Events.from_arrays(source, target, time, "made"), axis="numbers", weight=held * 1.0)
    found = [
        s.with_held_out(s.events.get("weight", np.empty(0)) == 1) for s in bin_events(events, 4).snapshots()
    ]
    assert [s.start for s in found] == list(range(time.min() // 4 * 4, time.max() + 1, 4))
    for index, snapshot in enumerate(found):
        inside = [(str(u), str(v), h) for u, v, t, h in rows if snapshot.start <= t < snapshot.start + 4]
        expected = Snapshot.from_pairs(index, snapshot.start, snapshot.start + 4, [row[:2] for row in inside])
        assert contents([snapshot]) == contents([expected])
        marked = set(map(frozenset, snapshot.pairs[snapshot.held_out]))
        assert marked == {frozenset((u, v)) for u, v, h in inside if h}


def test_a_range_of_snapshots_is_a_slice_of_them_all():
    windows = bin_events(at(daily([0, 1, 5000, 9000, 9001], each=2)), "1d")
    everything = contents(windows.snapshots())
    assert len(everything) == 9001
    assert contents(windows.snapshots(3, 5001)) == everything[3:5001]


@pytest.mark.parametrize(
    ("times", "every", "count"),
    [
        (daily(range(14)), "1w", 1),
        (MONDAY + DAY * np.arange(14), "1w", 2),
        (MONDAY + DAY * np.arange(13), "1w", 1),
        (MONDAY + DAY * np.arange(13), "1d", 13),
        (MONDAY + 20 * np.arange(360), "1h", 2),
        (np.arange("2001-01", "2003-01", dtype="M8[M]").astype("M8[s]").astype(int), "1y", 2),
        (np.arange("2001-01", "2002-12", dtype="M8[M]").astype("M8[s]").astype(int), "1y", 1),
    ],
)
def test_the_last_bin_counts_only_if_the_data_cover_it(times, every, count):
    assert bin_events(at(times), every).count == count


def test_every_bin_of_whole_steps_is_whole():
    assert bin_events(at(range(16), "numbers"), 5).count == 4
    assert bin_events(at(np.arange(16) + 0.25, "numbers"), 5).count == 3


@pytest.mark.parametrize(
    ("split", "target"),
    [(None, 60), ("60.1%", 61), ("2001-02-10", 40), ("2001-02-10T08:00", 41), (datetime(2001, 2, 10), 40)],
)
def test_deployment_starts_with_the_first_window_after_the_split(split, target):
    stream = cut(at(daily(range(100))), CutSettings("1d", split))
    assert stream.period.target == stream.first_scored == target


def test_the_source_period_is_divided_by_its_windows_with_events():
    stream = cut(at(daily(range(0, 90, 3))), CutSettings("1d", "2001-03-02"))
    assert stream.period == SourcePeriod(stopping=3 * 14, calibration=3 * 17, target=60)


def outcome(stream):
    return stream.timeline, stream.period, stream.count, contents(stream.snapshots())


@pytest.mark.parametrize(
    "settings", [CutSettings(), CutSettings("1h", "2001-03-01"), CutSettings("1w", "100%")]
)
@pytest.mark.parametrize(
    "strays",
    [
        [2e9],
        [MONDAY + 130 * DAY, MONDAY - 20 * DAY],
        [0] * 1000,
        [*np.linspace(0, 3e8, 90), 2e9, 2.5e11],
        daily([-9000], each=100),
    ],
    ids=["mistyped year", "mistyped months", "placeholder", "scattered", "clock not set"],
)
def test_a_stream_with_strays_is_cut_as_the_stream_without(strays, settings):
    times = daily(range(100))
    stream = cut(at(np.append(times, strays)), settings, need_target=False)
    assert outcome(stream) == outcome(cut(at(times), settings, need_target=False))
    assert stream.events.skipped == {"stray time": len(strays)}
    assert "--keep-strays" in stream.notes[1]


@pytest.mark.parametrize(
    "times",
    [
        daily([*range(100), *range(300, 304)]),
        daily([*range(100), 300, 301]) // DAY * DAY,
        daily([*range(-200, -196), *range(100)]),
        np.append(daily(range(100)), MONDAY + DAY * np.array([101, 104, 110, 125, 160])),
    ],
    ids=["a follow-up", "one in whole days", "a pilot", "dying away"],
)
def test_real_activity_beyond_a_gap_is_no_stray(times):
    assert len(cut(at(times)).events) == len(times)


def test_strays_can_be_kept():
    assert (
        cut(at(np.append(daily(range(100)), MONDAY + 500.5 * DAY)), CutSettings("1d", keep_strays=True)).count
        == 500
    )


@pytest.mark.parametrize(
    ("days", "end", "count"),
    [
        (range(30), "2001-01-21", 20),
        (range(20), "2001-01-21", 20),
        ([*range(18), *range(22, 30)], "2001-01-21", 20),
        (range(30), "2001-01-21T12:00", 20),
        (range(20), "2030", 19),
    ],
)
def test_the_windows_before_an_end_are_whole(days, end, count):
    for strays in ([], [2.5e9]):
        events = read_events(at(np.append(daily(days), strays)), ReadSettings(end=end))
        assert bin_events(events, "1d").count == count


@pytest.mark.parametrize(("days", "axis"), [(365, "numbers"), (365, "dates"), (30, "dates")])
def test_steps_of_a_fixed_number_of_days_each_get_a_window(days, axis):
    windows = bin_events(at(np.repeat(np.arange(80), 50) * days * DAY, axis))
    assert (windows.count, np.diff(windows.offsets).tolist()) == (80, [50] * 80)


def test_days_and_options_follow_the_zone_through_summer_time():
    hours = pd.date_range("2021-03-01", "2021-03-31 23:00", freq="h", tz="America/Los_Angeles")
    frame = pd.DataFrame({"source": "a", "target": "b", "time": hours.tz_localize(None).astype(str)})
    events = read_events(frame, ReadSettings(timezone="America/Los_Angeles", start="2021-03-10"))
    stream = cut(events, CutSettings("1d", "2021-03-20"))
    assert np.diff(stream.offsets).tolist() == [24] * 4 + [23] + [24] * 17
    assert (stream.count, stream.period.target) == (22, 10)
    assert stream.notes[0].endswith("from 2021-03-10, 22 with events. Time zone: America/Los_Angeles.")


def test_a_long_gap_is_pointed_out_and_does_not_widen_the_windows():
    stream = cut(at(daily([*range(60), *range(3000, 3060)])))
    assert stream.timeline.every == "1d"
    assert any("2,940 empty windows, from 2001-03-02" in note for note in stream.notes)


@settings(max_examples=40)
@given(st.integers(21, 30), st.lists(st.tuples(st.integers(0, 99), st.floats(0, 9000)), min_size=1))
def test_later_rows_change_nothing_up_to_a_window(window, later):
    times = daily([-900, *range(40)], each=3)
    source = np.arange(len(times)) % 7
    boundary = MONDAY + window * DAY
    past = times < boundary
    nodes, days = map(np.array, zip(*later, strict=True))
    # One row at the boundary shows that the window before it is whole.
    changed = np.r_[source[past], 0, nodes], np.r_[times[past], boundary, boundary + days * DAY]
    one, other = (
        cut(Events.from_arrays(u, u + 1, t, "made"), CutSettings("1d", "2001-01-21"))
        for u, t in ((source, times), changed)
    )
    assert (one.timeline, one.period) == (other.timeline, other.period)
    assert contents(one.snapshots(0, window)) == contents(other.snapshots(0, window))


def test_dates_whose_order_shows_only_after_the_split_are_refused():
    days = [f"{day:02}/01/2001" for day in range(1, 29)]
    frame = pd.DataFrame({"source": "a", "target": "b", "date": days})
    assert cut(read_events(frame), CutSettings("1d", "2001-01-20")).period.target == 19
    with pytest.raises(DriftsimError, match="--date-format dmy"):
        cut(read_events(frame), CutSettings("1d", "2001-01-08"))
    assert (
        cut(read_events(frame, ReadSettings(date_format="dmy")), CutSettings("1d", "2001-01-08")).count == 28
    )


@pytest.mark.parametrize(
    ("every", "split"), [("1y", None), ("1s", None), ("1d", "100%"), ("1d", "1990"), ("1d", 0.6)]
)
def test_settings_that_cannot_work_are_refused_in_a_line_with_some_that_do(every, split):
    events = at(daily(range(0, 800, 2), each=5))
    with pytest.raises(DriftsimError) as refusal:
        cut(events, CutSettings(every, split))
    advice = re.fullmatch(r".*Try --every (\w+)(?: --split (\S+))?\.?", str(refusal.value))
    stream = cut(events, CutSettings(advice[1], advice[2] or split))
    assert stream.count > stream.period.target


def test_too_many_snapshots_with_events_are_refused():
    with pytest.raises(DriftsimError, match="100,001 snapshots"):
        cut(at(range(100_001), "numbers"), CutSettings(1))


@pytest.mark.parametrize("split", ["0%", "101%", "most%", "soon"])
def test_what_is_no_split_is_refused(split):
    with pytest.raises(DriftsimError, match="--split"):
        cut(at(daily(range(30))), CutSettings(split=split))


def test_a_whole_file_can_be_the_source_period():
    stream = cut(at(daily(range(21))), CutSettings("1d", "100%"), need_target=False)
    assert (stream.period, stream.count) == (SourcePeriod(14, 17, 20), 20)


class TestWithASavedModel:
    trained = cut(at(daily(range(50))), CutSettings("1d", "2001-01-31"))

    def cut(self, events, **settings):
        return cut(
            events, CutSettings(**settings), timeline=self.trained.timeline, period=self.trained.period
        )

    def test_later_data_keep_the_model_s_windows(self):
        stream = self.cut(at(daily(range(40, 60))), every="24h")
        assert (stream.period, stream.first_scored, stream.count) == (self.trained.period, 30, 59)
        assert [s.index for s in stream.snapshots() if len(s.edges)] == list(range(40, 59))

    def test_strays_change_nothing(self):
        times = daily(range(40, 60))
        assert outcome(self.cut(at(np.append(times, [0, 2e9])))) == outcome(self.cut(at(times)))

    def test_a_later_split_moves_only_the_first_scored_window(self):
        stream = self.cut(at(daily(range(50))), split="2001-02-10")
        assert (stream.period.target, stream.first_scored) == (30, 40)

    @pytest.mark.parametrize(
        ("events", "settings", "message"),
        [
            (at(daily(range(50))), {"every": "1w"}, "trained with --every 1d"),
            (at(daily(range(50))), {"split": "20%"}, "its own source period"),
            (at(daily(range(50))), {"split": "2030"}, "no whole window"),
            (at(daily(range(31))), {}, "no whole window"),
            (at(range(50), "numbers"), {}, "times are dates"),
        ],
    )
    def test_what_does_not_fit_the_model_is_refused(self, events, settings, message):
        with pytest.raises(DriftsimError, match=message):
            self.cut(events, **settings)
