"""Raw events as JSON messages: one object, or an array of them."""

import re
import reprlib
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.streams import columns
from driftsim.streams.columns import EventColumns
from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.mqtt.messages import FORMAT, Rejected, dumps, loads, need, need_count, need_unicode
from driftsim.streams.mqtt.payload import json_values
from driftsim.streams.reading.attributes import feature_names
from driftsim.streams.reading.batches import plain_ids, read_rows, read_time
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.timeline import Timeline

MOST_BAD = 100
"""Each bad event in an array costs a search. An array that has more is dropped whole."""
END_FIELDS = {"format", "end", "time", "window", "run", "id"}
_NUMBERED = re.compile(r"driftsim:(.{1,64}):(\d{1,15})")
_PLAIN = {str, int, float, bool, type(None)}


@dataclass(frozen=True)
class Numbering:
    """`publish` numbers its events in their ids, so that none is taken twice or before an earlier one."""

    run: str
    first: int
    count: int


@dataclass(frozen=True, eq=False)
class Sent:
    events: EventColumns
    rows: NDArray[np.intp]
    """The place in the message of each event. A self-loop has none, and a list of targets several."""
    ids: list[str | None] | None
    faults: list[str]
    """Why each event that was left out could not be read."""
    numbering: Numbering | None


@dataclass(frozen=True)
class EndOfEvents:
    time: float | None
    """Where the stream ends, if the sender says."""
    numbering: Numbering | None


def records(events: EventColumns, bipartite: bool, run: str, first: int) -> list[dict[str, Any]]:
    """Numbered events, as `publish` sends them."""
    ends = {name: plain_ids(events.ids[getattr(events, name)], bipartite) for name in ("source", "target")}
    fields = events.arrays() | ends
    if (features := fields.pop("features", None)) is not None:
        fields |= {
            f"{name} (feature)": own for name, own in zip(events.feature_names, features.T, strict=True)
        }
    values = {name: json_values(column) for name, column in fields.items()}
    values["id"] = [f"driftsim:{run}:{number}" for number in range(first, first + len(events))]
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def end_marker(window: int, run: str, number: int) -> bytes:
    return dumps({"format": FORMAT, "end": True, "window": window, "id": f"driftsim:{run}:{number}"})


def decode(payload: bytes, timeline: Timeline, written: EventFormat) -> Sent | EndOfEvents:
    """Raise `Rejected` for a message in which nothing can be used."""
    content = loads(payload)
    if type(content) is dict:
        if content.get("end") is True and content.keys() <= END_FIELDS:
            return _end(content, timeline, written)
        need(
            not ("format" in content and content.keys() & {"edges", "events"}),
            "a whole window, and `serve --events` takes raw events",
        )
        content = [content]
    need(
        type(content) is list and set(map(type, content)) <= {dict}, "neither an event nor an array of events"
    )
    numbering = _numbering(content[0].get("id"), len(content)) if content else None
    written = _as_published(written) if numbering else written
    if not set(map(type, chain.from_iterable(map(dict.values, content)))) <= _PLAIN:
        content = [{name: _flat(value, written.list_marks) for name, value in row.items()} for row in content]
    faults: list[str] = []
    if not (parts := _read(content, 0, written, faults)):
        raise Rejected("malformed", faults[0])
    events, rows = parts[0]
    if len(parts) > 1:
        events, rows = columns.join([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
    if numbering and events.features is not None:
        events = replace(
            events, feature_names=tuple(n.removesuffix(" (feature)") for n in events.feature_names)
        )
    named = not numbering and "id" not in (written.source, written.target, written.category, *written.time)
    return Sent(events, rows, _ids(content, rows.tolist()) if named else None, faults, numbering)


def _end(fields: dict[str, Any], timeline: Timeline, written: EventFormat) -> EndOfEvents:
    need_count(fields, "window")
    time = timeline.start(fields["window"]) if "window" in fields else None
    if "time" in fields:
        try:
            time = read_time(_flat(fields["time"], ""), written)
        except (DriftsimError, ValueError, OverflowError):
            raise Rejected(
                "malformed", f"the end marker's {reprlib.repr(fields['time'])} is no time"
            ) from None
        need(time <= timeline.start(MAX_WINDOWS), "the end marker's time is out of range")
    return EndOfEvents(time, _numbering(fields.get("id"), 1))


def _numbering(name: Any, count: int) -> Numbering | None:
    match = _NUMBERED.fullmatch(name) if type(name) is str and name.isprintable() else None
    return Numbering(match[1], int(match[2]), count) if match else None


@cache
def _as_published(written: EventFormat) -> EventFormat:
    """`publish` has read its file already, and sends each time to the last bit, in the stream's own unit."""
    return EventFormat(
        written.axis,
        written.bipartite,
        "source",
        "target",
        ("time",),
        written.weight and "weight",
        written.category and "category",
        tuple(f"{name} (feature)" for name in feature_names(written)),
        "s" if written.axis == "dates" else None,
    )


def _flat(value: Any, marks: str) -> Any:
    """A nested value counts as missing, unless it is a list of ids where the training data had those."""
    if marks and type(value) is list and set(map(type, value)) <= {str, int}:
        return marks[0].join(map(str, value))
    return value if type(value) in _PLAIN else None


def _read(
    rows: list[dict[str, Any]], first: int, written: EventFormat, faults: list[str]
) -> list[tuple[EventColumns, NDArray[np.intp]]]:
    """The events that can be read, with their places. The others are found by halving."""
    try:
        events, places = read_rows(rows, written)
        need_unicode(events.ids.tolist())
        need_unicode(() if events.category is None else events.category.tolist())
        return [(events, places + first)]
    except Exception as error:  # whatever a sender can make a library raise must not stop the stream
        if len(rows) > 1:
            half = len(rows) // 2
            return _read(rows[:half], first, written, faults) + _read(
                rows[half:], first + half, written, faults
            )
        cause = str(error) if isinstance(error, DriftsimError | Rejected) else "row 1 cannot be read"
        cause = cause.removeprefix("row 1") if cause.startswith("row 1") else f": {cause}"
        faults.append(f"event {first + 1}{cause[:200]}".encode(errors="backslashreplace").decode())
    need(len(faults) <= MOST_BAD, f"over {MOST_BAD} of its events are bad, and all are dropped: {faults[0]}")
    return []


def _ids(content: list[dict[str, Any]], rows: list[int]) -> list[str | None] | None:
    """An id is its text, so 7 is "7". The events of one list of targets are told apart by their place."""
    given = [content[row].get("id") for row in rows]
    if given.count(None) == len(given):
        return None
    ids = [None if name is None else str(name).strip() or None for name in given]
    place = 0
    for at in range(1, len(rows)):
        place = place + 1 if rows[at] == rows[at - 1] else 0
        if place and ids[at]:
            ids[at] = f"{ids[at]}\n{place}"
    return ids
