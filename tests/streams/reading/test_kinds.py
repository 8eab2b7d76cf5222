"""Invented files of the kinds that people have: trips, flows, transfers, quadruples, mail and ratings."""
# ruff: noqa: E501

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from driftsim.streams.binning import bin_events
from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import read_events
from driftsim.streams.reading.batches import read_batch
from driftsim.streams.settings import ReadSettings

FILES = Path(__file__).parent / "files"
MARCH, DAY, ROWS = datetime(2021, 3, 1, tzinfo=UTC).timestamp(), 86_400, 2000


def rows(events):
    return sorted(zip(events.ids[events.source], events.ids[events.target], events.time, strict=True))


@pytest.mark.parametrize(
    ("file", "count", "nodes", "first", "note"),
    [
        ("quadruples_text.tsv", 24, 8, MARCH, "category = 2"),
        ("quadruples_ids.tsv", 30, 12, 0, "target = 3, time = 4"),
        ("trips.csv", 24, 8, MARCH + 8 * 3600, "Ignored: trip_id, bike_kind, ended_at"),
        ("flows.log", 20, 6, 1_600_000_000.5, "source = id.orig_h"),
        ("mail_several_recipients.csv", 35, 5, MARCH, "an event for each"),
        ("ratings_no_header.tsv", 28, 14, 1_601_036_800, "Bipartite"),
        ("ratings_user_movie.csv", 28, 14, 1_601_036_800, "Bipartite"),
        ("tabs_then_spaces.tsv", 30, 12, 0, "time = 3"),
        ("date_parts.csv", 24, 8, MARCH, "year+month+day"),
        ("date_parts_and_hhmm.csv", 24, 8, MARCH + 15 * 3600, "year+month+day+time"),
        ("hour_stamps.csv", 24, 8, MARCH, "%Y%m%d%H"),
        ("float32_times.parquet", 24, 8, 1.7e9, "have lost digits"),
        ("id_spellings.csv", 4, 4, MARCH, "only in case"),
        ("snapshots", 3, 4, MARCH, "dates"),
    ],
)
def test_a_small_file_of_each_kind_is_read_without_options(file, count, nodes, first, note):
    events = read_events(FILES / file)
    assert (len(events), len(events.ids), events.time[0]) == (count, nodes, first)
    assert note in " ".join(events.notes)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("serial_dates.csv", "2021-03.*--time-unit excel"),
        ("stack.npz", "NumPy arrays.*source, target and time"),
        ("timed.gexf", "GEXF.*edges table"),
        ("nested.json", "nested JSON.*for each edge"),
    ],
)
def test_a_file_that_cannot_be_read_as_it_is_says_what_it_is(file, message):
    with pytest.raises(DriftsimError, match=message):
        read_events(FILES / file)


def test_local_days_hold_their_four_events():
    windows = bin_events(
        read_events(FILES / "local_days.csv", ReadSettings(timezone="America/Los_Angeles")), "1d"
    )
    assert [len(snapshot.events) for snapshot in windows.snapshots()] == [4] * 6
    assert "UTC" in bin_events(read_events(FILES / "local_days.csv"), "1d").notes[0]


