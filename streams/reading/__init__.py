"""Files, tables and graphs to events."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from driftsim.streams.datasets import DATASETS, dataset_path
from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.reading import names
from driftsim.streams.reading.assembly import assemble, naming_the_cell, trimmed
from driftsim.streams.reading.columns import is_header
from driftsim.streams.reading.sources import file_table, object_table, plain_column
from driftsim.streams.reading.table import as_text
from driftsim.streams.reading.times import parse_times
from driftsim.streams.settings import ReadSettings
from driftsim.streams.timeline import UNITS

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["read_events", "read_table", "read_times"]

_DEFAULTS = ReadSettings()


def read_events(data: Any, settings: ReadSettings = _DEFAULTS, *, attributes: bool = False) -> Events:
    """Read a path, a data set's name, a DataFrame, a networkx graph or a TemporalData; or trim `Events`.

    With `attributes`, the events carry their category and features, and come in time order.
    """
    if isinstance(data, Events):
        return trimmed(data, settings, {})
    if not isinstance(data, str | os.PathLike):
        return assemble(object_table(data), settings, attributes)
    path = Path(data)
    name, citation = path.name, []
    if not path.is_file() and (dataset := DATASETS.get(str(data).lower())):
        name, citation = name.lower(), [f"Please cite: {dataset.citation}."]
        unset = {
            field: value for field, value in dataset.settings.items() if getattr(settings, field) is None
        }
        path, settings = dataset_path(name), replace(settings, **unset)
    elif not path.exists():
        known = "" if path.suffix or os.sep in str(data) else f", nor a data set ({', '.join(DATASETS)})"
        raise DriftsimError(f"no such file: {data}{known}")
    table = file_table(path, name, settings.encoding, partial(is_header, columns=settings.columns))
    events = assemble(table, settings, attributes)
    return replace(events, notes=citation + events.notes)


def read_table(path: str | os.PathLike[str], encoding: str = _DEFAULTS.encoding) -> "pd.DataFrame":
    """A side file, such as node labels, with every cell as text. Unnamed columns are called 1, 2, ..."""
    table = file_table(Path(path), Path(path).name, encoding, names.of_side_file)
    positions = list(range(table.width))
    columns = [as_text(column) for column in table.read(positions)]
    frame = pa.table(columns, names=[str(at) for at in positions]).to_pandas()
    frame.columns = [(table.header and table.header[at]) or str(at + 1) for at in positions]
    return frame[(frame != "").any(axis=1)].reset_index(drop=True)


def read_times(column: Any, events: Events, settings: ReadSettings = _DEFAULTS) -> NDArray[np.float64]:
    """A side file's column of times on the axis of `events`, with NaN where a cell has none."""
    units = {float(size): name for name, size in UNITS.items() if size != 1}
    unit = {"dates": units.get(events.unit), "years": "y", "numbers": "step"}[events.axis]
    with naming_the_cell("the side file's times"):
        times = parse_times(plain_column(column), replace(settings, time_unit=settings.time_unit or unit))
    if times.axis == events.axis:
        return times.values
    known = ~np.isnan(times.values)
    if (times.axis, events.axis) == ("years", "dates"):
        januaries = (np.nan_to_num(times.values) - 1970).astype(np.int64).astype("M8[Y]")
        return np.where(known, januaries.astype("M8[s]").astype(np.float64), np.nan)
    raise DriftsimError(
        f"the side file's times are {times.axis}, but those of {events.name} are {events.axis}"
    )
