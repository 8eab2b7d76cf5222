"""report.html."""

from pathlib import Path

from driftsim.simulator.runs.result import Result


def write_report(result: Result, path: Path) -> None:
    pass
