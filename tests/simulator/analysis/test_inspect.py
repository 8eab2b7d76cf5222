import io
import json
import subprocess
import sys

import pytest

from driftsim.simulator import inspect, replay
from driftsim.simulator.cli import main

LOADED = """
import sys
from driftsim.simulator.cli import main
try:
    main(sys.argv[1:])
finally:
    print(*[name for name in ("pandas", "torch") if name in sys.modules], sep=",")
"""


@pytest.mark.parametrize(
    ("words", "banned"), [(["--help"], {"pandas", "torch"}), (["inspect", "synthetic"], {"torch"})]
)
def test_light_commands_leave_heavy_libraries_alone(words, banned):
    output = subprocess.run(
        [sys.executable, "-c", LOADED, *words], capture_output=True, text=True, check=True
    )
    assert not banned & set(output.stdout.splitlines()[-1].split(","))


def test_inspect_finds_the_season_and_says_where_its_floor_comes_from(capsys):
    assert main(["inspect", "synthetic:seasonal"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "Season: 7 windows" in text
    assert "from the stream alone" in text


def test_sampling_noise_alone_looks_mean_reverting():
    found = inspect("synthetic:stationary")
    assert found["increments"]["autocorrelation"] == pytest.approx(-0.5, abs=0.08)
    assert not found["increments"]["extrapolation_wins"]
    assert found["bound"]["noise_share"] > 0.6
    assert (found["season"], len(found["slots"])) == (None, 136)


def test_a_tiny_file_gets_its_counts_and_no_floor(tmp_path, capsys):
    (tmp_path / "tiny.csv").write_text("source,target,time\na,b,1\nb,c,2\nc,c,2\n")
    assert main(["inspect", str(tmp_path / "tiny.csv"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["events"], found["nodes"], found["skipped"], found["bound"]) == (
        2,
        3,
        {"self-loop": 1},
        None,
    )


def test_a_name_that_the_output_cannot_spell_is_escaped(events, tmp_path, monkeypatch):
    events.to_csv(tmp_path / "数据.csv", index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["inspect", str(tmp_path / "数据.csv")]) == 0
    assert sys.stdout.buffer.getvalue().startswith(rb"\u6570\u636e.csv: ")


def test_inspect_gives_the_answer_of_a_run_and_can_gate_on_it(events, quick, small_model, tmp_path):
    found = inspect(events, every=quick["every"], split=quick["split"])
    summary = replay(events, model=small_model, correctors="none").summary
    assert (found["change"], found["alarms"]) == (summary["change"], summary["alarms"])
    assert found["verdict"][0] == summary["verdict"][0]
    events.to_csv(file := tmp_path / "mail.csv", index=False)
    words = ["inspect", str(file), "--every", "1d", "--fail-if", "changed"]
    assert (main([*words, "--split", quick["split"]]), main([*words, "--end", quick["split"]])) == (3, 0)
