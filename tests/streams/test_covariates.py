import pytest

from driftsim.streams.covariates import Covariates
from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading.side_files import read_table
from driftsim.streams.settings import ReadSettings
from driftsim.streams.timeline import DAY, Timeline

MONDAY = 19_723 * DAY


def windows(tmp_path, text, every="1d", **settings):
    (tmp_path / "side.csv").write_text(text)
    found = Covariates.read(tmp_path / "side.csv", Timeline.starting(MONDAY, every), ReadSettings(**settings))
    return [found.at(index).tolist() for index in range(4)]


@pytest.mark.parametrize(
    "text",
    [
        "date,holiday\n2024-01-02,1\n2024-01-04,1\n",
        "holiday,date,remark,\nyes,2024-01-02,checked,\nTRUE,2024-01-04,,\n",
        "date,name\n2024-01-04,4th of January\n2024-01-02,Berchtold's Day\n",
        "date,holiday\n2024-01-02,1\n2024-01-03,NA\n2024-01-04,1\n",
        "date\n2024-01-02\n2024-01-04\n",
    ],
)
def test_holidays_read_the_same_however_they_are_listed(tmp_path, text):
    assert windows(tmp_path, text) == [[0], [1], [0], [1]]


def test_a_wide_window_averages_its_rows_and_a_day_covers_its_narrow_ones(tmp_path):
    text = "date;price\n2024-01-02;1,5\n2024-01-03;2,5\n"
    assert windows(tmp_path, text, "1w", decimal="comma") == [[2], [0], [0], [0]]
    assert windows(tmp_path, text, "12h", decimal="comma") == [[0], [0], [1.5], [1.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date;price\n2024-01-02;1,5\n", "add --decimal comma"),
        ("date,price\n2024-01-02,1\n2024-01-03,3 kg\n", "'3 kg' in column 'price'"),
        ("date,price\n2024-01-02,1\n,2\n", "row 2 has no time"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, text, cause):
    with pytest.raises(DriftsimError, match=cause):
        windows(tmp_path, text)


def test_a_day_is_a_day_of_the_stream_s_zone(tmp_path):
    (tmp_path / "side.csv").write_text("date\n2024-01-02\n")
    timeline = Timeline.starting(MONDAY + 8 * 3600, "12h", zone="America/Los_Angeles")
    found = Covariates.read(tmp_path / "side.csv", timeline, ReadSettings())
    assert [found.at(index)[0] for index in range(5)] == [0, 0, 1, 1, 0]


def test_a_header_with_a_comma_settles_the_delimiter_of_rows_that_look_like_spaced_numbers(tmp_path):
    (path := tmp_path / "features.csv").write_text("id,value\n0 0 1,0\n0 1 1,2\n")
    assert read_table(str(path), "utf-8").to_numpy().tolist() == [["0 0 1", "0"], ["0 1 1", "2"]]
