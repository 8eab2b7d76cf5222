"""The bound on streams with a known answer, and which correctors are taken for leaks.

python benchmarks/bound.py [linear] [nonlinear] [edges] [honest] [leaks] [--seeds N]
"""

import argparse
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import STREAMS, data_folder, print_row

from driftsim.correctors import Corrector, Observation
from driftsim.simulator import estimate_bound, replay
from driftsim.streams.synthetic.edges import EdgeProcess
from driftsim.streams.synthetic.processes import KINDS, marginal_process

# Seeds below this were used while the estimator was being tuned.
FIRST_SEED = 1000
LEAKY = runpy.run_path(str(Path(__file__).parents[1] / "tests/simulator/leaky.py"))
# The models only supply a forecast here, so they are trained briefly.
BRIEFLY: dict[str, Any] = {"steps": 200, "lemd_steps": 1, "max_positives": 10}
# The mean of the next state from the last ones, latest first. The noise has variance 1.
LAWS: dict[str, Callable | None] = {
    "sine": None,
    "threshold": lambda x: np.where(x[0] > 0, 0.5 * x[0] - 2, 0.4 * x[0] + 2),
    "logistic map": lambda x: 3.8 * x[0].clip(1, 99) * (1 - x[0].clip(1, 99) / 100),
    "product of two lags": lambda x: 4 * np.tanh(x[0] * x[1] / 3),
    "Mackey-Glass, lag 3": lambda x: 0.3 * x[0] + 6 * x[2] / (1 + (x[2] / 2) ** 6),
    "sine of lag 6": lambda x: 2 * np.sin(1.5 * x[5]),
    "Ricker map (held out)": lambda x: x[0].clip(1) * np.exp(3 * (1 - x[0].clip(1) / 15)),
    "Henon map (held out)": lambda x: (15 - 1.4 * x[0] ** 2 / 15 + 0.3 * x[1]).clip(-19, 19),
    "exponential AR (held out)": lambda x: (0.5 - 5 * np.exp(-(x[0] ** 2) / 4)) * x[0],
    "Lozi map (held out)": lambda x: (12 - 1.7 * abs(x[0]) + 0.5 * x[1]).clip(-18, 18),
    "smooth switch on lag 2 (held out)": lambda x: 0.9 * x[0] * np.tanh(2 * x[1]),
    "ring of slots (held out)": lambda x: 2 * np.sin(1.5 * np.roll(x[0], 1)),
}


def accuracy(name: str, kind: str, seeds: range, law: Callable | None = None) -> None:
    cells: list[object] = [name]
    for windows in (60, 300):
        processes = [marginal_process(kind, windows, seed=seed, law=law) for seed in seeds]
        found = [(estimate_bound(process.marginals), process.variance) for process in processes]
        cells.append(float(np.median([bound.variance / truth for bound, truth in found])))
        cells.append(f"{sum(bound.low <= truth <= bound.high for bound, truth in found)} of {len(seeds)}")
    print_row(cells)


def linear(seeds: range) -> None:
    print_row(["process", "60 windows", "covered", "300 windows", "covered"], header=True)
    for kind in KINDS[:-1]:
        accuracy(kind, kind, seeds)


def nonlinear(seeds: range) -> None:
    print_row(["process", "60 windows", "covered", "300 windows", "covered"], header=True)
    for name, law in LAWS.items():
        accuracy(name, "nonlinear", seeds, law)


def edges(seeds: range) -> None:
    print_row(["edge stream", "bound / true floor"], header=True)
    for kind in KINDS:
        ratios = []
        for seed in seeds:
            run = replay(f"synthetic:{kind}", seed=seed, correctors="none", **BRIEFLY).summary
            ratios.append(
                run["bound"]["variance"] / EdgeProcess(kind, seed=seed).floor(run["period"]["target"], 10)
            )
        print_row([kind, float(np.median(ratios))])


def recorded(data: Any, **options: Any) -> list[Observation]:
    """The windows of a run, as a corrector is shown them."""
    seen: list[Observation] = []

    class Recorder(Corrector):
        def update(self, observation: Observation) -> None:
            seen.append(observation)

    replay(data, correctors=[Recorder], **BRIEFLY, **options)
    return seen


def tally(runs: list[list[Observation]]) -> None:
    found = []
    for seen in runs:
        answers = {each.window.index: each.marginal for each in seen}
        correctors = {"honest: analogue": LEAKY["Analogue"], "honest: polynomial": LEAKY["Standardising"]}
        correctors |= LEAKY["planted"](seen)
        correctors |= {
            f"noisy {share:.0%}": LEAKY["Leak"](answers, share, noise=0.5) for share in (0.1, 0.05)
        }
        found.append(LEAKY["Watched"](correctors, len(seen[0].marginal)).run(seen))
    print_row(["corrector", "foresight", "flagged"], header=True)
    for name in correctors:
        shares, flagged = [run[name].share for run in found], sum(run[name].leak_suspected for run in found)
        print_row([name, f"{min(shares):.2f} to {max(shares):.2f}", f"{flagged} of {len(found)}"])


def honest(seeds: range) -> None:
    tally([recorded("synthetic:nonlinear", seed=seed) for seed in seeds])


def leaks(seeds: range) -> None:
    files = [(data_folder() / file, every) for file, every in STREAMS.values()]
    tally([recorded(file, every=every, seed=seed) for file, every in files for seed in seeds])


if __name__ == "__main__":
    parts = {linear: 20, nonlinear: 5, edges: 1, honest: 8, leaks: 1}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seeds", type=int)
    args = parser.parse_args()
    for part, count in parts.items():
        if part.__name__ in args.parts or not args.parts:
            part(range(FIRST_SEED, FIRST_SEED + (args.seeds or count)))
            print()
