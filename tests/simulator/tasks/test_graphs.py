import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from driftsim.correctors import Corrector
from driftsim.simulator import Deployment, DriftsimError, Model, replay, train
from driftsim.simulator.cli import main
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.graphs.task import GraphTask
from driftsim.streams.binning import bin_events
from driftsim.streams.reading import read_events

ROOT = Path(__file__).parents[3]
SPLIT = 24
BARE = {"steps": 5, "hidden": 8, "nodes": 5, "lemd_steps": 2}
PLUG_INS = """
from driftsim.correctors import Corrector

class Third(Corrector):
    def predict(self, window):
        return window.forecast / 3

class Everything(Corrector):
    def predict(self, window):
        return window.forecast * 0 + 1

class Broken(Corrector):
    def predict(self, window):
        return window.forecast + (window.index > 26) * 2
"""


class Third(Corrector):
    def predict(self, window):
        return window.forecast / 3


def saved(events, model, correctors=("auto", Third), **options):
    return replay(
        events, model=model, correctors=correctors, link_correctors="none", save_graphs=True, **options
    )


def ties(frame):
    return set(map(frozenset, frame[["source", "target"]].to_numpy()))


@pytest.fixture(scope="module")
def result(events, small_model):
    return saved(events, small_model)


@pytest.fixture(scope="module")
def stored(small_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    small_model.save(folder / "mail.model")
    (folder / "own.py").write_text(PLUG_INS)
    return folder / "mail.model"


def generate(model, out, *options):
    assert main(["generate", str(model), "--out", str(out), "--quiet", *map(str, options)]) == 0
    return pd.read_parquet(out) if out.suffix == ".parquet" else pd.read_csv(out, dtype=str, na_filter=False)


def test_the_table_holds_the_real_snapshots_and_one_for_each_corrector(events, result):
    graphs = result.graphs
    assert list(graphs) == ["window", "start", "corrector", "source", "target"]
    assert list(graphs["corrector"].unique()) == ["observed", "none", "auto", "Third", "oracle"]
    assert list(graphs["window"].unique()) == list(range(SPLIT, 40))
    for start, part in graphs.query("corrector == 'observed'").groupby("start"):
        assert ties(part) == ties(events[events["time"] == start])


def test_correctors_set_the_size(result):
    sizes = result.graphs.groupby(["corrector", "window"]).size().unstack(0)
    errors = np.log(sizes.div(sizes["observed"], axis=0)).abs().mean()
    assert sizes["Third"].sum() < 0.55 * sizes["none"].sum()
    assert errors["oracle"] < errors["auto"] < errors["none"]


def test_sample_gives_what_is_saved_under_the_first_corrector(events, small_model, result):
    with Deployment(small_model, corrector=[Third, "auto"], link_corrector="anchor") as live:
        for _, day in list(events.groupby("time"))[SPLIT : SPLIT + 3]:
            other, rows = live.sample(seed=1), result.graphs[result.graphs["window"] == live.window.index]
            expected = rows.query("corrector == 'Third'")[["source", "target"]].reset_index(drop=True)
            pd.testing.assert_frame_equal(live.sample(), expected)
            assert ties(other) != ties(expected)
            live.add(day)
            live.advance(live.window.end)
        with pytest.raises(DriftsimError, match="seed"):
            live.sample(-1)


def committed(events, model, at):
    """What was drawn up to window `at`, when the real events from there on are other ones."""
    day = events["time"].min() + pd.Timedelta(days=at)
    future = events[events["time"] == day]
    future = pd.concat([future, future.assign(source="!" + future["target"])])
    graphs = saved(pd.concat([events[events["time"] < day], future]), model).graphs
    return graphs[~graphs["corrector"].isin(["observed", "oracle"])].reset_index(drop=True)


def test_a_window_changes_no_draw_up_to_its_own(events, small_model, result, monkeypatch):
    honest = result.graphs.query("window <= 27 and corrector not in ('observed', 'oracle')")
    pd.testing.assert_frame_equal(committed(events, small_model, 27), honest.reset_index(drop=True))

    def learn_first(task, snapshot, record):
        reveal(task, snapshot, replace(record, scored=False))
        if record.scored:
            task._save(snapshot, record)

    reveal = GraphTask.reveal
    monkeypatch.setattr(GraphTask, "reveal", learn_first)
    leaked = (committed(events, small_model, at).query("window == 25") for at in (25, 26))
    assert ties(next(leaked)) != ties(next(leaked))


def test_the_summary_shows_a_saved_draw_without_ids(result):
    example = json.loads(json.dumps(result.summary["graphs"]))
    rows = result.graphs[result.graphs["window"] == example["window"]]
    for name, corrector in (("observed", "observed"), ("generated", "auto")):
        ends, shown = (
            rows[rows["corrector"] == corrector][["source", "target"]],
            np.array(example[name]["shown"]),
        )
        assert shown.dtype.kind == "i"
        assert sorted(np.unique(shown, return_counts=True)[1]) == sorted(ends.stack().value_counts())


def test_nodes_outside_a_small_pool_are_drawn_too(events, quick):
    with Deployment(train(events, **quick | BARE, pool=4)) as live:
        assert len(set(live.sample().stack())) > 18


def test_a_free_run_starts_with_the_sample_and_keeps_its_level(stored, events, tmp_path):
    edges = generate(stored, tmp_path / "future.csv", "--windows", 60)
    sizes = edges.groupby("time").size()
    assert list(sizes.index) == [str(day.date()) for day in pd.date_range("2024-01-25", periods=60)]
    assert sizes.nunique() > 3
    assert [len(s.edges) for s in bin_events(read_events(tmp_path / "future.csv")).snapshots()] == list(sizes)
    for half in (sizes[:30], sizes[30:]):
        assert half.mean() == pytest.approx(len(ties(events[events["time"] == "2024-01-24"])), rel=0.25)
    with Deployment(stored) as live:
        assert ties(edges[edges["time"] == "2024-01-25"]) == ties(live.sample())
    again = generate(stored, tmp_path / "again.csv.gz", "--windows", 5)
    pd.testing.assert_frame_equal(again, edges[: len(again)])
    assert not generate(stored, tmp_path / "other.csv", "--windows", 5, "--seed", 1).equals(again)


def test_a_free_run_carries_on_after_later_events(stored, events, tmp_path):
    events.to_csv(tmp_path / "all.csv", index=False)
    edges = generate(stored, tmp_path / "future.parquet", "--windows", 4, "--after", tmp_path / "all.csv")
    assert edges["time"].min() == "2024-02-10"
    assert len(edges) / 4 == pytest.approx(len(ties(events[events["time"] == "2024-02-09"])), rel=0.25)


@pytest.mark.parametrize(("name", "low", "high"), [("Third", 2, 14), ("Everything", 30, 120)])
def test_a_corrector_scales_a_free_run_and_cannot_run_away(name, low, high, stored, tmp_path):
    """Under `auto` a window has about 22 edges."""
    edges = generate(
        stored, tmp_path / "a.csv", "--windows=30", "--corrector", f"{stored.parent}/own.py:{name}"
    )
    assert low < len(edges[edges["time"] >= "2024-02-14"]) / 10 < high


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--corrector", "oracle"], "reads the real snapshot"),
        (["--corrector", "own.py:Broken", "--windows=9"], "Broken failed at window 27"),
        (["--windows", "0"], "--windows must be between"),
        (["--after", "missing.csv"], "missing.csv"),
        (["--out", "future.xlsx"], "writes no .xlsx"),
    ],
)
def test_what_cannot_be_generated_is_refused(options, message, stored, capsys, monkeypatch):
    monkeypatch.chdir(stored.parent)
    assert main(["generate", "mail.model", "--out", "future.csv", *options]) == 2
    assert message in capsys.readouterr().err
    assert not list(stored.parent.glob("future.*"))


