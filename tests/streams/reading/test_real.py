"""Real files, against the counts and widths that were published with them."""

import pytest

from driftsim.streams.binning import bin_events
from driftsim.streams.cutting import cut
from driftsim.streams.reading import read_events
from driftsim.streams.reading.side_files import read_table
from driftsim.streams.settings import CutSettings


@pytest.mark.parametrize(
    ("file", "count", "nodes", "every"),
    [
        ("enron.csv.gz", 108_926, 182, "1w"),
        ("wikipedia.csv.gz", 157_474, 9_227, "6h"),
        ("CollegeMsg.txt.gz", 59_835, 1_899, "1d"),
        ("workplace_InVS15_tij.dat.gz", 78_249, 217, "1h"),
        ("football.csv.gz", 49_520, 337, "1y"),
        ("mathoverflow.csv.gz", 390_441, 24_759, "2w"),
        ("soc-sign-bitcoinotc.csv.gz", 35_592, 5_881, None),
        ("copresence.csv.gz", 1_283_194, 219, None),
        ("pubmed-edges.csv.gz", 44_335, 19_717, "1"),
        ("enron16.csv.gz", 6_408, 182, "1"),
        ("college16.csv.gz", 19_429, 1_899, "1"),
        ("formats/dyglib_ml_enron.csv", 199, 14, None),
        ("formats/gephi_import_bitcoinotc.csv", 199, 71, None),
        ("formats/jodie_mooc.csv", 20, 13, None),
        ("formats/netzschleuder_edges.csv", 199, 9, None),
        ("formats/nr_ia-enron-employees.edges", 198, 16, None),
        ("formats/out.opsahl-ucsocial", 198, 106, None),
        ("formats/snap_CollegeMsg.txt", 200, 106, None),
        ("formats/snap_soc-sign-bitcoinotc.csv", 200, 72, None),
        ("formats/sociopatterns_tij.dat", 200, 70, None),
    ],
)
def test_a_real_file_is_read_without_options(data, file, count, nodes, every):
    events = read_events(data / file)
    assert (len(events), len(events.ids)) == (count, nodes)
    assert every in (None, bin_events(events).timeline.every)


def test_a_split_at_a_step_makes_that_step_the_first_target_window(data):
    stream = cut(read_events(data / "enron16.csv.gz"), CutSettings("1", "11"))
    assert [s.start for s in stream.snapshots(stream.first_scored)] == [11, 12, 13, 14, 15]


def test_real_attributes_and_side_files_are_read(data):
    assert read_events(data / "formats/jodie_mooc.csv").features.shape == (20, 4)
    assert len(set(read_events(data / "mathoverflow.csv.gz").category)) == 3
    assert read_table(data / "pubmed-nodes.csv.gz")["label"].nunique() == 3
    departments = read_table(data / "workplace_InVS15_metadata.txt")
    assert set(read_events(data / "workplace_InVS15_tij.dat.gz").ids) <= set(departments["1"])
