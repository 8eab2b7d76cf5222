"""The side files of node classification: labels and features, by node id."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.models.lemd.classes import Lookup
from driftsim.streams.errors import DriftsimError
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.reading import names
from driftsim.streams.reading.side_files import read_numbers, read_table
from driftsim.streams.settings import ReadSettings
from driftsim.streams.snapshots import Snapshot

MOST_CLASSES = 100
MOST_FEATURES = 32
"""More columns than this are reduced to their principal components."""


def read_labels(path: str, reading: ReadSettings) -> Lookup:
    """Node ids to class names, with "" for a node that has none."""
    ids, table = _read(path, reading, "--labels", "a class")
    header = list(table.columns)
    named = names.classes(header)
    if not named and len(header) > 1 and not header[0].isdecimal():
        raise DriftsimError(f"--labels {path} has several columns beside the ids: call the right one `class`")
    nodes, table = _by_node(ids, table.iloc[:, named[:1] or [0]], f"--labels {path}")
    classes = table.iloc[:, 0].to_numpy(object)
    if (count := len(set(classes) - {""})) > MOST_CLASSES:
        raise DriftsimError(f"--labels {path} has {count:,} classes, over the limit of {MOST_CLASSES}")
    classes = np.append(classes, "")
    return lambda ids: classes[nodes.find(ids)]


def read_feature_table(path: str, reading: ReadSettings) -> tuple[NodeIndex, NDArray[np.float32]]:
    """The features as the file has them, with NaN for an empty cell."""
    nodes, table = _by_node(*_read(path, reading, "--node-features", "numbers"), f"--node-features {path}")
    columns = [read_numbers(cells, f"--node-features {path}", reading) for _, cells in table.items()]
    return nodes, np.stack(columns, axis=1, dtype=np.float32)


def read_features(path: str | None, reading: ReadSettings, snapshots: Sequence[Snapshot]) -> Lookup:
    """Node ids to features, scaled by the nodes of `snapshots` alone. A missing value is their mean."""
    if path is None:
        return lambda ids: np.empty((len(ids), 0), np.float32)
    nodes, values = read_feature_table(path, reading)
    rows = np.unique(np.concatenate([[-1], *(nodes.find(snapshot.nodes) for snapshot in snapshots)]))[1:]
    if not len(rows):
        raise DriftsimError(f"--node-features {path} has no node that LEMD trains on")
    # In order of id, so that the order of the file's rows changes nothing.
    rows = rows[np.argsort(nodes.ids[rows])]
    seen = np.ma.masked_invalid(values[rows])
    spread = seen.std(axis=0).filled(0)
    values = (values - seen.mean(axis=0).filled(0)) / np.where(spread > 0, spread, 1) * (spread > 0)
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    if values.shape[1] > MOST_FEATURES:
        values = values @ _components(values[rows])
    values = np.pad(values, ((0, 1), (0, 0)))
    return lambda ids: values[nodes.find(ids)]


def _components(centred: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.linalg.eigh(centred.T @ centred).eigenvectors[:, -MOST_FEATURES:]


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


def _by_node(ids: pd.Series, table: pd.DataFrame, where: str) -> tuple[NodeIndex, pd.DataFrame]:
    distinct = ~pd.concat([ids, table], axis=1, ignore_index=True).duplicated()
    ids = ids[distinct]
    if len(repeated := ids[ids.duplicated()]):
        raise DriftsimError(f"{where} has different rows for node {repeated.iloc[0]!r}")
    nodes = NodeIndex()
    nodes.add(ids.to_numpy(object))
    return nodes, table[distinct]
