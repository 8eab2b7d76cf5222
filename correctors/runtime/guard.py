"""The one guard round users' code, for correctors, predictors and generators alike."""

import inspect
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.arrays import Arrays
from driftsim.streams.errors import DriftsimError
from driftsim.streams.state import is_ours

NOT_FINITE = "Look for a division by zero, the logarithm of zero, or the mean of nothing."
UNCOPYABLE = "Open files, locks and connections on first use, or give the class a __deepcopy__ method."


class BadOutput(DriftsimError):
    """A plug-in returned something that cannot be used."""

    def __init__(self, fault: str, cure: str = "") -> None:
        super().__init__(fault)
        self.cure = cure


def as_numbers(output: Any, method: str) -> NDArray[np.float64]:
    """A copy of what a plug-in's method returned."""
    try:
        numbers = np.asarray(output)
        # Sums over an array of ids come out as objects, which are numbers all the same.
        numbers = np.array(numbers.tolist()) if numbers.dtype.hasobject else numbers
        return numbers.astype(np.float64, casting="same_kind")
    except RuntimeError as error:
        raise BadOutput(f"returned a {type(output).__name__} that numpy cannot read: {error}") from None
    except (TypeError, ValueError):
        raise BadOutput(
            f"returned {type(output).__name__}, not an array of numbers",
            f"End every path through {method} by returning a numpy array or a list of numbers.",
        ) from None


@contextmanager
def returned_by(method: Any) -> Iterator[None]:
    """A fault in an output has no line of its own, so point at the method that returned it."""
    try:
        yield
    except BadOutput as error:
        raise BadOutput(f"{error}{defined_at(method)}", error.cure) from None


@contextmanager
def blaming(what: str, cure: str = "") -> Iterator[None]:
    """Raise a fault in a user's code as one line that opens with `what`. `sys.exit` is such a fault."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise DriftsimError(f"{what}: {fault_line(error)}{cure and f'. {cure}'}") from error


class Guarded:
    """A plug-in whose faults stop it and nothing else, and whose state goes into checkpoints if it can."""

    def __init__(self, plug_in: Any) -> None:
        self.plug_in = plug_in
        self.failure: str | None = None
        self.cure = ""
        """What the failure's kind suggests, if anything."""
        self.foreign = not is_ours(plug_in)
        """A checkpoint holds all of a built-in plug-in, and of any other only what `state()` gives."""
        self.offers_state = self.foreign and all(
            callable(getattr(plug_in, m, 0)) for m in ("state", "restore")
        )
        self._index = 0
        self._state: Arrays = {}

    @contextmanager
    def guard(self, index: int, doing: str) -> Iterator[None]:
        self._index = index
        try:
            with blaming(f"window {index}, in {doing}"):
                yield
        except DriftsimError as error:
            self.failure, self.cure = str(error), cure_for(error.__cause__)

    def before_save(self) -> None:
        if self.offers_state and not self.failure:
            with self.guard(self._index, "state"):
                state = {str(name): np.array(value) for name, value in self.plug_in.state().items()}
                if any(value.dtype.hasobject for value in state.values()):
                    raise BadOutput(
                        f"returned something other than plain arrays{defined_at(self.plug_in.state)}",
                        "Return a dict whose values are numbers, text or arrays of them.",
                    )
                self._state = state

    def after_restore(self) -> None:
        if self.offers_state and not self.failure:
            with self.guard(self._index, "restore"):
                self.plug_in.restore(self._state)


def fault_line(error: BaseException) -> str:
    """The error on one line, with the deepest line of the user's own code that led to it."""
    here = Path(__file__).resolve().parents[1]
    ours = [here, *(here.parent / name for name in ("simulator", "models", "streams"))]
    libraries = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<frozen")]
    frames = [f for f in frames if not any(map(Path(f.filename).resolve().is_relative_to, ours))]
    # A plug-in installed as a package lies among the libraries, where its frame comes first.
    own = [f for f in frames if not any(map(Path(f.filename).resolve().is_relative_to, libraries))]
    where = "".join(f" ({Path(f.filename).name}, line {f.lineno})" for f in own[-1:] or frames[:1])
    if isinstance(error, SystemExit):
        return f"SystemExit: it called sys.exit({error.code!r}){where}"
    kind = "" if isinstance(error, DriftsimError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split()) + where


def cure_for(error: BaseException | None) -> str:
    if isinstance(error, BadOutput):
        return error.cure
    if isinstance(error, SystemExit):
        return "A plug-in must not end the program. Return a value, or raise an error."
    return NOT_FINITE if isinstance(error, ArithmeticError) else ""


def defined_at(method: Any) -> str:
    """Where a method begins, for a fault that lies in what it returned."""
    code = getattr(inspect.unwrap(method), "__code__", None)
    return f" ({Path(code.co_filename).name}, line {code.co_firstlineno})" if code else ""
