"""Signs that a table was read as written, yet perhaps not as meant."""

import numpy as np

from driftsim.streams.errors import DriftsimError
from driftsim.streams.events import Events
from driftsim.streams.reading import names
from driftsim.streams.reading.columns import Roles
from driftsim.streams.reading.table import Table
from driftsim.streams.reading.times import EXCEL_DAYS

_FIRST_ROWS = 1000


def doubts(events: Events, table: Table, found: Roles, unit_given: bool) -> list[str]:
    notes = [] if unit_given else _spreadsheet_days(events, table.title(found.time[0]))
    if events.bipartite:
        return [*notes, "Bipartite: sources and targets are different nodes."]
    source, target = (names.key(table.title(at)) for at in (found.source, found.target))
    if (source == "user" and not target.startswith("user")) or _sides_never_meet(events):
        notes.append("If sources and targets are different kinds of node, add --bipartite.")
    # The marks # and % sort just before $ and &.
    edges = np.searchsorted(events.ids, ["#", "$", "%", "&"])
    if marked := edges[1] - edges[0] + edges[3] - edges[2]:
        notes.append(f"Ids that start with # or %: {marked:,}. A comment has a space after its mark.")
    first = set(events.ids[np.append(events.source[:_FIRST_ROWS], events.target[:_FIRST_ROWS])])
    if twin := min((node for node in first if node + ".0" in first), default=None):
        notes.append(f"Ids stay as written, so {twin!r} and {twin + '.0'!r} are two nodes.")
    return notes


def _sides_never_meet(events: Events) -> bool:
    for rows in (_FIRST_ROWS, None):
        is_source = np.zeros(len(events.ids), bool)
        is_source[events.source[:rows]] = True
        if is_source[events.target[: rows and 100 * rows]].any():
            return False
    return True


def _spreadsheet_days(events: Events, column: str) -> list[str]:
    if (
        events.axis != "numbers"
        or not EXCEL_DAYS[0] <= events.time.min() <= events.time.max() <= EXCEL_DAYS[1]
    ):
        return []
    if "date" in column.lower():
        raise DriftsimError(
            f"{events.name}: the column {column} holds numbers such as {events.time[0]:g}. "
            "Add --time-unit excel if they are a spreadsheet's dates, or else --time-unit s, d or step"
        )
    return (
        ["If these times are a spreadsheet's dates, add --time-unit excel."]
        if np.any(events.time % 1)
        else []
    )
