"""Tables that go with a stream: covariates, labels and node features."""

import os
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names, numbers
from driftsim.streams.reading.assembly import naming_the_cell
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.sources import file_table
from driftsim.streams.reading.table import MISSING, NUMBER, composed, plain_column
from driftsim.streams.reading.times import parse_times
from driftsim.streams.settings import ReadSettings
from driftsim.streams.zones import from_local

TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_DEFAULTS = ReadSettings()


def read_table(path: str | os.PathLike[str], encoding: str = _DEFAULTS.encoding) -> pd.DataFrame:
    """A side file, such as node labels, with every cell as text. Unnamed columns are called 1, 2, ..."""
    table = file_table(Path(path), Path(path).name, encoding, names.of_side_file)
    positions = list(range(table.width))
    columns = [composed(column) for column in table.read(positions, []).values()]
    frame = pa.table(columns, names=[str(at) for at in positions]).to_pandas()
    frame.columns = [(table.header and table.header[at]) or str(at + 1) for at in positions]
    return frame[(frame != "").any(axis=1)].reset_index(drop=True)


def read_times(column: Any, stream: EventFormat, settings: ReadSettings = _DEFAULTS) -> NDArray[np.float64]:
    """A side file's column of times on the stream's axis and in its zone, with NaN where a cell has none."""
    unit = settings.time_unit or {"years": "y", "numbers": "step"}.get(stream.axis)
    given = replace(stream, time_unit=unit, date_format=settings.date_format, decimal=settings.decimal)
    with naming_the_cell("the side file's times"):
        times = parse_times(plain_column(column), given)
    if times.format.axis == stream.axis:
        return times.values
    known = ~np.isnan(times.values)
    if (times.format.axis, stream.axis) == ("years", "dates"):
        januaries = (np.nan_to_num(times.values) - 1970).astype(np.int64).astype("M8[Y]")
        return np.where(
            known, from_local(januaries.astype("M8[s]").astype(np.float64), stream.timezone), np.nan
        )
    raise DriftsimError(
        f"the side file's times are {times.format.axis}, but those of the stream are {stream.axis}"
    )


def as_numerals(cells: pd.Series) -> pd.Series:
    """Cells as trimmed text, with yes and no as 1 and 0."""
    return cells.astype(str).fillna("").str.strip().str.lower().replace(TRUTH)


def read_numbers(cells: pd.Series, where: str, settings: ReadSettings) -> NDArray[np.float64]:
    """A side file's column of numbers, or of yes and no, with NaN for an empty cell or NA."""
    text = as_numerals(cells)
    values = numbers.read_numbers(plain_column(text), settings.decimal)
    if settings.decimal is None:
        values = np.where(text.str.contains(",", regex=False), np.nan, values)
    unread = cells[~np.isfinite(values)].dropna().astype(str).str.strip().unique()
    if cell := next(filterfalse(MISSING.fullmatch, unread), None):
        marked = NUMBER.fullmatch(cell) and settings.decimal is None
        cure = "add --decimal comma or --decimal point" if marked else "mend or empty it"
        raise DriftsimError(f"{where}: {cell[:60]!r} in column {cells.name!r} is not a number: {cure}")
    return values
