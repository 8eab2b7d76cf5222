"""A run's summary as tables and sentences for the terminal."""

from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from driftsim.simulator.analysis.change.signals import signal
from driftsim.simulator.analysis.verdict.stream import MEASURES, amount, date
from driftsim.simulator.terminal import marked, number, paragraphs, table
from driftsim.streams.errors import printable

CORRECTOR_COLUMNS = {
    "marginal_error": ("marginal", ".5f"),
    "squared_error": ("squared", ".2e"),
    "kl": ("KL", ".5f"),
    "joint_error": ("joint", ".5f"),
    "oracle_share": ("oracle share", ".0%"),
    "bound_ratio": ("over bound", ".2f"),
    "foresight": ("foresight", ".2f"),
}
PREDICTION_COLUMNS = {"auc_random": "AUC random", "auc_historical": "AUC historical", "accuracy": "accuracy"}
MOVERS_SHOWN = 3
TASKS = {"links": "link predictor", "held_out_links": "held-out links", "nodes": "node classes"}


def run_summary(summary: dict[str, Any]) -> str:
    rows = [
        [
            marked(name, figures),
            *(number(figures[key], style) for key, (_, style) in CORRECTOR_COLUMNS.items()),
        ]
        for name, figures in summary["correctors"].items()
    ]
    blocks = [table(["corrector", *(title for title, _ in CORRECTOR_COLUMNS.values())], rows)] if rows else []
    for task, title in TASKS.items():
        if predictors := summary.get(task):
            keys = [
                key for key in PREDICTION_COLUMNS if any(key in figures for figures in predictors.values())
            ]
            rows = [[name, *(number(f.get(key), ".3f") for key in keys)] for name, f in predictors.items()]
            blocks.append(table([title, *map(PREDICTION_COLUMNS.__getitem__, keys)], rows))
    said = paragraphs([*summary["verdict"], *summary.get("prediction_notes", ())])
    return "\n\n".join([*blocks, *change_tables(summary), said])


def change_tables(summary: Mapping[str, Any]) -> list[str]:
    """The signals that moved, and for whom. Unlike the verdict's sentences, these hold node ids."""
    blocks, change = [], summary.get("change")
    if change and change["status"] == "changed":
        rows = [
            [printable(signal(name).words), date(summary, found["at"])]
            + [
                "-" if found[key] is None else signal(name).written(found[key])
                for key in ("before", "after", "lately")
            ]
            for name, found in change["signals"].items()
        ]
        blocks.append(table(["what moved", "from", "before", "after", "lately"], rows))
    movers = (summary.get("movers") or {}).get("largest", [])
    rows = [
        [
            f"{kind} {printable(mover['name'][:40])}",
            MEASURES[measure],
            *(amount(mover, key) for key in ("before", "after", "expected")),
        ]
        for (kind, measure), group in groupby(movers, itemgetter("kind", "measure"))
        for mover in list(group)[:MOVERS_SHOWN]
    ]
    if rows:
        blocks.append(table(["who moved most", "in", "before", "after", "if like the rest"], rows))
    return blocks
