"""Draw docs/verdict.svg from the report's charts, for `driftsim run collegemsg` or that run's folder."""

import sys
from pathlib import Path

from driftsim.simulator import Result, replay
from driftsim.simulator.analysis.verdict.stream import on
from driftsim.simulator.report import change_views, comparison
from driftsim.simulator.report.pages import palette, write_page

if __name__ == "__main__":
    result = Result.load(sys.argv[1]) if sys.argv[1:] else replay("collegemsg")
    summary = result.summary
    colours = palette(summary["links"]["lemd"]["correctors"])
    charts = [change_views.charts(summary, result.signals)[0], comparison.link_counts(result, colours)]
    title = f"CollegeMsg: the stream changed {on(summary, summary['change']['at'])}"
    write_page("picture.svg", Path(__file__).parents[1] / "docs" / "verdict.svg", charts=charts, title=title)
