"""Run a plug-in as if in a new process, so that it neither meets nor leaves shared state."""

import copy
import inspect
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from driftsim.correctors.runtime.plugins import copy_of

MUTABLE = (list, dict, set, deque, np.ndarray, np.random.Generator)


def _places(roots: list[Any]) -> tuple[list[type], list[Any], list[tuple[dict, str]]]:
    """The classes and functions behind `roots`, and the globals that they name."""
    classes, functions, names, queue, seen = [], [], [], list(roots), set()
    while queue:
        item = queue.pop()
        if id(item) in seen or not callable(item) or item is object:
            continue
        seen.add(id(item))
        if inspect.isclass(item):
            classes.append(item)
            queue += [*item.__bases__, *(getattr(v, "__func__", v) for v in vars(item).values())]
        elif inspect.isfunction(inner := inspect.unwrap(item)):
            functions.append(item)
            used = [name for name in inner.__code__.co_names if name in inner.__globals__]
            names += [(inner.__globals__, name) for name in used]
            near = (inner.__globals__[name] for name in used)
            queue += [value for value in near if getattr(value, "__module__", None) == inner.__module__]
    return classes, functions, names


def _fresh(value: Any, memo: dict[int, Any]) -> Any:
    plain_object = hasattr(value, "__dict__") and not (callable(value) or inspect.ismodule(value))
    if isinstance(value, MUTABLE) or (plain_object and not hasattr(value, "__get__")):
        # What cannot be copied, such as an open file, stays shared.
        with suppress(Exception):
            return copy.deepcopy(value, memo)
    return value


class Isolation:
    """Class attributes, globals, default arguments and caches start as they were, and are put back after."""

    def __init__(self, roots: list[Any]) -> None:
        self._classes, self._functions, self._globals = _places(roots)

    @contextmanager
    def __call__(self) -> Iterator[None]:
        memo: dict[int, Any] = {}
        attributes = [(kind, _own(kind)) for kind in self._classes]
        values = [(space, name, space[name]) for space, name in self._globals]
        defaults = [(function, function.__defaults__) for function in map(inspect.unwrap, self._functions)]
        for kind, own in attributes:
            for name, value in own.items():
                if (fresh := _fresh(value, memo)) is not value:
                    setattr(kind, name, fresh)
        for space, name, value in values:
            space[name] = _fresh(value, memo)
        for function, given in defaults:
            function.__defaults__ = given and tuple(_fresh(value, memo) for value in given)
        for function in self._functions:
            getattr(function, "cache_clear", lambda: None)()
        try:
            yield
        finally:
            for kind, own in attributes:
                for name, value in _own(kind).items():
                    if name not in own:
                        delattr(kind, name)
                    elif value is not own[name]:
                        setattr(kind, name, own[name])
            for space, name, value in values:
                space[name] = value
            for function, given in defaults:
                function.__defaults__ = given


def _own(kind: type) -> dict[str, Any]:
    return {name: value for name, value in vars(kind).items() if not name.startswith("__")}


def behind(make: Any) -> Any:
    """The class or function behind a maker, which for a copied object is that object's class."""
    while isinstance(make, partial):
        make = type(make.args[0]) if make.func is copy_of else make.func
    return make
