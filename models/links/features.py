"""Numbers that describe a node, a contact or a pair from its past alone, so that new nodes have them too."""

import numpy as np
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.paths import Paths
from driftsim.models.links.traces import COUNTS, FADING, NEVER, Traces
from driftsim.streams.pairs import Numbers, pair_keys

Features = NDArray[np.float32]


def _log(counts: Features) -> Features:
    """Like a logarithm down to a tenth of a count, and 0 at none."""
    return np.log1p(10 * counts)


def _age(memory: GraphMemory, ticks: NDArray[np.int32]) -> Features:
    return np.log1p(memory.tick - ticks, dtype=np.float32)[..., None]


def node_features(memory: GraphMemory, nodes: Numbers) -> Features:
    """(nodes, F) decayed degrees, active snapshots and new partners; idle time; newness; side."""
    activity, known = memory.node_activity, nodes[:, None] >= 0
    columns = [
        # The count over the whole past is left out: it outgrows whatever training saw.
        _log(activity.sums(nodes, memory.tick)[..., :-1]).reshape(len(nodes), 15),
        _age(memory, activity.last[nodes]) * known,
        0.8 ** ((memory.tick - activity.first[nodes, None]) * known).clip(max=99),
        memory.is_target(nodes)[:, None],
    ]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def contact_features(memory: GraphMemory, nodes: Numbers, limit: int) -> tuple[Features, NDArray[np.bool_]]:
    """(nodes, limit, G) each contact's time encoding, tie strength and degree; and which contacts exist."""
    pairs, partners = memory.contacts(nodes, limit)
    present = pairs >= 0
    pairs, partners = pairs[present], partners[present]
    columns = [
        _age(memory, memory.pair_activity.last[pairs]),
        _log(memory.pair_activity.sums(pairs, memory.tick)[:, 0, :4]),
        _log(memory.node_activity.sums(partners, memory.tick)[:, 0, ::2]),
    ]
    features = np.zeros((*present.shape, 8), np.float32)
    features[present] = np.concatenate(columns, axis=1)
    return features, present


def _trace_features(sums: Features, idle: Features) -> list[Features]:
    """For both ways: the counts of events, how recent the latest is, and the events' mean marks."""
    counts = sums[..., FADING].repeat((sums.shape[2] - COUNTS) // len(FADING), axis=2)
    marks = sums[..., COUNTS:] / (counts + np.float32(0.3))
    columns = _log(sums[..., :COUNTS]), np.log1p(100 / (idle + np.float32(0.02)))[..., None], marks
    return [column.reshape(len(sums), 2 * column.shape[2]) for column in columns]


class NodeTable:
    """Some nodes as they are when a window starts, with all that is needed to describe any pair of them."""

    def __init__(self, memory: GraphMemory, traces: Traces, nodes: Numbers, given: Features) -> None:
        """`nodes` has -1 for each one not seen yet, and `given` has their features from the user's table."""
        self.nodes, self._given = nodes, given
        sums, self._idle = traces.nodes.read(nodes, memory.window)
        columns = [
            node_features(memory, nodes),
            nodes[:, None] < 0,
            *_trace_features(sums, self._idle),
            traces.nodes.rhythms(nodes, memory.window, traces.rhythms),
            given,
        ]
        self.features = np.concatenate(columns, axis=1, dtype=np.float32)
        self.busy = self.features[:, 2].copy()
        self.sides = np.where(nodes < 0, 0.5, memory.is_target(nodes))
        """0 for a source and 1 for a target. A node not seen yet takes the side that its partner leaves."""
        self.paths = Paths(memory, nodes)

    def pair_features(self, memory: GraphMemory, traces: Traces, ends: Numbers) -> Features:
        """(pairs, P) for (pairs, 2) rows: their history, the paths between them, and how alike they are."""
        pairs = memory.pairs.find(pair_keys(*self.nodes.take(ends.T)))
        linked = np.flatnonzero(pairs >= 0)
        history = self._history(memory, traces, pairs[linked], ends[linked])
        two, cosines, three = self.paths.between(*ends.T)
        columns = [np.zeros((len(ends), history.shape[1]), np.float32), _log(two), cosines, _log(three)]
        if self._given.shape[1]:
            own, other = self._given.take(ends.T, axis=0)
            product, distance = own * other, np.sqrt(np.abs(own - other))
            columns += [
                product,
                distance,
                *(each.mean(axis=1, keepdims=True) for each in (product, distance)),
            ]
        features = np.concatenate(columns, axis=1)
        features[linked, : history.shape[1]] = history
        return features

    def _history(self, memory: GraphMemory, traces: Traces, pairs: Numbers, ends: Numbers) -> Features:
        """Of pairs that have linked before. That of any other pair is all zeros."""
        activity = memory.pair_activity
        sums, idle = traces.pairs.read(pairs, memory.window)
        back = np.greater(*self.nodes.take(ends.T))
        sums[back], idle[back] = sums[back, ::-1], idle[back, ::-1]
        # How near the pair's latest events are to the latest that each end sent and received at all.
        own = np.concatenate([idle, idle[:, ::-1]], axis=1)
        behind = np.abs(own - self._idle[ends].reshape(len(ends), 4))
        columns = [
            np.ones((len(pairs), 1), np.float32),
            _log(activity.sums(pairs, memory.tick)[:, 0]),
            _age(memory, activity.last[pairs]),
            # How long the tie lasted. Unlike its age, that does not grow while the pair is idle.
            np.log1p(activity.last[pairs] - activity.first[pairs], dtype=np.float32)[:, None],
            *_trace_features(sums, idle),
            traces.pairs.rhythms(pairs, memory.window, traces.rhythms),
            np.log1p(10 / (behind + np.float32(0.01))) * (own < NEVER - 1),
        ]
        return np.concatenate(columns, axis=1)
