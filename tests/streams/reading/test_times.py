from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import read_events
from driftsim.streams.reading.side_files import read_times
from driftsim.streams.settings import ReadSettings


def unix(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


DAY, NOON = unix(2001, 5, 14), unix(2001, 5, 14, 12, 30)


@pytest.fixture
def read(tmp_path):
    def read(*cells, delimiter="\t", name="time", **settings):
        lines = [("source", "target", name), *(("a", "b", cell) for cell in cells)]
        (tmp_path / "edges").write_text("\n".join(map(delimiter.join, lines)), encoding="utf-8")
        return read_events(tmp_path / "edges", ReadSettings(**settings))

    return read


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2001-05-14", DAY),
        ("2001/5/14", DAY),
        ("2001-05", unix(2001, 5, 1)),
        ("1872-11-30", unix(1872, 11, 30)),
        ("2001-05-14T12:30:00.500000000Z", NOON + 0.5),
        ("2001-05-14 05:30-07", NOON),
        ("2001-05-14 12:30:00 UTC", NOON),
        ("2001-05-14 18:00:00 +0530", NOON),
        ("20010514T123000Z", NOON),
        ("20010514", DAY),
        ("200105141230", NOON),
        ("14.05.2001 12:30", NOON),
        ("5/14/01 12:30 PM", NOON),
        ("5/14/2001, 12:30:00\u202fAM", NOON - 12 * 3600),
        ("2001-5-14 5 PM", DAY + 17 * 3600),
        ("14-May-01", DAY),
        ("04-May-01", unix(2001, 5, 4)),
        ("20010504T0000", unix(2001, 5, 4)),
        ("May 14, 2001", DAY),
        ("Mon, 14 May 2001 05:30:00 -0700 (PDT)", NOON),
        ("Mon May 14 12:30:00 +0000 2001", NOON),
        ("989843400", NOON),
        ("9.898434E8", NOON),
        ("989,843,400", NOON),
        ("989 843 400,5", NOON + 0.5),
        ("989843400500", NOON + 0.5),
        ("989843400000000", NOON),
        ("-989843400", -NOON),
    ],
)
def test_a_date_is_read_in_its_many_spellings(read, cell, time):
    events = read(cell, "", "NA", "0000-00-00 00:00:00")
    assert (events.time.tolist(), events.axis, events.skipped) == ([time], "dates", {"no time": 3})


@pytest.mark.parametrize(
    ("cells", "settings", "times", "axis"),
    [
        (["1967", "2010"], {}, [1967, 2010], "years"),
        (["1967", "2010"], {"time_unit": "step"}, [1967, 2010], "numbers"),
        (["0", "2.125", "inf"], {}, [0, 2.125], "numbers"),
        (["989843400"] * 20 + ["9898434"], {}, [NOON] * 20 + [9898434], "dates"),
        (["1801011200"], {}, [1801011200], "dates"),
        (["31.12.2000 24:00"], {}, [unix(2001, 1, 1)], "dates"),
        (["14.05.2001 14:30", "14.05.2001 12:30Z"], {"timezone": "Europe/Paris"}, [NOON, NOON], "dates"),
        (["0", "989843400000"], {}, [0, NOON], "dates"),
        (["1,234", "2.5"], {"delimiter": ";"}, [1.234, 2.5], "numbers"),
        (["1.234"], {"delimiter": ";", "decimal": "point"}, [1.234], "numbers"),
        (["1.234"], {"decimal": "comma"}, [1234], "numbers"),
        (["1.5"], {"time_unit": "d"}, [129_600], "dates"),
        (["1500"], {"name": "time_ms"}, [1.5], "dates"),
        (["37025.5"], {"time_unit": "excel"}, [DAY + 43_200], "dates"),
        (["2001-05-14", "2001-05-14T14:30+02:00"], {}, [DAY, NOON], "dates"),
        (["01/02/2001", "14/05/2001"], {}, [unix(2001, 2, 1), DAY], "dates"),
        (["01/02/2001", "05/14/2001"], {}, [unix(2001, 1, 2), DAY], "dates"),
        (["01/02/03"], {"date_format": "ymd"}, [unix(2001, 2, 3)], "dates"),
        (["2001-134"], {"date_format": "%Y-%j"}, [DAY], "dates"),
    ],
)
def test_times_land_on_the_right_axis(read, cells, settings, times, axis):
    events = read(*cells, **settings)
    assert (events.time.tolist(), events.axis) == (times, axis)


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        (["01/01/2001", "01/02/2001"], {}, "line 3: '01/02/2001'.*--date-format dmy or --date-format mdy"),
        (["14/05/01"], {}, "dmy or --date-format ymd"),
        (["14/05/2001", "15/05/2001", "05/16/2001"], {}, "line 4.*day, month, year"),
        (["05/14/2001"], {"date_format": "dmy"}, "day, month, year"),
        (["2001-05-14", "2001-02-30"], {}, "line 3: '2001-02-30' is no date"),
        (["2001-05-14 25:00"], {}, "is no date"),
        (["2001-05-14", "2001-05-15", "989843400"], {}, "'989843400' is no time"),
        (["14 May"], {}, "is no time"),
        (["14 May 2001 12:30 XYZ"], {}, "known zone"),
        (["1", "2", "3rd"], {}, "'3rd' is no number"),
        (["1,234"], {}, "--decimal"),
        (["1.234"], {"delimiter": ";"}, "--decimal"),
        (["989843400", "989843400000"], {}, "--time-unit"),
        (["20010514", "20010599"], {}, "--time-unit"),
        (["20010514"] * 20 + ["2001"], {}, "line 22: '2001'"),
        (["989843400000"], {"time_unit": "s"}, "outside the years"),
        (["1e300"], {}, "outside the years"),
        (["37025"], {"name": "date"}, "--time-unit excel"),
        (["14/05/2001"], {"date_format": "european"}, "must be dmy"),
        (["14/05/2001"], {"date_format": "%Q"}, "cannot be used"),
        (["", "NA"], {}, "no time 2"),
    ],
)
def test_a_doubtful_time_is_refused_with_the_option_that_settles_it(read, cells, settings, message):
    with pytest.raises(DriftsimError, match=message):
        read(*cells, **settings)


def test_numbers_in_options_are_in_the_file_s_own_unit(read):
    assert read("989843399999", "989843400000", start=989_843_400_000).time.tolist() == [NOON]


@pytest.mark.parametrize(
    ("column", "time"),
    [
        ([date(2001, 5, 14)], DAY),
        (pd.PeriodIndex(["2001-05"], freq="M"), unix(2001, 5, 1)),
        (pd.to_timedelta(["90s"]), 90),
    ],
)
def test_a_data_frame_s_own_time_types_are_read(column, time):
    assert read_events(pd.DataFrame({"source": ["a"], "target": ["b"], "time": column})).time.tolist() == [
        time
    ]


@pytest.mark.parametrize(
    ("own", "cell", "time"),
    [
        ("989843400", "2001-05-14", DAY),
        ("989843400000", "989843400000", NOON),
        ("2001-05-14", "989843400", NOON),
        ("2001-05-14", "2001", unix(2001, 1, 1)),
        ("1999", "2001", 2001),
        ("5", "2001", 2001),
    ],
)
def test_a_side_file_s_times_land_on_the_axis_of_the_events(read, own, cell, time):
    np.testing.assert_array_equal(read_times(pd.Series([cell, ""]), read(own).format), [time, np.nan])


def test_a_side_file_on_another_axis_is_refused(read):
    with pytest.raises(DriftsimError, match="times are dates, but those of the stream are numbers"):
        read_times(["2001-05-14"], read("5").format)
