"""The side files of node classification: labels and features, by node id."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.models.lemd.classes import Lookup
from driftsim.streams.errors import DriftsimError
from driftsim.streams.nodes import NodeIndex
from driftsim.streams.reading import read_table
from driftsim.streams.snapshots import Snapshot

MOST_CLASSES = 100
MOST_FEATURES = 32
"""More columns than this are reduced to their principal components."""


def read_labels(path: str) -> Lookup:
    """Node ids to class names, with "" for a node that has none."""
    nodes, table = _by_node(path, "--labels", "a class", columns=1)
    names = table.iloc[:, 0].to_numpy(object)
    if (count := len(set(names) - {""})) > MOST_CLASSES:
        raise DriftsimError(f"--labels {path} has {count:,} classes, over the limit of {MOST_CLASSES}")
    names = np.append(names, "")
    return lambda ids: names[nodes.find(ids)]


def read_numbers(path: str) -> tuple[NodeIndex, NDArray[np.float32]]:
    """The features as the file has them, with NaN for an empty cell."""
    nodes, table = _by_node(path, "--node-features", "numbers")
    try:
        return nodes, table.replace("", None).to_numpy(np.float32, na_value=np.nan)
    except ValueError as error:
        raise DriftsimError(f"--node-features {path} must hold numbers after the node id: {error}") from None


def read_features(path: str | None, snapshots: Sequence[Snapshot]) -> Lookup:
    """Node ids to features, scaled by the nodes of `snapshots` alone. A missing value is their mean."""
    if path is None:
        return lambda ids: np.empty((len(ids), 0), np.float32)
    nodes, values = read_numbers(path)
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


def _by_node(
    path: str, option: str, content: str, columns: int | None = None
) -> tuple[NodeIndex, pd.DataFrame]:
    table = read_table(path)
    if table.shape[1] < 2:
        raise DriftsimError(f"{option} {path} needs a column of node ids and then {content}")
    table = table.iloc[:, : columns and columns + 1].drop_duplicates()
    ids = table.iloc[:, 0]
    if len(repeated := ids[ids.duplicated()]):
        raise DriftsimError(f"{option} {path} has different rows for node {repeated.iloc[0]!r}")
    nodes = NodeIndex()
    nodes.add(ids.to_numpy(object))
    return nodes, table.iloc[:, 1:]
