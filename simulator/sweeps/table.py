"""A sweep's cells as one table, with a row for each setting and corrector."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean, variance
from typing import Any

from driftsim.simulator.analysis.uncertainty import Mean, known_mean
from driftsim.simulator.sweeps.cells import Outcome

ERRORS = ("squared_error", "marginal_error", "joint_error", "brier")
LINK_FIGURES = ("mrr", "log_loss", "auc_random", "auc_historical")
LEVEL = 0.9
RATIOS = ("oracle_share", "bound_ratio", "foresight")
Row = dict[str, Any]


def varied(runs: list[Row]) -> list[str]:
    """`data`, and the options in which the runs differ."""
    names = dict.fromkeys(name for run in runs for name in run)
    return [name for name in names if name == "data" or len({repr(run.get(name)) for run in runs}) > 1]


def text(value: Any) -> str:
    return " ".join(value) if isinstance(value, list) else "" if value is None else str(value)


@dataclass(frozen=True)
class Group:
    """The cells of one setting, which differ in their seeds alone."""

    setting: dict[str, str]
    outcomes: list[Outcome]

    @property
    def summaries(self) -> list[Row]:
        return [seed.result for seed in self.outcomes if not seed.failure]


def grouped(runs: list[Row], outcomes: list[Outcome]) -> list[Group]:
    names = [name for name in varied(runs) if name != "seed"]
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for run, outcome in zip(runs, outcomes, strict=True):
        groups.setdefault(tuple(text(run.get(name)) for name in names), []).append(outcome)
    return [Group(dict(zip(names, values, strict=True)), seeds) for values, seeds in groups.items()]


def tabulate(groups: Sequence[Group]) -> list[Row]:
    rows: list[Row] = []
    for group in groups:
        # `correctors` and `predictor` as axes keep their names; a row's own corrector is `corrector`.
        setting, done = group.setting, group.summaries
        rows += [setting | _row(name, done) for name in (done[0]["correctors"] if done else ())]
        lost = [seed.failure for seed in group.outcomes if seed.failure]
        lost += [
            f"{name} failed at {failure}"
            for summary in done
            for name, failure in summary["failures"].items()
            if name not in summary["correctors"]
        ]
        rows += [setting | {"corrector": "", "failure": failure} for failure in dict.fromkeys(lost)]
    return rows


def _row(name: str, summaries: list[Row]) -> Row:
    failures = [s["failures"][name] for s in summaries if name in s["failures"]]
    scored = [s for s in summaries if s["windows"] and name not in s["failures"]]
    row: Row = {"corrector": name, "seeds": len(scored), "failure": next(iter(failures), None)}
    if not scored:
        return row
    own = [summary["correctors"][name] for summary in scored]
    row["windows"] = min(summary["windows"] for summary in scored)
    for error in ERRORS:
        figures = mean_and_interval([summary["means"][name][error] for summary in scored])
        row |= dict(zip((error, f"{error}_low", f"{error}_high"), figures, strict=True))
    row |= {key: known_mean([figures[key] for figures in own]) for key in RATIOS}
    row |= {flag: any(figures[flag] for figures in own) for flag in ("sees_present", "leak_suspected")}
    for column, key in (("bound", "variance"), ("bound_low", "low"), ("bound_high", "high")):
        row[column] = known_mean([summary["bound"][key] for summary in scored])
    for predictor in scored[0]["links"]:
        for key in LINK_FIGURES:
            row[f"{predictor}_{key}"] = known_mean([s["links"].get(predictor, {}).get(key) for s in scored])
    return row


def mean_and_interval(stored: list[list[Any]]) -> tuple[float, float | None, float | None]:
    """From each seed's (value, standard error, degrees of freedom)."""
    if any(error is None for _, error, _ in stored):
        return fmean(value for value, *_ in stored), None, None
    mean = across_seeds([Mean(*seed) for seed in stored])
    low, high = mean.interval(LEVEL)
    return mean.value, max(low, 0.0), high


def across_seeds(means: Sequence[Mean]) -> Mean:
    """Seeds share their windows, so the error over windows never shrinks."""
    values = [mean.value for mean in means]
    windows = fmean(mean.error**2 for mean in means)
    seeds = variance(values) / len(values) if len(values) > 1 else 0.0
    # Satterthwaite's degrees of freedom for a sum of two variances.
    spread = windows**2 / min(mean.freedom for mean in means) + seeds**2 / max(1, len(values) - 1)
    freedom = (windows + seeds) ** 2 / spread if 0 < spread < inf else 1.0
    return Mean(fmean(values), (windows + seeds) ** 0.5, freedom)


def as_csv(rows: list[Row]) -> str:
    file, columns = io.StringIO(), dict.fromkeys(key for row in rows for key in row)
    writer = csv.DictWriter(file, sorted(columns, key="failure".__eq__), lineterminator="\n")
    if rows:
        writer.writeheader()
        writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return file.getvalue()


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return "'" + value if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def problems(rows: list[Row]) -> str:
    names = list(rows[0])[: list(rows[0]).index("corrector") + 1]
    return "\n".join(
        f"{' '.join(filter(None, (row[name] for name in names)))}: "
        + (f"failed: {row['failure']}" if row["failure"] else "no window was scored")
        for row in rows
        if row["failure"] or not row["seeds"]
    )
