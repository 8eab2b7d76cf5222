"""A study replaces only what a study wrote."""

import json

import pytest

from driftsim.simulator.cli import main

OPTIONS = ["--experiment", "classes", "--every", "1d", "--quiet"]
"""An experiment that is skipped, so that no cell runs."""


@pytest.fixture
def data(events, tmp_path):
    events.to_csv(tmp_path / "mail.csv", index=False)
    return str(tmp_path / "mail.csv")


def test_a_missing_file_is_refused_before_any_cell_runs(tmp_path, capsys):
    assert main(["study", str(tmp_path / "absent.csv"), "--out", str(tmp_path / "out")]) == 2
    assert "no such file" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["study.json", "study.html"])
def test_somebody_elses_file_is_not_replaced(data, tmp_path, capsys, name):
    (tmp_path / name).write_text('{"mine": 1}\n')
    assert main(["study", data, "--out", str(tmp_path), *OPTIONS]) == 2
    assert "did not write" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == '{"mine": 1}\n'


def test_an_input_is_not_replaced(events, tmp_path, capsys):
    events.to_json(tmp_path / "study.json", orient="records", date_format="iso")
    assert main(["study", str(tmp_path / "study.json"), "--out", str(tmp_path), *OPTIONS]) == 2
    assert "is an input" in capsys.readouterr().err


def test_a_folder_of_format_1_or_of_this_one_is_taken_again(data, tmp_path, capsys):
    old = {"format": 1, "version": "0.1.0", "data": "mail", "nodes": 16, "command": "driftsim study mail.csv"}
    (tmp_path / "study.json").write_text(json.dumps(old, indent=1))
    for _ in range(2):
        assert main(["study", data, "--out", str(tmp_path), *OPTIONS]) == 0
    assert "Skipped classes: it needs --labels" in capsys.readouterr().out
    assert json.loads((tmp_path / "study.json").read_text())["format"] == 2
