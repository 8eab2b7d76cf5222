import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.charts import thinned
from driftsim.simulator.report.pages import palette
from driftsim.streams.timeline import Timeline


@given(st.lists(st.floats(1e-15, 1e9) | st.sampled_from([0.0, None]), max_size=4))
def test_an_axis_holds_its_values_and_a_few_ticks(values):
    for axis in (Axis.linear(values), Axis.logarithmic(values)):
        places = axis.at([*filter(None, values), *(value for value, _ in axis.ticks)])
        assert ((places > -1e-3) & (places < 100.001)).all()
        assert 1 <= len(axis.ticks) <= 8


@pytest.mark.parametrize(
    ("every", "axis", "last", "labels"),
    [
        ("1d", "dates", 100, ["Jan 1970", "Feb 1970", "Mar 1970", "Apr 1970"]),
        ("1h", "dates", 13, ["01 Jan 00:00", "01 Jan 03:00", "01 Jan 06:00", "01 Jan 09:00", "01 Jan 12:00"]),
        ("1", "numbers", 23, ["0", "5", "10", "15", "20"]),
    ],
)
def test_time_is_ticked_at_round_moments(every, axis, last, labels):
    assert [label for _, label in Axis.time(Timeline.starting(0, every, axis), 0, last).ticks] == labels


def test_thinning_averages_the_known_values():
    np.testing.assert_array_equal(thinned([1, 3, 5, None, None, None, 8], most=4), [2, 5, np.nan, 8])


def test_users_correctors_take_colours_that_no_other_has():
    colours = palette(["none", "auto", "oracle", *"abcdefghij"])
    assert len(set(colours.values())) == 13
    assert colours["auto"] == palette(["auto"])["auto"]
