"""A digest of everything that shapes a run's figures, so that only the same run resumes it."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import fields
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from driftsim.correctors.runtime.building import pieces
from driftsim.correctors.runtime.plugins import Spec
from driftsim.simulator.settings import GROUPS, UNRECORDED, Settings

PLUG_INS = ("correctors", "generator", "predictor")
SIDE_FILES = ("covariates", "labels", "node_features")


def fingerprint(settings: Settings, *inputs: Any) -> str:
    """`inputs` are the data and the model, as text, bytes or arrays."""
    return digest(*inputs, *_parts(settings))


def digest(*parts: Any) -> str:
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = np.ascontiguousarray(part).data
        whole.update(
            hashlib.sha256(part.encode(errors="replace") if isinstance(part, str) else part).digest()
        )
    return whole.hexdigest()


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
                value = tuple(value.values())
            for item in value if isinstance(value, tuple) else [value]:
                # Nothing can vouch that an object is the one of last time, so such a run starts afresh.
                yield (
                    repr(item) if isinstance(item, str | int | float | date | timedelta) else uuid.uuid4().hex
                )
                if isinstance(item, str):
                    yield from (
                        file.read_bytes() for file in _files(spec.name, item) if file and file.is_file()
                    )


def _files(name: str, value: str) -> list[Path | None]:
    if name in PLUG_INS:
        return [Spec.parse(piece).file for piece in pieces(value)]
    return [Path(value)] if name in SIDE_FILES else []
