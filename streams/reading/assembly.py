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
from driftsim.streams.reading.attributes import attribute_arrays, attribute_columns
from driftsim.streams.reading.columns import roles
from driftsim.streams.reading.dates import Unreadable
from driftsim.streams.reading.doubts import check_not_spreadsheet_days, doubts, two_sides
from driftsim.streams.reading.evidence import Sample
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.ids import missing_ids, number_ends, without_point
from driftsim.streams.reading.lists import list_marks, split_lists
from driftsim.streams.reading.numbers import decimal_mark
from driftsim.streams.reading.table import Column, Table
from driftsim.streams.reading.times import UNIX_FROM, Times, joined, parse_times
from driftsim.streams.settings import ReadSettings
from driftsim.streams.strays import body
from driftsim.streams.timeline import UNITS, label, moment
from driftsim.streams.zones import zone

_BLANK = "blank"


def assemble(table: Table, settings: ReadSettings, known: EventFormat | None) -> Events:
    found = roles(table, settings.columns, known)
    more = attribute_columns(table, found, settings, known)
    texts = [at for at in (found.source, found.target, *found.time, more.category) if at is not None]
    numeric = [at for at in (more.weight, *more.features.values()) if at is not None and at not in texts]
    titles: dict[int | None, str] = dict(enumerate(table.titles))
    earlier = known or EventFormat()
    shown = decimal_mark([row[at] for row in table.rows for at in numeric[:20]])
    decimal = settings.decimal or shown or earlier.decimal
    columns = table.read(*((texts + numeric, []) if decimal == "comma" else (texts, numeric)))
    ends = (found.source, found.target)
    # A model that recorded no columns took such ids as they were written.
    float_ids = earlier.float_ids or (
        not (known and known.source is None) and any(_saved_as_floats(table, at) for at in ends)
    )
    columns |= {at: without_point(columns[at]) for at in ends if float_ids}
    source, target = Sample.of(columns[found.source]), Sample.of(columns[found.target])
    if marks := earlier.list_marks or list_marks(source, target):
        targets, rows = split_lists(columns[found.target], marks)
        columns = {at: column.take(rows) for at, column in columns.items()} | {found.target: targets}
    weight, category, *features = (
        None if at is None else columns[at] for at in (more.weight, more.category, *more.features.values())
    )
    written = EventFormat(
        bipartite=settings.bipartite
        or (known.bipartite if known else two_sides(table, found, source, target, weight)),
        source=titles[found.source],
        target=titles[found.target],
        time=tuple(titles[at] for at in found.time),
        weight=titles.get(more.weight),
        category=titles.get(more.category),
        features=tuple(more.features),
        time_unit=settings.time_unit or names.time_unit(titles[found.time[0]]),
        date_format=settings.date_format,
        decimal=decimal,
        timezone=settings.timezone or earlier.timezone,
        float_ids=float_ids,
        list_marks=marks,
    )
    with ThreadPoolExecutor(3) as pool:
        time = joined([columns[at] for at in found.time], written.time)
        parsing = pool.submit(_times, table, time, written, known)
        ids, (first, second) = number_ends(
            columns[found.source], columns[found.target], written.bipartite, pool.map
        )
        times = parsing.result()
    written = replace(times.format, decimal=decimal or ("point" if table.delimiter == "," else None))
    read = attribute_arrays(weight, category, features, len(time), written)
    read |= {"axis": written.axis, "unit": float(UNITS.get(written.time_unit or "s", 1)), "format": written}
    events = Events(
        ids, first, second, times.values, table.name, written.bipartite, settled=times.settled, **read
    )
    events = replace(events, whole=bool(table.generated))
    events = trimmed(events, settings, _faults(events))
    if not (settings.time_unit or known or table.generated):
        check_not_spreadsheet_days(events)
    note = _columns_note(
        found.how, times, [titles[at] for at in table.data_columns if at not in texts + numeric]
    )
    return replace(events, notes=[note, *events.notes, *doubts(events, table, found, source, target, time)])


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
            scale = float(UNITS.get(times.format.time_unit or "s", 1))
            if not latest < UNIX_FROM["s"] <= latest / scale / 10 or known.time_unit not in UNIX_FROM:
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
