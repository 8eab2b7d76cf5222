"""The groups of `--segments`: a table of node ids, each with a group. A node may be in several."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.simulator.analysis.change.ledger import Block
from driftsim.simulator.analysis.change.measuring import hashed
from driftsim.simulator.analysis.change.memory import Keys
from driftsim.streams.arrays import Floats, spans
from driftsim.streams.errors import DriftsimError
from driftsim.streams.reading import names
from driftsim.streams.reading.batches import read_ids
from driftsim.streams.reading.side_files import read_table
from driftsim.streams.snapshots import SIDES

GROUP_NAMES = ("segment", "group")


@dataclass(frozen=True, eq=False)
class Segments:
    keys: Keys
    """The hashed node id of each row, in order."""
    groups: NDArray[np.intp]
    names: NDArray[np.object_]

    @classmethod
    def read(cls, source: Any, encoding: str, bipartite: bool = False) -> "Segments | None":
        """From a path or a DataFrame. If `bipartite`, an id is a source's unless it starts `target:`."""
        if source is None:
            return None
        if not isinstance(source, str | pd.DataFrame):
            raise DriftsimError(f"segments must be a file or a DataFrame, not a {type(source).__name__}")
        table = source if isinstance(source, pd.DataFrame) else read_table(source, encoding)
        header = [str(name) for name in table.columns]
        at = names.node_id(header) if header else 0
        others = [k for k in range(len(header)) if k != at]
        named = [k for k in others if header[k].lower() in GROUP_NAMES]
        if len(others) > 1 and not named and not header[-1].isdecimal():
            raise DriftsimError("--segments has several columns beside the ids: call the right one `group`")
        if not others:
            raise DriftsimError("--segments needs a column of node ids and then one of groups")
        column = (named or [k for k in others if k > at] or others)[0]
        table = table.iloc[:, [at, column]].replace("", None).dropna()
        if table.empty:
            raise DriftsimError("--segments has no row with both a node id and a group")
        ids = read_ids(table.iloc[:, 0].tolist(), "")
        if bipartite:
            ids = np.array([node if node.startswith(SIDES) else SIDES[0] + node for node in ids], object)
        groups, labels = pd.factorize(table.iloc[:, 1].astype(str).str.strip().to_numpy(object), sort=True)
        rows = (
            pd.DataFrame({"key": hashed(ids), "group": groups})
            .drop_duplicates()
            .sort_values(["key", "group"])
        )
        return cls(rows["key"].to_numpy(), rows["group"].to_numpy(), labels)

    def totals(self, keys: Keys, sums: Floats) -> Block:
        """The (3, nodes) sums of these nodes, by group."""
        first = self.keys.searchsorted(keys)
        counts = self.keys.searchsorted(keys, "right") - first
        present, groups = np.unique(self.groups[spans(first, counts)], return_inverse=True)
        totals = np.array([np.bincount(groups, row.repeat(counts)) for row in sums], float)
        return Block(present.astype(np.uint64), self.names[present], totals)

    def has_any(self, keys: Keys) -> bool:
        return bool((self.keys.searchsorted(keys, "right") > self.keys.searchsorted(keys)).any())
