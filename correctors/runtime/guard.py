"""Point at the line of a user's code where a fault lies."""

import inspect
import sysconfig
import traceback
from pathlib import Path
from typing import Any

from driftsim.streams.errors import DriftsimError


def describe(error: BaseException) -> str:
    """The error on one line, with the deepest line of the user's own code that led to it."""
    here = Path(__file__).resolve().parents[1]
    ours = [here, *(here.parent / name for name in ("simulator", "models", "streams"))]
    libraries = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<frozen")]
    frames = [f for f in frames if not any(map(Path(f.filename).resolve().is_relative_to, ours))]
    # A plug-in installed as a package lies among the libraries, where its frame comes first.
    own = [f for f in frames if not any(map(Path(f.filename).resolve().is_relative_to, libraries))]
    where = "".join(f" ({Path(f.filename).name}, line {f.lineno})" for f in own[-1:] or frames[:1])
    kind = "" if isinstance(error, DriftsimError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split()) + where


def defined_at(method: Any) -> str:
    """Where a method begins, for a fault that lies in what it returned."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    return f" ({Path(code.co_filename).name}, line {code.co_firstlineno})" if code else ""
