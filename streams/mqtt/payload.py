"""Snapshots and the end marker as JSON messages."""

import json
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.streams.columns import EventColumns
from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import MAX_WINDOWS
from driftsim.streams.mqtt.settings import LARGEST_PAYLOAD
from driftsim.streams.snapshots import SIDES, Snapshot
from driftsim.streams.timeline import LATEST, Timeline, Width, moment

FORMAT = 1
MOST_PARTS = 100_000
COUNTS = ("window", "empty_before", "score_from", "part", "parts")
FIELDS = {"format", "run", "every", "start", "edges", "held_out", "end", *COUNTS}
REASONS = (
    "malformed",
    "oversized",
    "retained",
    "other_run",
    "other_timeline",
    "source_period",
    "duplicate",
    "gap",
    "overflow",
)


class Rejected(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass(frozen=True)
class End:
    run: str
    window: int | None
    """The first window that the stream does not have, if the sender says."""


@dataclass(frozen=True, eq=False)
class Part:
    """Some or all of a window's edges."""

    run: str
    snapshot: Snapshot
    empty_before: int
    score_from: int | None
    number: int
    of: int
    size: int


def dumps(fields: dict[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT} | fields, separators=(",", ":"), ensure_ascii=False).encode()


def encode(snapshot: Snapshot, header: dict[str, Any], bipartite: bool, limit: int) -> list[bytes]:
    """Messages of at most `limit` bytes, unless one edge is longer. Their number fixes where they divide."""
    nodes, edges, marks = snapshot.nodes, snapshot.edges, snapshot.held_out
    if bipartite:
        nodes = np.array([node.partition(":")[2] for node in nodes], object)
    header = header | {"window": snapshot.index, "start": snapshot.start}
    # A first guess at the length, which saves writing a long window out whole.
    parts, longest = 1, (np.fromiter(map(len, nodes), np.int64, len(nodes)) + 4)[edges].sum()
    most = min(max(len(edges), 1), MOST_PARTS)
    while True:
        if longest > limit:
            parts = min(int(parts * 1.1 * longest / limit) + 1, most)
        messages = []
        for part, (low, high) in enumerate(pairwise(len(edges) * n // parts for n in range(parts + 1))):
            fields = header | ({"part": part, "parts": parts} if parts > 1 else {})
            if marks is not None and marks[low:high].any():
                fields["held_out"] = np.flatnonzero(marks[low:high]).tolist()
            messages.append(dumps(fields | {"edges": nodes[edges[low:high]].tolist()}))
        longest = max(map(len, messages))
        if longest <= limit or parts == most:
            return messages


def footprint(payloads: Sequence[bytes], ids: int) -> int:
    """About how much memory these messages take once they are read. Each id becomes an object."""
    return sum(map(len, payloads)) + 1024 * len(payloads) + 64 * ids


def decode(payload: bytes, timeline: Timeline, bipartite: bool, hold_out: bool) -> Part | End:
    """Raise `Rejected` for anything that is not a message about this timeline."""
    if len(payload) > LARGEST_PAYLOAD:
        raise Rejected("oversized", f"{len(payload):,} bytes, over {LARGEST_PAYLOAD:,}: send it in parts")
    try:
        fields = json.loads(payload)
    except (ValueError, RecursionError):
        raise Rejected("malformed", f"not JSON: {reprlib.repr(payload[:100])}") from None
    _need(isinstance(fields, dict) and "format" in fields, 'not an object with a "format"')
    _need(fields["format"] == FORMAT, f"format {reprlib.repr(fields['format'])}, and {FORMAT} is known")
    _need(fields.keys() <= FIELDS, f"unknown field {reprlib.repr(min(fields.keys() - FIELDS, default=''))}")
    run = fields.get("run", "")
    _need(
        isinstance(run, str) and len(run) <= 64 and run.isprintable(), '"run" must be short, printable text'
    )
    for name in COUNTS:
        value = fields.get(name, 0)
        _need(type(value) is int and 0 <= value <= MAX_WINDOWS, f'"{name}" must be 0 to {MAX_WINDOWS:,}')
    if "end" in fields:
        _need(
            fields["end"] is True and "edges" not in fields, '"end" must be true, in a message without edges'
        )
        return End(run, fields.get("window"))
    number, parts = fields.get("part", 0), fields.get("parts", 1)
    _need(number < parts <= MOST_PARTS, f'"part" must count from 0, below "parts", up to {MOST_PARTS:,}')
    ends, marks = _edges(fields, bipartite)
    rows = np.arange(len(ends)).reshape(-1, 2)
    snapshot = _snapshot(_window(fields, timeline), timeline, ends, rows, marks if hold_out else None)
    before, score_from = fields.get("empty_before", 0), fields.get("score_from")
    return Part(run, snapshot, before, score_from, number, parts, footprint([payload], len(snapshot.nodes)))


def join(parts: Sequence[Snapshot], timeline: Timeline) -> Snapshot:
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([0, *(len(part.nodes) for part in parts)])
    rows = np.concatenate([part.edges + offset for part, offset in zip(parts, offsets, strict=False)])
    names = np.concatenate([part.nodes for part in parts]).tolist()
    marks = [part.held_out for part in parts if part.held_out is not None]
    return _snapshot(parts[0].index, timeline, names, rows, np.concatenate(marks) if marks else None)


def _need(condition: bool, detail: str) -> None:
    if not condition:
        raise Rejected("malformed", detail)


def _window(fields: dict[str, Any], timeline: Timeline) -> int:
    _need("every" in fields, f'no "every": the model\'s is "{timeline.every}"')
    _need("window" in fields or "start" in fields, 'neither "window" nor "start"')
    every, start = fields["every"], fields.get("start", 0)
    _need({type(every), type(start)} <= {str, int, float}, '"every" and "start" must be text or numbers')
    try:
        if every != timeline.every and Width.parse(str(every)[:50], timeline.axis) != timeline.width:
            raise Rejected(
                "other_timeline", f"its width is {reprlib.repr(every)}, and the model's is {timeline.every}"
            )
        time = moment(start[:50], '"start"', timeline.axis) if isinstance(start, str) else start
    except DriftsimError as error:
        raise Rejected("malformed", str(error).replace("--every", '"every"')) from None
    first, last, named = timeline.starts([0, MAX_WINDOWS, fields.get("window", 0)]).tolist()
    last = min(last, LATEST) if timeline.axis == "dates" else last
    _need(named <= last, '"window" is out of range')
    if "start" not in fields:
        return fields["window"]
    if time < first:
        raise Rejected("source_period", f"{reprlib.repr(start)} is before the model's first window")
    _need(time <= last, f'"start" {reprlib.repr(start)} is out of range')
    index = fields.get("window", int(timeline.index(time)))
    if timeline.start(index) != time:
        raise Rejected(
            "other_timeline",
            f"it starts at {timeline.label(time)}, and the model's window {index} starts at "
            f"{timeline.label(timeline.start(index))}",
        )
    return index


def _edges(fields: dict[str, Any], bipartite: bool) -> tuple[list[str], NDArray[np.bool_]]:
    """Both ends of every edge in a row, and which edges are held out."""
    edges, held = fields.get("edges"), fields.get("held_out", [])
    pairs = isinstance(edges, list) and set(map(type, edges)) <= {list} and set(map(len, edges)) <= {2}
    _need(pairs, '"edges" must be a list of [source, target] pairs')
    ends = list(chain.from_iterable(fields["edges"]))
    kinds = set(map(type, ends))
    _need(kinds <= {str, int} and "" not in ends, "a node id must be text or a whole number, and not empty")
    if int in kinds:
        ends = list(map(str, ends))
    try:
        "".join(ends).encode()
    except UnicodeEncodeError:
        raise Rejected("malformed", "a node id is not valid Unicode") from None
    if bipartite:
        ends = [SIDES[place % 2] + node for place, node in enumerate(ends)]
    marks = np.zeros(len(ends) // 2, bool)
    places = isinstance(held, list) and all(type(at) is int and 0 <= at < len(marks) for at in held)
    _need(places, '"held_out" must list positions in "edges"')
    marks[held] = True
    return ends, marks


def _snapshot(
    index: int, timeline: Timeline, names: list[str], rows: NDArray[np.int64], marks: NDArray[np.bool_] | None
) -> Snapshot:
    """`rows` are pairs of positions in `names`."""
    ids = sorted(set(names))
    position = dict(zip(ids, range(len(ids)), strict=True))
    source, target = np.fromiter(map(position.__getitem__, names), np.int32, len(names))[rows].T
    start, end = timeline.starts([index, index + 1]).tolist()
    proper = source != target
    events = EventColumns(np.array(ids, object), source, target, np.full(len(source), start)).take(proper)
    snapshot = Snapshot.of(index, start, end, events)
    if marks is not None:
        snapshot = snapshot.with_held_out(marks[proper][events.fixed_order])
    return replace(snapshot, details=None)
