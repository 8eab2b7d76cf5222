"""A run's summary as tables and sentences for the terminal."""

from typing import Any

from driftsim.simulator.terminal import marked, number, paragraphs, table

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
