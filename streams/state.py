"""The state of a tree of objects as JSON and arrays, for checkpoints. Loading one runs no stored code."""

import array
from collections import Counter, deque
from collections.abc import Iterator
from fractions import Fraction
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from driftsim.streams import archive
from driftsim.streams.arrays import Arrays, sealed

PLAIN = {type(None), bool, int, float, str}
SEQUENCES: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (dict, Counter)}
SPARSE = ("csr_array", "csc_array")


def is_ours(value: Any) -> bool:
    """Whether a checkpoint holds this object's attributes. A class opts out with `opaque = True`."""
    return type(value).__module__.startswith("driftsim.") and not getattr(type(value), "opaque", False)


class State:
    """Saves what `root` has become since it was built, and restores that into another that is built alike.

    What exists at the start is known by its path, and is restored in place. Frozen dataclasses and other
    people's objects that exist then are constants, and are not stored; of a torch module the weights are.
    A class may name rebuildable attributes in `caches`, which are restored as None, and may have the
    methods `before_save` and `after_restore`. Class and attribute names are part of the stored format.
    """

    def __init__(self, root: Any) -> None:
        self.root, self.known = root, dict(_walk(root, "", set()))

    def instances(self, kind: type) -> list[Any]:
        return [value for value in self.known.values() if isinstance(value, kind)]

    def save(self) -> bytes:
        writer = _Writer(self.known)
        return archive.dumps({"root": writer.write(self.root)}, writer.arrays)

    def restore(self, stored: bytes) -> None:
        header, arrays = archive.loads(stored)
        _Reader(self.known, arrays).read(header["root"])


def _is_torch(value: Any, name: str) -> bool:
    """Without importing torch, which takes a second that `check` need not spend."""
    return any(kind.__name__ == name and kind.__module__[:5] == "torch" for kind in type(value).__mro__)


def _changes(value: Any) -> bool:
    """Whether an object that exists from the start has attributes to store."""
    frozen = getattr(getattr(value, "__dataclass_params__", None), "frozen", False)
    return is_ours(value) and not frozen and not _is_torch(value, "Module")


def _attributes(value: Any) -> dict[str, Any]:
    return vars(value) | dict.fromkeys(getattr(value, "caches", ()))


def _is_data(value: Any) -> bool:
    return (
        type(value) in PLAIN
        or isinstance(
            value, np.ndarray | np.generic | np.random.Generator | array.array | pd.Index | Fraction
        )
        or type(value).__name__ in SPARSE
        or _is_torch(value, "Tensor")
    )


