"""train at several points, and find how error grows with a model's age and how often to retrain"""

import argparse
from pathlib import Path

from driftsim.simulator.cli.options import add_data, add_fields, add_groups, given
from driftsim.simulator.decay.settings import DecaySettings
from driftsim.simulator.settings import TRAINED, OutputSettings, Settings
from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.simulator.tasks.generation.settings import ReplaySettings
from driftsim.simulator.tasks.links.settings import PredictionSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="for the page and the cells")
    add_fields(parser, DecaySettings, "training points")
    add_fields(parser, WorkerSettings, "workers")
    add_groups(parser, "read", "cut", "common", *TRAINED, "sampler")
    add_fields(parser, ReplaySettings, "correctors and generator", "correctors", "generator", "covariates")
    add_fields(
        parser, PredictionSettings, "links", "predictor", "link_correctors", "node_features", "max_positives"
    )
    add_fields(parser, OutputSettings, "output", "quiet")


def main(args: argparse.Namespace) -> int:
    settings, workers = Settings.of(**given(args)), WorkerSettings(**given(args, WorkerSettings))
    options = DecaySettings(**given(args, DecaySettings))
    from driftsim.simulator.decay.decay import decay
    from driftsim.simulator.decay.text import decay_text

    found = decay(args.data, args.out, settings, options, workers)
    print(f"\nWritten to {args.out}; open decay.html there.\n\n{decay_text(found)}")
    return 1 if found["failures"] else 0
