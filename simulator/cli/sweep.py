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
    add_fields(parser, WorkerSettings, "workers")
    add_fields(parser, OutputSettings, "output", "quiet")


def main(args: argparse.Namespace) -> int:
    from driftsim.simulator.sweeps.sweeping import sweep
    from driftsim.simulator.sweeps.table import describe

    rows = sweep(args.grid, args.out, WorkerSettings(**given(args, WorkerSettings)), "quiet" in args)
    print(f"\n{describe(rows)}\n\nWritten to {args.out / 'table.csv'}.")
    return int(any(row["failure"] for row in rows))
