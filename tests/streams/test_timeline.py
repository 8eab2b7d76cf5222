import json
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.streams.errors import DriftsimError
from driftsim.streams.timeline import Timeline, Width, label, moment


@pytest.mark.parametrize(
    ("every", "period"), [("1h", "h"), ("1d", "D"), ("1w", "W-SUN"), ("1mo", "M"), ("3mo", "Q"), ("1y", "Y")]
)
@given(st.integers(-5 * 10**9, 5 * 10**9), st.integers(0, 10**8))
def test_bins_are_those_of_the_calendar(every, period, first, later):
    timeline = Timeline.starting(first, every)
    a, b = (pd.Timestamp(time, unit="s").to_period(period) for time in (first, first + later))
    assert timeline.index([first, first + later]).tolist() == [0, (b - a).n]
    assert timeline.start((b - a).n) == b.start_time.timestamp()


def test_a_time_on_an_edge_opens_its_bin_even_for_a_fractional_width():
    times = [float(f"{hundredths}e-2") for hundredths in range(300)]
    assert Timeline.starting(0, 0.01, "numbers").index(times).tolist() == list(range(300))


@pytest.mark.parametrize(
    ("written", "axis", "unit", "every", "seconds"),
    [
        ("7d", "dates", 1, "1w", 604_800),
        ("90 minutes", "dates", 1, "90min", 5400),
        ("1.5H", "numbers", 1, "90min", 5400),
        ("12M", "dates", 1, "1y", 31_556_952),
        ("250ms", "dates", 1, "0.25s", 0.25),
        (timedelta(days=2), "dates", 1, "2d", 172_800),
        (3_600_000, "dates", 0.001, "1h", 3600),
        (5, "numbers", 1, "5", None),
        ("2y", "years", 1, "2", None),
    ],
)
def test_a_width_has_one_spelling_and_survives_storage(written, axis, unit, every, seconds):
    timeline = Timeline(Width.parse(written, axis, unit), 7, axis)
    assert (timeline.every, timeline.seconds) == (every, seconds)
    assert Timeline.from_json(json.loads(json.dumps(timeline.to_json()))) == timeline


@pytest.mark.parametrize("every", ["", "0", "0d", "-1d", "1 fortnight", "1.5mo", "nan", "1e99", "1d2h"])
def test_what_is_no_width_is_refused(every):
    with pytest.raises(DriftsimError, match="--every"):
        Width.parse(every, "dates")


@pytest.mark.parametrize(
    "written",
    ["2001", "2001-01", "2001-01-01", "20010101", "2001-01-01T02:00+02:00", 978_307_200, date(2001, 1, 1)],
)
def test_an_option_names_a_time_in_many_ways(written):
    assert moment(written, "--split", "dates") == datetime(2001, 1, 1, tzinfo=UTC).timestamp()


@given(st.integers(-(10**10), 10**10), st.sampled_from([0, 0.5]), st.sampled_from(["dates", "numbers"]))
def test_a_label_can_be_given_back_as_an_option(whole, fraction, axis):
    assert moment(label(np.float64(whole + fraction), axis), "--start", axis) == whole + fraction


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Sao_Paulo", "Asia/Kathmandu"])
@pytest.mark.parametrize("every", ["30min", "1h", "2h", "6h", "1d", "1w", "1mo"])
def test_local_windows_start_on_the_zone_s_clock_and_hold_their_times(zone, every):
    clocks = pd.date_range("2017-01-01", "2017-12-31", freq="50min", tz=zone, unit="s")
    times = clocks.asi8.astype(float)
    timeline = Timeline.from_json(Timeline.starting(times[0], every, zone=zone).to_json())
    index = timeline.index(times)
    assert np.all((timeline.starts(index) <= times) & (times < timeline.starts(index + 1)))
    assert np.array_equal(timeline.local(times), clocks.tz_localize(None).asi8)
    if period := {"1d": "D", "1w": "W-SUN", "1mo": "M"}.get(every):
        periods = clocks.tz_localize(None).to_period(period).asi8
        assert np.array_equal(index, periods - periods[0])


def test_an_hour_that_clocks_show_twice_has_two_labels():
    first = datetime(2021, 10, 31, tzinfo=UTC).timestamp()
    timeline = Timeline.starting(first, "1h", zone="Europe/Paris")
    labels = [timeline.label(timeline.start(index)) for index in (0, 1)]
    assert labels == ["2021-10-31T02:00:00", "2021-10-31T02:00:00+01:00"]
    assert [timeline.moment(text, "--split") for text in labels] == [first, first + 3600]
