"""The side files that describe nodes: their labels, and their features."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.models.lemd.labels import NodeLabels
from driftsim.models.lemd.node_features import NodeFeatures
from driftsim.streams.errors import DriftsimError
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.reading import names
from driftsim.streams.reading.format import EventFormat
from driftsim.streams.reading.side_files import read_numbers, read_table, read_times
from driftsim.streams.settings import ReadSettings
from driftsim.streams.timeline import Timeline

MOST_CLASSES = 100


def read_labels(path: str, reading: ReadSettings) -> NodeLabels:
    ids, table = _read(path, reading, "--labels", "a class")
    header = list(table.columns)
    named = names.classes(header)
    if not named and len(header) > 1 and not header[0].isdecimal():
        raise DriftsimError(f"--labels {path} has several columns beside the ids: call the right one `class`")
    table = table.iloc[:, named[:1] or [0]]
    rows = _distinct_rows(ids.to_frame(), table, f"--labels {path}")
    classes = table.iloc[:, 0].to_numpy(object)[rows]
    if (count := len(set(classes) - {""})) > MOST_CLASSES:
        raise DriftsimError(f"--labels {path} has {count:,} classes, over the limit of {MOST_CLASSES}")
    nodes = NodeIndex()
    nodes.add(ids.to_numpy(object)[rows])
    return NodeLabels(nodes, np.append(classes, ""))


def read_feature_table(path: str, reading: ReadSettings) -> tuple[pd.Series, pd.Series | None, pd.DataFrame]:
    """Each row's id, its time as written if the table has times, and its numbers, with NaN for none."""
    where = f"--node-features {path}"
    ids, table = _read(path, reading, "--node-features", "numbers")
    header, stamps = list(table.columns), None
    if found := names.times(header):
        cells = table.iloc[:, found[0]]
        # A `year` may be a feature like any other. It is a time if a node has several, or it holds dates.
        if names.sure_times(header) or ids.duplicated().any() or cells.str.contains(r"\d[-/:]\d").any():
            stamps, table = cells, table.iloc[:, np.arange(len(header)) != found[0]]
    if table.empty:
        raise DriftsimError(f"{where} needs a column of numbers beside its node ids and times")
    values = np.stack([read_numbers(cells, where, reading) for _, cells in table.items()], axis=1)
    return ids, stamps, pd.DataFrame(values, columns=table.columns)


def read_node_features(
    path: str | None, reading: ReadSettings, timeline: Timeline | None = None
) -> NodeFeatures | None:
    """The table, with any times on the axis of `timeline`, or else as dates."""
    if path is None:
        return None
    where = f"--node-features {path}"
    ids, stamps, values = read_feature_table(path, reading)
    times = np.full(len(ids), -np.inf)
    if stamps is not None:
        axis = EventFormat(timeline.axis, timezone=timeline.zone) if timeline else EventFormat()
        times = read_times(stamps, axis, reading)
        if np.isnan(times).any():
            row = np.isnan(times).argmax() + 1
            raise DriftsimError(f"{where}: row {row} has no time in {stamps.name!r}")
    rows = _distinct_rows(pd.DataFrame({"id": ids, "time": times}), values, where)
    return NodeFeatures.of(
        ids.to_numpy(object)[rows], times[rows], values.to_numpy()[rows], list(values.columns)
    )


def _read(path: str, reading: ReadSettings, option: str, content: str) -> tuple[pd.Series, pd.DataFrame]:
    """The ids, and the other columns that hold anything, less the row numbers that pandas and R write."""
    table = read_table(path, reading.encoding)
    at = names.node_id(list(table.columns))
    others = (table != "").any().to_numpy(copy=True)
    others[at] = False
    others[0] &= table.columns[0] != "1"
    if not others.any():
        raise DriftsimError(f"{option} {path} needs a column of node ids and then {content}")
    return table.iloc[:, at], table.loc[:, others]


def _distinct_rows(keys: pd.DataFrame, table: pd.DataFrame, where: str) -> NDArray[np.bool_]:
    """The rows that repeat no other. Two that differ must differ in their keys, which start with the id."""
    distinct = ~pd.concat([keys, table], axis=1, ignore_index=True).duplicated()
    keys = keys[distinct]
    if len(repeated := keys[keys.duplicated()]):
        raise DriftsimError(f"{where} has different rows for node {repeated.iloc[0, 0]!r}")
    return distinct.to_numpy()
