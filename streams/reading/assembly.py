"""A table to events, with an account of what was used and what was left out."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import SELF_LOOP, Events
from driftsim.streams.reading import names
from driftsim.streams.reading.attributes import attribute_columns, in_fixed_order, with_attributes
from driftsim.streams.reading.columns import Roles, roles
from driftsim.streams.reading.dates import Unreadable
from driftsim.streams.reading.doubts import doubts
from driftsim.streams.reading.ids import number_ids
from driftsim.streams.reading.table import Column, Table, as_text
from driftsim.streams.reading.times import Times, parse_times
from driftsim.streams.settings import ReadSettings
from driftsim.streams.snapshots import SIDES
from driftsim.streams.timeline import label, moment

_BLANK = "blank"


def assemble(table: Table, settings: ReadSettings, attributes: bool) -> Events:
    found = roles(table, settings.columns)
    category, features = (
        attribute_columns(table, found, settings.category_column) if attributes else (None, [])
    )
    wanted = [found.source, found.target, *found.time, *features, *([] if category is None else [category])]
    columns = dict(zip(wanted, table.read(wanted), strict=True))
    bipartite = settings.bipartite or found.bipartite
    ends = [columns[found.source], columns[found.target]]
    with ThreadPoolExecutor(3) as pool:
        parsing = pool.submit(_times, table, found, columns, settings)
        sides = [number_ids(part, pool) for part in ([ends[:1], ends[1:]] if bipartite else [ends])]
        times = parsing.result()
    # A missing id is the empty text, which sorts first.
    lacking = [codes == 0 for ids, side in sides for codes in side if ids[0] == ""]
    if bipartite:
        (sources, [source]), (targets, [target]) = sides
        ids, target = np.concatenate([SIDES[0] + sources, SIDES[1] + targets]), target + len(sources)
    else:
        [(ids, [source, target])] = sides
    events = Events(ids, source, target, times.values, table.name, bipartite)
    events = replace(events, axis=times.axis, unit=times.unit, settled=times.settled)
    events = with_attributes(
        events, None if category is None else columns[category], [columns[at] for at in features]
    )
    events = trimmed(events, settings, _faults(events, lacking))
    events = replace(
        events,
        notes=[
            _columns_note(table, found, times),
            *events.notes,
            *doubts(events, table, found, settings.time_unit is not None),
        ],
    )
    return in_fixed_order(events) if attributes else events


def trimmed(events: Events, settings: ReadSettings, faults: dict[str, NDArray[np.bool_]]) -> Events:
    """Without the faulty rows and those outside `start` and `end`, and with a note that counts them."""
    reasons = dict(faults)
    if settings.start is not None:
        reasons["before --start"] = events.time < moment(settings.start, "--start", events.axis, events.unit)
    if settings.end is not None:
        reasons["after --end"] = events.time >= moment(settings.end, "--end", events.axis, events.unit)
    kept = events.without(reasons)
    skipped = {reason: count for reason, count in kept.skipped.items() if reason != _BLANK}
    counts = ", ".join(f"{reason} {count:,}" for reason, count in skipped.items())
    if not len(kept):
        known = events.time[~np.isnan(events.time)]
        span = (
            f" Its times run from {label(known.min(), events.axis)} to {label(known.max(), events.axis)}."
            if len(known)
            else ""
        )
        raise DriftsimError(f"{events.name} has no events left. Skipped rows: {counts or 'none'}.{span}")
    notes = [note for note in kept.notes if not note.startswith("Skipped rows")]
    return replace(kept, skipped=skipped, notes=notes + [f"Skipped rows: {counts}."] * bool(counts))


@contextmanager
def naming_the_cell(where: str, table: Table | None = None) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        line = table.locate(error.value) if table else ""
        raise DriftsimError(f"{where}{line}: {error.value[:60]!r} {error.cure}") from None


def _times(table: Table, found: Roles, columns: dict[int, Column], settings: ReadSettings) -> Times:
    column = columns[found.time[0]]
    if len(found.time) > 1:
        column = pc.binary_join_element_wise(
            *(as_text(columns[at]).cast(pa.string()) for at in found.time), " "
        )
    if settings.time_unit is None:
        settings = replace(settings, time_unit=names.time_unit(table.title(found.time[0])))
    with naming_the_cell(table.name, table):
        return parse_times(column, settings, table.semicolons)


def _faults(events: Events, lacking: list[NDArray[np.bool_]]) -> dict[str, NDArray[np.bool_]]:
    timeless, faults = np.isnan(events.time), {}
    if len(lacking) == 2:
        faults[_BLANK] = lacking[0] & lacking[1] & timeless
    if lacking:
        faults["no source or target"] = lacking[0] | lacking[-1]
    return faults | {"no time": timeless, SELF_LOOP: events.source == events.target}


def _columns_note(table: Table, found: Roles, times: Times) -> str:
    source, target, time = (
        table.title(found.source),
        table.title(found.target),
        "+".join(map(table.title, found.time)),
    )
    return f"Columns, {found.how}: source = {source}, target = {target}, time = {time} ({times.how})."
