"""train (or take a model), replay the target period, score and report"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from driftsim.simulator.cli.gates import add_gates, exit_status
from driftsim.simulator.cli.options import add_data, add_groups, given
from driftsim.simulator.settings import GROUPS, Settings

if TYPE_CHECKING:
    from driftsim.simulator.runs.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="the run folder (default: a new one in runs/)"
    )
    parser.add_argument("--model", metavar="MODEL", help="a model file, or an earlier run's folder")
    add_groups(parser, *GROUPS)
    add_gates(parser)


def main(args: argparse.Namespace) -> int:
    settings, status = Settings.of(**given(args)), exit_status(args)
    from driftsim.simulator.api import run

    return status(run(args.data, settings, args.model, args.out, show=show).summary)


def show(result: "Result") -> None:
    print(f"\n{result}\n\nWritten to {result.folder}; open report.html there.", flush=True)
