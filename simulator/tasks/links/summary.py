"""Means over the scored windows, for summary.json."""

from typing import Any

from driftsim.simulator.analysis.uncertainty import known_mean

Row = dict[str, Any]

LINK_FIGURES = ("auc_random", "auc_historical", "ap_random", "ap_historical")
UNSCORABLE = 0.95
"""With this share of edges left out, the rest says nothing about the stream."""
FEW_NODES = 30


def summarise(rows: list[Row]) -> dict[str, Any]:
    """Each predictor's means by task, and `prediction_notes`. An undefined figure is left out of its mean."""
    tasks: dict[str, dict[str, list[Row]]] = {"links": {}}
    for row in rows:
        tasks.setdefault(row["task"], {}).setdefault(row["predictor"], []).append(row)
    summary: dict[str, Any] = {}
    notes = []
    for task, predictors in tasks.items():
        means = _class_means if task == "nodes" else _link_means
        summary[task] = {name: means(windows) for name, windows in predictors.items()}
        notes += _class_notes(summary[task]) if task == "nodes" else _link_notes(task, summary[task])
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


def _class_means(rows: list[Row]) -> Row:
    scored = [row for row in rows if row["accuracy"] is not None]
    nodes = sum(row["nodes"] for row in scored)
    return {
        "accuracy": known_mean(row["accuracy"] for row in rows),
        "pooled_accuracy": sum(row["accuracy"] * row["nodes"] for row in scored) / nodes if nodes else None,
        "windows": len(scored),
        "nodes": nodes,
    }


def _class_notes(means: dict[str, Row]) -> list[str]:
    nodes = means["majority"]["nodes"]
    notes = []
    if not nodes:
        return [
            "Node classes cannot be scored: no node that is new in the target period has a label. "
            "Check the ids in --labels, or try an earlier --split."
        ]
    if nodes < FEW_NODES:
        notes.append(
            f"A node is classified once, in its first window, and the target period brings {nodes} with a "
            "label: too few to compare classifiers. An earlier --split gives more."
        )
    if not means["lemd"]["nodes"]:
        notes.append("LEMD has no class scores: the source period has no labelled node to learn from.")
    return notes
