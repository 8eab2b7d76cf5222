"""LEMD as a link predictor."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from driftsim.models.lemd.ahead import NOTHING, KnownAhead
from driftsim.models.lemd.faithful.links import FaithfulLemd
from driftsim.models.lemd.link_examples import LinkExamples, link_examples
from driftsim.models.lemd.link_inputs import NO_ID, LinkInputs
from driftsim.models.lemd.link_network import Ends, LinkNetwork
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.features import NodeTable
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.model import LinkModel
from driftsim.models.weights import load_weights
from driftsim.streams.arrays import Arrays, Floats, Ids, section
from driftsim.streams.pairs import Numbers
from driftsim.streams.snapshots import Snapshot

PAIRS_AT_ONCE, NODES_AT_ONCE = 4096, 1024
"""Few enough to stay in the processor's cache."""
MOST_NODES = 150_000
"""Described at once, which bounds the memory."""
FEW_NODES = 256
NODES_A_PAIR = 16
"""A service asks many times in a window. So a question by id with a pair for this many known nodes has them
all described, and the description is kept until the window closes."""
ADAPTING_GROUPS = 400


class Lemd(LinkModel):
    """The trained network, deployed. Its score is the log odds of a link in the next window."""

    caches = ("_everyone", "_encoded")

    def __init__(
        self,
        weights: Arrays,
        settings: LemdSettings,
        memory: GraphMemory,
        device: str,
        ahead: KnownAhead = NOTHING,
    ) -> None:
        super().__init__(memory)
        self.inputs = LinkInputs(memory, section(weights, "scales"), ahead, settings, device)
        self.network = LinkNetwork(weights["network/columns"].tolist(), settings, np.random.default_rng(0))
        load_weights(self.network, section(weights, "network"))
        self.network.to(device)
        self._everyone: tuple[int, NodeTable] | None = None
        self._encoded: tuple[tuple[int, int], Ends] | None = None

    def observe(self, snapshot: Snapshot) -> None:
        self.inputs.observe(snapshot)

    @property
    def missing(self) -> tuple[str, ...]:
        return self.inputs.lacking

    def copy(self) -> "Lemd":
        """A predictor on the same memory, with weights of its own to adapt."""
        twin = copy.copy(self)
        twin.network, twin._encoded = copy.deepcopy(self.network), None
        return twin

    def examples(self, snapshot: Snapshot, rng: np.random.Generator) -> LinkExamples | None:
        """What `network.loss` can learn from a snapshot that has not been observed yet."""
        return link_examples(self.inputs, snapshot, ADAPTING_GROUPS, rng)

    def score(self, pairs: NDArray[np.object_]) -> Floats:
        ends, strangers = self.memory.nodes.find(pairs), NO_ID
        if self.inputs.outlook.uses_ids and (unseen := ends < 0).any():
            strangers, places = np.unique(pairs[unseen], return_inverse=True)
            ends[unseen] = len(self.memory.nodes) + places
        return self.score_with([], ends, strangers, NODES_A_PAIR)[0]

    def score_numbers(self, ends: Numbers) -> Floats:
        return self.score_with([], ends)[0]

    @torch.inference_mode()
    def score_with(
        self, copies: "Sequence[Lemd]", ends: Numbers, strangers: Ids = NO_ID, nodes_a_pair: float = 0.5
    ) -> Floats:
        """(1 + copies, pairs) the scores of this predictor and of its copies, from the same features.

        How nodes are grouped changes the rounding. So the grouping depends on the question alone, and
        never on what earlier questions have left in the caches.
        """
        models, known = [self, *copies], len(self.memory.nodes)
        ends, size = np.where(ends < 0, known, ends), known + len(strangers)
        whole = strangers is NO_ID and known <= min(MOST_NODES, max(FEW_NODES, nodes_a_pair * len(ends)))
        if size**2 > 4 * len(ends):
            return self._scores(models, ends, strangers, whole)
        # So many pairs of so few nodes are bound to repeat.
        cells = ends[:, 0] * size + ends[:, 1]
        asked, scores = np.flatnonzero(np.bincount(cells)), np.empty((len(models), size**2))
        scores[:, asked] = self._scores(models, np.stack(np.divmod(asked, size), axis=1), strangers, whole)
        return scores.take(cells, axis=1)

    def _scores(self, models: "list[Lemd]", ends: Numbers, strangers: Ids, whole: bool) -> Floats:
        scores = np.empty((len(models), len(ends)))
        at_once = whole or ends.size <= MOST_NODES or np.count_nonzero(np.bincount(ends.flat)) <= MOST_NODES
        for start in range(0, len(ends), size := max(1, len(ends)) if at_once else MOST_NODES // 2):
            rows = ends[start : start + size]
            if whole:
                table = self._all_nodes()
                encoded = [model._all_encoded(table) for model in models]
            else:
                numbers, rows = np.unique(rows, return_inverse=True)
                table = self.inputs.table(numbers, strangers)
                encoded = [model._encode(table) for model in models]
            for at in range(0, len(rows), PAIRS_AT_ONCE):
                pairs = self.inputs.pairs(table, rows[at : at + PAIRS_AT_ONCE])
                for row, model, nodes in zip(scores[:, start + at :], models, encoded, strict=True):
                    row[: len(pairs[0])] = model.network.judge(nodes, *pairs).cpu().numpy()
        return scores

    def _all_nodes(self) -> NodeTable:
        if self._everyone is None or self._everyone[0] != self.memory.window:
            self._everyone = self.memory.window, self.inputs.table(np.arange(len(self.memory.nodes) + 1))
        return self._everyone[1]

    def _all_encoded(self, table: NodeTable) -> Ends:
        stamp = self.memory.window, self.network.losses
        if self._encoded is None or self._encoded[0] != stamp:
            self._encoded = stamp, self._encode(table)
        return self._encoded[1]

    def _encode(self, table: NodeTable) -> Ends:
        """Nodes with few contacts go together, so that little time goes into padding."""
        degrees = table.paths.degrees.astype(np.uint8)
        order, parts = np.argsort(degrees, kind="stable"), []
        for rows in np.split(order, range(NODES_AT_ONCE, len(order), NODES_AT_ONCE)):
            nodes = self.inputs.neighbourhoods(table, rows, max(1, int(degrees[rows[-1]])))
            parts.append(vars(self.network.encode(nodes)[0]).values())
        places = torch.as_tensor(np.argsort(order), device=self.inputs.device)
        return Ends(*(torch.cat(tensors).index_select(0, places) for tensors in zip(*parts, strict=True)))


def load_lemd(
    weights: Arrays,
    settings: LemdSettings,
    memory: GraphMemory,
    device: str = "cpu",
    ahead: KnownAhead = NOTHING,
) -> Lemd | FaithfulLemd:
    """The predictor whose weights `train_lemd` gave. It has observed nothing yet."""
    head = FaithfulLemd if settings.lemd_head == "faithful" else Lemd
    return head(weights, settings, memory, device, ahead)