def invented():
    """Columns by a short name. Lower-case u and v are ends of one kind, and U and V a user and an item."""
    rng = np.random.default_rng(0)

    def skewed(size):
        return 1 + (size * rng.random(ROWS) ** 2).astype(int)

    def text(pattern, values):
        return np.array([pattern.format(value) for value in values])

    u, v, seconds = skewed(150), skewed(150), MARCH + 60 * np.sort(rng.integers(60_000, size=ROWS))
    v = np.where(u == v, v + 1, v)
    when = pd.to_datetime(seconds, unit="s")
    made = {"u": u, "v": v, "U": skewed(90), "V": skewed(400), "T": seconds.astype(int), "n": np.arange(ROWS)}
    made |= {"d": when, "e": when + pd.to_timedelta(skewed(3000), "s"), "E": made["T"] + skewed(3000)}
    made |= {
        "s": np.arange(ROWS) // 40,
        "r": skewed(5),
        "k": skewed(40) - 1,
        "x": rng.random(ROWS).round(2) * 90,
    }
    made |= {
        "p": 30_000 + skewed(500),
        "q": 30_000 + skewed(500),
        "y": 1950 + skewed(50),
        "c": text("k{}", skewed(4)),
    }
    made |= {"C": text("k{}", skewed(4)), "h": text("{:x}z", rng.integers(2**60, size=ROWS)), "R": skewed(5)}
    made |= {
        "a": text("Stop {}", u),
        "b": text("Stop {}", v),
        "i": text("10.0.0.{}", u),
        "j": text("8.8.8.{}", v),
    }
    made |= {
        "A": text("C{}", u),
        "B": text("M{}", v),
        "D": when.strftime("%Y-%m-%d"),
        "H": when.strftime("%H:%M"),
    }
    made |= {"Y": when.year, "M": when.month, "N": when.day, "o": when.hour, "m": when.minute}
    return made | {"l": 100 * when.hour + when.minute, "K": when.strftime("%Y%m%d")}


MADE = invented()


def write(path, header, layout, delimiter=","):
    frame = pd.DataFrame({at: MADE[letter] for at, letter in enumerate(layout)})
    frame.to_csv(path, sep=delimiter, index=False, header=header.split(",") if header else False)
    return path


