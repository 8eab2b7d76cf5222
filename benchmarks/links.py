"""LEMD beside boosted trees and the baselines, and what it costs.

python benchmarks/links.py [accuracy] [whole_source] [top] [classes] [speed] [scale]

With none named, all but the last run.
"""

import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import numpy as np
import torch
from common import data_folder, print_row
from link_runs import Case, deploy, real_case, replay
from trees import Trees

from driftsim.models.links.baselines import DecayedCount
from driftsim.models.links.memory import GraphMemory
from driftsim.simulator.tasks.links.settings import PredictionSettings, PredictorTraining
from driftsim.simulator.tasks.links.task import Predictions
from driftsim.simulator.tasks.links.top_links import top_links
from driftsim.streams.snapshots import Snapshot, SourcePeriod

STREAMS = [
    ("enron.csv.gz", "1w", "60%"),
    ("CollegeMsg.txt.gz", "1d", "60%"),
    ("workplace_InVS15_tij.dat.gz", "1h", "60%"),
    ("football.csv.gz", "1y", "60%"),
    ("wikipedia.csv.gz", "6h", "60%"),
    ("mathoverflow.csv.gz", "2w", "60%"),
    ("enron16.csv.gz", "1", "11"),
    ("college16.csv.gz", "1", "11"),
]
LABELLED = [
    ("pubmed-edges.csv.gz", "1y", "60%", "pubmed-nodes.csv.gz"),
    ("workplace_InVS15_tij.dat.gz", "1h", "60%", "workplace_InVS15_metadata.txt"),
    ("workplace_InVS15_tij.dat.gz", "10min", "0.5%", "workplace_InVS15_metadata.txt"),
]
SEEDS = range(3)


def accuracy(streams: list[tuple[str, str, str]] = STREAMS, spare_calibration: bool = True) -> None:
    names = ("lemd", "Trees", "decayed_count", "edgebank")
    print_row(["stream", "window", *names, "left out", "training"], header=True)
    for name, every, split in streams:
        case, runs, seconds = real_case(name, every, split), [], []
        if not spare_calibration:
            case = replace(case, period=SourcePeriod(case.period.calibration, *[case.period.target] * 2))
        for seed in SEEDS:
            settings = PredictionSettings(predictor=(Trees(case.bipartite),))
            predictions, took = deploy(case, PredictorTraining(), settings, seed)
            runs.append(replay(predictions, case.snapshots[case.period.target :])["links"])
            seconds.append(took)
        means = [
            np.mean([(run[n]["auc_random"], run[n]["auc_historical"]) for run in runs], axis=0) for n in names
        ]
        cells = [f"{random:.3f} / {historical:.3f}" for random, historical in means]
        print_row(
            [name, every, *cells, f"{runs[0]['lemd']['left_out_share']:.1%}", f"{median(seconds):.1f} s"]
        )


def whole_source() -> None:
    """What LEMD and the trees would gain by also training on the calibration windows."""
    accuracy(STREAMS[:4], spare_calibration=False)


def top(k: int = 20) -> None:
    """The share of the top k that are edges of the next window, over up to 40 target windows."""
    print_row(["stream", "lemd", "decayed_count"], header=True)
    for name, every, split in STREAMS[:4]:
        case, memory, shares = real_case(name, every, split), GraphMemory(), []
        predictions, _ = deploy(case, PredictorTraining(), PredictionSettings(), seed=0)
        count = DecayedCount(memory)
        for snapshot in case.snapshots:
            if snapshot.index >= case.period.target:
                if len(snapshot.edges) >= k and len(shares) < 40:
                    edges = set(map(frozenset, snapshot.pairs))
                    lists = (predictions.top_links(k), top_links(memory, count.score, k))
                    shares.append(
                        [[frozenset(p) in edges for p in t[["source", "target"]].values] for t in lists]
                    )
                predictions.observe(snapshot)
            count.observe(snapshot)
        print_row([name, *(f"{share:.2f}" for share in np.mean(shares, axis=(0, 2)))])


