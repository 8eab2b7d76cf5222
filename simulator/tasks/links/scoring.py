"""Scoring one window's links: every predictor gets the same pairs, shuffled and unlabelled."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import KINDS, LabelledPairs, draw_pairs
from driftsim.models.links.ranking import auc_and_ap
from driftsim.simulator.tasks.links.summary import LINK_FIGURES, Row
from driftsim.streams.arrays import window_rng
from driftsim.streams.pairs import Numbers, pair_ends
from driftsim.streams.snapshots import SIDES, Snapshot

Scores = NDArray[np.float64]
Scorer = Callable[[NDArray[np.object_]], Scores | None]


def score_links(
    memory: GraphMemory,
    snapshot: Snapshot,
    scorers: Mapping[str, Scorer],
    *,
    hold_out: bool,
    limit: int,
    seed: int,
    save_pairs: bool,
) -> tuple[list[Row], pd.DataFrame | None]:
    """A row for each task and predictor, and the scored pairs if they are to be saved and there are any."""
    held = np.zeros(len(snapshot.edges), bool) if snapshot.held_out is None else snapshot.held_out
    tasks = {"links": ~held, "held_out_links": held} if hold_out else {"links": None}
    rng = window_rng(seed, snapshot.index, "links")
    drawn = {task: draw_pairs(memory, snapshot, rng, limit, among) for task, among in tasks.items()}
    keys = np.concatenate([pairs.keys for pairs in drawn.values()])
    scores = _ask(scorers, memory, keys, rng)
    rows, start = [], 0
    for task, pairs in drawn.items():
        for name, values in scores.items():
            own = None if values is None else values[start : start + len(pairs.keys)]
            rows.append({"window": snapshot.index, "task": task, "predictor": name, **_figures(pairs, own)})
        start += len(pairs.keys)
    if not save_pairs or not len(keys):
        return rows, None
    columns = {"window": snapshot.index, **id_columns(memory, keys)}
    columns["kind"] = np.array(KINDS)[np.concatenate([pairs.kinds for pairs in drawn.values()])]
    if hold_out:
        columns["held_out"] = np.arange(len(keys)) >= len(drawn["links"].keys)
    return rows, pd.DataFrame(columns | {name: np.nan if s is None else s for name, s in scores.items()})


def pair_ids(memory: GraphMemory, keys: Numbers) -> NDArray[np.object_]:
    """(n, 2) node ids, in an order that says nothing about the pair: the source, or the older node, first."""
    ends = pair_ends(keys)
    return memory.nodes.ids[np.where(memory.is_target(ends[:, :1]), ends[:, ::-1], ends)]


def id_columns(memory: GraphMemory, keys: Numbers) -> dict[str, object]:
    """The `source` and `target` columns, with ids as the user's file has them."""
    ids = pair_ids(memory, keys).T
    if memory.bipartite:
        ids = np.array([[node.removeprefix(side) for node in ids[i]] for i, side in enumerate(SIDES)], object)
    return {"source": ids[0], "target": ids[1]}


def _ask(
    scorers: Mapping[str, Scorer], memory: GraphMemory, keys: Numbers, rng: np.random.Generator
) -> dict[str, Scores | None]:
    if not len(keys):
        return dict.fromkeys(scorers)
    # Each pair is asked once, since only a negative can repeat.
    distinct, inverse = np.unique(keys, return_inverse=True)
    order = rng.permutation(len(distinct))
    ids, places = pair_ids(memory, distinct[order]), np.argsort(order)[inverse]
    answers = {name: score(ids.copy()) for name, score in scorers.items()}
    return {name: None if answer is None else answer[places] for name, answer in answers.items()}


def _figures(pairs: LabelledPairs, scores: Scores | None) -> Row:
    figures: Row = dict.fromkeys(LINK_FIGURES)
    positive = pairs.kinds == 0
    for place, kind in enumerate(KINDS[1:], 1):
        if scores is not None and (negative := pairs.kinds == place).any():
            figures[f"auc_{kind}"], figures[f"ap_{kind}"] = auc_and_ap(scores[positive], scores[negative])
    counts = {"edges": pairs.eligible + pairs.left_out, "left_out": pairs.left_out}
    return {**figures, "positives": int(positive.sum()), **counts}
