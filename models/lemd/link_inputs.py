"""Follows a stream, and describes its nodes and pairs as LEMD's network wants them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from driftsim.models.lemd.ahead import KnownAhead, Outlook, fit_outlook
from driftsim.models.lemd.encoder import Neighbourhoods
from driftsim.models.lemd.environment import Environment
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.features import NodeTable, contact_features
from driftsim.models.links.marks import Marks
from driftsim.models.links.memory import CONTACTS, GraphMemory
from driftsim.models.links.traces import BARE, Traces, rhythms_within
from driftsim.streams.arrays import Arrays, Ids, prefixed, section
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

NO_ID = np.array([""], object)
"""Stands for any node not seen yet."""
VOLUME_RATES = np.array([0.0, 0.7, 0.95])


@dataclass(frozen=True)
class PairBatch:
    neighbourhoods: Neighbourhoods
    ends: Tensor
    """(pairs, 2) rows of `neighbourhoods`."""
    history: Tensor
    """(pairs, P)"""

    @classmethod
    def join(cls, windows: "Sequence[PairBatch]") -> "PairBatch":
        offsets = np.cumsum([0] + [len(w.neighbourhoods.nodes) for w in windows[:-1]])
        return cls(
            Neighbourhoods.join([w.neighbourhoods for w in windows]),
            torch.cat([w.ends + offset for w, offset in zip(windows, offsets, strict=True)]),
            torch.cat([w.history for w in windows]),
        )

    def take(self, rows: Tensor) -> "PairBatch":
        nodes, ends = self.ends.index_select(0, rows).unique(return_inverse=True)
        return PairBatch(self.neighbourhoods.take(nodes), ends, self.history.index_select(0, rows))


def fit_scales(training: Sequence[Snapshot], ahead: KnownAhead, last: int) -> Arrays:
    """The vocabularies and scalings of `LinkInputs`, from the training part's snapshots that have an edge."""
    return {
        "detailed": np.array(any(snapshot.details for snapshot in training)),
        "rhythms": rhythms_within(training[-1].index - training[0].index),
        **prefixed(Marks.fit(training).to_arrays(), "marks"),
        **prefixed(fit_outlook(ahead, training, last), "outlook"),
    }


class LinkInputs:
    """Numbers from `len(memory.nodes)` on name `strangers`: the ids, in order, of nodes not seen yet."""

    def __init__(
        self, memory: GraphMemory, scales: Arrays, ahead: KnownAhead, settings: LemdSettings, device: str
    ) -> None:
        self.memory, self.device, self._messages = memory, device, settings.lemd_messages
        self.traces = Traces(Marks.from_arrays(section(scales, "marks")), scales["rhythms"])
        self.outlook = Outlook(section(scales, "outlook"), ahead)
        self._detailed = bool(scales["detailed"])
        self._environment = Environment()
        self._window = 0
        self.volume = np.zeros(len(VOLUME_RATES))
        """Moving means of the edges in a window, empty ones included."""

    def observe(self, snapshot: Snapshot) -> None:
        if snapshot.index < self._window:
            return
        self.memory.observe(snapshot)
        kept = VOLUME_RATES ** (snapshot.index + 1 - self._window)
        self.volume = kept * self.volume + (1 - VOLUME_RATES) * len(snapshot.edges)
        self._window = snapshot.index + 1
        if len(snapshot.edges):
            self.traces.observe(snapshot, self.memory)
            self._environment.observe(len(snapshot.edges), len(snapshot.nodes), *self.memory.novelty)

    @property
    def lacking(self) -> tuple[str, ...]:
        return (
            *(kind for kind in self.traces.lacking if kind != BARE or self._detailed),
            *self.outlook.lacking,
        )

    def table(self, numbers: Numbers, strangers: Ids = NO_ID) -> NodeTable:
        memory = self.memory
        known = numbers < len(memory.nodes)
        ids = np.empty(len(numbers), object)
        if self.outlook.uses_ids:
            ids[known], ids[~known] = (
                memory.nodes.ids[numbers[known]],
                strangers[numbers[~known] - len(memory.nodes)],
            )
        given = self.outlook.of_nodes(ids, memory.window)
        return NodeTable(memory, self.traces, np.where(known, numbers, -1), given)

    def neighbourhoods(
        self, table: NodeTable, rows: Numbers | slice = slice(None), most: int = CONTACTS
    ) -> Neighbourhoods:
        """The table's nodes, with up to `most` contacts. The window's features follow a node's own."""
        contacts, present = contact_features(self.memory, table.nodes[rows], min(most, self._messages))
        # Attention needs a message to fall on, so a node with no contact hears an empty one.
        present[:, 0] = True
        window = np.concatenate(
            [np.log1p(self.volume), self.outlook.of_window(self.memory.window)], dtype=np.float32
        )
        nodes = np.concatenate([table.features[rows], np.tile(window, (len(present), 1))], axis=1)
        return Neighbourhoods.of_window(nodes, contacts, present, self._environment.recent, self.device)

    def pairs(self, table: NodeTable, ends: Numbers) -> tuple[Tensor, Tensor]:
        """The (pairs, 2) rows of the table, in the network's order, and their (pairs, P) features."""
        first, second = ends.T
        if not self.memory.directed:
            # The source, or else the busier end, goes first, so the way a pair is written changes nothing.
            if self.memory.bipartite:
                swap = table.sides.take(first) > table.sides.take(second)
            else:
                own, other = table.busy.take(first), table.busy.take(second)
                swap = (own < other) | ((own == other) & (first > second))
            shift = swap * (second - first)
            first, second = first + shift, second - shift
        ends = np.stack([first, second]).T
        features = table.pair_features(self.memory, self.traces, ends)
        return torch.as_tensor(ends, device=self.device), torch.as_tensor(features, device=self.device)

    def describe(self, pairs: Numbers, strangers: Ids = NO_ID) -> PairBatch:
        """`pairs` are (n, 2) node numbers."""
        numbers, ends = np.unique(pairs, return_inverse=True)
        table = self.table(numbers, strangers)
        return PairBatch(self.neighbourhoods(table), *self.pairs(table, ends))
