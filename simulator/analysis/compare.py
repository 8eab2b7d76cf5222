"""Two runs, paired over the windows that both scored."""

import os
from dataclasses import dataclass

import pandas as pd

from driftsim.simulator.analysis.paired import (
    GENERATOR,
    MEASURES,
    Ratio,
    log_ratio,
    model_figures,
    window_errors,
)
from driftsim.simulator.runs.result import Result
from driftsim.simulator.terminal import number, paragraphs, table
from driftsim.streams.errors import DriftsimError

LEVEL = 0.95
COLUMNS = ["model", "measure", "corrector", "first", "second", "ratio", "low", "high", "finding"]
SHAPING = {
    GENERATOR: ("nodes", "history", "pool", "roster", "free_places"),
    "links": ("directed", "hold_out"),
}
"""Settings that change what is being predicted, and so what an error means."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    table: pd.DataFrame
    """`ratio` is the second run's error over the first's, and `finding` speaks of the second."""
    windows: int
    notes: list[str]

    def __repr__(self) -> str:
        rows = [
            [
                f"{row.model}, {MEASURES[row.measure]}: {row.corrector}",
                *(number(value, ".4g") for value in (row.first, row.second)),
                *(number(v, ".3f") for v in (row.ratio, row.low, row.high)),
                row.finding,
            ]
            for row in self.table.itertuples()
        ]
        header = ["", "first", "second", "ratio", "low", "high", "the second is"]
        said = (
            f"Paired over the {self.windows:,} windows that both runs scored, with {LEVEL:.0%} intervals. "
            "Lower is better."
        )
        return "\n\n".join([*[table(header, rows)] * bool(rows), paragraphs([said, *self.notes])])


def compare(first: Result | str | os.PathLike[str], second: Result | str | os.PathLike[str]) -> Comparison:
    """Each corrector that both runs have, and each run's best. The runs are `Result`s or folders."""
    runs = [run if isinstance(run, Result) else Result.load(os.fspath(run)) for run in (first, second)]
    widths = [run.summary["timeline"]["every"] for run in runs]
    if widths[0] != widths[1]:
        raise DriftsimError(
            f"the runs have windows of {widths[0]} and of {widths[1]}, which cannot be paired"
        )
    # By their starts, since two files may count their windows from different ones.
    ours, theirs = (window_errors(run).droplevel("window") for run in runs)
    if (common := ours.index.intersection(theirs.index)).empty:
        raise DriftsimError("the runs have no scored window in common")
    ours, theirs, notes, rows = ours.loc[common], theirs.loc[common], _stream_notes(runs, common), []
    for model, measure in dict.fromkeys(key[:2] for key in ours.columns):
        if differing := _differing(runs, model):
            notes.append(
                f"{model} is left out: the runs differ in {differing}, so its errors measure other things."
            )
            continue
        pairs = {name: (name, name) for *key, name in ours.columns if key == [model, measure]}
        best = _best(runs[0], model), _best(runs[1], model)
        pairs |= {f"best ({best[0]}, then {best[1]})": best} if best[0] != best[1] else {}
        for label, names in pairs.items():
            one, other = (model, measure, names[0]), (model, measure, names[1])
            if label != "oracle" and one in ours and other in theirs:
                both = pd.concat([ours[one], theirs[other]], axis=1).dropna().to_numpy().T
                ratio = Ratio.of(log_ratio(both[1], both[0]), LEVEL)
                means = both.sum(1) / (
                    _links(runs[0], common) if measure == "loss" else max(both.shape[1], 1)
                )
                rows.append([model, measure, label, *means, *vars(ratio).values(), ratio.finding])
    return Comparison(pd.DataFrame(rows, columns=COLUMNS), len(common), list(dict.fromkeys(notes)))


def _links(run: Result, starts: pd.Index) -> int:
    """Log loss is shown for each link, as in a run."""
    assert run.link_windows is not None
    return max(1, run.link_windows.groupby("start")["links"].first().reindex(starts).sum())


def _best(run: Result, model: str) -> str:
    return (model_figures(run.summary, model).get("ranking") or {}).get("best", "none")


def _differing(runs: list[Result], model: str) -> str:
    first, second = (run.summary["settings"] for run in runs)
    names = SHAPING[GENERATOR if model == GENERATOR else "links"]
    return ", ".join(name for name in names if (first.get(name) or None) != (second.get(name) or None))


def _stream_notes(runs: list[Result], starts: pd.Index) -> list[str]:
    if any(run.windows.empty for run in runs):
        return []
    first, second = (run.windows.groupby("start")["edges"].first().reindex(starts) for run in runs)
    unlike = int(((first - second).abs() > 0).sum())
    return [
        f"Warning: {unlike:,} of these windows have other edges in the two runs, so their data differ."
    ] * bool(unlike)
