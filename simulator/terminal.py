"""Notes and tables for the terminal."""

import sys
import textwrap
from collections.abc import Sequence
from typing import Any

from driftsim.simulator.settings import Settings

WIDTH = 100


def note(settings: Settings, *lines: str) -> None:
    """Notes go to standard error, which leaves standard output to the result."""
    if not settings.output.quiet:
        for line in lines:
            print(line, file=sys.stderr, flush=True)


def number(value: float | None, style: str = ".3g") -> str:
    return "-" if value is None else format(value, style)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = (
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in (header, *rows)
    )
    return "\n".join(line.rstrip() for line in lines)


def paragraphs(sentences: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(sentence, WIDTH, subsequent_indent="  ") for sentence in sentences)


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
TASKS = {"links": "link predictor", "held_out_links": "held-out links", "nodes": "node classes"}


def run_summary(summary: dict[str, Any]) -> str:
    def marked(name: str, figures: dict[str, Any]) -> str:
        marks = {"sees_present": " (sees the present)", "leak_suspected": " (leak?)", "failure": " (failed)"}
        return name + "".join(mark for key, mark in marks.items() if figures.get(key))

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
    return "\n\n".join([*blocks, paragraphs([*summary["verdict"], *summary.get("prediction_notes", ())])])
