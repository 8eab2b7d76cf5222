"""train (or take a model), replay the target period, score and report"""

import argparse
from pathlib import Path

from driftsim.simulator.cli.options import add_data, add_groups, given
from driftsim.simulator.settings import GROUPS, Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="the run folder (default: a new one in runs/)"
    )
    parser.add_argument("--model", metavar="MODEL", help="a model file, or an earlier run's folder")
    add_groups(parser, *GROUPS)


def main(args: argparse.Namespace) -> int:
    settings = Settings.of(**given(args))
    from driftsim.simulator.replaying import run

    result = run(args.data, settings, args.model, args.out)
    print(f"\n{result}\n\nWritten to {result.folder}; open report.html there.")
    return 1 if result.failures else 0
