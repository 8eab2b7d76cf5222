"""`auto` against the simple correctors and the bound, and which planted leaks foresight finds.

python benchmarks/correctors.py FOLDER [--seeds 3]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from common import STREAMS, geometric_mean, print_row

from driftsim.correctors import Window
from driftsim.correctors.contract import Marginal
from driftsim.correctors.persistence import Persistence
from driftsim.correctors.runtime.names import DEFAULT
from driftsim.simulator import replay
from driftsim.streams.binning import bin_events
from driftsim.streams.reading import read_events
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Tokeniser

HONEST = ("none", *DEFAULT, "seasonal", "ewma", "river")
SHARES = (0.5, 0.2, 0.1, 0.05, 0.02)


class Leak(Persistence):
    """Mixes a share of the stored answer into persistence, and for a small share, hides it in noise."""

    def __init__(self, answers: dict[int, Marginal], share: float, noise: float = 0.0) -> None:
        self.answers, self.share, self.noise = answers, share, noise

    def predict(self, window: Window) -> Marginal:
        last = super().predict(window)
        jitter = (
            self.noise * np.sqrt(last * (1 - last) / window.pool_size) * window.rng().normal(size=len(last))
        )
        return (self.share * self.answers[window.index] + (1 - self.share) * last + jitter).clip(0, 1)


class Centred(Leak):
    def predict(self, window: Window) -> Marginal:
        return np.mean(
            [self.answers[t] for t in range(window.index - 1, window.index + 2) if t in self.answers], 0
        )


def stored_answers(path: Path, every: str, seed: int) -> dict[int, Marginal]:
    tokeniser, answers = Tokeniser(TokenSettings(), seed), {}
    for snapshot in bin_events(read_events(path), every).snapshots():
        if len(tokens := tokeniser.reveal(tokeniser.open(snapshot.index, snapshot.start), snapshot)):
            answers[snapshot.index] = tokens.mean(0)
    return answers


def figures(path: Path, every: str, seed: int, honest: tuple[str, ...] = HONEST) -> dict[str, Any]:
    answers = stored_answers(path, every, seed)
    leaks = {"centred": Centred(answers, 0)} | {f"leak {share}": Leak(answers, share) for share in SHARES}
    leaks |= {f"noisy leak {share}": Leak(answers, share, 0.5) for share in SHARES}
    correctors = {name: name for name in honest if name != "none"} | leaks
    return replay(path, every=every, seed=seed, correctors=correctors, lemd_steps=1).summary["correctors"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    columns = [
        "none / persistence",
        "auto / simple",
        "auto / bound",
        "auto's oracle share",
        "most honest foresight",
    ]
    print_row(["stream", *columns, "honest flagged"], header=True)
    runs, rows = [], []
    for name, (file, every) in STREAMS.items():
        if not (args.folder / file).exists():
            continue
        seeds = [figures(args.folder / file, every, seed) for seed in range(args.seeds)]
        error = {n: np.mean([run[n]["squared_error"] for run in seeds]) for n in HONEST}
        ratios = [
            error["none"] / error["persistence"],
            error["auto"] / min(error["persistence"], error["anchor"]),
        ]
        ratios += [np.mean([run["auto"][key] for run in seeds]) for key in ("bound_ratio", "oracle_share")]
        most, who = max((run[n]["foresight"], n) for run in seeds for n in HONEST)
        flagged = sorted({n for run in seeds for n in HONEST if run[n]["leak_suspected"]})
        print_row(
            [name, *ratios[:3], f"{ratios[3]:.0%}", f"{most:.2f} ({who})", ", ".join(flagged) or "none"]
        )
        runs, rows = runs + seeds, [*rows, ratios]
    *ratios, shares = np.transpose(rows)
    print_row(
        [
            "geometric mean",
            *(f"{geometric_mean(r):.3f}" for r in ratios),
            f"{shares.mean():.0%} (plain mean)",
            "",
            "",
        ]
    )
    print()
    print_row(["planted leak", "foresight", "flagged"], header=True)
    for leak in (name for name in runs[0] if name not in (*HONEST, "oracle")):
        seen = [run[leak]["foresight"] for run in runs]
        flagged = sum(run[leak]["leak_suspected"] for run in runs)
        print_row([leak, f"{min(seen):.2f} to {max(seen):.2f}", f"{flagged} of {len(runs)}"])


if __name__ == "__main__":
    main()
