"""write synthetic snapshots that carry on from a model's stream; they hold its real ids"""

import argparse
from pathlib import Path

from driftsim.simulator.cli.options import add_fields, add_groups, given
from driftsim.simulator.settings import OutputSettings, Settings
from driftsim.simulator.tasks.generation.settings import ReplaySettings
from driftsim.simulator.tasks.graphs.settings import FreeRunSettings
from driftsim.simulator.tasks.links.settings import PredictionSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file, or a run folder")
    parser.add_argument(
        "--out", metavar="FILE", type=Path, required=True, help="the file to write: .csv, .csv.gz or .parquet"
    )
    add_fields(parser, FreeRunSettings, "windows")
    parser.add_argument(
        "--corrector",
        metavar="NAME|FILE.py:Class",
        help="the corrector that scales each snapshot (default: auto)",
    )
    add_fields(parser, ReplaySettings, "your own generator, and side information", "generator", "covariates")
    add_fields(parser, PredictionSettings, "what LEMD was trained with", "node_features")
    add_groups(parser, "read", "common")
    add_fields(parser, OutputSettings, "output", "overwrite", "quiet")


def main(args: argparse.Namespace) -> int:
    free = FreeRunSettings(**given(args, FreeRunSettings))
    settings = Settings.of(**given(args), correctors=args.corrector or ())
    from driftsim.simulator.tasks.graphs.free_run import generate

    edges = generate(args.model, args.out, free, settings)
    if not len(times := edges["time"]):
        print(f"Wrote no edges to {args.out}: the stream is expected to be silent. Ask for more --windows.")
        return 0
    print(f"Wrote {len(edges):,} edges to {args.out}, with times from {times.iloc[0]} to {times.iloc[-1]}.")
    print("They are not anonymous: they hold the stream's own ids, and many of its ties.")
    return 0
