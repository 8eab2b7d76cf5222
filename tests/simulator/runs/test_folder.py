"""No command destroys what it did not write, and damage gets one line."""

import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from driftsim.simulator import Deployment, DriftsimError, Model, Result, api, replay
from driftsim.simulator.cli import main
from driftsim.simulator.runs.folder import REPLACEMENT

CHEAP = ["--corrector=persistence", "--link-corrector=none", "--quiet"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def made(events, small_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    events.to_csv(folder / "mail.csv", index=False)
    small_model.save(folder / "mail.model")
    words = ["run", str(folder / "mail.csv"), f"--model={folder / 'mail.model'}", *CHEAP]
    assert main([*words, f"--out={folder / 'run'}", "--save-pairs"]) == 0
    return folder


@pytest.fixture
def here(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "here"))
    return tmp_path / "here"


@pytest.fixture
def refused(capsys):
    def refused(*words):
        capsys.readouterr()
        assert main(list(words)) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refused


def run(out, *more):
    return ["run", "mail.csv", "--model=mail.model", f"--out={out}", *CHEAP, *more]


@pytest.mark.parametrize("folder", ["empty", "run"])
@pytest.mark.parametrize(
    "name", ["journal.sqlite", "pairs.parquet", "summary.json", "windows.csv", "report.html", "model.npz"]
)
def test_a_users_own_file_with_one_of_our_names_is_left_alone(here, events, refused, folder, name):
    (here / folder).mkdir(exist_ok=True)
    (path := here / folder / name).unlink(missing_ok=True)
    if name == "journal.sqlite":
        with closing(sqlite3.connect(path)) as database:
            events.to_sql("facts", database)
    elif name == "model.npz":
        shutil.copy(here / "run/marginals.npz", path)
    else:
        getattr(events, f"to_{path.suffix[1:]}")(path, **({"date_format": "iso"} if "json" in name else {}))
    before = contents(here / folder)
    for more in ([], ["--overwrite"]):
        assert f"did not write {folder}/{name}" in refused(*run(folder, *more))
    assert contents(here / folder) == before


def test_an_input_is_never_an_output(here, refused):
    before = contents(here), contents(here / "run")
    (here / "link.csv").symlink_to("mail.csv")
    assert "is an input" in refused("train", "mail.csv", "--out=link.csv", "--overwrite")
    (here / "link.csv").unlink()
    assert "did not write" in refused("train", "synthetic", "--out=mail.csv", "--overwrite")
    words = ["run", "run/pairs.parquet", "--columns=source,target,window", "--out=run", "--overwrite"]
    assert "is an input" in refused(*words, "--quiet")
    assert (contents(here), contents(here / "run")) == before


@contextmanager
def room_for(size):
    """Writes past this size fail, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("size", [0, 30_000, 150_000])
def test_on_a_full_disk_the_earlier_run_stays_whole_and_the_same_command_finishes_later(here, size):
    before, options = (
        contents(here / "run"),
        {"correctors": "ewma", "link_correctors": "none", "overwrite": True},
    )
    with room_for(size), pytest.raises(DriftsimError, match="cannot write"):
        replay("mail.csv", "run", "run", **options)
    assert contents(here / "run") == before
    assert "ewma" in replay("mail.csv", "run", "run", **options).correctors.index
    assert contents(here / "run").keys() == before.keys() - {"pairs.parquet"}
    assert not (here / "run" / REPLACEMENT).exists()
    assert Model.load("run").checksum == Model.load("mail.model").checksum


def test_a_batch_that_does_not_fit_on_the_disk_changes_nothing(here, events):
    later = events[events["time"] >= "2024-01-25"]
    with Deployment("mail.model", out="state") as live:
        with room_for(0), pytest.raises(DriftsimError, match="cannot write"):
            live.add(later)
        assert live.window.index == 24
        live.add(later)
    assert live.result().summary["events"]["accepted"] == len(later.query("source != target"))


def test_overwrite_clears_a_damaged_journal_and_stale_metrics(here, refused):
    assert main(["backfill", "run"]) == 0
    (here / "run/journal.sqlite").write_bytes(bytes(range(256)) * 40)
    assert "journal.sqlite is damaged" in refused(*run("run"))
    assert main(run("run", "--overwrite")) == 0
    assert not {"journal.sqlite", "metrics.om"} & contents(here / "run").keys()


@pytest.mark.parametrize("name", ["journal.sqlite", "records.log"])
def test_a_deployments_damaged_state_is_named(here, events, name):
    with Deployment("mail.model", out="state") as live:
        live.add(events)
    (path := here / "state" / name).write_bytes(path.read_bytes()[:9000])
    with pytest.raises(DriftsimError, match=rf"{name} is damaged.*--overwrite"):
        Deployment("mail.model", out="state")
    assert Result.load("state").summary["windows"] == 15
    (here / "state/summary.json").unlink()
    with Deployment("mail.model", out="state", overwrite=True) as live:
        assert live.window.index == 24
    assert Result.load("state").summary["windows"] == 0


@pytest.mark.parametrize(
    "name", ["marginals.npz", "windows.csv", "predictions.csv", "summary.json", "pairs.parquet"]
)
@pytest.mark.parametrize("damage", ["half", "rows", "empty", "noise", "gone"])
def test_a_damaged_result_gets_one_line_and_no_export(here, refused, name, damage):
    content = (path := here / "run" / name).read_bytes()
    half, rows = content[: len(content) // 2], b"".join(content.splitlines(keepends=True)[:-2])
    path.write_bytes({"half": half, "rows": rows, "noise": bytes(range(256))}.get(damage, b""))
    if damage == "gone":
        path.unlink()
    line = refused("backfill", "run")
    assert name in line or "no finished run" in line
    assert not (here / "run/metrics.om").exists()


def test_a_deployment_writes_again_a_table_that_a_spreadsheet_has_saved(here, events):
    with Deployment("mail.model", out="state") as live:
        live.add(events)
    before = (path := here / "state/windows.csv").read_bytes()
    path.write_bytes(before.replace(b"\n", b"\r\n"))
    Deployment("mail.model", out="state").close()
    assert path.read_bytes() == before


def test_escape_codes_never_reach_the_terminal(here, capsys, refused):
    shutil.copy("mail.csv", name := "\x1b[2Jmail\r.csv")
    assert main(["run", name, "--model=mail.model", "--out=\x1b]0;x\x07", *CHEAP]) == 0
    assert main(["inspect", name]) == 0
    shown = "".join(capsys.readouterr()) + refused("inspect", "no\x1b[31m\nfile")
    assert r"\x1b[2J" in shown and not set(shown) & set("\x1b\r\x07")


def test_ctrl_c_promises_a_resume_only_where_there_is_one(here, capsys, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(api, "prepare", interrupt)
    for words, resumes in ((["train", "mail.csv", "--out=new.model"], False), (run("new"), True)):
        assert main(words) == 130
        assert ("carries on" in capsys.readouterr().err) == resumes
