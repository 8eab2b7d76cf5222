"""Link predictors and their correctors on real streams.

python benchmarks/links.py [correctors] [predictors] [classes] [--source] [--seeds N]

With no part named, all run. `--source` cuts each file at its split and splits it again, which is how settings
are chosen without a look at the target period.
"""

import argparse
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from common import STREAMS, data_folder, geometric_mean, print_row
from trees import Trees

from driftsim.simulator import Deployment
from driftsim.simulator.api import feed_all
from driftsim.simulator.engine.inputs import Prepared, prepare
from driftsim.simulator.engine.training import fit
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings

FIVE = ("enron 1w", "enron 1d", "workplace 1h", "football 1y", "CollegeMsg 1d")
CORRECTORS = ("persistence", "anchor", "auto", "tta", "tta+auto")
LABELLED = [
    ("pubmed-edges.csv.gz", "1y", "60%", "pubmed-nodes.csv.gz"),
    ("workplace_InVS15_tij.dat.gz", "10min", "0.5%", "workplace_InVS15_metadata.txt"),
]


@cache
def trained(stream: str, seed: int, source: bool) -> tuple[Prepared, Model]:
    """LEMD alone: the generator changes no figure here, and would take most of the time."""
    file, every = STREAMS[stream]
    options = {"every": every, "split": "60%", "seed": seed, "quiet": True}
    prepared = prepare(data_folder() / file, settings := Settings.of(**options))
    if source:
        timeline, split = prepared.framing.timeline, prepared.framing.period.target
        settings = Settings.of(**options, end=timeline.label(timeline.start(split)))
        prepared = prepare(data_folder() / file, settings)
    return prepared, fit(prepared, settings, tasks=["links"])


def deployed(prepared: Prepared, model: Model, task: str = "links", **options: Any) -> Deployment:
    """After the last window."""
    live = Deployment.of(model, Settings.of(quiet=True, **options), tasks=[task])
    feed_all(live, prepared)
    if failures := live.summary()["failures"]:
        raise SystemExit(str(failures))
    return live


def mean_of(runs: list[dict]) -> Callable[[str, str], float]:
    return lambda name, figure: float(np.mean([run[name][figure] for run in runs]))


def correctors(seeds: range, source: bool) -> None:
    """For LEMD: nats a link / error in the count / MRR."""
    names, errors = ("none", *CORRECTORS, "oracle"), []
    print_row(["stream", *names, "auto over the bound"], header=True)
    for stream in FIVE:
        lives = (deployed(*trained(stream, s, source), seed=s, link_correctors=CORRECTORS) for s in seeds)
        mean = mean_of([live.summary()["links"]["lemd"]["correctors"] for live in lives])
        cells = [
            f"{mean(n, 'log_loss'):.3f} / {mean(n, 'count_error'):.0%} / {mean(n, 'mrr'):.3f}" for n in names
        ]
        print_row([stream, *cells, mean("auto", "bound_ratio")])
        errors.append([mean(name, "count_error") for name in names])
    print_row(
        ["count error, geometric mean", *(f"{geometric_mean(e):.1%}" for e in np.transpose(errors)), ""]
    )


def predictors(seeds: range, source: bool) -> None:
    """Uncorrected: MRR / nats a link / AUC against earlier partners."""
    names = ("lemd", "Trees", "decayed_count", "edgebank")
    print_row(["stream", *names], header=True)
    for stream in FIVE:
        options = {"predictor": Trees, "link_correctors": "none"}
        mean = mean_of(
            [deployed(*trained(stream, s, source), seed=s, **options).summary()["links"] for s in seeds]
        )
        cells = (
            f"{mean(n, 'mrr'):.3f} / {mean(n, 'log_loss'):.2f} / {mean(n, 'auc_historical'):.3f}"
            for n in names
        )
        print_row([stream, *cells])


def classes(seeds: range, source: bool) -> None:
    names = ("lemd", "neighbour_vote", "majority")
    print_row(["stream", "window", "split", "nodes", *names], header=True)
    for file, every, split, labels in LABELLED:
        prepared = prepare(
            data_folder() / file, settings := Settings.of(every=every, split=split, quiet=True)
        )
        model, table = fit(prepared, settings, tasks=[]), data_folder() / labels
        mean = mean_of(
            [deployed(prepared, model, "classes", seed=s, labels=table).summary()["nodes"] for s in seeds]
        )
        accuracies = (f"{mean(name, 'pooled_accuracy'):.3f}" for name in names)
        print_row([file, every, split, round(mean("majority", "nodes")), *accuracies])


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {part.__name__: part for part in (correctors, predictors, classes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--source", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](range(arguments.seeds), arguments.source)
        print()
