"""Means over the scored windows, for summary.json."""

from typing import Any, NotRequired, TypedDict

from driftsim.simulator.analysis.uncertainty import known_mean

Row = dict[str, Any]

LINK_FIGURES = ("auc_random", "auc_historical", "ap_random", "ap_historical")
UNSCORABLE = 0.95
"""With this share of edges left out, the rest says nothing about the stream."""


class LinkSummary(TypedDict):
    links: dict[str, Row]
    held_out_links: NotRequired[dict[str, Row]]


def summarise(rows: list[Row]) -> dict[str, Any]:
    """Each predictor's means by task, and `prediction_notes`. An undefined figure is left out of its mean."""
    tasks: dict[str, dict[str, list[Row]]] = {"links": {}}
    for row in rows:
        tasks.setdefault(row["task"], {}).setdefault(row["predictor"], []).append(row)
    summary: dict[str, Any] = {}
    notes = []
    for task, predictors in tasks.items():
        summary[task] = {name: _link_means(windows) for name, windows in predictors.items()}
        notes += _link_notes(task, summary[task])
    return {**summary, "prediction_notes": notes}


def _link_means(rows: list[Row]) -> Row:
    edges = sum(row["edges"] for row in rows)
    share = sum(row["left_out"] for row in rows) / edges if edges else None
    scorable = share is not None and share < UNSCORABLE
    return {
        **{figure: known_mean(row[figure] for row in rows) if scorable else None for figure in LINK_FIGURES},
        "windows": sum(any(row[figure] is not None for figure in LINK_FIGURES) for row in rows),
        "positives": sum(row["positives"] for row in rows),
        "left_out_share": share,
    }


def _link_notes(task: str, means: dict[str, Row]) -> list[str]:
    subject, edges = ("Links", "edges") if task == "links" else ("Held-out links", "held-out edges")
    baseline = means.get("edgebank", {})
    share = baseline.get("left_out_share")
    if share is None:
        return [f"{subject} cannot be scored: the scored windows have no {edges}."]
    if share >= UNSCORABLE:
        return [f"{subject} cannot be scored: {share:.1%} of the {edges} bring a node not seen before."]
    if not baseline["windows"]:
        return [
            f"{subject} cannot be scored: every pair of nodes seen before is an edge, so none is a negative."
        ]
    notes = [f"{share:.1%} of the {edges} bring a node not seen before, and are not scored."] if share else []
    if task == "links" and not means["lemd"]["windows"]:
        notes.append(
            "LEMD has no link scores: the source period has no links between known nodes to learn from."
        )
    return notes
