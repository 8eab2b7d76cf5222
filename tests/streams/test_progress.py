import sys

from tqdm import tqdm

from driftsim.streams import progress


def test_a_log_gets_whole_lines_and_no_cursor_moves(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    with progress.progress_bar(None, "beside", None, True) as beside:
        for _ in progress.progress_bar(range(2), "replay", 2, True):
            beside.update()
        tqdm.write("a note", sys.stderr)
    lines = capsys.readouterr().err.split("\n")
    assert set(lines) == {"beside: 1", "replay: 1 of 2", "beside: 2", "replay: 2 of 2", "a note", ""}


def test_quick_work_leaves_nothing_in_a_log(capsys):
    assert list(progress.progress_bar(range(3), "replay", 3, True)) == [0, 1, 2]
    assert capsys.readouterr().err == ""
