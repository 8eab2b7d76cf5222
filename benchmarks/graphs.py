"""Generated snapshots beside a repeat of the last one and a configuration model; free runs, and their speed.

python benchmarks/graphs.py FOLDER [--parts ahead free scale] [--streams NAME ...] [--source]

FOLDER keeps the trained models. With --source, each stream is cut at its split and split again.
"""

import argparse
import io
import time
from contextlib import redirect_stdout
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import STREAMS, data_folder, geometric_mean, print_row
from inputs import stream
from scipy.sparse import csr_array
from scipy.stats import ks_2samp

from driftsim.simulator import Deployment, Model, replay, train
from driftsim.simulator.cli import main as driftsim
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.settings import Settings
from driftsim.streams.reading import read_events

SIX = {name: STREAMS[name] for name in STREAMS if name not in ("enron 1d", "wikipedia 6h")}
SIX |= {"bitcoinotc 2w": ("soc-sign-bitcoinotc.csv.gz", "2w")}
ERRORS = ["edges", "nodes", "triangles", "degrees"]
FREE_WINDOWS = 200
Edges = set[tuple[str, str]]


def edge_set(pairs: Any) -> Edges:
    return {(u, v) if u < v else (v, u) for u, v in np.asarray(pairs).tolist() if u != v}


def measured(edges: Edges) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of 1 + its edges, nodes and triangles, and its degrees."""
    if not edges:
        return np.zeros(3), np.zeros(1)
    ids, ends = np.unique(list(edges), return_inverse=True)
    upper = csr_array((np.ones(len(edges)), tuple(ends.T)), (len(ids), len(ids)))
    return np.log1p([len(edges), len(ids), ((upper @ upper) * upper).sum()]), np.bincount(ends.ravel())


def compared(edges: Edges, real: Edges, last: Edges) -> dict[str, float]:
    (logs, degrees), (real_logs, real_degrees) = measured(edges), measured(real)
    errors = [*np.abs(logs - real_logs), ks_2samp(degrees, real_degrees, method="asymp").statistic]
    counts = {"drawn": len(edges), "real": len(edges & real), "repeated": len(edges & last)}
    return dict(zip(ERRORS, errors, strict=True)) | counts


def configuration_model(edges: Edges, rng: np.random.Generator) -> Edges:
    """The same nodes and degrees, with the ends paired at random. Loops and doubles are dropped."""
    return edge_set(rng.permutation(np.ravel(sorted(edges))).reshape(-1, 2))


def trained(folder: Path, name: str, source: bool) -> tuple[Path, dict[str, Any]]:
    """The model's file, and the options with which to replay it."""
    file, every = SIX[name]
    path, model = data_folder() / file, folder / f"{name}{' source' * source}.model"
    options: dict[str, Any] = {}
    if source:
        framing = prepare(path, Settings.of(every=every, split="60%", quiet=True)).framing
        options["end"] = framing.timeline.label(framing.timeline.start(framing.period.target))
    if not model.exists():
        train(path, model, every=every, split="55%" if source else "60%", **options)
    return model, {"data": path, **options}


def one_ahead(file: Path, options: dict[str, Any]) -> pd.DataFrame:
    """Each method's sums over the target windows that have events."""
    model, rng, rows = Model.load(file), np.random.default_rng(0), []
    graphs = replay(
        **options, model=model, correctors=["auto"], link_correctors=["none"], save_graphs=True
    ).graphs
    drawn = {
        key: edge_set(part[["source", "target"]]) for key, part in graphs.groupby(["corrector", "window"])
    }
    drawn["observed", model.period.target - 1] = edge_set(model.source[-1].pairs)
    for window in graphs.query("corrector == 'observed'")["window"].unique():
        real, last = drawn["observed", window], drawn.get(("observed", window - 1), set())
        methods = {name: drawn.get((name, window), set()) for name in ("auto", "none", "oracle")}
        methods |= {"configuration": configuration_model(last, rng), "repeat": last, "observed": real}
        rows += [{"method": name, **compared(edges, real, last)} for name, edges in methods.items()]
    return pd.DataFrame(rows).groupby("method", sort=False).sum()


