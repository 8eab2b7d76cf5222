"""A unit of work that carries its own files, so that a worker needs no shared disk."""

import hashlib
import json
import os
import pkgutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from driftsim.correctors.runtime.building import pieces
from driftsim.correctors.runtime.guard import fault_line
from driftsim.correctors.runtime.plugins import Spec
from driftsim.simulator.runs.fingerprint import PLUG_INS, SIDE_FILES
from driftsim.streams.datasets import DATASETS
from driftsim.streams.errors import DriftsimError

# The working directory, the import path and torch's thread count belong to the whole process.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class File:
    content: bytes
    digest: str


@dataclass(frozen=True, eq=False)
class Cell:
    label: str
    function: str
    """`module:function`. It is named, not imported, so that only workers load torch."""
    arguments: Mapping[str, Any]
    files: Mapping[str, File]
    """By the relative paths that the arguments use."""

    @property
    def key(self) -> str:
        """Changes with anything that could change the result."""
        digests = {name: file.digest for name, file in self.files.items()}
        described = json.dumps([version("driftsim"), self.function, self.arguments, digests], sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Outcome:
    result: Any = None
    failure: str | None = None


class Packer:
    """Finds the files that a run's options name, and reads each once."""

    def __init__(self, base: Path) -> None:
        self._base, self._read = base, dict[str, File]()

    def pack(self, options: Mapping[str, Any], extra: list[str]) -> tuple[dict[str, Any], dict[str, File]]:
        """The options with every path made relative, and the files at those paths and at `extra`."""
        files: dict[str, File] = {}

        def add(path: str) -> str:
            file = self._base / path
            name = Path(os.path.relpath(file, self._base)).as_posix()
            if file.is_dir() and (inside := [each for each in file.rglob("*") if each.is_file()]):
                for each in inside:
                    add(os.path.relpath(each, self._base))
                return name
            if name not in self._read:
                if not file.is_file():
                    raise DriftsimError(f"no such file: {file}")
                content = file.read_bytes()
                self._read[name] = File(content, hashlib.sha256(content).hexdigest())
            files[name] = self._read[name]
            return name

        def plug_in(piece: str) -> str:
            spec = Spec.parse(piece)
            return piece.replace(spec.place, add(spec.place), 1) if spec.file else piece

        def moved(name: str, value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [moved(name, item) for item in value]
            if name in PLUG_INS:
                return "+".join(map(plug_in, pieces(value)))
            if name == "data" and not (self._base / value).is_file() and _is_named(value):
                return value
            return add(value) if name in ("data", *SIDE_FILES) else value

        for path in extra:
            add(path)
        return {name: moved(name, value) for name, value in options.items()}, files


def _is_named(data: str) -> bool:
    return data.lower() in DATASETS or data.partition(":")[0] == "synthetic"


def work(cell: Cell, expected_version: str) -> Outcome:
    """What a worker does. A failure comes back as text: the client may lack the exception's class."""
    if version("driftsim") != expected_version:
        return Outcome(failure=f"the worker has driftsim {version('driftsim')}, not {expected_version}")
    with _ONE_AT_A_TIME:
        try:
            with _unpacked(cell.files):
                result = pkgutil.resolve_name(cell.function)(**cell.arguments)
            return Outcome(json.loads(json.dumps(result, allow_nan=False)))
        except DriftsimError as error:
            return Outcome(failure=str(error))
        except (Exception, SystemExit) as error:
            return Outcome(failure=fault_line(error))


@contextmanager
def _unpacked(files: Mapping[str, File]) -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="driftsim-") as scratch:
        root = Path(scratch).resolve()
        # Deep enough that a path which climbs with `..` stays inside.
        climbs = max((Path(name).parts.count("..") for name in files), default=0)
        folder = root.joinpath(*[root.name] * climbs)
        folder.mkdir(parents=True, exist_ok=True)
        for name, file in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(file.content)
        try:
            with chdir(folder):
                yield
        finally:
            # A worker outlives a sweep, and must not serve the next one this sweep's modules.
            sys.path[:] = [path for path in sys.path if not path.startswith(str(root))]
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(root)):
                    del sys.modules[name]