@pytest.mark.parametrize(
    ("header", "layout", "right"),
    [
        ("ride_id,rideable_type,started_at,ended_at,start_station_name,start_station_id,end_station_name,end_station_id,start_lat,end_lat", "hcdeaubvxx", "uvT"),
        ("tripduration,starttime,stoptime,start station id,end station id,bikeid,usertype,birth year", "pdeuvVcy", "uvT"),
        ("Rental Id,Duration,Bike Id,End Date,EndStation Id,Start Date,StartStation Id", "npVevdu", "uvT"),
        ("Departure,Return,Departure station id,Return station id,Covered distance (m)", "deuvp", "uvT"),
        ("Destination depot,Origin depot,Dispatched", "bad", "abT"),
        ("Origin depot,Destination depot,Dispatched", "abd", "abT"),
        ("tocity,fromcity,when", "bad", "abT"),
        ("RecipientUnit,SenderOffice,when", "bad", "abT"),
        ("doctor,pupil,when", "abd", "abT"),
        ("Fahrt,Rad,Zeit,Ausleihe,Abgabe", "nVdab", "abT"),
        ("VendorID,tpep_pickup_datetime,tpep_dropoff_datetime,passenger_count,PULocationID,DOLocationID,payment_type,total_amount", "rdeRuvrx", "uvT"),
        ("Trip ID,Taxi ID,Trip Start Timestamp,Trip End Timestamp,Pickup Community Area,Dropoff Community Area", "hAdeuv", "uvT"),
        ("Flow ID,Source IP,Source Port,Destination IP,Destination Port,Protocol,Timestamp,Label", "hipjqrdc", "ijT"),
        ("srcip,sport,dstip,dsport,proto,sbytes,dbytes,Stime,Ltime", "ipjqcuvTE", "ijT"),
        ("IPV4_SRC_ADDR,L4_SRC_PORT,IPV4_DST_ADDR,L4_DST_PORT,FLOW_START_SECONDS,FLOW_END_SECONDS", "ipjqTE", "ijT"),
        ("ts,client,server,port", "Tijp", "ijT"),
        ("", "Tipjqc", "ijT"),
        ("step,type,amount,nameOrig,oldbalanceOrg,nameDest,oldbalanceDest,isFraud", "scxApBqr", "ABs"),
        ("Timestamp,From Bank,Account,To Bank,Account,Amount Received,Receiving Currency,Payment Currency", "druRvxcC", "uvT"),
        ("TX_ID,SENDER_ACCOUNT_ID,RECEIVER_ACCOUNT_ID,TX_TYPE,TX_AMOUNT,TIMESTAMP", "nuvcxs", "uvs"),
        ("Time,Date,Sender_account,Receiver_account,Amount,Sender_bank_location,Receiver_bank_location", "HDuvxcC", "uvT"),
        ("ref,booked,debit,credit,eur", "nduvx", "uvT"),
        ("", "ukvs", "uvs"),
        ("", "ukvT", "uvT"),
        ("", "acbd", "abT"),
        ("", "nuvT", "uvT"),
        ("", "TuvcC", "uvT"),
        ("", "uvrs", "uvs"),
        ("s,r,o,t", "ukvs", "uvs"),
        ("tourney_date,winner_id,winner_name,loser_id,loser_name,Time", "Kuavbl", "uvT"),
        ("year,month,day,dep_time,arr_time,origin,dest,hour,minute", "YMNllabom", "abT"),
        ("date,time,caller,callee,duration", "Dluvp", "uvT"),
        ("game,played,white,black,white_elo,black_elo", "hdabpq", None),
        ("", "UVrT", "UVT"),
        ("", "UVRTE", None),
        ("userId,movieId,rating,timestamp", "UVrT", "UVT"),
        ("timestamp,visitorid,event,itemid", "TUcV", "UVT"),
        ("Customer ID,Product ID,Quantity,Order Date", "UVrd", "UVT"),
        ("kunde,film,note,zeit", "UVrT", None),
        ("", "UVT", None),
        ("", "uvr", None),
        ("", "nab", None),
        ("", "uvkx", None),
        ("", "uvU", None),
        ("pickup_datetime,dropoff_datetime,pickup_longitude,dropoff_longitude,passenger_count,payment", "dexxrR", None),
        ("id,kind,date,city", "hcda", None),
    ],
)  # fmt: skip
def test_the_ends_come_from_evidence_or_the_file_is_refused(tmp_path, header, layout, right):
    path = write(tmp_path / "data.csv", header, layout)
    if right is None:
        with pytest.raises(DriftsimError, match=r"^[^\n]*--columns[^\n]*$"):
            read_events(path)
        return
    source, target, time = (MADE[letter] for letter in right)
    sides = ("source:", "target:") if right[0] == "U" else ("", "")
    expected = [(f"{sides[0]}{u}", f"{sides[1]}{v}", t) for u, v, t in zip(source, target, time, strict=True)]
    assert rows(read_events(path)) == sorted(expected)


def test_ids_that_merely_overlap_are_pointed_out_where_their_names_say_one_kind(tmp_path):
    assert "add --bipartite" in read_events(write(tmp_path / "a", "source,target,time", "UVT")).notes[-1]
    assert "bipartite" not in read_events(write(tmp_path / "b", "source,target,time", "uvT")).notes[-1]


@pytest.mark.parametrize("above", ["Details,,,Values\n", ""])
@pytest.mark.parametrize("title", ["Weight (kg)", "Weight \uff08kg\uff09"])
def test_unusual_names_are_found_under_a_row_of_group_titles(tmp_path, above, title):
    path = write(tmp_path / "a.csv", f"Depot,Store,Dispatched,{title}", "abdx")
    path.write_text(above + path.read_text())
    events = read_events(path)
    assert (events.format.source, events.format.weight, events.skipped) == ("Depot", title, {})


def test_doubled_colons_part_cells(tmp_path):
    path = write(tmp_path / "ratings.dat", "", "UVrT")
    expected = rows(read_events(path))
    path.write_text(path.read_text().replace(",", "::"))
    assert rows(read_events(path)) == expected


