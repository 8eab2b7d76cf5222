"""Which columns hold the source, the target and the time. Without evidence, the user is asked."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names
from driftsim.streams.reading.evidence import Sample, are_stamps, are_steps, likely_ends
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.table import CLOCK, DATE, NUMBER, Table, timelike

_MOST_COLUMNS = 40
_WHOLE_TIME = re.compile(rf"{DATE.pattern}|\d{{6,}}.*")
_HHMM = re.compile(r"((([01]?\d|2[0-4])?[0-5])?\d)?")


@dataclass(frozen=True)
class Roles:
    source: int
    target: int
    time: list[int]
    """One column, or the several that make up a date and its time of day."""
    how: str


def is_header(row: list[str], columns: str | None) -> bool:
    given = [item.lower() for item in _items(columns) if not item.isdecimal()]
    if given and set(given) <= {cell.lower() for cell in row}:
        return True
    return not timelike(row[-1] if len(row) <= 3 else row[2]) and bool(names.times(row) and names.ends(row))


def roles(table: Table, columns: str | None, known: EventFormat | None) -> Roles:
    if columns is not None:
        source, target, time = _given(table, _items(columns))
        return Roles(source, target, _whole_time(table, time), "as given")
    own = [known.source, known.target, *known.time] if known else [None]
    if set(own) <= set(table.titles):
        source, target, *times = map(table.titles.index, map(str, own))
        if table.mostly(times[0], DATE) or table.mostly(times[0], NUMBER):
            return Roles(source, target, times, "as in training")
    if table.konect and table.width > 3:
        return Roles(0, 1, [3], "by content")
    return _found(table)


def position(table: Table, item: str, option: str) -> int:
    """A column by its name, in any case, or by its number from 1."""
    for spelling in (str, str.lower):
        if spelling(item) in (spelled := list(map(spelling, table.header or []))):
            return spelled.index(spelling(item))
    if item.isdecimal() and 1 <= int(item) <= table.width:
        return int(item) - 1
    raise DriftsimError(f"{option}: no column {item!r}; {table.name} has {', '.join(table.titles[:40])}")


def _items(columns: str | None) -> list[str]:
    items = columns.split(",") if isinstance(columns, str) else columns or ()
    return [str(item).strip() for item in items]


def _given(table: Table, items: list[str]) -> list[int]:
    # Without a header, names can only be meant as one: `time,source,target` says what the columns hold.
    if not table.header and len(items) <= table.width and (ends := names.ends(items)):
        items = [str(at + 1) for at in (*ends, *names.times(items))]
    found = [position(table, item, "--columns") for item in items]
    if len(found) != 3 or len(set(found)) != 3:
        raise DriftsimError("--columns takes three different columns: the source, the target and the time")
    return found


def _found(table: Table) -> Roles:
    header, shown = table.names, list(table.data_columns)[:_MOST_COLUMNS]
    samples = cache(
        lambda: {at: Sample.of(column) for at, column in table.read(shown, []).items() if at in shown}
    )
    dates = [at for at in table.data_columns if table.mostly(at, DATE)]
    ends = names.ends(["" if at in dates else name for at, name in enumerate(header)]) or names.ends(header)
    times = _named_times(table, [at for at in dates if at not in (ends or ())])
    how = "by name" if ends else "by content"
    if not ends or len(times) != 1:
        taken = {*dates, names.category(header), *(at for time in times for at in _whole_time(table, time))}
        free = {at: s for at, s in samples().items() if at not in taken and not table.mostly(at, CLOCK)}
        free = {at: s for at, s in free.items() if not names.is_measure(header[at]) and len(s.counts)}
        times = times or names.beginnings(
            header, [at for at in free if at not in (ends or ()) and are_stamps(at, free)]
        )
        if not times and not ends:
            # An edge list is often sorted by its source, but by a later column only if that is the time.
            numeric = [at for at in free if len(free[at].numbers)]
            times = numeric if len(numeric) == 1 else [at for at in list(free)[2:] if free[at].rises][-1:]
            ends = likely_ends({at: s for at, s in free.items() if at not in times})
            times = times or [at for at in numeric if at not in (ends or ())]
            steps = [at for at in times if ends and are_steps(free[at], *(free[end] for end in ends))]
            if len(steps) != 1 or table.konect:
                raise _unsure(table, samples(), ends, steps or times)
            times = steps
        ends = ends or likely_ends({at: s for at, s in free.items() if at not in times})
    if not ends or len(times) != 1:
        raise _unsure(table, samples(), ends, times)
    if how == "by content" and names.are_reversed(header[ends[0]], header[ends[1]]):
        ends = ends[::-1]
    return Roles(*ends, _whole_time(table, times[0]), how)


def _named_times(table: Table, dates: list[int]) -> list[int]:
    """The columns that are named like a time or hold dates, less those that only add to another."""
    header, parts = table.names, list(map(names.date_part, table.names))
    named = [at for at in names.times(header) if not table.mostly(at, CLOCK)]
    whole = [at for at in named if table.mostly(at, _WHOLE_TIME)]
    if not whole and "year" in parts and "month" in parts:
        return [parts.index("year")]
    days = [at for at in table.data_columns if at in dates or header[at].lower().endswith("date")]
    if joined := [at for at in days if named and set(named) <= set(_whole_time(table, at)[1:])]:
        return names.beginnings(header, joined)
    if not set(names.sure_times(header)) & set(named):
        named = [at for at in named if parts[at] not in ("year", "month", "week", "day", "hour") or not dates]
        named = sorted(
            {*dates, *(at for at in named if at in whole or (not whole and table.mostly(at, NUMBER)))}
        )
    clocks = {at for time in named for at in _whole_time(table, time)[1:]}
    return names.beginnings(header, [at for at in named if at not in clocks])


def _whole_time(table: Table, time: int) -> list[int]:
    """A year is joined by its month and day, and a bare date by its time of day."""
    header, parts, found = table.names, list(map(names.date_part, table.names)), [time]
    if parts[time] == "year" and "month" in parts:
        found += [parts.index(part) for part in ("month", "day") if part in parts]
        if len(found) < 3:
            return found
    elif not table.mostly(time, re.compile(rf"{DATE.pattern}|(19|20)\d{{6}}")) or any(
        ":" in row[time] for row in table.rows
    ):
        return found
    named = [at for at, part in enumerate(parts) if re.search("time$|^clock|^timeofday|^hour$", part)]
    clocks = names.beginnings(header, [at for at in named if at != time and table.mostly(at, CLOCK)])
    for at in names.find(header, "time hhmm"):
        cells = [row[at] for row in table.rows]
        clocks += [at] * (all(map(_HHMM.fullmatch, cells)) and max(map(len, cells)) > 2)
    counted = [parts.index(part) for part in takewhile(parts.__contains__, ("hour", "minute", "second"))]
    following = takewhile(lambda at: not header[at] and table.mostly(at, CLOCK), range(time + 1, table.width))
    return found + (clocks[:1] or [at for at in counted if table.mostly(at, NUMBER)] or list(following))


def _unsure(
    table: Table, samples: dict[int, Sample], ends: tuple[int, int] | None, times: list[int]
) -> DriftsimError:
    """Only ends that have evidence are suggested."""
    titles = table.titles
    cure = "Name them with --columns SOURCE,TARGET,TIME"
    if table.width < 3 or (ends and not times):
        problem = "has no time column" + " by its name or its values" * (table.width > 2)
    elif not ends:
        problem = "does not show which columns are the source and the target"
    else:
        problem = (
            "has several columns that could be the time"
            if times[1:]
            else "may have a weight and no time column"
        )
        ready = (shlex.quote(",".join(titles[at] for at in (*ends, time))) for time in times[:3])
        cure = f"If {'one' if times[1:] else 'it'} is the time, add --columns " + " or --columns ".join(ready)
    listed = ", ".join(f"{titles[at]} ({len(sample.counts):,})" for at, sample in samples.items())
    rows = len(next(iter(samples.values())).cells) if samples else 0
    return DriftsimError(
        f"{table.name} {problem}. Columns, with their distinct values in {rows:,} rows: {listed}. {cure}"
    )
