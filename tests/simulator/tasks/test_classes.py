from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from driftsim.models.lemd.labels import LabelMemory
from driftsim.simulator import replay
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.classes.task import ClassTask
from driftsim.simulator.tasks.links.settings import PredictorTraining
from driftsim.simulator.tasks.node_tables import read_feature_table, read_labels, read_node_features
from driftsim.streams import nodes
from driftsim.streams.errors import DriftsimError
from driftsim.streams.settings import ReadSettings
from driftsim.streams.snapshots import Snapshot, SourcePeriod
from driftsim.streams.timeline import Timeline

ARRIVALS, WINDOWS = 40, 12
PERIOD = SourcePeriod(6, 8, 9)
COUNT = ARRIVALS * WINDOWS
CLASSES = np.random.default_rng(0).integers(3, size=COUNT)


def citations(step):
    """Each new node links to three earlier ones: of its class plus `step`, or of any if that is None."""
    rng, stream = np.random.default_rng(1), []
    for index in range(WINDOWS):
        earlier, pairs = CLASSES[: ARRIVALS * max(index, 1)], []
        for node in range(index * ARRIVALS, (index + 1) * ARRIVALS):
            choices = len(earlier) if step is None else np.flatnonzero(earlier == (CLASSES[node] + step) % 3)
            pairs += [(f"n{node}", f"n{cited}") for cited in rng.choice(choices, 3)]
        stream.append(Snapshot.from_pairs(index, index, index + 1, pairs))
    return stream


def table(path, values):
    pd.DataFrame(values, index=[f"n{node}" for node in range(len(values))]).to_csv(path, index_label="id")
    return str(path)


def deployed(stream, period=PERIOD, **options):
    """The task after the stream, and its rows."""
    model = SimpleNamespace(
        source=stream[: period.target],
        period=period,
        timeline=Timeline.starting(0, "1", "numbers"),
        predictor_training=PredictorTraining(lemd_steps=120),
    )
    task, rows = ClassTask(model, Settings.of(**options)), {}
    for snapshot in stream:
        task.reveal(snapshot, SimpleNamespace(scored=snapshot.index >= period.target, rows=rows))
        task.learn(snapshot)
    return task, rows["predictions"]


def run(stream, **options):
    return deployed(stream, **options)[1]


def accuracies(rows):
    return pd.DataFrame(rows).groupby("predictor")["accuracy"].mean().to_dict()


def test_lemd_learns_that_nodes_link_to_another_class_where_the_neighbour_vote_cannot(tmp_path):
    found = accuracies(run(citations(step=1), labels=table(tmp_path / "labels.csv", CLASSES)))
    assert found["lemd"] > 0.9 and found["neighbour_vote"] == 0


def test_the_baselines_agree_with_counting_by_hand(tmp_path):
    windows = [
        [("n0", "n1"), ("n1", "n2")],
        [("n3", "n2"), ("n4", "n5"), ("n6", "n2"), ("n6", "n0"), ("n7", "n0")],
    ]
    stream = [Snapshot.from_pairs(i, i, i + 1, pairs) for i, pairs in enumerate(windows)]
    task, rows = deployed(
        stream, SourcePeriod(1, 1, 1), labels=table(tmp_path / "labels.csv", list("bbaaaab"))
    )
    # n3 hears a; n4 and n5 hear nothing and n6 a tie, so they get the commoner b; n7 has no label.
    assert {row["predictor"]: (row["accuracy"], row["nodes"]) for row in rows[1:]} == {
        "majority": (1 / 4, 4),
        "neighbour_vote": (2 / 4, 4),
    }
    assert "too few to compare" in task.notes()[-1]


def test_a_label_is_hidden_until_its_node_is_scored_and_a_new_class_can_be_named_after(tmp_path):
    """Whatever one-class labels a window gets, the guesses stay the same, so their accuracies sum to 1."""
    stream, total = citations(step=None)[:10], 0
    for label in range(4):
        labels = np.where(np.arange(COUNT) < ARRIVALS * PERIOD.target, CLASSES, label)
        total += pd.Series(accuracies(run(stream, labels=table(tmp_path / "labels.csv", labels))))
    assert total.tolist() == pytest.approx([1, 1, 1])
    late = [*stream[:9], *(Snapshot.from_pairs(i, i, i + 1, [("n400", f"n{392 + i}")]) for i in (9, 10))]
    assert [row["accuracy"] for row in run(late, labels=str(tmp_path / "labels.csv"))[::3]] == [0, 1]


@pytest.mark.parametrize("columns", [3, 40])
def test_node_features_are_used_and_later_nodes_features_change_nothing_earlier(tmp_path, columns):
    stream, labels = citations(step=None), table(tmp_path / "labels.csv", CLASSES)
    features = np.eye(3)[CLASSES][:, np.arange(columns) % 3] + np.random.default_rng(0).normal(
        0, 0.1, (COUNT, columns)
    )
    features[5, 1] = np.nan
    rows = run(stream, labels=labels, node_features=table(tmp_path / "features.csv", features))
    assert accuracies(rows)["lemd"] > 0.9 and accuracies(rows)["neighbour_vote"] < 0.5
    features[ARRIVALS * 10 :] *= -1000
    changed = run(stream, labels=labels, node_features=table(tmp_path / "features.csv", features))
    assert changed[:3] == rows[:3] and changed[3] != rows[3]