def _walk(value: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if _is_data(value) or id(value) in seen:
        return
    children: Any = ()
    if type(value) in SEQUENCES.values():
        children = enumerate(value)
    elif type(value) in MAPPINGS.values():
        children = enumerate(value.values())
    else:
        seen.add(id(value))
        yield path, value
        children = _attributes(value).items() if _changes(value) else ()
    for name, child in children:
        yield from _walk(child, f"{path}/{name}", seen)


class _Writer:
    def __init__(self, known: dict[str, Any]) -> None:
        self.arrays: Arrays = {}
        self._paths = {id(value): path for path, value in known.items()}
        # The values are held so that no id is used twice.
        self._written: dict[int, tuple[int, Any]] = {}

    def write(self, value: Any) -> Any:
        """A plain value, or [number, kind, content...], or [number] for what has been written before."""
        if type(value) in PLAIN:
            return value
        if id(value) in self._written:
            return [self._written[id(value)][0]]
        number = len(self._written)
        self._written[id(value)] = number, value
        return [number, *self._content(value, str(number))]

    def _items(self, values: Any) -> list[Any]:
        values = list(values)
        return values if set(map(type, values)) <= PLAIN else list(map(self.write, values))

    def _content(self, value: Any, key: str) -> tuple[Any, ...]:
        kind, path = type(value), self._paths.get(id(value))
        if path is not None and not _changes(value):
            weights = dict(value.state_dict()) if _is_torch(value, "Module") else None
            return "constant", path, self.write(weights)
        if kind in SEQUENCES.values():
            return kind.__name__, self._items(value), getattr(value, "maxlen", None)
        if kind in MAPPINGS.values():
            return kind.__name__, self._items(value), self._items(value.values())
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            return "objects", self._items(value.ravel().tolist()), value.shape
        if isinstance(value, np.ndarray | np.generic):
            self.arrays[key] = np.asarray(value)
            return "scalar" if isinstance(value, np.generic) else "array", value.flags.writeable
        if _is_torch(value, "Tensor"):
            plain = value.float() if "bfloat" in str(value.dtype) else value
            return "tensor", self.write(plain.detach().cpu().numpy()), str(value.device)
        if kind is array.array:
            return "numbers", self.write(np.array(value)), value.typecode
        if isinstance(value, pd.Index):
            return "index", self.write(value.to_numpy())
        if kind.__name__ in SPARSE:
            return "sparse", self.write((value.data, value.indices, value.indptr)), value.shape, kind.__name__
        if kind is Fraction:
            return "fraction", str(value)
        if kind is np.random.Generator:
            return "random", value.bit_generator.state
        if not is_ours(value) or _is_torch(value, "Module"):
            raise TypeError(
                f"a checkpoint cannot hold this {kind.__name__}, which did not exist at the start"
            )
        if hasattr(value, "before_save"):
            value.before_save()
        attributes = {name: self.write(item) for name, item in _attributes(value).items()}
        return "object", path, kind.__module__, kind.__name__, attributes


class _Reader:
    def __init__(self, known: dict[str, Any], arrays: Arrays) -> None:
        self._known, self._arrays = known, arrays
        self._read: dict[int, Any] = {}

    def read(self, node: Any) -> Any:
        if type(node) is not list:
            return node
        number, *content = node
        if content:
            self._read[number] = self._build(number, *content)
        return self._read[number]

    def _items(self, nodes: list[Any]) -> list[Any]:
        return list(map(self.read, nodes)) if list in set(map(type, nodes)) else nodes

    def _build(self, number: int, kind: str, first: Any, *rest: Any) -> Any:
        if kind in SEQUENCES:
            return (
                deque(self._items(first), *rest) if kind == "deque" else SEQUENCES[kind](self._items(first))
            )
        if kind in MAPPINGS:
            return MAPPINGS[kind](dict(zip(self._items(first), self._items(rest[0]), strict=True)))
        match kind:
            case "object":
                return self._object(number, first, *rest)
            case "constant":
                if weights := self.read(rest[0]):
                    self._known[first].load_state_dict(weights)
                return self._known[first]
            case "array":
                return self._arrays[str(number)] if first else sealed(self._arrays[str(number)])
            case "scalar":
                return self._arrays[str(number)][()]
            case "objects":
                return np.fromiter(self._items(first), object, len(first)).reshape(rest[0])
            case "tensor":
                return import_module("torch").tensor(self.read(first), device=rest[0])
            case "numbers":
                return array.array(rest[0], self.read(first).tobytes())
            case "index":
                values = self.read(first)
                return pd.Index(values, dtype=values.dtype)
            case "sparse" if rest[1] in SPARSE:
                return getattr(import_module("scipy.sparse"), rest[1])(self.read(first), shape=tuple(rest[0]))
            case "fraction":
                return Fraction(first)
            case "random":
                rng = np.random.default_rng()
                rng.bit_generator.state = first
                return rng
        raise ValueError(f"unknown kind of state: {kind}")

    def _object(self, number: int, path: str | None, module: str, name: str, attributes: dict) -> Any:
        kind: Any = getattr(import_module(module), name) if module.startswith("driftsim.") else object
        value = object.__new__(kind) if path is None else self._known[path]
        if not is_ours(value):
            raise ValueError(f"{module}.{name} has no place in a checkpoint")
        self._read[number] = value
        restored = {attribute: self.read(node) for attribute, node in attributes.items()}
        vars(value).clear()
        vars(value).update(restored)
        if hasattr(value, "after_restore"):
            value.after_restore()
        return value
