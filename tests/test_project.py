"""The shape of the tree, and what a user gets by installing it."""

import ast
import doctest
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["simulator", "correctors", "models", "streams", "deploy"]
SOURCES = [path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]


def imported(path):
    for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down_the_layers():
    ours = [(path, name) for path in SOURCES for name in imported(path) if name.startswith("driftsim.")]
    assert ours
    assert not [
        (path, name) for path, name in ours if LAYERS.index(name.split(".")[1]) < LAYERS.index(path.parts[0])
    ]


@pytest.mark.parametrize("path", [path for path in SOURCES if b">>>" in (ROOT / path).read_bytes()], ids=str)
def test_docstring_examples_run(path):
    name = ".".join(["driftsim", *path.with_suffix("").parts]).removesuffix(".__init__")
    assert doctest.testmod(import_module(name)).failed == 0


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_runs_beside_a_users_own_models_py(way, tmp_path, program):
    copy, site, home = tmp_path / "copy", tmp_path / "site", tmp_path / "home"
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, copy / layer, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if way == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--no-isolation", copy)
        (package,) = (copy / "dist").iterdir()
    else:
        git = [program("git"), "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for words in (["init"], ["add", "."], ["commit", "-m", "copy"]):
            call(*git, *words)
        package = f"git+{copy.as_uri()}"
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        package,
    )
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {"bin", "driftsim"}
    for layer in LAYERS:
        files = [
            {p.relative_to(top) for p in top.rglob("*") if "__pycache__" not in p.parts}
            for top in (copy / layer, site / "driftsim" / layer)
        ]
        assert files[0] == files[1]

    home.mkdir()
    (home / "models.py").write_text(
        "from driftsim.correctors.ewma import Ewma as Mine\n"
        "import driftsim.models as ours\nprint(ours.__file__)"
    )
    # Without site, the checkout's editable hook is not loaded, and only the dependencies are on the path.
    path = os.pathsep.join([str(home), str(site), sysconfig.get_path("purelib")])
    words = [
        "run",
        "collegemsg",
        "--every=1w",
        "--split=2004-07-01",
        "--steps=5",
        "--lemd-steps=5",
        "--corrector=models.py:Mine",
    ]
    output = call(
        sys.executable, "-S", site / "bin/driftsim", *words, cwd=home, env=os.environ | {"PYTHONPATH": path}
    )
    assert str(site) in output
    assert "Mine" in (home / "runs/collegemsg/report.html").read_text()
