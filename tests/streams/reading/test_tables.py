import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import files, read_events
from driftsim.streams.reading.batches import read_batch
from driftsim.streams.reading.side_files import read_table
from driftsim.streams.settings import ReadSettings

T = 1_000_000_000
ROWS = [("a", "b", T), ("b", "c", T + 1)]
PLAIN = f"source,target,time\na,b,{T}\nb,c,{T + 1}\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        path = tmp_path / "edges"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_events(path, ReadSettings(**settings))

    return read


def rows(events):
    return sorted(zip(events.ids[events.source], events.ids[events.target], events.time, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        f"ts,source,target,weight\n{T},a,b,1\n{T + 1},b,c,1",
        f"time,src,dst,weight\n{T},a,b,1\n{T + 1},b,c,1",
        f"day,src,dst,callsign,typecode\n{T},a,b,X1,\n{T + 1},b,c,X2,B738",
        f"ts,user_id,genre,weight\n{T},a,b,0.5\n{T + 1},b,c,0.5",
        f"timestamp,head,tail,relation_type\n{T},a,b,3\n{T + 1},b,c,4",
        f"from_address,to_address,block_timestamp\na,b,{T}\nb,c,{T + 1}",
        f"t\ti\tj\n{T}\ta\tb\n{T + 1}\tb\tc",
        f"Source,Target,Type,Id,Label,Timestamp\na,b,Directed,0,,{T}\nb,c,Directed,1,,{T + 1}",
        f"source_name,source_id,target_name,target_id,year,timestamp\nx,a,y,b,2001,{T}\ny,b,z,c,2001,{T + 1}",
        f"# source, target, time\na,b,{T}\nb,c,{T + 1}",
        f"#source,target,time\na,b,{T}\nb,c,{T + 1}",
        f"# Directed graph\n# FromNodeId\tToNodeId\tTime\na b {T}\nb c {T + 1}",
        f"von;nach;Zeit\na;b;{T}\nb;c;{T + 1}",
        f"sep=;\nExported;2024-01-05;\n;;\nsource;target;time\na;b;{T}\n;;\nb;c;{T + 1}",
        f'source, target, time\n"a", "b", {T}\nb , c , {T + 1} ',
        f"source,target,time\na,b,{T},\nb,c,{T + 1},\n",
        f'source,target,time,text\na,b,{T},"x\n# y,z"\nb,c,{T + 1},5" disk\n',
        f"source,target,time,remark\na,b,{T}\nb,c,{T + 1},late",
        f"  a   b  {T}\r\n b\tc \t{T + 1}  \r\n",
        f"a,b,{T}\rb,c,{T + 1}\r",
        f"a b {T}\n# the end is near\n#nearly\nb c {T + 1} # last",
        f"{T} a b sales sales\n{T + 1} b c sales legal",
        "a b 2001-09-09 01:46:40\nb c 2001-09-09 01:46:41",
        "when source target\n9/9/2001 1:46:40 AM a b\n9/9/2001 1:46:41 AM b c",
        "time,source,target,date\n01:46:40,a,b,2001-09-09\n01:46:41,b,c,2001-09-09",
        f'[\n{{"src": "a", "dst": "b", "t": {T}}},\n{{"src": "b", "dst": "c", "t": "{T + 1}"}}]',
    ],
)
def test_a_layout_is_read_without_options(read, text):
    events = read(text)
    assert (rows(events), events.skipped) == (ROWS, {})


def test_a_large_file_may_turn_ragged_far_below_its_head(read):
    lines = [f"{number} {number + 1} {T + number}" for number in range(150_000)]
    lines[140_000:140_002] = [f"007  7\t{T} ", "3 4"]
    events = read("\n".join(lines))
    assert (len(events), events.skipped, events.ids[1]) == (149_999, {"no time": 1}, "007")


def made(rng, layout, nodes=60, steps=12, count=3000):
    source = rng.integers(nodes, size=count)
    columns = {"u": source, "v": (source + rng.integers(1, nodes, count)) % nodes}
    columns |= {"t": rng.integers(steps, size=count), "w": rng.integers(-10, 10, count)}
    columns |= {"y": 1990 + columns["t"], "T": T + columns["t"], "n": np.arange(count)}
    columns |= {"i": rng.integers(steps, size=count), "a": rng.integers(1, 900, count)}
    columns |= {"U": T + 997 * columns["u"], "V": T + 997 * columns["v"]}
    return columns, "\n".join(" ".join(map(str, row)) for row in zip(*map(columns.get, layout), strict=True))