def test_a_stamped_row_holds_from_its_time_until_the_next(tmp_path):
    (tmp_path / "sizes.csv").write_text(
        "date,id,size\n2024-01-03,a,2\n2024-01-01,a,1\n2024-01-02 12:00,b,7\n"
    )
    days = Timeline.starting(pd.Timestamp("2023-12-31").timestamp(), "1d")
    features = read_node_features(str(tmp_path / "sizes.csv"), ReadSettings(), days)
    sizes = [features.at(np.array(list("abc"), object), days.start(day))[:, 0] for day in range(5)]
    assert np.nan_to_num(sizes).T.tolist() == [[0, 1, 1, 2, 2], [0, 0, 0, 7, 7], [0] * 5]


def test_a_year_is_a_feature_unless_a_node_has_several(tmp_path):
    years = Timeline.starting(1990, "1y", "years")
    for rows, names in (("a,1990,1\nb,1991,2", ("year", "size")), ("a,1990,1\na,1991,2", ("size",))):
        (tmp_path / "nodes.csv").write_text(f"id,year,size\n{rows}\n")
        assert read_node_features(str(tmp_path / "nodes.csv"), ReadSettings(), years).names == names


def test_the_memory_of_labels_levels_off_and_keeps_the_recent_ones(monkeypatch):
    monkeypatch.setitem(nodes.CAPACITY, "nodes", 50)
    monkeypatch.setattr(nodes, "IDLE_WINDOWS", 5)
    memory = LabelMemory()
    for index in range(200):
        snapshot = Snapshot.from_pairs(index, index, index + 1, [(f"a{index}", f"b{index}")])
        memory.observe(snapshot, np.array(["a", "b"], object))
    evidence = memory.evidence(Snapshot.from_pairs(200, 200, 201, [("a0", "b190")]))
    assert len(memory.nodes) <= 52
    assert (evidence.known.tolist(), evidence.past.tolist()) == ([[0, 0], [0, 1]], [[0, 0], [1, 0]])


def test_a_missing_side_file_is_refused_before_training(tmp_path):
    labels, missing = table(tmp_path / "labels.csv", CLASSES), str(tmp_path / "missing.csv")
    for settings in (
        Settings.of(labels=missing),
        Settings.of(labels=labels, node_features=missing),
    ):
        with pytest.raises(DriftsimError, match="missing"):
            ClassTask.check_inputs(settings)


@pytest.mark.parametrize(
    "text",
    [
        "1 a\n0 b\n",
        "label,id\na,1\nb,0\n",
        ",paper_id,topic\n0,1,a\n1,0,b\n",
        "Id,Label,Class,\n1,Ann,a,\n0,Bob,b,\n",
        ",label\n1,a\n0,b\n",
    ],
)
def test_labels_read_the_same_wherever_their_columns_stand(tmp_path, text):
    (tmp_path / "labels").write_text(text)
    assert read_labels(str(tmp_path / "labels"), ReadSettings())(np.array(["1", "0"], object)).tolist() == [
        "a",
        "b",
    ]


def test_side_files_follow_the_encoding_and_the_decimal_mark(tmp_path, events, quick):
    late = events["time"] >= quick["split"]
    events = events.assign(source=events["source"].mask(late, "é" + events["source"]))
    ids = sorted({*events["source"], *events["target"]})
    sizes = [np.nan, *np.arange(1, len(ids)) / 4]
    written = {"sep": ";", "decimal": ",", "na_rep": "NA", "encoding": "cp1252", "index_label": "id"}
    files = {"labels": np.resize(["été", "hiver"], len(ids)), "node_features": sizes}
    for name, values in files.items():
        pd.Series(values, ids, name="value").to_csv(tmp_path / name, **written)
    reading = {"encoding": "cp1252", "decimal": "comma"}
    result = replay(
        events, **quick, correctors=["none"], **{name: tmp_path / name for name in files}, **reading
    )
    assert result.summary["nodes"]["majority"]["nodes"] == events["source"][late].nunique()
    *_, values = read_feature_table(str(tmp_path / "node_features"), ReadSettings(**reading))
    np.testing.assert_array_equal(values.iloc[:, 0], sizes)


def test_labels_that_match_no_node_get_a_note(tmp_path):
    (tmp_path / "labels.csv").write_text("id,label\nx,1\n")
    task, _ = deployed(citations(step=0), labels=str(tmp_path / "labels.csv"))
    assert "Check the ids in --labels" in task.notes()[-1]


@pytest.mark.parametrize(
    ("labels", "features", "message"),
    [
        ("id,label\nn0,a\nn0,b\n", None, "different rows for node 'n0'"),
        ("id,label\n" + "".join(f"n{i},c{i}\n" for i in range(101)), None, "101 classes"),
        ("id,label\nn0,a\n", "id,x\nn0,tall\n", "'tall' in column 'x' is not a number"),
        ("id,label\nn0,a\n", "id;x\nn0;1,5\n", "add --decimal comma"),
        ("id,age,team\nn0,31,a\n", None, "call the right one `class`"),
        ("id,label\nn0,a\n", "id,time,x\nn0,1,5\nn0,1,6\n", "different rows for node 'n0'"),
        ("id,label\nn0,a\n", "id,time,x\nn0,1,5\nn1,,6\n", "row 2 has no time"),
        ("id,label\nn0,a\n", "id,time\nn0,1\n", "needs a column of numbers"),
        ("id,label\nn0,a\n", "id,time,x\nn0,11,5\n", "a time in the training period"),
        ("id,label\nn0,a\n", "id,x\nstranger,1\n", "no node that LEMD trains on"),
    ],
)
def test_bad_side_files_are_refused(tmp_path, labels, features, message):
    (tmp_path / "labels.csv").write_text(labels)
    (tmp_path / "features.csv").write_text(features or "")
    with pytest.raises(DriftsimError, match=message):
        paths = {"labels": "labels.csv", "node_features": features and "features.csv"}
        run(citations(step=0), **{option: name and str(tmp_path / name) for option, name in paths.items()})
