"""From what a user asked for to named, fresh correctors."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from driftsim.correctors.contract import Corrector
from driftsim.correctors.runtime.names import BUILT_IN, registered
from driftsim.correctors.runtime.plugins import Spec, build, label_of, load_object
from driftsim.streams.errors import DriftsimError


class Stack(tuple[Corrector, ...]):
    """One corrector, or one that adapts the model and one that aims it."""

    remake: Callable[[], Corrector]
    """Makes a fresh one like the last."""


CorrectorSet = dict[str, tuple[Corrector, ...]]

STACK = re.compile(r"((?:.+?\.py:)?\w+(?:\([^()]*\))?)\+([^/\\]+|.+\.py:.+)")
# These would collide with the other arrays in marginals.npz, or with a yardstick.
RESERVED = ("index", "observed", "forecast", "none", "oracle")
LONGEST_NAME = 500


def maker(spec: Any) -> Callable[[], Any]:
    """Like `load_object`, for which a bare word is a registered corrector's name."""
    if not isinstance(spec, str) or (parsed := Spec.parse(spec)).place:
        return load_object(spec)
    known = BUILT_IN if parsed.name in BUILT_IN else registered()
    if parsed.name not in known:
        raise DriftsimError(
            f"unknown corrector {parsed.name!r}: choose from {', '.join(known)}, or give FILE.py:Class"
        )
    place, _, name = known[parsed.name].partition(":")
    return partial(replace(parsed, place=place, name=name).resolve(), **parsed.settings)


def create(spec: Any, name: str | None = None) -> Corrector:
    name = name or label_of(spec)
    corrector = build(maker(spec), name)
    if not isinstance(corrector, Corrector):
        raise DriftsimError(f"{name} is not a subclass of driftsim.correctors.Corrector")
    return corrector


def pieces(spec: Any) -> tuple[Any, ...]:
    """`A+B` is the generator that A adapts, aimed by B."""
    match = STACK.fullmatch(spec) if isinstance(spec, str) else None
    return (
        match.groups()
        if match and (".py:" in match[1] or ".py:" not in spec or _named(match[1]))
        else (spec,)
    )


def _named(spec: str) -> bool:
    return Spec.parse(spec).name in registered()


def build_correctors(specs: Iterable[Any] | Mapping[str, Any]) -> CorrectorSet:
    """`none`, the correctors asked for, then `oracle`. A spec that stands in two stacks is built once."""
    made: dict[Any, tuple[Corrector, Callable[[], Corrector]]] = {}
    chosen: CorrectorSet = {"none": (create("none"),)}
    asked = specs.items() if isinstance(specs, Mapping) else [(None, spec) for spec in specs]
    for name, spec in asked:
        parts = []
        for piece in pieces(spec):
            key = piece if isinstance(piece, str) else len(made)
            if key not in made:
                make = partial(create, maker(piece), label_of(piece))
                made[key] = make(), make
            parts.append(made[key][0])
        if len(parts) == 2 and (not hasattr(parts[0], "adapt") or hasattr(parts[1], "adapt")):
            raise DriftsimError(
                f"in {spec}, the first corrector must adapt the generator and the second only aim it"
            )
        stack = Stack(parts)
        stack.remake = made[key][1]
        if name is None and (spec in ("none", "oracle") or stack in chosen.values()):
            continue
        chosen[_free("+".join(map(label_of, pieces(spec))) if name is None else name, chosen)] = stack
    return chosen | {"oracle": (create("oracle"),)}


def _free(name: Any, taken: CorrectorSet) -> str:
    if not isinstance(name, str) or len(name) > LONGEST_NAME:
        raise DriftsimError(
            f"a corrector's name must be text of at most {LONGEST_NAME} characters, not {name!r:.60}"
        )
    if name == "<lambda>":
        name = "lambda"
    # A name that opens with a letter cannot be taken for a formula by a spreadsheet.
    if not re.match(r"\w", name) or not name.isprintable():
        raise DriftsimError(
            f"a corrector's name must be printable and begin with a letter or digit, not {name!r}"
        )
    candidates = (name if count == 1 else f"{name}-{count}" for count in range(1, len(taken) + 3))
    return next(free for free in candidates if free not in taken and free not in RESERVED)
