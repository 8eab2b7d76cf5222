"""Time each feature beside its peer. `python benchmarks/speed.py [PART ...]`; `huge` runs only when named."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import baselines
import inputs
import numpy as np
from common import STREAMS, data_folder, print_row

from driftsim.models.generator.network import MaskedGenerator
from driftsim.simulator import replay, train
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.setup import deploy
from driftsim.simulator.settings import Settings
from driftsim.streams.binning import bin_events
from driftsim.streams.reading import read_events
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Tokeniser

DRIFTSIM = str(Path(sys.executable).with_name("driftsim"))
CHEAP = ["persistence", "extrapolation", "anchor", "anchor(k=4)", "ewma"]
OVERHEAD = ("bound", "writing")
SETTING_UP = ("reading", "generator_training", "predictor_training", "warm_up", "report")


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
        tokeniser = Tokeniser(TokenSettings())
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


def engine() -> None:
    print_row(
        ["target period", "five correctors, s", "straightforward, s", "times faster", "five / one"], True
    )
    for name, data, every in cases():
        model = train(data, every=every, steps=600, lemd_steps=1)
        target = list(bin_events(read_events(data), every).snapshots(model.period.target))
        generator = MaskedGenerator.from_arrays(model.generator)
        with computing():
            engines = [
                deploy(model, Settings.of(correctors=c, quiet=True), predict=False)
                for c in (CHEAP, CHEAP[:1])
            ]
            slow = baselines.Straightforward(
                generator, model.source[-8:], model.joint_slots, model.timeline.seconds
            )
            five, one, theirs = (seconds(list, map(each.step, target)) for each in (*engines, slow))
        print_row([name, five, theirs, f"{theirs / five:.1f}", five / one])


def runs() -> None:
    """The default run, training included."""
    print_row(
        [
            "default run",
            "command line, s",
            "peak MB",
            "Python, s",
            "of which replay",
            "bound, metrics, folder",
        ],
        True,
    )
    for name, data, every in [("collegemsg (the demo)", "collegemsg", "1d"), *cases()]:
        with tempfile.TemporaryDirectory() as scratch:
            print_row([name, *_run(data, every, Path(scratch))])


def _run(data: Any, every: str, scratch: Path) -> list[str]:
    if not isinstance(data, str | Path):
        data.to_csv(scratch / "events.csv", index=False)
        data = scratch / "events.csv"
    took, memory = process(DRIFTSIM, "run", data, "--every", every, "--out", scratch / "a", "--quiet")
    python = seconds(lambda: replay(data, scratch / "b", every=every, metrics_port=0))
    return [f"{took:.1f}", f"{memory:,.0f}", f"{python:.1f}", *_replaying(scratch / "b")]


def _replaying(folder: Path) -> list[str]:
    """The replay's seconds, and the share of them that went to the bound, the metrics and the folder."""
    stages = json.loads((folder / "summary.json").read_text())["seconds"]
    replaying = sum(value for stage, value in stages.items() if stage not in SETTING_UP)
    return [f"{replaying:.1f}", f"{sum(stages[stage] for stage in OVERHEAD) / replaying:.0%}"]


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


def _sized(sizes: dict[str, tuple[int, int, int]], *options: str) -> None:
    print_row(
        ["stream", "events", "nodes", "windows", "s", "peak MB", "of which replay", "bound, folder"], True
    )
    for name, size in sizes.items():
        with tempfile.TemporaryDirectory() as scratch:
            inputs.stream(*size).to_csv(path := Path(scratch, "events.csv"), index=False)
            took, memory = process(
                DRIFTSIM, "run", path, "--every=1d", "--out", Path(scratch, "a"), "--quiet", *options
            )
            replaying = _replaying(Path(scratch, "a"))
        print_row([name, *(f"{number:,}" for number in size), f"{took:.1f}", f"{memory:,.0f}", *replaying])


def scaling() -> None:
    """With little training, whose fixed cost would hide the growth."""
    sizes = {
        "base": (100_000, 1000, 100),
        "events x 10": (1_000_000, 1000, 100),
        "windows x 10": (1_000_000, 1000, 1000),
        "windows x 100": (1_000_000, 1000, 10_000),
    }
    _sized(sizes, "--steps=100", "--lemd-steps=20", "--corrector=auto")


def huge() -> None:
    _sized({"default run": (20_000_000, 1_000_000, 365)})


def paired() -> None:
    """The benchmarks that have a script of their own."""
    titles = {
        "reading": ("driftsim", "pandas"),
        "transport": ("MQTT", "in process"),
        "sweep": ("two workers", "one"),
    }
    for script, (ours, theirs) in titles.items():
        print_row([script, f"{ours}, s", f"{theirs}, s", "ratio"], True)
        for work, mine, peer in import_module(script).measure():
            print_row([work, mine, peer, mine / peer])
        print()


if __name__ == "__main__":
    for part in [globals()[name] for name in sys.argv[1:]] or (
        tokens,
        engine,
        runs,
        commands,
        scaling,
        paired,
    ):
        part()
        print()
