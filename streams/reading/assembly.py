"""A table to events, with an account of what was used and what was left out."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import SELF_LOOP, Events
from driftsim.streams.reading import names
from driftsim.streams.reading.attributes import Attributes, attribute_arrays, attribute_columns
from driftsim.streams.reading.columns import Roles, roles
from driftsim.streams.reading.dates import Unreadable
from driftsim.streams.reading.doubts import (
    check_not_spreadsheet_days,
    declares_two_sides,
    doubts,
    shows_two_sides,
)
from driftsim.streams.reading.evidence import Sample
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.ids import missing_ids, number_ends, without_point
from driftsim.streams.reading.lists import list_marks, split_lists
from driftsim.streams.reading.numbers import decimal_mark
from driftsim.streams.reading.table import Column, Table
from driftsim.streams.reading.times import UNIX_FROM, Times, joined, parse_times
from driftsim.streams.settings import ReadSettings
from driftsim.streams.strays import body
from driftsim.streams.timeline import label, moment
from driftsim.streams.zones import zone

_BLANK = "blank"


def assemble(table: Table, settings: ReadSettings, known: EventFormat | None) -> Events:
    found = roles(table, settings.columns, known)
    more = attribute_columns(table, found, settings, known)
    texts = [at for at in (found.source, found.target, *found.time, more.category) if at is not None]
    numeric = [at for at in (more.weight, *more.features.values()) if at is not None and at not in texts]
    written = _format_of_head(table, found, more, numeric, settings, known)
    # Arrow's own parser of numbers knows only the decimal point.
    columns = table.read(texts + numeric, []) if written.decimal == "comma" else table.read(texts, numeric)

    if written.float_ids:
        columns |= {at: without_point(columns[at]) for at in (found.source, found.target)}
    samples = Sample.of(columns[found.source]), Sample.of(columns[found.target])
    if marks := written.list_marks or list_marks(*samples):
        targets, rows = split_lists(columns[found.target], marks)
        columns = {at: column.take(rows) for at, column in columns.items()} | {found.target: targets}
    others = (more.weight, more.category, *more.features.values())
    weight, category, *features = (None if at is None else columns[at] for at in others)
    sides = written.bipartite or declares_two_sides(table, found)
    sides = sides or (known is None and shows_two_sides(table, found, *samples, weight))

    with ThreadPoolExecutor(3) as pool:
        time = joined([columns[at] for at in found.time], written.time)
        parsing = pool.submit(_times, table, time, written, known)
        ids, (source, target) = number_ends(columns[found.source], columns[found.target], sides, pool.map)
        times = parsing.result()
    decimal = written.decimal or ("point" if table.delimiter == "," else None)
    written = replace(times.format, decimal=decimal, list_marks=marks)
    events = Events(
        ids,
        source,
        target,
        times.values,
        table.name,
        sides,
        dict(table.skipped),
        axis=written.axis,
        unit=written.unit,
        settled=times.settled,
        whole=bool(table.generated),
        format=written,
        **attribute_arrays(weight, category, features, len(time), written),
    )
    events = trimmed(events, settings, _faults(events))
    if not (settings.time_unit or known or table.generated):
        check_not_spreadsheet_days(events)
    ignored = [table.titles[at] for at in table.data_columns if at not in texts + numeric]
    notes = [_columns_note(found.how, times, ignored), *events.notes]
    return replace(events, notes=notes + doubts(events, table, found, *samples, time))


def _format_of_head(
    table: Table,
    found: Roles,
    more: Attributes,
    numeric: list[int],
    settings: ReadSettings,
    known: EventFormat | None,
) -> EventFormat:
    """What the options, the first rows and a stored model say about how the table is written."""
    titles, earlier = table.titles, known or EventFormat()
    # A model that recorded no columns took ids such as 7.0 as they were written.
    literal = known is not None and known.source is None
    floats = not literal and any(_saved_as_floats(table, at) for at in (found.source, found.target))
    shown = decimal_mark([row[at] for row in table.rows for at in numeric[:20]])
    return EventFormat(
        bipartite=settings.bipartite or earlier.bipartite,
        source=titles[found.source],
        target=titles[found.target],
        time=tuple(titles[at] for at in found.time),
        weight=None if more.weight is None else titles[more.weight],
        category=None if more.category is None else titles[more.category],
        features=tuple(more.features),
        time_unit=settings.time_unit or names.time_unit(titles[found.time[0]]),
        date_format=settings.date_format,
        decimal=settings.decimal or shown or earlier.decimal,
        timezone=settings.timezone or earlier.timezone,
        float_ids=floats or earlier.float_ids,
        list_marks=earlier.list_marks,
    )


def trimmed(events: Events, settings: ReadSettings, faults: dict[str, NDArray[np.bool_]]) -> Events:
    """Without the faulty rows and those outside `start` and `end`, and with a note that counts them."""
    reasons = dict(faults)
    if settings.timezone is not None:
        zone(settings.timezone)
        if events.axis != "dates":
            raise DriftsimError(
                f"--timezone needs dates, and the times of {events.name} are {events.axis}: see --time-unit"
            )
        events = replace(events, format=replace(events.format, timezone=settings.timezone))
    reading = (events.axis, events.unit, events.format.timezone)
    if settings.start is not None:
        reasons["before --start"] = events.time < moment(settings.start, "--start", *reading)
    if settings.end is not None and (end := moment(settings.end, "--end", *reading)) < events.end:
        reasons["after --end"], times = events.time >= end, np.sort(events.time[~np.isnan(events.time)])
        events = replace(events, end=end, goes_on=bool(np.any(times[body(times)][-1:] >= end)))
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


def _times(table: Table, column: Column, given: EventFormat, known: EventFormat | None) -> Times:
    """As the model's training data were read, unless that does not fit or an option says otherwise."""
    if known and (known.time_unit or known.date_format) and not (given.time_unit or given.date_format):
        stored = replace(given, axis=known.axis, time_unit=known.time_unit, date_format=known.date_format)
        with suppress(Unreadable):
            times = parse_times(column, stored, table.delimiter)
            # Seconds that are taken for milliseconds all fall in January 1970.
            latest = np.fmax.reduce(times.values, initial=0)
            if (
                not latest < UNIX_FROM["s"] <= latest / times.format.unit / 10
                or known.time_unit not in UNIX_FROM
            ):
                return times
    with naming_the_cell(table.name, table):
        return parse_times(column, given, table.delimiter)


