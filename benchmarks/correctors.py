"""The generator and its correctors on real streams, for docs/results/generator.md.

python benchmarks/correctors.py [centres] [marginals] [coverage] [sparse] [floor] [--seeds 3]
"""

import argparse
from functools import cache
from typing import Any

import numpy as np
from common import STREAMS, data_folder, geometric_mean, print_row
from inputs import SHAPES, stream

from driftsim.simulator import Deployment, Model
from driftsim.simulator.api import feed_all
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.inputs import Prepared, prepare
from driftsim.simulator.engine.training import fit
from driftsim.simulator.settings import Settings
from driftsim.streams.tokens.context import Context
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Coverage, Tokeniser

FILES = STREAMS | {"bitcoinotc 2w": ("soc-sign-bitcoinotc.csv.gz", "2w")}
CORRECTORS = ("persistence", "anchor", "tta", "auto")
TASKS = ["generation"]


class Empty:
    def sample(self, context: Context, rng: np.random.Generator) -> np.ndarray:
        return np.zeros_like(context.histories[:, -1])


class WrongNode:
    """Another centre's last token."""

    def sample(self, context: Context, rng: np.random.Generator) -> np.ndarray:
        return context.histories[::-1, -1]


@cache
def prepared(name: str) -> Prepared:
    data, every = (stream(*SHAPES[name]), "1d") if name in SHAPES else FILES[name]
    data = data_folder() / data if isinstance(data, str) else data
    return prepare(data, Settings.of(every=every, quiet=True))


@cache
def model(name: str, seed: int) -> Model:
    with computing():
        return fit(prepared(name), Settings.of(seed=seed, quiet=True), tasks=TASKS)


@cache
def summary(name: str, seed: int, correctors: tuple[str, ...] = CORRECTORS, **options: Any) -> Any:
    settings = Settings.of(seed=seed, quiet=True, correctors=correctors, **options)
    deployment = Deployment.of(model(name, seed), settings, tasks=TASKS)
    feed_all(deployment, prepared(name))
    return deployment.summary()


def mean(name: str, seeds: range, corrector: str, figure: str, **options: Any) -> float:
    runs = (summary(name, seed, **options) for seed in seeds)
    return float(np.mean([run["correctors"][corrector][figure] for run in runs]))


def centres(seeds: range) -> None:
    """Brier scores under `auto`, over that of the trained generator."""
    columns = ["Brier", "marginals alone", "Empty", "WrongNode", "said to add", "worse by centre"]
    print_row(["stream", *columns], header=True)
    for name in STREAMS:
        own = mean(name, seeds, "auto", "brier")
        scores, adding = [mean(name, seeds, "auto", "brier_marginals")], []
        for label, generator in (("trained", None), ("Empty", Empty), ("WrongNode", WrongNode)):
            options: dict[str, Any] = {"correctors": ("auto",), "generator": generator} if generator else {}
            scores += [mean(name, seeds, "auto", "brier", **options)] if generator else []
            adding += [label] * any(summary(name, seed, **options)["skill"]["adds"] for seed in seeds)
        barred = [each for each in CORRECTORS if mean(name, seeds, each, "worsens_brier") > 0.5]
        excess = (f"{score / own - 1:+.0%}" for score in scores)
        print_row([name, f"{own:.4f}", *excess, ", ".join(adding), ", ".join(barred)])


def marginals(seeds: range) -> None:
    """Ratios of squared error. "Simple" is the better of `persistence` and `anchor`."""
    print_row(["stream", "none / simple", "tta / none", "auto / simple", "auto / bound"], header=True)
    rows = []
    for name in STREAMS:
        error = {each: mean(name, seeds, each, "squared_error") for each in ("none", *CORRECTORS)}
        simple, bound = min(error["persistence"], error["anchor"]), mean(name, seeds, "auto", "bound_ratio")
        rows.append([error["none"] / simple, error["tta"] / error["none"], error["auto"] / simple, bound])
        print_row([name, *rows[-1]])
    print_row(["geometric mean", *(f"{geometric_mean(column):.3f}" for column in np.transpose(rows))])


def coverage(seeds: range) -> None:
    """The share of the target period's edge ends that reach a token. No seed changes it."""
    choices = (0, 6)
    print_row(["stream", *(f"{free} free places" for free in choices)], header=True)
    for name in FILES:
        first, counts = prepared(name).first_scored, [Coverage() for _ in choices]
        for free, count in zip(choices, counts, strict=True):
            tokeniser = Tokeniser(TokenSettings(free_places=free))
            for snapshot in prepared(name).snapshots(0):
                tokeniser.reveal(None, snapshot, count if snapshot.index >= first else None)
        print_row([name, *(f"{count.share:.0%}" for count in counts)])


def sparse(seeds: range) -> None:
    """`tta` on large synthetic streams that do not drift, where its steps can only add noise."""
    print_row(["stream", "tta / none"], header=True)
    for name in ("sparse", "bipartite"):
        tta, none = (
            mean(name, seeds, each, "squared_error", correctors=("tta",)) for each in ("tta", "none")
        )
        print_row([name, tta / none])


def floor(seeds: range) -> None:
    """The generator's loss in the target period, in nats a token, under each entropy floor."""
    levels = (0, 0.001, 0.01)
    print_row(["stream", *(f"floor {level}" for level in levels)], header=True)
    for name in STREAMS:
        print_row(
            [
                name,
                *(mean(name, seeds, "none", "loss", correctors=("none",), entropy_floor=p) for p in levels),
            ]
        )


def main() -> None:
    parts = {part.__name__: part for part in (centres, marginals, coverage, sparse, floor)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for name in args.parts:
        parts[name](range(args.seeds))
        print()


if __name__ == "__main__":
    main()
