"""Draw docs/bound.svg: the report's first chart, for `driftsim run collegemsg` or a finished run's folder."""

import sys
from pathlib import Path

from driftsim.simulator import Result, replay
from driftsim.simulator.report.pages import palette, write_page
from driftsim.simulator.report.timelines import against_bound

if __name__ == "__main__":
    result = Result.load(sys.argv[1]) if sys.argv[1:] else replay("collegemsg")
    chart = against_bound(result, palette(result.summary["correctors"]))
    title = f"CollegeMsg after deployment: {chart.title.lower()}"
    write_page("picture.svg", Path(__file__).parents[1] / "docs" / "bound.svg", chart=chart, title=title)