@pytest.mark.parametrize(
    "layout", ["uvt", "tuv", "uvwt", "uvay", "yuv", "uvTa", "Tuva", "uvaT", "UVt", "UVT", "uvta", "nuvT"]
)
@pytest.mark.parametrize("steps", [12, 60])
def test_without_a_header_the_content_shows_the_columns(read, layout, steps):
    columns, text = made(np.random.default_rng(0), layout, steps=steps)
    source, target, time = (columns[re.search(letter, layout, re.I)[0]] for letter in ("u", "v", "[ty]"))
    assert rows(read(text)) == sorted(zip(map(str, source), map(str, target), time, strict=True))


@pytest.mark.parametrize("layout", ["uvw", "uva", "uvwa", "uvtt", "uvTT"])
def test_where_the_content_leaves_doubt_the_refusal_counts_values_and_has_a_ready_option(read, layout):
    text = made(np.random.default_rng(0), layout)[1]
    with pytest.raises(DriftsimError) as refusal:
        read(text)
    assert "1 (60), 2 (60), 3 (" in str(refusal.value)
    assert len(read(text, columns=re.search(r"--columns (1,2,\d)", str(refusal.value))[1]))


@pytest.mark.parametrize(
    ("header", "columns"),
    [("x,y,z,k\n", "Z,k,x"), ("x,y,z,k\n", "3,4,1"), ("", "3,4,1"), ("", "time,w,source,target")],
)
def test_columns_are_given_by_name_or_number(read, header, columns):
    events = read(f"{header}{T},{T},a,b\n{T + 1},{T},b,c", columns=columns)
    assert rows(events) == ROWS
    assert "as given" in events.notes[0]


def test_rows_that_are_no_event_are_counted_by_reason_and_leave_no_node(read):
    events = read(
        PLAIN + f",x,{T}\nx,,\nx,y,\nx,y,NA\nx\nz,z,{T}\n,,\np,q,5\np,q,{T + 2}", start=T, end=T + 2
    )
    assert (rows(events), events.ids.tolist()) == (ROWS, ["a", "b", "c"])
    expected = {"no source or target": 3, "no time": 2, "self-loop": 1, "before --start": 1, "after --end": 1}
    assert events.skipped == expected
    assert "no time 2" in events.notes[1]


@pytest.mark.parametrize("odd", ["007", "+7", "0x7", "7.0", "-0", "99999999999999999999", "NA"])
def test_an_id_among_numbers_stays_as_written(read, odd):
    assert read(f"source,target,time\n7,0,1\n{odd},7,2").ids.tolist() == sorted(["0", "7", odd])


def test_a_missing_id_among_numbers_makes_no_node(read):
    events = read("source,target,time\n1,2,5\n3,,6\n,,\n,4,7\n")
    assert (rows(events), events.ids.tolist()) == ([("1", "2", 5)], ["1", "2"])
    assert events.skipped == {"no source or target": 2}


def test_long_ids_in_json_keep_their_digits(read):
    events = read('{"source": 123456789012345678901, "target": 123456789012345678902, "time": 1}')
    assert events.ids.tolist() == ["123456789012345678901", "123456789012345678902"]


@pytest.mark.parametrize(
    ("head", "row", "settings"),
    [
        ("user_id,item_id,timestamp,state_label,comma_separated_list_of_features", "0,0,5,0,1,2", {}),
        ("% bip unweighted", "0 0 1 5", {}),
        ("source,target,time", "0,0,5", {"bipartite": True}),
    ],
)
def test_two_id_spaces_are_kept_apart(read, head, row, settings):
    events = read(f"{head}\n{row}", **settings)
    assert (rows(events), events.bipartite) == ([("source:0", "target:0", 5)], True)


@pytest.mark.parametrize(
    ("body", "note"),
    [("1,2.0,1\n2,1,2", "'2' and '2.0'"), ("#a,b,1\nb,c,2", "start with #"), ("a,b,1", "--bipartite")],
)
def test_a_likely_mistake_is_pointed_out(read, body, note):
    assert note in " ".join(read("source,target,time\n" + body).notes)


