"""A digest of everything that shapes a run's figures, so that only the same run resumes it."""

import hashlib
import uuid
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from driftsim.correctors.assembly import pieces
from driftsim.correctors.plugins import Spec
from driftsim.simulator.settings import GROUPS, Settings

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
    for group in (group for group in GROUPS if group not in ("output", "metrics")):
        for name, value in vars(getattr(settings, group)).items():
            items = (
                value.values()
                if isinstance(value, Mapping)
                else value
                if isinstance(value, tuple)
                else [value]
            )
            yield f"{name}{list(value) if isinstance(value, Mapping) else ''}"
            for item in items:
                # Nothing can vouch that an object is the one of last time, so such a run starts afresh.
                plain = item is None or isinstance(item, str | int | float | date | timedelta)
                yield repr(item) if plain else uuid.uuid4().hex
                if isinstance(item, str):
                    yield from (file.read_bytes() for file in _files(name, item) if file and file.is_file())


def _files(name: str, value: str) -> list[Path | None]:
    if name in PLUG_INS:
        return [Spec.parse(piece).file for piece in pieces(value)]
    return [Path(value)] if name in SIDE_FILES else []