def variety(file: Path) -> float:
    """The share of a draw's edges that the draw with the next seed has too, in the first target window."""
    with Deployment(file, link_corrector="none") as live:
        draws = [edge_set(live.sample(seed)) for seed in range(6)]
    return sum(len(one & other) for one, other in pairwise(draws)) / max(1, sum(map(len, draws[1:])))


def print_ahead(models: dict[str, tuple[Path, dict[str, Any]]]) -> None:
    print("\nOne window ahead, under auto. Errors and the share that turns out real are over the repeat's.\n")
    shares = ["in last snapshot", "real share", "turns out real", "in another draw"]
    print_row(["stream", *ERRORS, "error", "real", *shares], header=True)
    ratios = []
    for name, (file, options) in models.items():
        sums = one_ahead(file, options)
        sums[["real", "repeated"]] = sums[["real", "repeated"]].div(sums["drawn"], axis=0)
        ratio = sums / sums.loc["repeat"]
        ratios.append(ratio.assign(error=np.exp(np.log(ratio[ERRORS].clip(1e-9)).mean(axis=1))))
        figures = [*sums["repeated"][["auto", "observed"]], sums["real"]["auto"], variety(file)]
        print_row([name, *ratios[-1].loc["auto", [*ERRORS, "error", "real"]], *(f"{f:.0%}" for f in figures)])
    print()
    print_row(["geometric mean", *ERRORS, "error", "real"], header=True)
    for method in ("auto", "none", "oracle", "configuration"):
        means = (geometric_mean(r.loc[method, key] for r in ratios) for key in [*ERRORS, "error", "real"])
        print_row([method, *(f"{mean:.3f}" for mean in means)])


def generated(file: Path, windows: int) -> tuple[np.ndarray, float]:
    """Each window's edges, and the seconds that the command took, warm-up included."""
    out, began = file.with_suffix(".csv"), time.perf_counter()
    with redirect_stdout(io.StringIO()):
        driftsim(["generate", str(file), "--out", str(out), f"--windows={windows}", "--overwrite", "--quiet"])
    seconds, model = time.perf_counter() - began, Model.load(file)
    indexes = model.timeline.index(read_events(out, known=model.event_format).time)
    return np.bincount(indexes - model.period.target, minlength=windows), seconds


def print_free(models: dict[str, tuple[Path, dict[str, Any]]]) -> None:
    print(f"\nFree runs of {FREE_WINDOWS} windows.\n")
    print_row(["stream", "edges a window", "second half over first", "edges a second"], header=True)
    for name, (file, _) in models.items():
        edges, seconds = generated(file, FREE_WINDOWS)
        first, second = edges.reshape(2, -1).sum(axis=1)
        print_row([name, f"{edges.mean():,.0f}", second / first, f"{edges.sum() / seconds:,.0f}"])


def print_scale(folder: Path) -> None:
    print("\nFree runs of 20 windows, on synthetic streams with ten events for each node.\n")
    print_row(["nodes", "edges", "seconds"], header=True)
    for nodes in (10_000, 100_000):
        if not (file := folder / f"{nodes}.model").exists():
            train(stream(10 * nodes, nodes, 40), file, every="1d", steps=100, lemd_steps=100)
        edges, seconds = generated(file, 20)
        print_row([f"{nodes:,}", f"{edges.sum():,}", seconds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", default=["ahead", "free", "scale"])
    parser.add_argument("--streams", nargs="+", default=list(SIX), choices=list(SIX))
    parser.add_argument("--source", action="store_true")
    args = parser.parse_args()
    if {"ahead", "free"} & set(args.parts):
        models = {name: trained(args.folder, name, args.source) for name in args.streams}
    if "ahead" in args.parts:
        print_ahead(models)
    if "free" in args.parts:
        print_free(models)
    if "scale" in args.parts:
        print_scale(args.folder)


if __name__ == "__main__":
    main()
