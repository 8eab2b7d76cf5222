"""A revealed window as questions: every predictor gets the same pairs, each once, shuffled and unlabelled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import KINDS, LabelledPairs, WindowLinks, link_ends, link_keys
from driftsim.models.links.ranking import auc_and_ap, reciprocal_ranks
from driftsim.simulator.engine.task import Row
from driftsim.simulator.tasks.links.segments import pick
from driftsim.streams.arrays import Floats
from driftsim.streams.pairs import Numbers, pair_keys
from driftsim.streams.snapshots import SIDES, Snapshot

SEPARATION = ("auc_random", "auc_historical", "ap_random", "ap_historical")
RANKING = ("mrr", *SEPARATION)


@dataclass(frozen=True)
class Queries:
    """Links, each to be ranked among the rivals of its own source."""

    links: Numbers
    """(queries,) link keys. An undirected link is a query from each end."""
    rows: Numbers
    """(queries,) rows of `rivals`."""
    rivals: Numbers
    """(sources, RIVALS) link keys, or -1."""
    weights: Floats
    """(queries,) how many links each stands for."""

    @classmethod
    def draw(cls, links: WindowLinks, drawn: LabelledPairs, most: int, rng: np.random.Generator) -> "Queries":
        """The positives of at most `most` sources."""
        memory, keys = links.memory, drawn.keys[drawn.kinds == 0]
        if not len(keys) or not most:
            return cls(keys[:0], keys[:0], np.empty((0, 0), np.int64), np.empty(0))
        ways = 1 if memory.directed or memory.bipartite else 2
        owners, share = link_ends(memory, keys).T[:ways].ravel(), drawn.eligible / (ways * len(keys))
        sources, source_of, degrees = np.unique(owners, return_inverse=True, return_counts=True)
        weights = np.zeros(len(sources))
        # Ties are broken at random, or the evenly spaced draws would follow the nodes' order of arrival.
        places, weights_of_places = pick(degrees + 1e-6 * rng.random(len(sources)), most, rng)
        weights[places] = share * weights_of_places
        sources = sources[weights > 0]
        rivals = links.rivals(sources, rng)
        pairs = np.stack(np.broadcast_arrays(sources[:, None], rivals), axis=-1)
        rows = sources.searchsorted(owners).clip(max=len(sources) - 1)
        asked = (weights[source_of] > 0) & (rivals[rows, 0] >= 0)
        rival_keys = np.where(rivals >= 0, link_keys(memory, pairs), -1)
        return cls(np.tile(keys, ways)[asked], rows[asked], rival_keys, weights[source_of][asked])


class Exam:
    """`scores` are always in the order of `ends`. A hold-out adds a second task to `links`."""

    def __init__(
        self,
        links: WindowLinks,
        snapshot: Snapshot,
        rng: np.random.Generator,
        tasks: list[str],
        positives: int,
        sources: int,
    ) -> None:
        self._links, self._snapshot, memory = links, snapshot, links.memory
        self._edges = pair_keys(*snapshot.edges.T).searchsorted(pair_keys(*links.positions.T))
        held = (
            np.zeros(len(self._edges), bool) if snapshot.held_out is None else snapshot.held_out[self._edges]
        )
        shares = [~held, held] if len(tasks) > 1 else [None]
        self.drawn = {
            task: links.draw(rng, positives, among) for task, among in zip(tasks, shares, strict=True)
        }
        self.ranks = sources > 0
        self._queries = {task: Queries.draw(links, own, sources, rng) for task, own in self.drawn.items()}
        rivals = [queries.rivals[queries.rivals >= 0] for queries in self._queries.values()]
        self._keys = np.unique(np.concatenate([*(own.keys for own in self.drawn.values()), *rivals]))
        order = rng.permutation(len(self._keys))
        self.ends, self._places = link_ends(memory, self._keys[order]), np.append(np.argsort(order), -1)
        self._ranked = {
            task: (self._find(q.links), self._find(q.rivals)) for task, q in self._queries.items()
        }
        self._labelled = {task: self._find(own.keys) for task, own in self.drawn.items()}
        self._repeats = {task: memory.last_linked(self.ends[at]) >= 0 for task, at in self._labelled.items()}
        self.links = np.zeros(len(self._keys))
        """How many of the window's links each pair stands for: 0 for a negative."""
        for task, own in self.drawn.items():
            places = self._labelled[task][own.kinds == 0]
            self.links[places] = own.eligible / max(len(places), 1)

    @property
    def negatives(self) -> Numbers:
        """The places of the pairs that AUC sets the links against, in order."""
        places = np.unique(np.concatenate(list(self._labelled.values())))
        return places[self.links[places] == 0]

    def ranking(self, task: str, scores: Floats | None) -> Row:
        """The figures that depend on ranks alone."""
        drawn, figures, weights = self.drawn[task], dict.fromkeys(RANKING), self._queries[task].weights
        if scores is None:
            return figures
        if len(weights):
            figures["mrr"] = float(weights @ self._reciprocal_ranks(task, scores) / weights.sum())
        own, positive = scores[self._labelled[task]], drawn.kinds == 0
        # Every historical negative has linked before. Were new links set against those, a predictor would
        # gain by merely disliking the pairs that it knows.
        for kind, links in (("random", positive), ("historical", positive & self._repeats[task])):
            if links.any() and (negative := drawn.kinds == KINDS.index(kind)).any():
                figures[f"auc_{kind}"], figures[f"ap_{kind}"] = auc_and_ap(own[links], own[negative])
        return figures

    def counts(self, task: str) -> Row:
        drawn = self.drawn[task]
        edges = drawn.eligible + drawn.left_out
        return {"positives": int((drawn.kinds == 0).sum()), "edges": edges, "left_out": drawn.left_out}

    def edge_errors(self, scores: Floats) -> Floats:
        """For each of the snapshot's edges, 1 less its mean reciprocal rank; NaN if it was not ranked."""
        order, count = np.argsort(self._links.keys), len(self._snapshot.edges)
        keys = np.concatenate([queries.links for queries in self._queries.values()])
        edges = self._edges[order[self._links.keys.searchsorted(keys, sorter=order)]]
        ranks = np.concatenate([self._reciprocal_ranks(task, scores) for task in self.drawn])
        ranked = np.bincount(edges, minlength=count)
        return np.where(ranked > 0, 1 - np.bincount(edges, ranks, count) / ranked.clip(1), np.nan)

    def table(self, scores: dict[str, Floats | None]) -> pd.DataFrame:
        """The pairs behind AUC and AP, with each predictor's bare scores."""
        places = np.concatenate(list(self._labelled.values()))
        columns = {"window": self._snapshot.index, **id_columns(self._links.memory, self.ends[places])}
        columns["kind"] = np.array(KINDS)[np.concatenate([own.kinds for own in self.drawn.values()])]
        columns["linked_before"] = np.concatenate(list(self._repeats.values()))
        if len(self.drawn) > 1:
            columns["held_out"] = np.arange(len(places)) >= len(self.drawn["links"].keys)
        return pd.DataFrame(
            columns | {name: np.nan if s is None else s[places] for name, s in scores.items()}
        )

    def _find(self, keys: Numbers) -> Numbers:
        return self._places[np.where(keys < 0, -1, self._keys.searchsorted(keys))]

    def _reciprocal_ranks(self, task: str, scores: Floats) -> Floats:
        links, rivals = self._ranked[task]
        return reciprocal_ranks(scores[links], np.append(scores, np.nan)[rivals][self._queries[task].rows])


def id_columns(memory: GraphMemory, ends: Numbers) -> dict[str, object]:
    """The `source` and `target` columns, with ids as the user's file has them."""
    ids: NDArray[np.object_] = memory.nodes.ids[ends].T
    if memory.bipartite:
        ids = np.array([[node.removeprefix(side) for node in ids[i]] for i, side in enumerate(SIDES)], object)
    return {"source": ids[0], "target": ids[1]}