def _saved_as_floats(table: Table, at: int) -> bool:
    """pandas does that to a column of whole numbers if one is missing."""
    cells = [row[at] for row in table.rows if row[at]]
    return bool(cells) and all(re.fullmatch(r"-?\d+\.0", cell) for cell in cells)


def _faults(events: Events) -> dict[str, NDArray[np.bool_]]:
    timeless, faults = np.isnan(events.time), {}
    if missing := missing_ids(events.ids, events.bipartite):
        source, target = np.isin(events.source, missing), np.isin(events.target, missing)
        faults = {_BLANK: source & target & timeless, "no source or target": source | target}
    return faults | {"no time": timeless, SELF_LOOP: events.source == events.target}


def _columns_note(how: str, times: Times, ignored: list[str]) -> str:
    def some(titles: list[str]) -> str:
        return ", ".join(titles[:8]) + f" and {len(titles) - 8:,} more" * (len(titles) > 8)

    written = times.format
    used = {
        "source": written.source,
        "target": written.target,
        "time": f"{'+'.join(written.time)} ({times.how})",
    }
    used |= {"weight": written.weight, "category": written.category, "features": some(list(written.features))}
    listed = ", ".join(f"{role} = {title}" for role, title in used.items() if title)
    return f"Columns, {how}: {listed}." + f" Ignored: {some(ignored)}." * bool(ignored)
