"""report.html: one page for a run, with no scripts and nothing to fetch."""

from pathlib import Path
from typing import Any

from driftsim.simulator.analysis import verdict
from driftsim.simulator.analysis.change.signals import signal
from driftsim.simulator.analysis.verdict import stream
from driftsim.simulator.analysis.verdict.shipping import choices
from driftsim.simulator.report import change_views, comparison, shipping, snapshots, timelines, token_views
from driftsim.simulator.report.pages import palette, write_page
from driftsim.simulator.report.privacy import Privacy
from driftsim.simulator.runs.result import Result
from driftsim.streams.tokens.layout import Layout


def write_report(result: Result, path: Path) -> None:
    summary: Any = result.summary
    privacy, graphs = Privacy.of(summary), summary.get("graphs")
    link_correctors = [name for own in summary["links"].values() for name in own.get("correctors", ())]
    colours = palette(dict.fromkeys([*summary["correctors"], *link_correctors]))
    sections = {
        # Format 1 had no test for change, and keeps the verdict that it gave.
        "answers": verdict.answers(summary) if "change" in summary else {"": summary["verdict"]},
        "signals": change_views.charts(summary, result.signals),
        "tasks": comparison.tasks(result),
        "link_counts": comparison.link_counts(result, colours),
        "places": graphs and snapshots.places([graphs["observed"], graphs["generated"]]),
        "ship": choices(summary),
        "lines": shipping.lines(summary, privacy),
    }
    if summary["windows"]:
        layout = Layout(summary["settings"]["nodes"])
        sections |= {
            "running": timelines.against_bound(result, colours),
            "each": timelines.each_window(result, colours),
            "errors": timelines.marginal_errors(result, colours),
            "ranking": comparison.ranking(summary),
            "drift_map": token_views.drift_map(result, layout),
            "egos": token_views.egos(summary, layout),
        }
    words = {"signal": signal, "stream": stream, "privacy": privacy}
    write_page("run.html", path, privacy.text, run=summary, colours=colours, **words, **sections)
