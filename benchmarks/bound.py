"""The bound, the drift verdict and the alarms, on streams with a known answer.

python benchmarks/bound.py [gaussian|edges|floor]
"""

import sys

import numpy as np
from common import STREAMS, data_folder, print_row

from driftsim.simulator import estimate_bound, replay, train
from driftsim.streams.synthetic.edges import EdgeProcess
from driftsim.streams.synthetic.processes import KINDS, SHIFT_AT, marginal_process

# Seeds below this were used while the estimator and the alarm were being tuned.
FIRST_SEED = 1000


def gaussian(seeds: int = 100) -> None:
    print_row(["process", "60 windows", "covered", "300 windows", "covered"], header=True)
    for kind in KINDS:
        cells: list[object] = [kind]
        for windows in (60, 300):
            processes = [marginal_process(kind, windows, seed=FIRST_SEED + seed) for seed in range(seeds)]
            found = [(estimate_bound(process.marginals), process.variance) for process in processes]
            cells.append(f"{np.median([bound.variance / truth for bound, truth in found]):.3f}")
            cells.append(f"{np.mean([bound.low <= truth <= bound.high for bound, truth in found]):.0%}")
        print_row(cells)


def edges() -> None:
    print_row(
        ["edge stream", "bound / true floor", "called drift", "alarms in 1,000 windows", "delay"], header=True
    )
    for kind in KINDS[:-1]:
        seeds = range(FIRST_SEED, FIRST_SEED + (10 if kind in ("stationary", "shift") else 3))
        processes = [EdgeProcess(kind, seed=seed) for seed in seeds]
        runs = [
            replay(f"synthetic:{kind}", seed=seed, correctors="anchor", lemd_steps=1).summary
            for seed in seeds
        ]
        ratios = [
            run["bound"]["variance"] / process.floor(run["period"]["target"], 10)
            for run, process in zip(runs[:3], processes, strict=False)
        ]
        rate = 1000 * sum(len(run["alarms"]) for run in runs) / sum(run["windows"] for run in runs)
        jump = int(SHIFT_AT * processes[0].windows)
        delays = [next((alarm - jump for alarm in run["alarms"] if alarm >= jump), None) for run in runs]
        drifted = f"{sum('has drifted' in run['verdict'][0] for run in runs)} of {len(runs)}"
        print_row([kind, float(np.median(ratios)), drifted, f"{rate:.1f}", delays if kind == "shift" else ""])


def floor(levels: tuple[float, ...] = (0, 0.001, 0.01)) -> None:
    """Loss (1) in the calibration windows and in the target period, under each entropy floor."""
    print_row(["stream", *(f"floor {level}" for level in levels)], header=True)
    for name, (file, every) in STREAMS.items():
        model, cells = train(data_folder() / file, every=every, lemd_steps=1), [name]
        for level in levels:
            run = replay(data_folder() / file, model=model, correctors="none", entropy_floor=level).summary
            cells.append(f"{run['calibration']['loss']:.2f} / {run['correctors']['none']['loss']:.2f}")
        print_row(cells)


if __name__ == "__main__":
    for part in (gaussian, edges, floor):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
