"""Events and snapshots as plain fields and arrays. The model file, the journal and MQTT all use this one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from driftsim.streams.arrays import Arrays
from driftsim.streams.columns import EventColumns
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

Encoded = tuple[dict[str, Any], Arrays]
"""What JSON can hold, and arrays of numbers."""
TYPES = {
    "source": np.int32,
    "target": np.int32,
    "time": np.float64,
    "weight": np.float64,
    "category": np.int32,
    "features": np.float32,
}


def encode_events(events: EventColumns) -> Encoded:
    fields: dict[str, Any] = {"ids": events.ids.tolist()}
    arrays = events.arrays()
    if events.category is not None:
        numbers: dict[str, int] = {}
        codes = [numbers.setdefault(name, len(numbers)) for name in events.category.tolist()]
        fields["categories"], arrays["category"] = list(numbers), np.array(codes, np.int32)
    if events.features is not None:
        fields["feature_names"] = list(events.feature_names)
    return fields, arrays


def decode_events(fields: dict[str, Any], arrays: Arrays) -> EventColumns:
    """The arrays may be lists, as they are in JSON."""
    columns: dict[str, Any] = {
        name: np.asarray(arrays[name], kind) for name, kind in TYPES.items() if name in arrays
    }
    if "category" in columns:
        columns["category"] = np.array(fields["categories"], object)[columns["category"]]
    names = tuple(fields.get("feature_names", ()))
    return EventColumns(np.array(fields["ids"], object), **columns, feature_names=names)


def encode_snapshot(snapshot: Snapshot) -> Encoded:
    fields, arrays = encode_events(snapshot.columns)
    if snapshot.held_out is not None:
        arrays["held_out"] = snapshot.held_out
    return fields | {"window": snapshot.index, "bare": snapshot.details is None}, arrays


def decode_snapshot(fields: dict[str, Any], arrays: Arrays, timeline: Timeline) -> Snapshot:
    index = fields["window"]
    start, end = timeline.starts([index, index + 1]).tolist()
    snapshot = Snapshot.of(index, start, end, decode_events(fields, arrays))
    marks = np.asarray(arrays["held_out"], bool) if "held_out" in arrays else None
    return replace(snapshot, held_out=marks, details=None if fields["bare"] else snapshot.details)


def encode_snapshots(snapshots: Sequence[Snapshot]) -> Encoded:
    """Those that have events, end to end, since an archive is slow with many small arrays. Ids stand once."""
    index, listed = NodeIndex(), []
    columns: dict[str, list[np.ndarray]] = {}
    for snapshot in (snapshot for snapshot in snapshots if len(snapshot.edges)):
        fields, arrays = encode_snapshot(snapshot)
        arrays["nodes"] = index.add(snapshot.nodes).astype(np.int32)
        listed.append(fields | {"ids": None, "rows": {name: len(array) for name, array in arrays.items()}})
        for name, array in arrays.items():
            columns.setdefault(name, []).append(array)
    joined = {name: np.concatenate(parts) for name, parts in columns.items()}
    return {"ids": index.ids.tolist(), "snapshots": listed}, joined


def decode_snapshots(
    fields: dict[str, Any], arrays: Arrays, timeline: Timeline, count: int
) -> list[Snapshot]:
    """Windows 0 to `count` - 1, the empty ones included."""
    times = timeline.starts(np.arange(count + 1)).tolist()
    snapshots = [Snapshot(index, times[index], times[index + 1]) for index in range(count)]
    ids, rest = np.array(fields["ids"], object), dict(arrays)
    for own in fields["snapshots"]:
        part = {}
        for name, rows in own["rows"].items():
            part[name], rest[name] = rest[name][:rows], rest[name][rows:]
        snapshots[own["window"]] = decode_snapshot(own | {"ids": ids[part["nodes"]]}, part, timeline)
    return snapshots
