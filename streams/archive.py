"""A JSON header and named arrays in one npz archive, with no pickle."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from driftsim.streams.arrays import Arrays
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline


def dumps(header: dict[str, Any], arrays: Arrays) -> bytes:
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays, allow_pickle=False)
    return file.getvalue()


def loads(data: bytes) -> tuple[dict[str, Any], Arrays]:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("header").tobytes()), arrays


def write_whole(path: Path, content: bytes) -> None:
    """An interruption leaves the file as it was."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def pack_snapshots(snapshots: Sequence[Snapshot]) -> tuple[list[str], Arrays]:
    """The ids, once each, and the snapshots that have edges, end to end."""
    index, filled = NodeIndex(), [snapshot for snapshot in snapshots if len(snapshot.edges)]
    arrays: Arrays = {
        "sizes": np.array([(s.index, len(s.nodes), len(s.edges)) for s in filled]),
        "nodes": np.concatenate([index.add(s.nodes) for s in filled], dtype=np.int32),
        "edges": np.concatenate([s.edges for s in filled]),
    }
    if marks := [s.held_out for s in filled if s.held_out is not None]:
        arrays["held_out"] = np.concatenate(marks)
    return index.ids.tolist(), arrays


def unpack_snapshots(ids: list[str], arrays: Arrays, timeline: Timeline, count: int) -> list[Snapshot]:
    """Windows 0 to `count` - 1, the empty ones included."""
    times = timeline.starts(np.arange(count + 1)).tolist()
    snapshots = [Snapshot(index, times[index], times[index + 1]) for index in range(count)]
    nodes, node, edge = np.array(ids, object)[arrays["nodes"]], 0, 0
    for index, node_count, edge_count in arrays["sizes"].tolist():
        own, rows = nodes[node : node + node_count], slice(edge, edge + edge_count)
        marks = arrays["held_out"][rows] if "held_out" in arrays else None
        snapshots[index] = Snapshot(index, times[index], times[index + 1], own, arrays["edges"][rows], marks)
        node, edge = node + node_count, edge + edge_count
    return snapshots