@pytest.mark.parametrize("name", ["edges.csv", "edges.csv.gz", "edges.parquet"])
def test_only_a_generated_file_is_replaced_and_only_when_asked(name, stored, tmp_path, capsys):
    out = tmp_path / name
    edges = generate(stored, out, "--windows=2")

    def refusal(path, *options):
        before = path.read_bytes()
        assert main(["generate", str(stored), "--out", str(path), *options]) == 2
        assert path.read_bytes() == before
        return capsys.readouterr().err

    assert "--overwrite" in refusal(out)
    assert "is an input" in refusal(out, "--overwrite", f"--after={out}")
    assert "is an input" in refusal(stored, "--overwrite")
    assert len(generate(stored, out, "--overwrite")) < len(edges)
    edges.to_parquet(out) if name.endswith("parquet") else edges.to_csv(out, index=False)
    assert "did not write" in refusal(out, "--overwrite")


TIMES = {
    "milliseconds": (lambda day: (1_700_006_400 + 86_400 * day) * 1000, {"every": "1d"}),
    "hours": (lambda day: pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "h"), {"every": "1h"}),
    "quarters": (lambda day: [f"{2000 + d // 4}-{1 + d % 4 * 3:02}-15" for d in day], {"every": "1q"}),
    "years": (lambda day: 1950 + day, {"every": "1y"}),
    "tenths": (lambda day: day / 10, {"every": "0.1"}),
    "summer time": (
        lambda day: (pd.Timestamp("2024-03-05") + pd.to_timedelta(day, "D")).dt.strftime("%d.%m.%Y"),
        {"every": "1d", "timezone": "Europe/London"},
    ),
}


