"""Real and generated ego-networks: a few for the report, and all of them as edges if they are saved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.streams.tokens.layout import Layout

EXAMPLES = 4


@dataclass(frozen=True, eq=False)
class Egos:
    """Of the centres with the busiest past first."""

    rosters: NDArray[np.object_]
    tokens: dict[str, NDArray[np.bool_]]
    """(centres, D) under `observed`, and under each corrector's name."""

    def examples(self) -> dict[str, Any]:
        slots = {
            name: [np.flatnonzero(t).tolist() for t in pool[:EXAMPLES]] for name, pool in self.tokens.items()
        }
        return {"rosters": self.rosters[:EXAMPLES].tolist(), "slots": slots}

    @property
    def fullness(self) -> int:
        """How many places the examples' rosters fill, which the past alone decides."""
        return sum(node is not None for node in self.rosters[:EXAMPLES].ravel())

    def edge_list(self, index: int, layout: Layout) -> pd.DataFrame:
        parts = []
        for name, tokens in self.tokens.items():
            rows, pairs = layout.decode(tokens, self.rosters)
            columns = {"centre": self.rosters[rows, 0], "source": pairs[:, 0], "target": pairs[:, 1]}
            parts.append(pd.DataFrame({"corrector": name, **columns}, dtype=str))
        edges = pd.concat(parts, ignore_index=True)
        edges.insert(0, "window", index)
        return edges
