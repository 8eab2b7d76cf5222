"""run both papers' experiments on a data set, and draw them"""

import argparse
from pathlib import Path

from driftsim.simulator.cli.options import add_data, add_fields, add_groups, given
from driftsim.simulator.settings import CommonSettings, OutputSettings, Settings
from driftsim.simulator.studies.lemd.plan import LEMD_QUICK, LemdPlan
from driftsim.simulator.studies.plan import EXPERIMENTS, QUICK, Plan, StudySettings
from driftsim.simulator.sweeps.settings import WorkerSettings
from driftsim.simulator.tasks.links.settings import PredictionSettings, PredictorTraining
from driftsim.streams.tokens.settings import TokenSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="for the page and the cells")
    add_fields(parser, StudySettings, "experiments")
    add_fields(parser, WorkerSettings, "workers")
    add_groups(parser, "read", "cut")
    add_fields(parser, TokenSettings, "tokens", "nodes", "history", "pool")
    add_fields(parser, PredictorTraining, "held-out category", "hold_out")
    add_fields(parser, PredictionSettings, "node classes", "labels", "node_features")
    add_fields(parser, CommonSettings, "seed", "seed")
    add_fields(parser, OutputSettings, "output", "quiet")


def main(args: argparse.Namespace) -> int:
    settings, workers = Settings.of(**given(args)), WorkerSettings(**given(args, WorkerSettings))
    asked = StudySettings(**given(args, StudySettings))
    from driftsim.simulator.studies.cells import Design
    from driftsim.simulator.studies.studying import study, study_text

    experiments = [name for name in EXPERIMENTS if name in (asked.experiment or EXPERIMENTS)]
    words = ["study", args.data, "--out", str(args.out), *["--quick"] * asked.quick]
    words += [word for name in asked.experiment for word in ("--experiment", name)]
    words += ["--early-split", str(asked.early_split)] * ("early_split" in args)
    design = (
        Design(QUICK, LEMD_QUICK, asked.early_split)
        if asked.quick
        else Design(Plan(), LemdPlan(), asked.early_split)
    )
    found = study(args.data, args.out, settings, design, experiments, workers, words)
    print(f"\n{study_text(found)}\n\nWritten to {args.out}; open study.html there.")
    return 1 if found["failures"] else 0
