"""Files, tables and graphs to events."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from driftsim.streams.datasets import DATASETS, dataset_path
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.reading.assembly import assemble, trimmed
from driftsim.streams.reading.columns import is_header
from driftsim.streams.reading.folders import folder_table
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.sources import file_table, object_table
from driftsim.streams.settings import ReadSettings

_DEFAULTS = ReadSettings()


def read_events(data: Any, settings: ReadSettings = _DEFAULTS, known: EventFormat | None = None) -> Events:
    """Read a path, a data set's name, a DataFrame, a networkx graph or a TemporalData; or trim `Events`.

    With a stored model's format as `known`, the data are read as its own were, where that fits.
    """
    if isinstance(data, Events):
        return trimmed(data, settings, {})
    if not isinstance(data, str | os.PathLike):
        return assemble(object_table(data), settings, known)
    path = Path(data)
    name, citation = path.name, []
    if not path.is_file() and (dataset := DATASETS.get(str(data).lower())):
        name, citation = name.lower(), [f"Please cite: {dataset.citation}."]
        unset = {
            field: value for field, value in dataset.settings.items() if getattr(settings, field) is None
        }
        path, settings = dataset_path(name), replace(settings, **unset)
    elif not path.exists():
        sets = "" if path.suffix or os.sep in str(data) else f", nor a data set ({', '.join(DATASETS)})"
        raise DriftsimError(f"no such file: {data}{sets}")
    if path.is_dir():
        table = folder_table(path, path.resolve().name, settings.encoding)
    else:
        table = file_table(path, name, settings.encoding, partial(is_header, columns=settings.columns))
    events = assemble(table, settings, known)
    return replace(events, notes=citation + events.notes)
