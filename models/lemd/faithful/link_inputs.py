"""Follows a stream, and describes a window to the faithful head: its nodes, and links to learn from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from driftsim.models.lemd.ahead import KnownAhead, Outlook
from driftsim.models.lemd.environment import Environment
from driftsim.models.lemd.faithful.subgraph import Subgraph
from driftsim.models.lemd.link_inputs import NO_ID
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.features import Features, node_features
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.arrays import Arrays, Ids
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

CODE = 32
"""Signs drawn from a node's id. Without them, nodes with like features could not be told apart."""
ANYONE = 256
"""Nodes whose pairs stand for all that do not link."""
MOST_LINKS, LINKS_AMONG_MANY = 2048, 256
"""Links of a window that are described; fewer in a large graph, where each brings its own two hops."""


@dataclass(frozen=True)
class LinkWindow:
    """Some of a window's links, and every pair of some nodes, as rows of a graph of the windows before."""

    graph: Subgraph
    links: Tensor
    """(links, 2)"""
    anyone: Tensor
    """(nodes,)"""
    unlinked: Tensor
    """(nodes, nodes) which pairs of `anyone` could have linked, and did not."""
    density: float
    """The share of possible pairs that linked."""


class FaithfulInputs:
    """Numbers from `len(memory.nodes)` on name `strangers`: the ids, in order, of nodes not seen yet."""

    def __init__(
        self, memory: GraphMemory, outlook: Arrays, ahead: KnownAhead, settings: LemdSettings, device: str
    ) -> None:
        self.memory, self.outlook = memory, Outlook(outlook, ahead)
        self._messages, self._device = settings.lemd_messages, device
        self._environment, self._window = Environment(), 0

    def observe(self, snapshot: Snapshot) -> None:
        if snapshot.index < self._window:
            return
        self._window = snapshot.index + 1
        self.memory.observe(snapshot)
        if len(snapshot.edges):
            self._environment.observe(len(snapshot.edges), len(snapshot.nodes), *self.memory.novelty)

    def subgraph(self, asked: Numbers, strangers: Ids = NO_ID) -> Subgraph:
        return Subgraph.around(
            asked,
            self._senders,
            lambda nodes: self._features(nodes, strangers),
            self._environment.recent,
            self._device,
        )

    def window(
        self, snapshot: Snapshot, rng: np.random.Generator, among: NDArray[np.bool_] | None = None
    ) -> LinkWindow | None:
        """From a snapshot not observed yet, and its links `among`. None without a link and a non-link."""
        memory, known = self.memory, len(self.memory.nodes)
        ends = memory.nodes.find(snapshot.nodes)[memory.links_of(snapshot)]
        seen = (ends >= 0).all(axis=1)
        links = rng.permutation(ends[seen if among is None else seen & among])
        links = links[: MOST_LINKS if known <= 2 * ANYONE else LINKS_AMONG_MANY]
        anyone = np.sort(rng.choice(known, min(known, ANYONE), replace=False))
        ends = ends[seen] if memory.directed else np.concatenate([ends[seen], ends[seen, ::-1]])
        unlinked = ~np.isin(anyone[:, None] << 32 | anyone, ends[:, 0] << 32 | ends[:, 1])
        sides = memory.is_target(anyone) if memory.bipartite else anyone
        unlinked &= sides[:, None] != sides
        if not (len(links) and unlinked.any()):
            return None
        asked = np.union1d(links, anyone)
        arrays = asked.searchsorted(links), asked.searchsorted(anyone), unlinked
        links_rows, anyone_rows, mask = (torch.as_tensor(array, device=self._device) for array in arrays)
        density = len(ends) / (2 * memory.possible_pairs)
        return LinkWindow(self.subgraph(asked), links_rows, anyone_rows, mask, density)

    def _known(self, nodes: Numbers) -> Numbers:
        return np.where(nodes < len(self.memory.nodes), nodes, -1)

    def _senders(self, nodes: Numbers) -> tuple[Numbers, Features]:
        """A node's latest contacts. The paper's time encoding is how lately and how often each way linked."""
        memory, nodes = self.memory, self._known(nodes)
        senders = memory.contacts(nodes, self._messages)[1].astype(np.int64)
        inward = np.stack(np.broadcast_arrays(senders, nodes[:, None]), axis=2).reshape(-1, 2)
        columns = []
        for ends in (inward, inward[:, ::-1])[: 1 + memory.directed]:
            last = memory.last_linked(ends)
            columns += [(last >= 0) / np.sqrt(memory.window - last), np.log1p(memory.decayed_count(ends))]
        return senders, np.stack(columns, axis=1, dtype=np.float32).reshape(*senders.shape, -1)

    def _features(self, nodes: Numbers, strangers: Ids) -> Features:
        memory, numbers = self.memory, self._known(nodes)
        ids, known = np.empty(len(nodes), object), numbers >= 0
        ids[known], ids[~known] = memory.nodes.ids[nodes[known]], strangers[nodes[~known] - len(memory.nodes)]
        code = pd.util.hash_array(ids, categorize=False)[:, None] >> np.arange(CODE, dtype=np.uint64) & 1
        columns = [
            self.outlook.of_nodes(ids, memory.window),
            node_features(memory, numbers),
            code,
            np.tile(self.outlook.of_window(memory.window), (len(nodes), 1)),
        ]
        return np.concatenate(columns, axis=1, dtype=np.float32)