def test_attributes_are_kept_in_the_file_s_order_and_the_note_names_them(read):
    text = (
        ";source;target;time;Category;label;weight;city;km;tripId;end_time\n"
        "0;a;b;2;007;0;1,5;x;;5;3\n1;a;a;2;loop;0;9;x;1;6;3\n2;b;c;1;cc;1;;y;1.234,5;7;3"
    )
    events = read(text)
    assert (events.category.tolist(), events.feature_names) == (["007", "cc"], ("km",))
    np.testing.assert_array_equal([events.weight, events.features[:, 0]], [[1.5, np.nan], [np.nan, 1234.5]])
    assert events.notes[0].endswith("features = km. Ignored: label, city, tripId, end_time.")
    other = read(text, category_column="city", weight_column="km")
    assert (other.category[1], other.weight[1]) == ("y", 1234.5)


@pytest.mark.parametrize(
    "cell", ["(1,250.50)", "1250.5-", "-$1,250.50", "\u22121\u202f250,5", "-\uff11250.5"]
)
def test_a_weight_is_read_as_people_write_it(read, cell):
    events = read(f"source\ttarget\ttime\tamount\na\tb\t1\t{cell}\na\tb\t2\t3\na\tb\t2\t4\na\tb\t2\tmuch")
    assert events.weight[0] == -1250.5
    assert "no weight: 1." in " ".join(events.notes)


def test_ids_that_pandas_saved_as_floats_are_whole_numbers(read):
    events = read("source,target,time\n1,2.0,5\n2,1.0,6\n3,,7")
    assert rows(events) == [("1", "2", 5), ("2", "1", 6)]
    assert rows(read_batch(("1", "2.0", 8), events.format)) == [("1", "2", 8)]


def test_without_a_header_the_column_before_the_time_is_the_weight(read):
    assert read(f"a,b,-4,{T}\nb,c,2,{T}").weight.tolist() == [-4, 2]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("before", [0, 500])
def test_another_encoding_is_refused_until_it_is_named(read, encoding, before):
    content = ("source,target,time\n" + "a,b,1\n" * before + "Zoë,b,1\n").encode(encoding)
    with pytest.raises(DriftsimError, match="--encoding"):
        read(content)
    assert "Zoë" in read(content, encoding=encoding).ids


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("", {}, "no rows"),
        ("source,target,time\n", {}, "no rows below"),
        ("source,target,weight\na,b,1", {}, "no time column"),
        ("1 2\n2 3", {}, "no time column"),
        ("% asym positive\n1 2 5\n2 3 7", {}, "no time column"),
        ("source,weight,time\na,1,5", {}, "which columns are the source"),
        ("source,target,travel_time,left\na,b,5,2001-01-01", {}, "several columns"),
        ("source,target,year,week\na,b,2001,5", {}, "several columns"),
        (PLAIN + f"Smith, J,b,{T}", {}, "line 4 has 4 cells"),
        ("source,target,time\n1,a,b,5\n2,b,c,6", {}, "3 names in its header but 4"),
        ('source,target,time,text\na,b,1,x\na,b,1,"x\nb,c,2,y\nb,c,3,z', {}, "never closed"),
        ('source,target,time\na,b,1\na,"b,1\nb,"c,2\nb,c,3', {}, "never closed"),
        (PLAIN, {"columns": "source,target,when"}, "no column 'when'.*source, target, time"),
        (PLAIN, {"columns": "0,1,2"}, "no column '0'"),
        (PLAIN, {"columns": "source,source,time"}, "three different"),
        (PLAIN, {"encoding": "klingon"}, "not a known"),
        (PLAIN, {"start": "2030"}, "before --start 2.*from 2001-09-09"),
        ('{"source": 1}\n{"source"', {}, "line 2, is not JSON"),
        (b"PAR1 and no more", {}, "cut short"),
        (b"PAR1 something else PAR1", {}, "not a sound Parquet"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], {}, "cannot be unpacked"),
    ],
)
def test_a_refusal_names_its_cause(read, content, settings, message):
    with pytest.raises(DriftsimError, match=message):
        read(content, **settings)


def test_a_missing_file_or_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(DriftsimError, match="no such file"):
        read_events(tmp_path / "absent.csv")
    with pytest.raises(DriftsimError, match="without a table"):
        read_events(tmp_path)


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_compressed_files_are_read_unless_they_grow_past_the_limit(read, monkeypatch, packer):
    monkeypatch.setattr(files, "FREE_EXPANSION", 1000)
    assert rows(read(packer.compress(PLAIN.encode()))) == ROWS
    with pytest.raises(DriftsimError, match="200-fold"):
        read(packer.compress(PLAIN.encode() + b"\n" * 10**6))


