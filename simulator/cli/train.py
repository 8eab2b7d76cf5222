"""train the generator and LEMD on the source period, and save them"""

import argparse

from driftsim.simulator.cli.options import add_data, add_fields, add_groups, given
from driftsim.simulator.settings import TRAINED, OutputSettings
from driftsim.simulator.tasks.generation.settings import ReplaySettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--out", metavar="MODEL", required=True, help="the file to write")
    add_groups(parser, "read", "cut", "common", *TRAINED)
    add_fields(parser, ReplaySettings, "side information", "covariates")
    add_fields(parser, OutputSettings, "output", "overwrite", "quiet")


def main(args: argparse.Namespace) -> int:
    from driftsim.simulator.api import train

    model = train(args.data, args.out, **{"quiet": False} | given(args))
    end = model.timeline.label(model.timeline.start(model.period.target))
    print(
        f"Saved {args.out}, for windows of {model.timeline.every} from {end} (index {model.period.target})."
    )
    return 0
