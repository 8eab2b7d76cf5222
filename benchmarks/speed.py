"""Time each feature. `python benchmarks/speed.py [PART ...]`; `huge` runs only when named.

Set DRIFTSIM_EARLIER to the `driftsim` command of another installation, and whole runs are timed beside it.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import baselines
import inputs
import numpy as np
import pandas as pd
from common import STREAMS, data_folder, print_row
from threadpoolctl import threadpool_limits

from driftsim.simulator import Deployment, train
from driftsim.simulator.api import feed_all
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.settings import Settings
from driftsim.streams.binning import bin_events
from driftsim.streams.reading import read_events
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Tokeniser

DRIFTSIM = str(Path(sys.executable).with_name("driftsim"))
EARLIER = os.environ.get("DRIFTSIM_EARLIER")


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    began = perf_counter()
    work(*arguments)
    return perf_counter() - began


def process(*words: Any) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in MB. A small parent keeps ours out of the figure."""
    script = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    took, memory = subprocess.check_output([sys.executable, "-c", script, *map(str, words)]).split()
    return float(took), float(memory)


def cases() -> Iterator[tuple[str, Any, str]]:
    for name in ("enron 1w", "mathoverflow 2w"):
        yield name, data_folder() / STREAMS[name][0], STREAMS[name][1]
    for shape, size in inputs.SHAPES.items():
        yield shape, inputs.stream(*size, shape), "1d"


def tokens() -> None:
    def ours(snapshots: list) -> Iterator[tuple]:
        tokeniser = Tokeniser(TokenSettings(free_places=0), inputs=False)
        for snapshot in snapshots:
            pool = tokeniser.open(snapshot.index, snapshot.start)
            found = tokeniser.reveal(pool, snapshot)
            yield (pool.context.histories, found, partial(tokeniser.rosters, pool)) if pool else ()

    def plain(snapshots: list) -> Iterator[tuple]:
        return map(baselines.PlainTokeniser().step, snapshots)

    print_row(
        ["tokens with histories", "driftsim, s", "plain Python, s", "times faster", "ego-networks a second"],
        True,
    )
    peers = []
    for name, data, every in cases():
        snapshots, count = [s for s in bin_events(read_events(data), every).snapshots() if len(s.edges)], 0
        for mine, theirs in zip(ours(snapshots), plain(snapshots), strict=True):
            rows = np.argsort(mine[2]()[:, 0]) if mine else None
            if not all(np.array_equal(a[rows], b) for a, b in zip(mine, theirs, strict=False)):
                sys.exit(f"the two tokenisers disagree on {name}")
            count += 9 * len(theirs[1])
        fast, slow = (min(seconds(sum, map(len, way(snapshots))) for _ in range(3)) for way in (ours, plain))
        print_row([name, f"{fast:.3f}", f"{slow:.3f}", f"{slow / fast:.1f}", f"{count / fast:,.0f}"])
        peers = peers or snapshots
    for library, egos in {"networkx": baselines.networkx_egos, "raphtory": baselines.raphtory_egos}.items():
        if find_spec(library):
            rate = sum(len(snapshot.nodes) for snapshot in peers) / seconds(egos, peers)
            print_row([f"{library}, on the first", "", "", "", f"{rate:,.0f}"])


def _whole_runs(streams: Iterable[tuple[str, Any, str]], *options: str) -> None:
    print_row(["run", "s", "peak MB", *["earlier, s", "peak MB", "ratio"] * bool(EARLIER)], True)
    for name, data, every in streams:
        with tempfile.TemporaryDirectory() as scratch:
            if not isinstance(data, str | Path):
                data.to_csv(path := Path(scratch, "events.csv"), index=False)
                data = path
            timed = [
                process(
                    command, "run", data, "--every", every, "--out", Path(scratch, out), "--quiet", *options
                )
                for command, out in ((DRIFTSIM, "ours"), (EARLIER, "earlier"))
                if command
            ]
        cells = [text for took, memory in timed for text in (f"{took:.1f}", f"{memory:,.0f}")]
        print_row([name, *cells, *(timed[0][0] / took for took, _ in timed[1:])])


def runs() -> None:
    """The default run, training included."""
    _whole_runs([("collegemsg (the demo)", "collegemsg", "1d"), *cases()])


def huge() -> None:
    _whole_runs([("20 million events, a million nodes", inputs.stream(20_000_000, 1_000_000, 365), "1d")])


def scaling() -> None:
    """With little training, whose fixed cost would hide the growth."""
    sizes = [(100_000, 1000, 100), (1_000_000, 1000, 100), (1_000_000, 1000, 1000)]
    streams = ((f"{size[0]:,} events in {size[2]:,} windows", inputs.stream(*size), "1d") for size in sizes)
    _whole_runs(streams, "--steps=100", "--lemd-steps=20", "--corrector=auto")


