"""Write the deployment files out of an installed driftsim."""

import json
import shutil
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from driftsim.streams.errors import DriftsimError

PACKAGES = ("simulator", "correctors", "models", "streams", "deploy")
# A checkout has its own. An installation keeps only the metadata, from which this one is filled in.
PYPROJECT = """\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "driftsim"
version = "{version}"
dependencies = {dependencies}
scripts.driftsim = "{script}"

[tool.setuptools]
packages = {packages}
package-dir = {{ driftsim = "." }}
package-data = {{ "*" = ["**/*"] }}
"""


def write_stack(folder: Path) -> None:
    """The image is built from `folder/source`, a copy of this very driftsim, laid out as a checkout."""
    if folder.exists() and any(folder.iterdir()):
        raise DriftsimError(f"{folder} is not empty: choose a new folder")
    homes = {name: Path(str(files(f"driftsim.{name}"))).resolve() for name in PACKAGES}
    if any(folder.resolve().is_relative_to(home) for home in homes.values()):
        raise DriftsimError(f"{folder} is inside driftsim itself: choose a folder elsewhere")
    code = shutil.ignore_patterns("*.py", "py.typed", "__pycache__", "Dockerfile*", ".env")
    shutil.copytree(homes["deploy"], folder, ignore=code, dirs_exist_ok=True)
    for name, home in homes.items():
        shutil.copytree(home, folder / "source" / name, ignore=shutil.ignore_patterns("__pycache__", ".env"))
    installed = distribution("driftsim")
    pyproject = PYPROJECT.format(
        version=installed.version,
        dependencies=json.dumps([line for line in installed.requires or () if "extra ==" not in line]),
        script=installed.entry_points["driftsim"].value,
        packages=json.dumps([f"driftsim.{name}" for name in PACKAGES]),
    )
    (folder / "source" / "pyproject.toml").write_text(pyproject, encoding="utf-8")
    (folder / ".env").write_text("DRIFTSIM_SOURCE=./source\n", encoding="utf-8")
