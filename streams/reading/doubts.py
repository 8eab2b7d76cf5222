"""Whether the ends are two kinds of node, and signs that a table was read as written but not as meant."""

import re
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.reading import names
from driftsim.streams.reading.columns import Roles
from driftsim.streams.reading.evidence import Sample, counted_apart, merely_overlap
from driftsim.streams.reading.table import Column, Table
from driftsim.streams.reading.times import EXCEL_DAYS

_FIRST_ROWS = 1000
_ROUNDED = re.compile(r"\d[.,]?\d{0,5}E\+(09|1\d)")


def declares_two_sides(table: Table, found: Roles) -> bool:
    keys = [names.key(table.titles[at]) for at in (found.source, found.target)]
    return table.generated == 2 or table.konect == "bip" or keys == ["user", "item"]


def shows_two_sides(
    table: Table, found: Roles, source: Sample, target: Sample, weight: Column | None
) -> bool:
    """Whether source 3 and target 3 are different nodes, though the table does not say so."""
    titles = [table.titles[found.source], table.titles[found.target]]
    keys = list(map(names.key, titles))
    if table.generated or table.konect:
        return False
    if names.two_kinds(*titles):
        return bool(len(source.numbers) and len(target.numbers))
    one_kind = found.how == "as given" or (found.how == "by name" and keys != ["u", "i"])
    if one_kind or not merely_overlap(source, target):
        return False
    rated = bool(weight and (scale := Sample.of(weight)).scale and len(scale.counts) > 1)
    signs = [rated, source.loops(target)[0] > 0, counted_apart(source, target)]
    if sum(signs) == 2 and source.numbers.max() != target.numbers.max():
        given = ",".join([*titles, table.titles[found.time[0]]])
        raise DriftsimError(
            f"{table.name}: columns {' and '.join(titles)} seem to number different things, like users and "
            f"items. Add --bipartite, or if an id is one node in both, --columns {shlex.quote(given)}"
        )
    return all(signs)


def doubts(
    events: Events, table: Table, found: Roles, source: Sample, target: Sample, time: Column
) -> list[str]:
    notes = []
    if time.type == pa.float32() and (largest := pc.max(pc.abs(time)).as_py()) > 2**24:
        step = np.spacing(np.float32(largest))
        notes.append(f"The times are 32-bit floats and have lost digits: they move in steps of {step:g}.")
    for at in (found.source, found.target, found.time[0]):
        if cell := next((row[at] for row in table.rows if _ROUNDED.fullmatch(row[at])), None):
            notes.append(f"Column {table.titles[at]} has lost digits, as a spreadsheet rounds to {cell}.")
    if events.weight is not None and (unread := np.count_nonzero(np.isnan(events.weight))):
        notes.append(
            f"Events whose {events.format.weight} is empty or no number, and that have no weight: {unread:,}."
        )
    if not (len(source.numbers) and len(target.numbers)):
        ids = pa.array(events.ids, pa.large_string())
        if twins := len(ids) - pc.count_distinct(pc.utf8_lower(ids)).as_py():
            notes.append(f"Ids that differ from another only in case, and are nodes of their own: {twins:,}.")
        if marked := pc.sum(pc.match_substring_regex(ids, "^[#%]")).as_py():
            notes.append(f"Ids that start with # or %: {marked:,}. A comment has a space after its mark.")
    if events.bipartite:
        return [*notes, "Bipartite: sources and targets are different nodes."]
    if marks := events.format.list_marks:
        listed = target.cells.str.contains(f"[{marks}]").any()
        notes += ["A list of targets is an event for each of them."] * bool(listed)
    elif target.cells.str.contains("[,;|]").any() and not source.cells.str.contains("[,;|]").any():
        notes.append("Some targets look like lists, but their parts are no known ids, so each is one node.")
    kinds = names.two_kinds(table.titles[found.source], table.titles[found.target])
    chance = (
        not marks
        and merely_overlap(source, target)
        and (source.loops(target)[0] or counted_apart(source, target))
    )
    if kinds or chance or _sides_never_meet(events):
        notes.append("If sources and targets are different kinds of node, add --bipartite.")
    first = set(events.ids[np.append(events.source[:_FIRST_ROWS], events.target[:_FIRST_ROWS])])
    if twin := min((node for node in first if node + ".0" in first), default=None):
        notes.append(f"Ids stay as written, so {twin!r} and {twin + '.0'!r} are two nodes.")
    return notes


def _sides_never_meet(events: Events) -> bool:
    is_source = np.zeros(len(events.ids), bool)
    is_source[events.source[: 100 * _FIRST_ROWS]] = True
    return not is_source[events.target[: 100 * _FIRST_ROWS]].any()


def check_not_spreadsheet_days(events: Events) -> None:
    """Seconds since midnight can be as large, but a sensor's come at a fixed interval."""
    times, column = events.time[:: 1 + len(events) // _FIRST_ROWS], events.format.time[0]
    low, high = np.quantile(times, [0.05, 0.95], method="nearest")
    likely = low >= 33_000 and (np.any(times % 1) or np.gcd.reduce((times - low).astype(int)) in (1, 7))
    if (
        events.axis == "numbers"
        and EXCEL_DAYS[0] <= low <= high <= EXCEL_DAYS[1]
        and (likely or "date" in column.lower())
    ):
        raise DriftsimError(
            f"{events.name}: the column {column} holds numbers such as {low:g}, which a spreadsheet shows as "
            f"{np.datetime64(int(low) - EXCEL_DAYS[0], 'D')}. Add --time-unit excel, or else --time-unit step"
        )