def deployment() -> None:
    """No window closes while `add` is timed, and the window is committed before the questions are."""
    rates = ["add in batches", "one by one", "in batches, with out", "one by one, with out"]
    print_row(
        ["stream", *(f"{name}, a second" for name in rates), "one pair, ms", "recommend, ms", "sample, ms"],
        True,
    )
    for name, data, every in (
        case for case in cases() if case[0] in ("enron 1w", "mathoverflow 2w", "sparse")
    ):
        model, rng = train(data, every=every, steps=200), np.random.default_rng(0)
        known = np.unique(np.concatenate([snapshot.nodes for snapshot in model.source]))
        pairs, start = rng.choice(known, (100_000, 2)), model.timeline.start(model.period.target)
        times = pd.to_datetime(start + rng.integers(3600, size=len(pairs)), unit="s")
        batch, figures = pd.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1], "time": times}), []
        rows = [[(u, v, time.isoformat())] for u, v, time in batch[:5000].itertuples(index=False)]
        with tempfile.TemporaryDirectory() as scratch:
            for out in (None, scratch):
                with Deployment(model, out=out) as live:
                    figures += [
                        len(batch) / _typical(live.add, [batch] * 5),
                        len(rows) / seconds(list, map(live.add, rows)),
                    ]
        with Deployment(model) as live:
            waits = (live.score, pairs[:200, None]), (live.recommend, pairs[:200, 0]), (live.sample, range(5))
            print_row(
                [name, *(f"{rate:,.0f}" for rate in figures), *(1000 * _typical(*wait) for wait in waits)]
            )


def bulk() -> None:
    """Random pairs of MathOverflow's known nodes. The trees get LEMD's features, and one thread."""
    from trees import Trees

    model, trees = train(data_folder() / "mathoverflow.csv.gz", every="2w", steps=1), Trees()
    known = np.unique(np.concatenate([snapshot.nodes for snapshot in model.source]))
    print_row(["pairs", "LEMD, a second", "boosted trees, a second", "ratio", "LEMD's first call, ms"], True)
    with computing(), threadpool_limits(1):
        trees.fit(model.source[: model.period.calibration])
        for snapshot in model.source:
            trees.observe(snapshot)
        for count in (100_000, 10_000, 1000, 100):
            batches = np.random.default_rng(0).choice(known, (10, count, 2))
            with Deployment(model) as live:
                live.score(batches[0, :1])
                first = seconds(live.score, batches[0])
                ours, theirs = (count / _typical(score, batches[1:]) for score in (live.score, trees.score))
            print_row([f"{count:,}", f"{ours:,.0f}", f"{theirs:,.0f}", ours / theirs, f"{1000 * first:.1f}"])


def recommend() -> None:
    """After the whole of MathOverflow. The exact top ten come from scoring every known node."""
    path, rng = data_folder() / "mathoverflow.csv.gz", np.random.default_rng(0)
    model, prepared = train(path, every="2w", steps=1), prepare(path, Settings.of(every="2w", quiet=True))
    with Deployment(model) as live:
        feed_all(live, prepared)
        with live.asking("links") as links:
            known = links.memory.nodes.ids.copy()
        print_row([f"asked, of {len(known):,} nodes", "median, ms", "slowest, ms", "exact top ten"], True)
        asked = {"any node": known, "a node that was active at the split": model.source[-1].nodes}
        asked = {name: rng.choice(nodes, 100, replace=False) for name, nodes in asked.items()}
        took = {name: [1000 * seconds(live.recommend, node) for node in asked[name]] for name in asked}
        for name, nodes in asked.items():
            found = []
            for node in nodes:
                others = known[known != node]
                exact = live.score(np.stack([np.full(len(others), node, object), others], axis=1))
                found.append(np.isin(others[np.argsort(-exact)[:10]], live.recommend(node)["target"]).mean())
            print_row([name, np.median(took[name]), max(took[name]), f"{np.mean(found):.1%}"])


def _typical(work: Callable[[Any], Any], arguments: Iterable[Any]) -> float:
    return float(np.median([seconds(work, argument) for argument in arguments]))


def decay() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        took, _ = process(
            DRIFTSIM, "decay", data_folder() / "enron.csv.gz", "--every=1w", "--out", scratch, "--quiet"
        )
    print(f"decay on weekly Enron: {took:.0f} s")


def commands() -> None:
    print_row(["command", "s", "peak MB", "bare pandas read, s", "ratio"], True)
    for file in ("copresence.csv.gz", "enron.csv.gz"):
        path = data_folder() / file
        ours = min(process(DRIFTSIM, "inspect", path) for _ in range(3))
        bare = min(
            process(sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})") for _ in range(3)
        )
        print_row([f"inspect {file}", ours[0], f"{ours[1]:.0f}", bare[0], ours[0] / bare[0]])
    for words in (["--help"], ["check", "persistence"], ["check", "auto"], ["check", "tta"]):
        took, memory = process(DRIFTSIM, *words)
        print_row([" ".join(words), took, f"{memory:.0f}", "", ""])


if __name__ == "__main__":
    for part in [globals()[name] for name in sys.argv[1:]] or (
        runs,
        scaling,
        deployment,
        bulk,
        recommend,
        decay,
        tokens,
        commands,
    ):
        part()
        print()
