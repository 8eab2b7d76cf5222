"""report.html: one page for a run, with no scripts and nothing to fetch."""

from pathlib import Path
from typing import Any

from driftsim.simulator.report import comparison, timelines, token_views
from driftsim.simulator.report.pages import palette, write_page
from driftsim.simulator.runs.result import Result
from driftsim.streams.tokens.layout import Layout


def write_report(result: Result, path: Path) -> None:
    summary: Any = result.summary
    colours = palette(summary["correctors"])
    sections = {}
    if summary["windows"]:
        layout = Layout(summary["settings"]["nodes"])
        sections = {
            "running": timelines.against_bound(result, colours),
            "each": timelines.each_window(result, colours),
            "alarms": timelines.alarms(result, colours),
            "ranking": comparison.ranking(summary),
            "drift_map": token_views.drift_map(result, layout),
            "egos": token_views.egos(summary, layout),
        }
    write_page("run.html", path, run=summary, colours=colours, tasks=comparison.tasks(result), **sections)
