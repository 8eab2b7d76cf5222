"""What a table says about its events besides their ends and times. Only its first rows choose the columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names
from driftsim.streams.reading.columns import Roles, position
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.ids import id_text
from driftsim.streams.reading.numbers import read_numbers
from driftsim.streams.reading.table import MISSING, Column, Table, distinct
from driftsim.streams.settings import ReadSettings

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Attributes:
    weight: int | None
    category: int | None
    features: dict[str, int | None]
    """By name. None for one that the model's training data had, and this table lacks."""


def attribute_columns(
    table: Table, roles: Roles, settings: ReadSettings, known: EventFormat | None
) -> Attributes:
    header, titles = table.names, table.titles
    free = [at for at in table.data_columns if at not in (roles.source, roles.target, *roles.time)]
    numeric = [at for at in free if _holds_numbers(table, at)]

    def choose(given: str | None, option: str, own: str | None, likely: list[Any]) -> int | None:
        if given is not None:
            return position(table, given, option)
        return next(
            (at for at in [titles.index(own) if own in titles else None, *likely] if at in free), None
        )

    # Without names, a weight stands between the ends and the time, and a category between the ends.
    places = () if table.header else (roles.source, roles.target, roles.time[0])
    category = choose(
        settings.category_column,
        "--category-column",
        known.category if known else None,
        [names.category(header), 1 if places[:2] == (0, 2) else None],
    )
    likely = [
        at for at in names.weights(header) + [2] * (places == (0, 1, 3)) if at in numeric and at != category
    ]
    weight = choose(settings.weight_column, "--weight-column", known.weight if known else None, likely)
    if (
        weight is not None
        and settings.weight_column
        and table.rows[0][weight]
        and not _holds_numbers(table, weight)
    ):
        raise DriftsimError(f"--weight-column needs numbers, and not {table.rows[0][weight][:60]!r}")
    unused = [category, *names.find(header, "id idx index unnamed0 label statelabel"), *names.times(header)]
    features = [at for at in numeric if at not in unused]
    # A model that recorded no columns was given all of these.
    if known is None or known.source is not None:
        features = [at for at in features if at != weight and _measures(table, at, roles.time[0])]
    if known and set(known.features) & {titles[at] for at in free}:
        return Attributes(
            weight, category, {n: titles.index(n) if n in titles else None for n in known.features}
        )
    return Attributes(weight, category, {titles[at]: at for at in features})


def _first_numbers(table: Table, at: int) -> NDArray[np.float64]:
    return read_numbers(pa.chunked_array([[row[at] for row in table.rows]]))


def _holds_numbers(table: Table, at: int) -> bool:
    filled = sum(not MISSING.fullmatch(row[at]) for row in table.rows)
    return bool(2 * np.isfinite(_first_numbers(table, at)).sum() > filled)


def _measures(table: Table, at: int, time: int) -> bool:
    """Neither a row's number, nor a label, nor a second time."""
    if names.is_no_feature(table.names[at]):
        return False
    values, times = _first_numbers(table, at), _first_numbers(table, time)
    counts_rows = len(values) > 5 and np.all(np.diff(values) == 1)
    return not counts_rows and not np.mean((times > 1e8) & (np.abs(values - times) < times / 10)) > 0.5


def attribute_arrays(
    weight: Column | None,
    category: Column | None,
    features: list[Column | None],
    count: int,
    written: EventFormat,
) -> dict[str, Any]:
    """The fields of `Events` that these columns fill."""
    arrays: dict[str, Any] = {}
    if weight is not None:
        arrays["weight"] = read_numbers(weight, written.decimal)
    if category is not None:
        values, codes = distinct(category)
        arrays["category"] = np.array(list(map(id_text, values.to_pylist())), object)[codes]
    if features:
        matrix = np.full((count, len(features)), np.nan, np.float32)
        for at, column in enumerate(features):
            if column is not None:
                matrix[:, at] = read_numbers(column, written.decimal).clip(-_LARGEST, _LARGEST)
        arrays |= {"features": matrix, "feature_names": feature_names(written)}
    return arrays


def feature_names(written: EventFormat) -> tuple[str, ...]:
    return tuple(f"column {name}" if name.isdecimal() else name for name in written.features)