def test_a_file_past_the_size_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    for content in (PLAIN.encode() * 5, gzip.compress(PLAIN.encode() * 5)):
        with pytest.raises(DriftsimError, match="more than the limit"):
            read(content)


@pytest.mark.parametrize(
    ("members", "message"),
    [(["a.csv", "b.csv"], "holds 2 files"), (["[Content_Types].xml"], "save it as CSV")],
)
def test_an_archive_without_one_clear_edge_list_is_refused(tmp_path, members, message):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for member in members:
            archive.writestr(member, PLAIN)
    with pytest.raises(DriftsimError, match=message):
        read_events(tmp_path / "all.zip")
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "all.zip", "all.zip")
    with pytest.raises(DriftsimError, match="tar archive"):
        read_events(tmp_path / "all.tar.gz")


def python_objects():
    stamps = pd.to_datetime([T, T + 1], unit="s", utc=True).tz_convert("Asia/Tokyo")
    frame = pd.DataFrame({"source": [1, 2], "target": [2, 3], "time": stamps})
    graph = nx.MultiDiGraph([(1, 2, {"time": stamps[0].to_pydatetime()}), (2, 3, {"time": stamps[1]})])
    tensors = {"src": torch.tensor([1, 2]), "dst": torch.tensor([2, 3]), "t": torch.tensor([T, T + 1])}
    return {
        "zoned": frame,
        "time as index": frame.set_index("time").rename_axis(None),
        "categorical": frame.astype({"source": "category", "target": "Int64"}),
        "mixed ids": frame.assign(source=[1, "2"]),
        "floats for a missing id": pd.concat([frame, frame.assign(target=np.nan)]),
        "missing time": pd.concat([frame, frame.assign(time=pd.NaT)]),
        "unnamed": pd.DataFrame([(1, 2, T), (2, 3, T + 1)]),
        "networkx": graph,
        "TemporalData": SimpleNamespace(**tensors, msg=torch.ones(2, 3, requires_grad=True)),
    }


@pytest.mark.parametrize("kind", python_objects())
def test_python_objects_are_read(kind):
    assert rows(read_events(python_objects()[kind])) == [("1", "2", T), ("2", "3", T + 1)]


def test_a_temporal_data_s_messages_are_features():
    assert read_events(python_objects()["TemporalData"]).features.tolist() == [[1, 1, 1]] * 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (nx.path_graph(3), "no time column"),
        (pd.DataFrame({"source": [], "target": [], "time": []}), "no rows"),
        (pd.DataFrame({"source": [1e18], "target": [2.0], "time": [1]}), "lost digits"),
        (42, "cannot read"),
    ],
)
def test_python_objects_without_events_are_refused(data, message):
    with pytest.raises(DriftsimError, match=message):
        read_events(data)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("007\tNA\n8\tSales and legal\n", ["1", "2"]),
        ("id,label\n007,NA\n,\n8,Sales and legal", ["id", "label"]),
        ("# staff\nperson;unit\n007;NA\n8;Sales and legal", ["person", "unit"]),
    ],
)
def test_a_side_file_is_text_with_or_without_a_header(tmp_path, text, columns):
    (tmp_path / "labels").write_text(text)
    table = read_table(tmp_path / "labels")
    assert (list(table), table.to_numpy().tolist()) == (columns, [["007", "NA"], ["8", "Sales and legal"]])


def test_a_side_file_s_ids_have_the_unicode_form_of_the_stream_s(tmp_path):
    (tmp_path / "labels").write_text("id,label\nZoe\u0308,a", encoding="utf-8")
    assert read_table(tmp_path / "labels")["id"].tolist() == ["Zo\xeb"]


@pytest.mark.parametrize("node", ["# 1", "#-x", '"% 5"'])
def test_rows_that_are_taken_for_comments_are_counted(tmp_path, node):
    rows = [f"{source},b,2020-01-0{day}" for day, source in enumerate([node, "a", node, "c"], 1)]
    (path := tmp_path / "edges.csv").write_text("\n".join(["source,target,time", *rows]))
    assert "Skipped rows: taken for comments 2." in read_events(path).notes
