"""What each part of LEMD is worth under shift: five seeds, each variant paired with the whole model.

python benchmarks/ablations.py [enron] [mathoverflow] [football] [planted_links] [planted_classes]
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from common import print_row
from link_runs import Case, deploy, real_case, replay
from scipy import stats

from driftsim.models.lemd.settings import PARTS
from driftsim.simulator.tasks.links.settings import PredictionSettings, PredictorTraining
from driftsim.simulator.tasks.links.task import Predictions
from driftsim.streams.snapshots import Snapshot, SourcePeriod

SEEDS = range(5)
VARIANTS: dict[str, dict[str, Any]] = {
    "whole": {},
    **{f"without {part}": {"lemd_without": (part,)} for part in PARTS},
    "both weights 100 times": {"lemd_invariance": 0.1, "lemd_correlation": 0.01},
    "no messages": {"lemd_head": "history"},
    "dot-product head": {"lemd_head": "dot"},
}
PERIOD, FLIP, WINDOWS = SourcePeriod(21, 26, 30), 40, 50
"""The planted streams keep their cue for ten target windows, to show what the flip costs."""

Measure = Callable[[dict[str, Any], int], list[float]]


def table(title: str, columns: list[str], measure: Measure, heads: bool = True) -> None:
    """The whole model's figures, and each variant's difference from them, with 95% intervals."""
    print_row([title, *columns], header=True)
    whole = None
    for name, options in VARIANTS.items():
        if heads or "lemd_head" not in options:
            figures = np.array([measure(options, seed) for seed in SEEDS])
            shown, form = (figures, ".4f") if whole is None else (figures - whole, "+.4f")
            print_row([name, *(f"{c.mean():{form}} ± {half_width(c):.4f}" for c in shown.T)])
            whole = figures if whole is None else whole


def half_width(values: np.ndarray) -> float:
    """Of the 95% Student interval for the mean."""
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def mean_auc(figures: dict[str, Any]) -> float:
    return (figures["lemd"]["auc_random"] + figures["lemd"]["auc_historical"]) / 2


def held_out(name: str, every: str, category: str) -> None:
    case = real_case(name, every, hold_out=category)

    def measure(options: dict[str, Any], seed: int) -> list[float]:
        training = PredictorTraining(hold_out=category, **options)
        predictions, _ = deploy(case, training, PredictionSettings(max_positives=300), seed)
        summary = replay(predictions, case.snapshots[case.period.target :])
        return [mean_auc(summary[task]) for task in ("links", "held_out_links")]

    table(name, ["other edges", f"held out: {category}"], measure)


def cued_links(seed: int, nodes: int = 240, group: int = 12) -> Case:
    """A random quarter of the nodes is awake in each window, and links within its group.

    The spurious cue: the window before, a node writes to one hub if it will wake and to another if not,
    truthfully nine times in ten. From FLIP on, the cue names a quarter that stays asleep.
    """
    rng, snapshots = np.random.default_rng(seed), []
    orders = [rng.permutation(nodes) for _ in range(WINDOWS + 1)]
    for index in range(WINDOWS):
        awake = orders[index][: nodes // 4]
        pairs = [(f"n{u}", f"n{v}") for u in awake for v in awake if u < v and u // group == v // group]
        order = orders[index + 1][:: 1 if index + 1 < FLIP else -1]
        cued = np.isin(np.arange(nodes), order[: nodes // 4]) ^ (rng.random(nodes) < 0.1)
        pairs += [(f"n{node}", "hub a" if cue else "hub b") for node, cue in enumerate(cued)]
        snapshot = Snapshot.from_pairs(index, index, index + 1, pairs)
        if index >= PERIOD.target:
            # Marking the cues keeps them out of the scored positives.
            snapshot = replace(snapshot, held_out=np.isin(snapshot.pairs, ["hub a", "hub b"]).any(axis=1))
        snapshots.append(snapshot)
    return Case(snapshots, PERIOD)


def before_and_after(predictions: Predictions, case: Case) -> list[dict[str, Any]]:
    return [
        replay(predictions, part) for part in (case.snapshots[PERIOD.target : FLIP], case.snapshots[FLIP:])
    ]


def planted_links() -> None:
    def measure(options: dict[str, Any], seed: int) -> list[float]:
        case, training = cued_links(seed), PredictorTraining(hold_out="cues", **options)
        predictions, _ = deploy(case, training, PredictionSettings(), seed)
        return [mean_auc(summary["links"]) for summary in before_and_after(predictions, case)]

    table("planted cue, links", ["before the flip", "after it"], measure)


def cued_classes(seed: int, folder: Path, arrivals: int = 100) -> tuple[Case, PredictionSettings]:
    """A new node links to three earlier ones, each of its own class four times in five.

    The spurious cue: a feature that gives the class nine times in ten, and from FLIP on the other class.
    """
    rng = np.random.default_rng(seed)
    classes, snapshots = rng.integers(2, size=arrivals * WINDOWS), []
    for index in range(WINDOWS):
        earlier = [np.flatnonzero(classes[: arrivals * max(index, 1)] == c) for c in range(2)]
        new = np.repeat(np.arange(arrivals) + index * arrivals, 3)
        pairs = [(f"n{u}", f"n{rng.choice(earlier[classes[u] ^ (rng.random() < 0.2)])}") for u in new]
        snapshots.append(Snapshot.from_pairs(index, index, index + 1, pairs))
    cue = classes ^ (rng.random(len(classes)) < 0.1) ^ (np.arange(len(classes)) >= arrivals * FLIP)
    ids = [f"n{node}" for node in range(len(classes))]
    paths = {"labels": folder / "labels.csv", "node_features": folder / "features.csv"}
    for path, values in zip(paths.values(), (classes, cue), strict=True):
        pd.DataFrame({"id": ids, "value": values}).to_csv(path, index=False)
    return Case(snapshots, PERIOD), PredictionSettings(**{name: str(path) for name, path in paths.items()})


def planted_classes() -> None:
    def measure(options: dict[str, Any], seed: int) -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            case, settings = cued_classes(seed, Path(folder))
            predictions, _ = deploy(case, PredictorTraining(**options), settings, seed, links=False)
        return [summary["nodes"]["lemd"]["accuracy"] for summary in before_and_after(predictions, case)]

    table("planted cue, classes", ["before the flip", "after it"], measure, heads=False)


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {
        "enron": partial(held_out, "enron.csv.gz", "1w", "3"),
        "mathoverflow": partial(held_out, "mathoverflow.csv.gz", "2w", "c2q"),
        "football": partial(held_out, "football.csv.gz", "1y", "FIFA World Cup qualification"),
        "planted_links": planted_links,
        "planted_classes": planted_classes,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
