"""The manual's code runs, and its links and options exist."""

import json
import re
import runpy
import shlex
import subprocess
import sys
import threading
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from driftsim.simulator import Deployment
from driftsim.simulator.cli import main, parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE
    )


def test_the_corrector_page_goes_from_an_empty_file_to_a_checked_and_scored_corrector(
    tmp_path, monkeypatch, capsys
):
    text = (ROOT / "docs/correctors.md").read_text()
    for name, code in re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(code)
    monkeypatch.chdir(tmp_path)
    check, score = (shlex.split(block)[1:] for block in blocks("correctors.md", "sh"))
    assert main(check) == 0
    subprocess.run([sys.executable, "-m", "pytest", "-q", "test_halfway.py"], check=True, capture_output=True)
    command, expected = blocks("correctors.md", "console")[0].splitlines()
    assert main(shlex.split(command)[2:]) == 1
    assert expected in capsys.readouterr().out
    assert main([*score, "--steps=50", "--lemd-steps=5"]) == 0
    assert re.search(r"^Halfway\(weight=0.8\) +0\.\d+", capsys.readouterr().out, re.MULTILINE)


def test_the_replay_pages_python_runs(capsys):
    exec(blocks("replay.md", "python")[0], {})
    assert "bound_ratio" in capsys.readouterr().out


def test_the_shipping_page_goes_from_a_run_to_a_service(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(blocks("shipping.md", "python")[0], {})
    assert "index=51" in capsys.readouterr().out
    direct = build_opener(ProxyHandler({}))
    with Deployment("mail-run", lateness="2h", out="state") as live:
        service = runpy.run_path(ROOT / "docs/examples/service.py")["server"](live, 0)
        threading.Thread(target=service.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{service.server_port}"
        events = [{"from": "ann", "to": "bob", "date": day} for day in ("2002-02-01", "2002-02-22 03:00")]
        assert json.load(direct.open(f"{url}/events", json.dumps(events).encode())) == {
            "window": 52,
            "late": 1,
        }
        assert json.load(direct.open(f"{url}/recommend?node=ann")) == live.recommend("ann", 5).to_dict(
            "records"
        )
        with pytest.raises(HTTPError, match="400"):
            direct.open(f"{url}/events", b'[["ann", "bob", "soon"]]')
        service.shutdown()
        service.server_close()


def test_the_tutorial_finds_the_planted_change_and_ships_the_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "docs/examples/payments.py")
    _, inspect, run, _, _, gate = (shlex.split(block)[1:] for block in blocks("tutorial.md", "sh"))
    assert main(inspect) == 0
    said = " ".join(capsys.readouterr().out.split())
    quoted = re.search(
        r"```\n(The stream changed.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    )[1]
    assert all(" ".join(part.split()) in said for part in quoted.split("..."))
    assert main([*run, "--nodes=4", "--steps=20", "--lemd-steps=10", "--corrector=auto"]) == 0
    exec(blocks("tutorial.md", "python")[0], {})
    assert "probability" in capsys.readouterr().out
    assert main(gate) == 3


def test_the_page_of_commands_is_current():
    written = runpy.run_path(ROOT / "docs/commands.py")["page"]()
    assert (ROOT / "docs/commands.md").read_text() == written, "run python docs/commands.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_commands_parse_and_its_links_lead_somewhere(page):
    text = page.read_text()
    for block in re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        for line in re.findall(r"(?:^|&& )driftsim ([^&#\n]*)", block.replace("\\\n", " "), re.MULTILINE):
            parser().parse_args(shlex.split(line))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_scripts_behind_the_figures_load():
    scripts = ", ".join(script.stem for script in (ROOT / "benchmarks").glob("*.py"))
    loaded = subprocess.run(
        [sys.executable, "-c", f"import {scripts}"], cwd=ROOT / "benchmarks", capture_output=True, text=True
    )
    assert loaded.returncode == 0, loaded.stderr
