"""One stream, however it is spelled, gives the same snapshots."""

import csv
import gzip
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from driftsim.streams.binning import bin_events
from driftsim.streams.reading import read_events
from driftsim.streams.snapshots import Snapshot

DAY = 86_400
FIRST = int(datetime(2003, 1, 25, tzinfo=UTC).timestamp())
IDS = [
    "7",
    "007",
    "7.0",
    "NA",
    "null",
    "Zoë",
    "São Tomé",
    "O'Neil",
    'a "b"',
    "x,y",
    "x;y",
    "#tag",
    "=1+1",
    "-3",
]
NAMES = [("source", "target", "time"), ("SRC", "Dst", "ts"), ("from", "to", "Date"), ("u", "i", "timestamp")]
INDIA = timezone(timedelta(hours=5, minutes=30))


def utc(time):
    return datetime.fromtimestamp(time, UTC)


TIMES = {
    "seconds": str,
    "fractions": "{}.25".format,
    "decimal comma": "{},25".format,
    "milliseconds": "{}000".format,
    "nanoseconds": "{}000000000".format,
    "ISO": lambda time: f"{utc(time):%Y-%m-%d %H:%M:%S}",
    "zoned": lambda time: utc(time).astimezone(INDIA).isoformat(),
    "day first": lambda time: f"{utc(time):%d.%m.%Y %H:%M}",
    "month first": lambda time: f"{utc(time):%m/%d/%Y %I:%M:%S %p}",
    "mail": lambda time: f"{utc(time).astimezone(INDIA):%a, %d %b %Y %H:%M:%S %z}",
    "compact": lambda time: f"{utc(time):%Y%m%d}",
}


@st.composite
def streams(draw):
    ids = st.sampled_from(draw(st.sampled_from([IDS, [str(number) for number in range(12)]])))
    rows = draw(
        st.lists(st.tuples(ids, ids, st.integers(FIRST, FIRST + 10 * DAY - 1)), min_size=3, max_size=25)
    )
    # The last row closes the tenth day, and the first tells day from month.
    return draw(st.permutations([("1", "2", FIRST), *rows, ("1", "2", FIRST + 10 * DAY + 60)]))


@st.composite
def texts(draw, rows):
    delimiter = draw(st.sampled_from(",;\t| "))
    order = draw(st.permutations(range(4)))
    header = [*draw(st.sampled_from(NAMES)), "weight"]
    ending = draw(st.sampled_from(["\n", "\r\n"]))
    out = io.StringIO()
    out.write(draw(st.sampled_from(["", "\ufeff"])))
    for line in draw(
        st.lists(st.sampled_from(["# made, by; hand", "% 3 4", "", "Messages of 2003"]), max_size=2)
    ):
        out.write(line + ending)
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(out, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    interruption = draw(st.sampled_from(["", ending, "# a b c" + ending, delimiter * 3 + ending]))
    for number, row in enumerate([header, *((*row, "1") for row in rows)]):
        writer.writerow([row[at] for at in order])
        out.write(interruption * (number % 4 == 3))
    return out.getvalue().encode()


@settings(max_examples=250)
@given(streams(), st.sampled_from(list(TIMES)), st.data())
def test_every_spelling_gives_the_same_snapshots(tmp_path_factory, rows, spelling, data):
    path = tmp_path_factory.getbasetemp() / "spelled"
    written = [(u, v, TIMES[spelling](time)) for u, v, time in rows]
    form = data.draw(st.sampled_from(["text", "text", "text", "gz", "zip", "jsonl", "parquet", "frame"]))
    given = frame = pd.DataFrame(written, columns=NAMES[0])
    if form != "frame":
        given = path
        content = data.draw(texts(written))
        if form == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("edges/README", "Read me")
                archive.writestr("edges/mail.csv", content)
        elif form == "parquet":
            frame.to_parquet(path)
        elif form == "jsonl":
            path.write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
        else:
            path.write_bytes(gzip.compress(content) if form == "gz" else content)

    events = read_events(given)
    loops = sum(u == v for u, v, _ in rows)
    assert (len(events), sum(events.skipped.values())) == (len(rows) - loops, loops)
    found = list(bin_events(events, "1d").snapshots(0, 10))
    assert len(found) == 10
    for day, snapshot in enumerate(found):
        pairs = [(u, v) for u, v, time in rows if (time - FIRST) // DAY == day]
        expected = Snapshot.from_pairs(day, FIRST + day * DAY, FIRST + (day + 1) * DAY, pairs)
        assert (snapshot.start, snapshot.pairs.tolist()) == (expected.start, expected.pairs.tolist())


def test_a_header_with_spaces_outweighs_commas_in_every_row(tmp_path):
    path = tmp_path / "mail.txt"
    rows = [f'{day} x,y "{TIMES["mail"](FIRST + day * DAY)}"' for day in range(5)]
    path.write_text("\n".join(["source target time", *rows]))
    assert read_events(path).time.tolist() == [FIRST + day * DAY for day in range(5)]
