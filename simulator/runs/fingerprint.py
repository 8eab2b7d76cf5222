"""A digest of everything that shapes a run's figures, so that only the same run resumes it."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from driftsim.correctors.runtime.building import pieces
from driftsim.correctors.runtime.plugins import Spec, label_of
from driftsim.simulator.settings import GROUPS, UNRECORDED, Settings

if TYPE_CHECKING:
    from driftsim.simulator.runs.model import Model

PLUG_INS = ("correctors", "link_correctors", "generator", "predictor")
SIDE_FILES = ("covariates", "labels", "node_features", "segments")


def fingerprint(
    settings: Settings, stream: Sequence[Any], model: "Model | None", details: Sequence[Any]
) -> str:
    """Two digests: of what format 1 knew a run by, and of the `details` that it did not use."""
    whole = [*map(_sha, stream), model.checksum if model else _sha(b""), *map(_sha, _parts(settings))]
    return f"{hashlib.sha256(b''.join(whole)).hexdigest()}:{digest(*details)}"


def digest(*parts: Any) -> str:
    """Of text, bytes and arrays."""
    return hashlib.sha256(b"".join(map(_sha, parts))).hexdigest()


def input_files(settings: Settings) -> list[Path]:
    """The plug-ins' files and the side files."""
    items = ((name, item) for name, value in settings.given.items() for item in _items(value))
    return [file for name, item in items for file in _files(name, item)]


def _sha(part: Any) -> bytes:
    if isinstance(part, np.ndarray):
        part = "\n".join(part) if part.dtype.hasobject else np.ascontiguousarray(part).ravel().data
    return hashlib.sha256(part.encode(errors="replace") if isinstance(part, str) else part).digest()


def _parts(settings: Settings) -> Iterator[str | bytes]:
    """Defaults are left out, so that a run resumes under a version that has more settings."""
    for group in (getattr(settings, name) for name in GROUPS if name not in UNRECORDED):
        for spec in sorted(fields(group), key=lambda spec: spec.name):
            value = getattr(group, spec.name)
            if type(value) is type(spec.default) and value == spec.default:
                continue
            yield spec.name
            if isinstance(value, Mapping):
                yield repr(list(value))
            for item in _items(value):
                yield repr(item) if isinstance(item, str | int | float | date | timedelta) else _object(item)
                yield from (file.read_bytes() for file in _files(spec.name, item))


def _items(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple) else [value]


def _object(item: Any) -> str:
    """A class by its name, a table by its cells, and an object by its class and its plain attributes."""
    if isinstance(item, pd.DataFrame):
        return item.to_csv()
    own = {} if isinstance(item, type) else getattr(item, "__dict__", {})
    plain = [(name, repr(value)) for name, value in own.items() if isinstance(value, str | int | float)]
    plain += [(n, digest(v)) for n, v in own.items() if isinstance(v, np.ndarray) and v.dtype.kind in "biuf"]
    return f"{label_of(item)}{sorted(plain)}"


def _files(name: str, value: Any) -> list[Path]:
    if not isinstance(value, str) or name not in PLUG_INS + SIDE_FILES:
        return []
    files = [Spec.parse(piece).file for piece in pieces(value)] if name in PLUG_INS else [Path(value)]
    return [file for file in files if file and file.is_file()]
