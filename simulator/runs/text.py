"""A run's summary as tables and sentences for the terminal. One of format 1 lacks many of the keys."""

from collections.abc import Mapping

from driftsim.simulator.analysis.change.signals import signal
from driftsim.simulator.analysis.verdict.costs import BASELINES, called
from driftsim.simulator.analysis.verdict.stream import MEASURES, Summary, amount, date, largest
from driftsim.simulator.terminal import marked, number, paragraphs, table
from driftsim.streams.errors import printable

Columns = dict[str, tuple[str, str]]

AGAINST_ORACLE = {
    "oracle_share": ("oracle share", "z.0%"),
    "bound_ratio": ("over bound", ".2f"),
    "foresight": ("foresight", ".2f"),
}
CORRECTOR_COLUMNS = {
    "marginal_error": ("marginal", ".5f"),
    "squared_error": ("squared", ".2e"),
    "brier": ("Brier", ".4f"),
    "joint_error": ("joint", ".4f"),
    **AGAINST_ORACLE,
}
LINK_COLUMNS = {"mrr": ("MRR", ".3f"), "log_loss": ("log loss", ".3f"), "count_error": ("count error", ".0%")}
PREDICTION_COLUMNS = {
    **LINK_COLUMNS,
    "auc_random": ("AUC random", ".3f"),
    "auc_historical": ("AUC historical", ".3f"),
    "accuracy": ("accuracy", ".3f"),
}
TASKS = {"links": "link predictor", "held_out_links": "held-out links", "nodes": "node classes"}
MOVERS_SHOWN = 3


def run_summary(summary: Summary) -> str:
    """The verdict comes last, where it stays in sight."""
    blocks = [_table("corrector", summary["correctors"], CORRECTOR_COLUMNS)]
    blocks += [_table(title, summary.get(task) or {}, PREDICTION_COLUMNS) for task, title in TASKS.items()]
    for name, own in summary["links"].items():
        if name not in BASELINES:
            title = f"link corrector on {called(name)}"
            blocks.append(_table(title, own.get("correctors", {}), LINK_COLUMNS | AGAINST_ORACLE))
    notes = list(summary.get("prediction_notes", ()))
    if (coverage := summary.get("coverage")) is not None:
        notes.insert(0, f"The generator's coverage is {coverage:.0%} of the edge ends.")
    blocks += [paragraphs(notes), *change_tables(summary), paragraphs(summary["verdict"])]
    return printable("\n\n".join(filter(None, blocks)))


def _table(title: str, figures: Mapping[str, Summary], columns: Columns) -> str:
    """Without the columns that no row has."""
    keys = [key for key in columns if any(key in own for own in figures.values())]
    rows = [
        [marked(name, own), *(number(own.get(key), columns[key][1]) for key in keys)]
        for name, own in figures.items()
    ]
    return table([title, *(columns[key][0] for key in keys)], rows) if rows else ""


def change_tables(summary: Summary) -> list[str]:
    """The signals that moved, and for whom. Unlike the verdict's sentences, these hold node ids."""
    blocks, change = [], summary.get("change")
    if change and change["status"] == "changed":
        rows = [
            [_cell(signal(name).words), date(summary, found["at"]), *_levels(name, found)]
            for name, found in change["signals"].items()
        ]
        blocks.append(table(["what moved", "from", "before", "after", "lately"], rows))
    if movers := summary.get("movers") and largest(summary["movers"], MOVERS_SHOWN):
        rows = [
            [_cell(f"{mover['kind']} {mover['name']}"), MEASURES[mover["measure"]]]
            + [amount(mover, key) for key in ("before", "after", "expected")]
            for mover in movers
        ]
        blocks.append(table(["who moved most", "in", "before", "after", "if like the rest"], rows))
    return blocks


def _levels(name: str, found: Summary) -> list[str]:
    levels = (found[key] for key in ("before", "after", "lately"))
    return ["-" if level is None else signal(name).written(level) for level in levels]


def _cell(text: str) -> str:
    """Users' text, on one line of a table."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= 60 else f"{line[:57]}..."