def classes() -> None:
    names = ("lemd", "neighbour_vote", "majority")
    print_row(["stream", "window", "split", "nodes", *names], header=True)
    for name, every, split, labels in LABELLED:
        case, runs = real_case(name, every, split), []
        for seed in SEEDS:
            settings = PredictionSettings(labels=str(data_folder() / labels), max_positives=1)
            predictions, _ = deploy(case, PredictorTraining(), settings, seed, links=False)
            runs.append(replay(predictions, case.snapshots[case.period.target :])["nodes"])
        means = [f"{np.mean([run[n]['pooled_accuracy'] or 0 for run in runs]):.3f}" for n in names]
        print_row([name, every, split, runs[0]["majority"]["nodes"], *means])


def synthetic(windows: int, edges: int, nodes: int, hub: int = 0) -> Iterator[Snapshot]:
    """Equal activity in every window: a few busy nodes, a third of the edges repeated, and maybe a hub."""
    rng = np.random.default_rng(0)
    ids = np.char.zfill(np.arange(nodes).astype(str), len(str(nodes))).astype(object)
    ends = np.empty((0, 2), np.int64)
    for index in range(windows):
        kept = ends[rng.permutation(len(ends))[: edges // 3]]
        ends = np.vstack([kept, (nodes * rng.random((edges - len(kept), 2)) ** 2).astype(np.int64)])
        star = np.stack([np.zeros(hub, np.int64), np.arange(hub)], axis=1)[: hub * (index % 20 == 10)]
        low, high = np.sort(np.vstack([ends, star]), axis=1).T
        keys = np.unique((low * nodes + high)[low != high])
        used, positions = np.unique(np.stack(np.divmod(keys, nodes), axis=1), return_inverse=True)
        yield Snapshot(index, index, index + 1, ids[used], positions.astype(np.int32))


def speed() -> None:
    """Scoring and observing one window, as the median of the 21 windows around it."""
    print_row(["nodes", "edges a window", "window 50", "window 1,000", "ratio"], header=True)
    for nodes, edges in ((200, 200), (5_000, 2_000)):
        case = Case(list(synthetic(1011, edges, nodes)), SourcePeriod(20, 25, 30))
        early, late = (
            deploy(case, PredictorTraining(lemd_steps=50), PredictionSettings(), 0)[0] for _ in "ab"
        )
        for predictions, first in ((early, 40), (late, 990)):
            for snapshot in case.snapshots[30:first]:
                predictions.observe(snapshot)
        # Taking turns gives both the same noise from the rest of the machine.
        seconds = [
            (_seconds(early, case.snapshots[40 + i]), _seconds(late, case.snapshots[990 + i]))
            for i in range(21)
        ]
        first, last = 1000 * np.median(seconds, axis=0)
        print_row([f"{nodes:,}", f"{edges:,}", f"{first:.1f} ms", f"{last:.1f} ms", f"{last / first:.2f}"])


def _seconds(predictions: Predictions, snapshot: Snapshot) -> float:
    start = time.process_time()
    predictions.score(snapshot)
    predictions.observe(snapshot)
    return time.process_time() - start


def scale() -> None:
    """20 million edges on 1 million nodes, one of them a hub with 100,000 neighbours."""
    case = Case(list(synthetic(200, 100_000, 1_000_000, hub=100_000)), SourcePeriod(84, 102, 120))
    print_row(["stage", "CPU time", "peak memory so far"], header=True)
    start = time.process_time()

    def stage(name: str) -> None:
        nonlocal start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print_row([name, f"{time.process_time() - start:.1f} s", f"{peak:.1f} GB"])
        start = time.process_time()

    stage("snapshots in memory")
    predictions, _ = deploy(case, PredictorTraining(), PredictionSettings(), seed=0)
    stage("training and warming up")
    replay(predictions, case.snapshots[case.period.target :])
    stage("replay")
    predictions.top_links(100)
    stage("top 100 links")


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {part.__name__: part for part in (accuracy, whole_source, top, classes, speed, scale)}
    for part in sys.argv[1:] or list(parts)[:-1]:
        parts[part]()
        print()
