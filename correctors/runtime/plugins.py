"""Load users' classes from a spec such as `FILE.py:Class(k=3)`."""

import ast
import copy
import hashlib
import importlib.machinery
import importlib.util
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from driftsim.correctors.runtime.guard import UNCOPYABLE, blaming, fault_line
from driftsim.streams.errors import DriftsimError

SPEC = re.compile(r"(?P<target>.+\.py:\w+|[^()]+)(?P<settings>\(.*\))?", re.DOTALL)


@dataclass(frozen=True)
class Spec:
    """`NAME`, `FILE.py:Class` or `module:Class`, each with optional `(key=value, ...)`."""

    place: str
    name: str
    settings: Mapping[str, Any]

    @classmethod
    def parse(cls, text: str) -> "Spec":
        match = SPEC.fullmatch(text.strip())
        if not match:
            raise DriftsimError(
                f"cannot read {text!r}: write NAME or FILE.py:Class, then any (key=value, ...)"
            )
        place, _, name = match["target"].rpartition(":")
        return cls(place, name.strip(), _settings(match["settings"] or "()"))

    @property
    def label(self) -> str:
        settings = ",".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.name}({settings})" if settings else self.name

    @property
    def file(self) -> Path | None:
        return Path(self.place) if self.place.endswith(".py") else None

    def resolve(self) -> Any:
        if not self.place:
            raise DriftsimError(f"cannot load {self.name!r}: write FILE.py:Class")
        if self.file and not self.file.is_file():
            raise DriftsimError(f"no such file: {self.file}")
        with blaming(f"cannot load {self.place}"):
            module = _import_file(self.file) if self.file else pkgutil.resolve_name(self.place)
        if not hasattr(module, self.name):
            own = [k for k, v in vars(module).items() if getattr(v, "__module__", None) == module.__name__]
            raise DriftsimError(
                f"{self.place} has no {self.name!r}; it defines: {', '.join(own) or 'nothing'}"
            )
        return getattr(module, self.name)


def _settings(text: str) -> dict[str, Any]:
    """Python literals by keyword. A bare word is text. Nothing is evaluated."""
    try:
        call = ast.parse("f" + text, mode="eval").body
        if not isinstance(call, ast.Call) or call.args or not isinstance(call.func, ast.Name):
            raise ValueError(text)
        return {
            str(word.arg): word.value.id if isinstance(word.value, ast.Name) else ast.literal_eval(word.value)
            for word in call.keywords
        }
    except (SyntaxError, ValueError):
        raise DriftsimError(f"cannot read the settings {text}: write (key=value, ...)") from None


def _import_file(path: Path) -> ModuleType:
    """Run a file afresh under a private name, so that a user's `models.py` collides with nothing."""
    path = path.resolve()
    name = f"_driftsim_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader))
    module.__file__ = str(path)
    sys.modules[name] = module
    # Last on the path: the file can import its neighbours, and they cannot shadow installed packages.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except SystemExit as error:
        cure = 'Put what should only run as a script under `if __name__ == "__main__":`'
        raise DriftsimError(f"{fault_line(error)}. {cure}") from None
    return module


def load_object(spec: Any) -> Callable[[], Any]:
    """A maker of fresh objects from a spec, a class or an object.

    An object is copied: one that went through a replay would bring the future into the next.
    """
    if isinstance(spec, str):
        parsed = Spec.parse(spec)
        return partial(load_object(parsed.resolve()), **parsed.settings)
    if inspect.isclass(spec) or inspect.isfunction(spec) or isinstance(spec, partial):
        return spec
    return partial(copy_of, spec)


def copy_of(original: Any) -> Any:
    cure = f"Pass the class, or a function that makes the object, instead. {UNCOPYABLE}"
    with blaming("each run works on a copy of the object, and copying it failed", cure):
        return copy.deepcopy(original)


def label_of(spec: Any) -> str:
    """The name under which a spec, a class or an object is reported."""
    if isinstance(spec, str):
        return Spec.parse(spec).label
    return getattr(spec, "__name__", type(spec).__name__)


def build(make: Callable[[], Any], name: str) -> Any:
    with blaming(f"cannot create {name}"):
        return make()
