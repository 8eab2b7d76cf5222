"""A sweep's cells as one table, with a row for each setting and corrector."""

import csv
from pathlib import Path
from statistics import fmean, variance
from typing import Any

from driftsim.simulator import terminal
from driftsim.simulator.analysis.uncertainty import Mean, known_mean
from driftsim.simulator.sweeps.cells import Outcome

ERRORS = ("squared_error", "marginal_error", "joint_error")
RATIOS = ("oracle_share", "bound_ratio", "foresight")
Row = dict[str, Any]


def varied(runs: list[Row]) -> list[str]:
    """`data`, and the options in which the runs differ."""
    names = dict.fromkeys(name for run in runs for name in run)
    return [name for name in names if name == "data" or len({repr(run.get(name)) for run in runs}) > 1]


def text(value: Any) -> str:
    return " ".join(value) if isinstance(value, list) else "" if value is None else str(value)


def tabulate(runs: list[Row], outcomes: list[Outcome]) -> list[Row]:
    names = [name for name in varied(runs) if name != "seed"]
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for run, outcome in zip(runs, outcomes, strict=True):
        groups.setdefault(tuple(text(run.get(name)) for name in names), []).append(outcome)
    rows: list[Row] = []
    for values, seeds in groups.items():
        # `correctors` and `predictor` as axes keep their names; a row's own corrector is `corrector`.
        setting = dict(zip(names, values, strict=True))
        done = [seed.result for seed in seeds if not seed.failure]
        rows += [setting | _row(name, done) for name in (done[0]["correctors"] if done else ())]
        lost = [seed.failure for seed in seeds if seed.failure]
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
        figures = across_seeds([summary["means"][name][error] for summary in scored])
        row |= dict(zip((error, f"{error}_low", f"{error}_high"), figures, strict=True))
    row |= {key: known_mean([figures[key] for figures in own]) for key in RATIOS}
    row |= {flag: any(figures[flag] for figures in own) for flag in ("sees_present", "leak_suspected")}
    for column, key in (("bound", "variance"), ("bound_low", "low"), ("bound_high", "high")):
        row[column] = known_mean([summary["bound"][key] for summary in scored])
    for predictor in scored[0]["links"]:
        for key in ("auc_random", "auc_historical"):
            row[f"{predictor}_{key}"] = known_mean([s["links"].get(predictor, {}).get(key) for s in scored])
    return row


def across_seeds(means: list[list[Any]]) -> tuple[float, float | None, float | None]:
    """The mean and its 90% interval. Seeds share their windows, so the error over windows never shrinks."""
    values, errors, freedoms = zip(*means, strict=True)
    if None in errors:
        return fmean(values), None, None
    windows = fmean(error**2 for error in errors)
    seeds = variance(values) / len(values) if len(values) > 1 else 0.0
    # Satterthwaite's degrees of freedom for a sum of two variances.
    spread = windows**2 / min(freedoms) + seeds**2 / max(1, len(values) - 1)
    freedom = (windows + seeds) ** 2 / spread if spread else 1.0
    low, high = Mean(fmean(values), (windows + seeds) ** 0.5, freedom).interval()
    return fmean(values), max(low, 0.0), high


def write(rows: list[Row], path: Path) -> None:
    columns = [*dict.fromkeys(key for row in rows for key in row if key != "failure"), "failure"]
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return "'" + value if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def describe(rows: list[Row]) -> str:
    names = list(rows[0])[: list(rows[0]).index("corrector")]

    def line(row: Row) -> list[str]:
        name = terminal.marked(row["corrector"], row | {"failure": None})
        mean, low, high = (
            terminal.number(row[f"squared_error{end}"], ".2e") for end in ("", "_low", "_high")
        )
        ratios = [terminal.number(row["oracle_share"], ".0%"), terminal.number(row["bound_ratio"], ".2f")]
        setting = [row[key] for key in names]
        return [*setting, name, str(row["seeds"]), mean, f"{low} to {high}", *ratios]

    header = [*names, "corrector", "seeds", "squared", "90% interval", "oracle share", "over bound"]
    lines = [line(row) for row in rows if row.get("seeds")]
    problems = [
        f"{' '.join(filter(None, (row[name] for name in (*names, 'corrector'))))}: "
        + (f"failed: {row['failure']}" if row["failure"] else "no window was scored")
        for row in rows
        if row["failure"] or not row["seeds"]
    ]
    return "\n\n".join(filter(None, [terminal.table(header, lines) if lines else "", "\n".join(problems)]))