@pytest.mark.parametrize("kind", TIMES)
def test_the_model_reads_every_window_back_whole(kind, events, tmp_path):
    written, options = TIMES[kind]
    data = events.assign(time=written((events["time"] - events["time"].min()).dt.days))
    model = train(data, tmp_path / "model", **BARE, **options, split="39%")
    edges = generate(tmp_path / "model", tmp_path / "a.csv", "--windows=4")
    back = prepare(tmp_path / "a.csv", Settings.of(quiet=True), model).snapshots(model.period.target)
    expected = [ties(part) for _, part in edges.groupby("time", sort=False)]
    assert [set(map(frozenset, snapshot.pairs)) for snapshot in back] == expected
    assert bin_events(read_events(tmp_path / "a.csv"), options["every"]).count == len(expected) == 4
    with Deployment(model) as live:
        live.add(edges)
        assert (live.window.index, live.late) == (model.period.target + 3, 0)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_two_sides_whose_ids_overlap_stay_apart_with_no_option(name, events, quick, tmp_path):
    data = events.assign(target=events["target"].astype(int) % 7)
    train(data, tmp_path / "model", **quick | BARE, bipartite=True)
    edges, back = generate(tmp_path / "model", tmp_path / name, "--windows=9"), read_events(tmp_path / name)
    assert {node for node in edges["target"] if node[:3] != "new"} <= set("0123456")
    assert back.bipartite
    assert (len(back), len(back.ids)) == (len(edges), edges["source"].nunique() + edges["target"].nunique())


def test_directions_are_kept(events, quick, tmp_path):
    """Each event goes a few steps up a ring."""
    model = train(events, tmp_path / "model", **quick | {"lemd_steps": 100}, directed=True)
    edges = generate(tmp_path / "model", tmp_path / "a.csv", "--windows=5").query(
        "~source.str.contains('new')"
    )
    steps = (pd.to_numeric(edges["target"], errors="coerce") - edges["source"].astype(int)).dropna() % 30
    assert (steps < 15).mean() > 0.75
    real = saved(events, model, "auto", end="2024-01-26").graphs.query("corrector == 'observed'")
    day = events[events["time"] == "2024-01-25"]
    assert set(real["source"] + ">" + real["target"]) == set(day["source"] + ">" + day["target"])


def test_ids_stay_text_in_the_file_and_in_a_spreadsheet(events, quick, tmp_path):
    odd = ["007", "NA", "=1+1", "@SUM(A1)", "-5", 'say "hi"', "Doe, Jo", "Zoë", "#tag", "two\nlines"]
    names = dict(zip(map(str, range(30)), odd, strict=False))
    train(events.replace({"source": names, "target": names}), tmp_path / "model", **quick | BARE)
    edges, back = (
        generate(tmp_path / "model", tmp_path / "a.csv", "--windows=20"),
        read_events(tmp_path / "a.csv"),
    )
    assert set(odd) <= set(back.ids)
    assert len(back) == len(edges)
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=@"]


def test_a_model_of_the_first_format_generates_a_stream_that_it_can_replay(tmp_path):
    file = ROOT / "tests/stored/format-1/model.npz"
    edges = generate(file, tmp_path / "a.csv", "--windows=6")
    real = np.mean([len(snapshot.edges) for snapshot in Model.load(file).source[-6:]])
    assert len(edges) / 6 == pytest.approx(real, rel=0.4)
    assert saved(tmp_path / "a.csv", file, "auto").summary["windows"] == 6


def test_a_users_generator_that_only_samples_sets_the_size_too(stored, tmp_path):
    (tmp_path / "own.py").write_text(
        "class Nobody:\n    def sample(self, context, rng):\n        return context.packed < 0\n"
    )
    own = f"--generator={tmp_path}/own.py:Nobody"
    assert len(generate(stored, tmp_path / "a.csv", own, "--corrector=none")) < 5
    assert len(generate(stored, tmp_path / "b.csv", own, "--corrector=persistence")) > 15
