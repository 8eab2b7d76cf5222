"""run a grid of data sets and settings into one table, on this machine or a Dask cluster"""

import argparse
from pathlib import Path

from driftsim.simulator.cli.options import add_fields, given
from driftsim.simulator.settings import OutputSettings
from driftsim.simulator.sweeps.settings import WorkerSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "grid", metavar="GRID.toml", type=Path, help="data = [...], and any options of run; a list is an axis"
    )
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="for the table and the cells")
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        action="append",
        default=[],
        help="a corrector or link predictor to take ratios against (default: none); repeatable",
    )
    add_fields(parser, WorkerSettings, "workers")
    add_fields(parser, OutputSettings, "output", "quiet")


def main(args: argparse.Namespace) -> int:
    from driftsim.simulator.sweeps.sweeping import sweep

    workers = WorkerSettings(**given(args, WorkerSettings))
    text, all_ran = sweep(args.grid, args.out, workers, args.baseline, "quiet" in args)
    print(f"\n{text}\n\nWritten to {args.out}: the tables as CSV, table.tex and figure.svg.")
    return 0 if all_ran else 1