@pytest.mark.parametrize("pattern", ["{}@x.org", "{}", "N {}", '"Ng, A" <{}@x.org>'])
@pytest.mark.parametrize("join", [", ".join, ";".join, "|".join, str, list])
def test_each_recipient_is_an_event_in_a_file_and_in_a_batch(pattern, join):
    a, b, c = map(pattern.format, "123")
    frame = pd.DataFrame({"from": [a, b, c], "to": map(join, [[b, c], [a], [a, b, c]]), "time": [1, 2, 3]})
    events = read_events(frame)
    assert rows(events) == [(a, b, 1), (a, c, 1), (b, a, 2), (c, a, 3), (c, b, 3)]
    assert rows(read_batch(frame, events.format)) == rows(events)


@pytest.mark.parametrize("pattern", ["{}@x.org", "{}", "n{}"])
def test_spaces_part_recipients_where_no_sender_has_one(pattern):
    a, b, c = map(pattern.format, "123")
    frame = pd.DataFrame({"from": [a, b, c], "to": [f"{b} {c}", a, a], "time": [1, 2, 3]})
    assert rows(read_events(frame)) == [(a, b, 1), (a, c, 1), (b, a, 2), (c, a, 3)]


def test_a_name_with_a_comma_is_no_list():
    frame = pd.DataFrame({"from": ["Ng, A", "Li"], "to": ["Korea, South", "Ng, A"], "time": [1, 2]})
    assert len(read_events(frame)) == len(read_events(frame[:1].assign(**{"from": "Li"}))) + 1 == 2


@pytest.mark.parametrize(
    ("files", "times"),
    [
        ({"g_v2_9.txt": "1 2\n2 3", "g_v2_10.txt": "3 4", "g_v2_11.txt": "", "README": "Hi"}, [9, 9, 10]),
        ({"2021_03.tsv": "1\t2\t5\n2\t3\t1", "2021_04.tsv": "3\t4\t2"}, [MARCH, MARCH, MARCH + 31 * DAY]),
        ({"day=2021-03-01/0.csv": "src,dst\n1,2\n2,3", "day=2021-03-02/0.csv": "src,dst\n3,4"}, [MARCH, MARCH, MARCH + DAY]),
        ({"a.csv": "src,dst,ts\n1,2,5\n2,3,6", "b.csv": "src,dst,ts\n3,4,7"}, [5, 6, 7]),
    ],
)  # fmt: skip
def test_a_folder_is_timed_by_its_files_names_unless_they_have_times(tmp_path, files, times):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert rows(read_events(tmp_path)) == list(zip("123", "234", times, strict=True))


CAPPED = """
import resource, sys
from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import read_events
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        read_events(path)
    except DriftsimError as error:
        print(error)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
def test_a_small_parquet_file_that_would_fill_the_memory_is_refused(tmp_path):
    zeros = pa.array(np.zeros(10**6, np.int8))
    long = pa.DictionaryArray.from_arrays(zeros, ["x" * 50_000])
    for name, source, copies in (("rows", zeros, 20), ("text", long, 1)):
        table = pa.concat_tables([pa.table({"source": source, "target": zeros, "time": zeros})] * copies)
        parquet.write_table(table, tmp_path / name, store_schema=False)
    parquet.write_table(table, tmp_path / "dictionary")
    parquet.write_table(
        table[:20_000],
        tmp_path / "prefixes",
        use_dictionary=False,
        column_encoding={"source": "DELTA_BYTE_ARRAY"},
        store_schema=False,
    )
    run = subprocess.run([sys.executable, "-c", CAPPED, *tmp_path.iterdir()], capture_output=True, text=True)
    *refusals, kilobytes = run.stdout.splitlines()
    assert ["200-fold" in refusal for refusal in refusals] == [True] * 4, run.stderr
    assert int(kilobytes) < 600_000


def test_a_generated_file_keeps_its_sides_and_its_last_window(tmp_path):
    (tmp_path / "a").write_text('source,"target","time"\n1,1,2021-03-01\n')
    events = read_events(tmp_path / "a")
    assert (events.bipartite, bin_events(events, "1w").count) == (True, 1)
