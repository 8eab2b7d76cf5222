"""Whole windows and the end marker as JSON messages. A window holds its events, or else bare edges."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.streams import codec, columns
from driftsim.streams.columns import EventColumns
from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.mqtt.messages import FORMAT, End, Rejected, dumps, loads, need, need_count, need_unicode
from driftsim.streams.reading.attributes import feature_names
from driftsim.streams.reading.batches import plain_ids, read_ids
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.ids import id_text, without_point
from driftsim.streams.reading.table import plain_column
from driftsim.streams.snapshots import SIDES, Snapshot
from driftsim.streams.timeline import LATEST, Timeline, Width

MOST_PARTS = 100_000
COUNTS = ("window", "empty_before", "score_from", "part", "parts")
FIELDS = {"format", "run", "every", "start", "events", "edges", "held_out", "end", *COUNTS}
EVENT_FIELDS = {"ids", "categories", "feature_names", *codec.TYPES}


@dataclass(frozen=True, eq=False)
class Part:
    """Some or all of a window."""

    run: str
    snapshot: Snapshot
    empty_before: int
    score_from: int | None
    number: int
    of: int
    size: int
    stored: int = 0
    """Its message's number in the inbox."""


def encode(snapshot: Snapshot, header: dict[str, Any], bipartite: bool, limit: int) -> list[bytes]:
    """Messages of at most `limit` bytes, unless one event is longer. Their number fixes where they divide."""
    events = snapshot.columns
    header = {"format": FORMAT, **header, "window": snapshot.index, "start": snapshot.start}
    # A first guess at the length, which saves writing a long window out whole.
    parts, longest = 1, 8 * len(events) + sum(map(len, events.ids))
    most = min(max(len(events), 1), MOST_PARTS)
    while True:
        if longest > limit:
            parts = min(int(parts * 1.1 * longest / limit) + 1, most)
        messages = []
        for part, (low, high) in enumerate(pairwise(len(events) * n // parts for n in range(parts + 1))):
            fields = header | ({"part": part, "parts": parts} if parts > 1 else {})
            messages.append(dumps(fields | {"events": _written(events.take(slice(low, high)), bipartite)}))
        longest = max(map(len, messages))
        if longest <= limit or parts == most:
            return messages


def json_values(column: NDArray) -> list[Any]:
    """JSON has no NaN, so a missing number is null."""
    return (np.where(np.isnan(column), None, column) if column.dtype.kind == "f" else column).tolist()  # type: ignore[call-overload]


def _written(events: EventColumns, bipartite: bool) -> dict[str, Any]:
    used, ends = np.unique(np.concatenate([events.source, events.target]), return_inverse=True)
    source, target = ends.astype(np.int32).reshape(2, -1)
    ids = plain_ids(events.ids[used], bipartite)
    fields, arrays = codec.encode_events(replace(events, ids=ids, source=source, target=target))
    return fields | {name: json_values(column) for name, column in arrays.items()}


def footprint(payloads: Sequence[bytes], ids: int) -> int:
    """About how much memory these messages take once they are read. Each id becomes an object."""
    return sum(map(len, payloads)) + 1024 * len(payloads) + 64 * ids


def decode(payload: bytes, timeline: Timeline, written: EventFormat, hold_out: bool) -> Part | End:
    """Raise `Rejected` for anything that is not a message about this timeline."""
    fields = loads(payload)
    need(
        isinstance(fields, dict) and "format" in fields,
        'not an object with a "format" (raw events need `serve --events`)',
    )
    need(fields["format"] in (1, FORMAT), f"format {reprlib.repr(fields['format'])}, and 1 and 2 are known")
    need(fields.keys() <= FIELDS, f"unknown field {reprlib.repr(min(fields.keys() - FIELDS, default=''))}")
    run = fields.get("run", "")
    need(isinstance(run, str) and len(run) <= 64 and run.isprintable(), '"run" must be short, printable text')
    for name in COUNTS:
        need_count(fields, name)
    content = fields.keys() & {"edges", "events"}
    if "end" in fields:
        need(fields["end"] is True and not content, '"end" must be true, in a message without edges')
        return End(run, fields.get("window"))
    number, parts = fields.get("part", 0), fields.get("parts", 1)
    need(number < parts <= MOST_PARTS, f'"part" must count from 0, below "parts", up to {MOST_PARTS:,}')
    need(len(content) == 1, 'a window has either "edges" or "events"')
    index = _window(fields, timeline)
    start, end = timeline.starts([index, index + 1]).tolist()
    if "events" in fields:
        need("held_out" not in fields, '"held_out" goes with "edges": events have their categories')
        events, marks = _events(fields["events"], written), None
        need(bool(((events.time >= start) & (events.time < end)).all()), "an event lies outside its window")
    else:
        events, marks = _edges(fields, start)
    named = _named(events, written)
    snapshot = _snapshot(index, start, end, [named], marks if hold_out else None, "edges" in fields)
    before, score_from = fields.get("empty_before", 0), fields.get("score_from")
    return Part(run, snapshot, before, score_from, number, parts, footprint([payload], len(snapshot.nodes)))


def join(parts: Sequence[Snapshot]) -> Snapshot:
    first, filled = parts[0], [part for part in parts if len(part.edges)]
    if len(filled) <= 1:
        return filled[0] if filled else first
    marks = [part.held_out[part.event_edges] for part in filled if part.held_out is not None]
    return _snapshot(
        first.index,
        first.start,
        first.end,
        [part.columns for part in filled],
        np.concatenate(marks) if len(marks) == len(filled) else None,
        all(part.details is None for part in filled),
    )


def _window(fields: dict[str, Any], timeline: Timeline) -> int:
    need("every" in fields, f'no "every": the model\'s is "{timeline.every}"')
    need("window" in fields or "start" in fields, 'neither "window" nor "start"')
    every, start = fields["every"], fields.get("start", 0)
    need({type(every), type(start)} <= {str, int, float}, '"every" and "start" must be text or numbers')
    try:
        if every != timeline.every and Width.parse(str(every)[:50], timeline.axis) != timeline.width:
            raise Rejected(
                "other_timeline", f"its width is {reprlib.repr(every)}, and the model's is {timeline.every}"
            )
        time = timeline.moment(start[:50], '"start"') if isinstance(start, str) else start
    except DriftsimError as error:
        raise Rejected("malformed", str(error).replace("--every", '"every"')) from None
    first, last, named = timeline.starts([0, MAX_WINDOWS, fields.get("window", 0)]).tolist()
    last = min(last, LATEST) if timeline.axis == "dates" else last
    need(named <= last, '"window" is out of range')
    if "start" not in fields:
        return fields["window"]
    if time < first:
        raise Rejected("source_period", f"{reprlib.repr(start)} is before the model's first window")
    need(time <= last, f'"start" {reprlib.repr(start)} is out of range')
    index = fields.get("window", int(timeline.index(time)))
    if timeline.start(index) != time:
        raise Rejected(
            "other_timeline",
            f"it starts at {timeline.label(time)}, and the model's window {index} starts at "
            f"{timeline.label(timeline.start(index))}",
        )
    return index


def _list_of(values: Any, *kinds: type) -> bool:
    return type(values) is list and set(map(type, values)) <= set(kinds)


def _positions(values: Any, count: int) -> bool:
    return _list_of(values, int) and min(values, default=0) >= 0 and max(values, default=-1) < count


def _edges(fields: dict[str, Any], start: float) -> tuple[EventColumns, NDArray[np.bool_]]:
    """One event for each edge, and which are held out."""
    edges, held = fields["edges"], fields.get("held_out", [])
    need(_list_of(edges, list) and set(map(len, edges)) <= {2}, '"edges" must be [source, target] pairs')
    ids = list(chain.from_iterable(edges))
    need(_list_of(ids, str, int), "a node id must be text or a whole number")
    need(_positions(held, len(edges)), '"held_out" must list positions in "edges"')
    marks = np.zeros(len(edges), bool)
    marks[held] = True
    source, target = np.arange(len(ids), dtype=np.int32).reshape(-1, 2).T
    return EventColumns(np.array(ids, object), source, target, np.full(len(edges), start)), marks


def _events(fields: Any, written: EventFormat) -> EventColumns:
    """The codec trusts what it reads, so all is checked first."""
    need(type(fields) is dict and fields.keys() <= EVENT_FIELDS, '"events" has a field that is not known')
    need(_list_of(fields.get("ids"), str, int), '"ids" must list node ids, as text or whole numbers')
    need(_list_of(fields.get("time"), int, float), '"time" must list numbers')
    for name in ("source", "target"):
        need(_positions(fields.get(name), len(fields["ids"])), f'"{name}" must list positions in "ids"')
    categories, names = fields.get("categories", []), fields.get("feature_names", [])
    need(_list_of(categories, str) and _list_of(names, str), "categories and feature names must be text")
    need_unicode(categories + names)
    need(_positions(fields.get("category", []), len(categories)), '"category" must list positions')
    rows = fields.get("features", [])
    need(_list_of(rows, list) and set(map(len, rows)) <= {len(names)}, '"features" must fit "feature_names"')
    own = list(feature_names(written))
    need(not (rows and own) or names == own, f"the model's features are {reprlib.repr(own)}")
    for numbers in (fields.get("weight", []), list(chain.from_iterable(rows))):
        need(_list_of(numbers, int, float, type(None)), "weights and features must be numbers or null")
    lengths = {len(fields[name]) for name in codec.TYPES if name in fields}
    need(len(lengths) == 1, 'the lists in "events" differ in length')
    try:
        with np.errstate(over="ignore"):
            events = codec.decode_events(fields | {"categories": list(map(id_text, categories))}, fields)
    except OverflowError:
        raise Rejected("malformed", "a number is too large") from None
    endless = (np.isinf(column).any() for column in (events.weight, events.features) if column is not None)
    need(not any(endless), "a number is too large")
    return events if names else replace(events, features=None)


def _named(events: EventColumns, written: EventFormat) -> EventColumns:
    """With the ids read as a file's are. In a bipartite stream, each may be on either side."""
    texts = list(map(str, events.ids.tolist()))
    need_unicode(texts)
    try:
        ids = read_ids(without_point(plain_column(texts)).to_numpy() if written.float_ids else texts)
    except DriftsimError:
        raise Rejected("malformed", "a node id is empty") from None
    if not written.bipartite:
        return replace(events, ids=ids)
    return replace(
        events, ids=np.concatenate([side + ids for side in SIDES]), target=events.target + len(ids)
    )


def _snapshot(
    index: int, start: float, end: float, parts: list[EventColumns], marks: NDArray | None, bare: bool
) -> Snapshot:
    """`marks` has a row for each event of the parts."""
    events = columns.join(parts)
    proper = events.source != events.target
    events = events.take(proper)
    snapshot = Snapshot.of(index, start, end, events)
    if marks is not None:
        snapshot = snapshot.with_held_out(marks[proper][events.fixed_order])
    return replace(snapshot, details=None) if bare else snapshot
