"""What the properties need of the plug-in under test, whichever kind it is."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from driftsim.correctors.runtime.check_settings import CheckSettings
from driftsim.correctors.runtime.guard import Guarded
from driftsim.correctors.runtime.isolation import Isolation, behind
from driftsim.correctors.runtime.plugins import build
from driftsim.correctors.testing.strategies import Stream


@dataclass(frozen=True, eq=False)
class Answer:
    """What a plug-in gave for one window."""

    values: NDArray[np.float64]
    name: Callable[[int], str]
    """The words for one of the values, by its position."""


Answers = dict[int, Answer]


class Broke(Exception):
    """The plug-in raised, or returned something that cannot be used."""

    def __init__(self, part: Guarded) -> None:
        super().__init__(part.failure)
        self.cure = part.cure


class Run(ABC):
    """A fresh plug-in, driven as the engine drives it. A window is an observation, or a snapshot."""

    root: Any
    """What a checkpoint would hold."""

    @abstractmethod
    def teach(self, windows: Sequence[Any]) -> None:
        """Go through windows as a resumed run does."""

    @abstractmethod
    def play(self, windows: Sequence[Any], asks: int = 1) -> Answers:
        """Ask `asks` times before each window, and at least once before the last."""


class Subject(ABC):
    """A name, a spec, a class, an object, or a factory that is handed the whole stream."""

    kind: ClassVar[str]
    other_asks: ClassVar[tuple[int, ...]]
    """How often, other than once, a window may be asked about."""
    legend: ClassVar[str]
    random_cure: ClassVar[str]
    slow = False

    def __init__(self, name: str, makers: list[Any], settings: CheckSettings) -> None:
        self.name, self.settings, self._makers = name, settings, makers
        self.is_factory = any(map(wants_stream, makers))
        self.isolated = Isolation(list(map(behind, makers)))

    def made(self, stream: Stream) -> list[Any]:
        return [make_for(stream, make, self.name) for make in self._makers]

    def alone(self, stream: Stream, count: int | None = None, asks: int = 1) -> Answers:
        """The answers of a fresh plug-in, untouched by any earlier one, over the first windows."""
        with self.isolated():
            return self.start(stream).play(self.windows(stream)[:count], asks)

    def cases(self, stream: Stream) -> dict[str, Sequence[Any]]:
        """Other forms of the stream that the plug-in must get through, by name."""
        return {}

    @abstractmethod
    def start(self, stream: Stream) -> Run: ...

    @abstractmethod
    def windows(self, stream: Stream) -> Sequence[Any]: ...

    @abstractmethod
    def arrays(self, window: Any) -> list[NDArray]:
        """Those that the plug-in is handed."""

    @abstractmethod
    def spell(self, stream: Stream) -> str: ...


def make_for(stream: Stream, make: Any, name: str) -> Any:
    return build(partial(make, stream) if wants_stream(make) else make, name)


def wants_stream(make: Any) -> bool:
    try:
        needed = [p for p in inspect.signature(make).parameters.values() if p.default is p.empty]
    except ValueError:
        # Classes written in C have no signature, and settings that do not fit show when it is called.
        return False
    needed = [p for p in needed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    # A class with a required setting is not a factory, unless it calls that setting the stream.
    return len(needed) == 1 and (not inspect.isclass(behind(make)) or needed[0].name == "stream")
