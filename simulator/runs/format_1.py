"""Models and journals of format 1, migrated at the door so that no other code knows of them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.tasks.generation import stored as generation
from driftsim.simulator.tasks.links import stored as links
from driftsim.simulator.tasks.links.hold_out import HoldOut
from driftsim.streams import codec
from driftsim.streams.arrays import Arrays, prefixed, section
from driftsim.streams.columns import EventColumns
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.timeline import Timeline

ERRORS = ("marginal_error", "squared_error", "kl", "joint_error", "valid", "loss")


def upgrade_model(header: dict[str, Any], arrays: Arrays) -> codec.Encoded:
    """Its snapshots are bare edges. New settings and inputs get values that change nothing."""
    timeline, old = Timeline.from_json(header["timeline"]), section(arrays, "source")
    nodes, node, edge, snapshots = np.array(header["ids"], object)[old["nodes"]], 0, 0, []
    for index, node_count, edge_count in old["sizes"].tolist():
        own, rows = nodes[node : node + node_count], slice(edge, edge + edge_count)
        marks = old["held_out"][rows] if "held_out" in old else None
        span = timeline.start(index), timeline.start(index + 1)
        snapshots.append(Snapshot(index, *span, own, old["edges"][rows], marks))
        node, edge = node + node_count, edge + edge_count
    header["source"], source = codec.encode_snapshots(snapshots)
    header["framing"] = {key: header[key] for key in ("timeline", "period", "bipartite")} | {
        "hold_out": header["predictor_training"]["hold_out"],
        "arrays": {name: [a.dtype.name, a.tolist()] for name, a in section(arrays, "hold_out").items()},
    }
    return header, {
        "joint_slots": arrays["joint_slots"],
        **prefixed(source, "source"),
        **prefixed(generation.upgrade_model(header, section(arrays, "generator")), "generator"),
        **prefixed(links.upgrade_model(header, section(arrays, "predictors")), "predictors"),
    }


def upgrade_windows(rows: Iterable[tuple]) -> Iterator[codec.Encoded]:
    """A journal's windows as entries. They go through the engine again, but the generator's scores stand."""
    for index, text, edges, held_out, marginals, *_ in rows:
        header, ends = json.loads(text), np.frombuffer(edges, np.int32).reshape(-1, 2)
        marks = None if held_out is None else np.frombuffer(held_out, bool)
        start, end = header["span"]
        fields, arrays = codec.encode_snapshot(
            Snapshot(index, start, end, np.array(header["nodes"], object), ends, marks)
        )
        fields |= {"kind": "snapshot", "scored": header["rows"] is not None}
        if marginals:
            errors, targets = header["errors"], header["targets"]
            _, forecast, *vectors = (
                np.frombuffer(marginals).reshape(2 + len(errors) + len(targets), -1).tolist()
            )
            fields["recorded"] = {
                "forecast": forecast,
                "generated": dict(zip(errors, vectors, strict=False)),
                "targets": dict(zip(targets, vectors[len(errors) :], strict=True)),
                "errors": {name: dict(zip(ERRORS, values, strict=True)) for name, values in errors.items()},
            }
        yield fields, arrays


def stream_identity(events: EventColumns, hold_out: HoldOut) -> list[NDArray]:
    """The arrays by which a journal knows its data. With a hold-out they were sorted, and had its marks."""
    if hold_out.name is None:
        return [events.source, events.target, events.time, events.ids]
    categories: list[Any] = (
        [] if events.category is None else [np.unique(events.category, return_inverse=True)[1]]
    )
    events = events.take(np.lexsort([*categories, events.target, events.source, events.time]))
    return [events.source, events.target, events.time, events.ids, hold_out.events(events)]
