"""Which columns hold the source, the target and the time."""

import re
import shlex
from dataclasses import dataclass
from itertools import takewhile

from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names
from driftsim.streams.reading.content import by_content
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.table import CLOCK, DATE, Table, mostly, timelike


@dataclass(frozen=True)
class Roles:
    source: int
    target: int
    time: list[int]
    """One column, or a date and the columns of its time of day."""
    how: str
    bipartite: bool


def is_header(row: list[str], columns: str | None) -> bool:
    given = [item.lower() for item in _items(columns) if not item.isdecimal()]
    if given and set(given) <= {cell.lower() for cell in row}:
        return True
    return not timelike(row[-1] if len(row) <= 3 else row[2]) and bool(names.ends(row) and names.times(row))


def roles(table: Table, columns: str | None, known: EventFormat | None = None) -> Roles:
    titles = list(map(table.title, range(table.width)))
    own = [known.source, known.target, *known.time] if known and columns is None else [None]
    if all(title in titles for title in own) and table.mostly(titles.index(own[2]), re.compile(r".*\d.*")):
        source, target, *times = map(titles.index, own)
        return Roles(source, target, times, "as in training", False)
    if columns is not None:
        (source, target, time), how = _given(table, _items(columns)), "as given"
    elif found := _by_name(table):
        (source, target, time), how = found, "by name"
    else:
        (source, target, time), how = _by_content(table), "by content"
    users = table.header is not None and [names.key(table.header[at]) for at in (source, target)] == [
        "user",
        "item",
    ]
    return Roles(source, target, _with_clock(table, time), how, users or _konect(table) == "bip")


def position(table: Table, item: str, option: str) -> int:
    """A column by its name, in any case, or by its number from 1."""
    header = table.header or []
    for spelling in (str, str.lower):
        if spelling(item) in (spelled := [spelling(name) for name in header]):
            return spelled.index(spelling(item))
    if item.isdecimal() and 1 <= int(item) <= table.width:
        return int(item) - 1
    has = (
        f"has {_listed(header)}" if header else f"has no header, so count its columns from 1 to {table.width}"
    )
    raise DriftsimError(f"{option}: no column {item!r}; {table.name} {has}")


def _items(columns: str | None) -> list[str]:
    items = columns.split(",") if isinstance(columns, str) else columns or ()
    return [str(item).strip() for item in items]


def _given(table: Table, items: list[str]) -> tuple[int, int, int]:
    # Without a header, names can only be meant as one: `time,source,target` says what the columns hold.
    if not table.header and len(items) <= table.width and (ends := names.ends(items)):
        items = [str(at + 1) for at in (*ends, *names.times(items))]
    found = [position(table, item, "--columns") for item in items]
    if len(found) != 3 or len(set(found)) != 3:
        raise DriftsimError("--columns takes three different columns: the source, the target and the time")
    return found[0], found[1], found[2]


def _by_name(table: Table) -> tuple[int, int, int] | None:
    if not table.header:
        return None
    ends = names.ends(table.header)
    times = [at for at in names.times(table.header) if not table.mostly(at, CLOCK) or table.mostly(at, DATE)]
    others = [at for at in table.data_columns if at not in (ends or times)]
    if ends:
        if not times or not names.sure_times(table.header):
            times = [at for at in others if at in times or table.mostly(at, DATE)]
        if len(times) == 1:
            return *ends, times[0]
        problem = (
            "has several columns that could be the time"
            if times
            else "has no column that is named like a time and holds dates or numbers"
        )
        numeric = [at for at in others if mostly([row[at] for row in table.rows], timelike)]
        raise _unsure(table, problem, (*ends, (times or numeric[::-1] or others)[0]) if others else None)
    nodes = [at for at in others if at not in names.weights(table.header)]
    if len(times) == 1 and len(nodes) == 2:
        return nodes[0], nodes[1], times[0]
    if times and len(others) >= 2:
        raise _unsure(
            table, "has no columns named like a source and a target", (others[0], others[1], times[0])
        )
    return None


def _by_content(table: Table) -> tuple[int, int, int]:
    if table.width < 3 or (_konect(table) and table.width == 3):
        raise _unsure(table, "has no time column", (0, 1, 2) if table.width == 3 else None)
    if _konect(table):
        return 0, 1, 3
    guess, certain = by_content(table)
    if not certain:
        raise _unsure(table, "does not show for certain which column is which", guess)
    return guess


def _konect(table: Table) -> str | None:
    """The kind of network that a KONECT file declares. Its columns are source, target, weight and time."""
    words = table.comments[0].split() if table.comments else []
    return words[1] if words[:1] == ["%"] and words[1:2] in (["sym"], ["asym"], ["bip"]) else None


def _with_clock(table: Table, time: int) -> list[int]:
    """A bare date is joined by a time of day that is named like one, or that follows it without a name."""
    if not table.mostly(time, DATE) or any(":" in row[time] for row in table.rows):
        return [time]
    header = table.header or [""] * table.width
    named = [at for at in names.find(header, "time clock timeofday hour") if table.mostly(at, CLOCK)]
    following = takewhile(lambda at: not header[at] and table.mostly(at, CLOCK), range(time + 1, table.width))
    return [time, *(named[:1] or following)]


def _unsure(table: Table, problem: str, guess: tuple[int, ...] | None) -> DriftsimError:
    shown = ([table.header] if table.header else []) + table.rows[:3]
    lines = "".join(f"\n  {_listed(row)}" for row in shown)
    cure = "An event needs a source, a target and a time."
    if guess:
        ready = shlex.quote(",".join(table.title(at) for at in guess))
        cure = f"Name the source, the target and the time, as in --columns {ready}"
    return DriftsimError(f"{table.name} {problem}. It starts:{lines}\n{cure}")


def _listed(cells: list[str]) -> str:
    shown = [cell[:30] if cell.isprintable() else repr(cell[:30]) for cell in cells[:12]]
    return ", ".join(shown + ["..."] * (len(cells) > 12))
