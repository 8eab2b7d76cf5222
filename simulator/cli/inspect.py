"""show what was read and whether the stream changed, without training"""

import argparse
import json

from driftsim.simulator.cli.gates import add_gates, exit_status
from driftsim.simulator.cli.options import add_data, add_fields, add_groups, given
from driftsim.simulator.tasks.change.settings import ChangeSettings
from driftsim.simulator.tasks.links.settings import PredictionSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every slot's statistics")
    add_groups(parser, "read", "cut", "common", "tokens")
    add_fields(parser, ChangeSettings, "change", "segments")
    add_fields(parser, PredictionSettings, "side files", "node_features")
    add_gates(parser)


def main(args: argparse.Namespace) -> int:
    status = exit_status(args)
    from driftsim.simulator.analysis.inspection import inspect, inspection_text

    found = inspect(args.data, **given(args))
    print(json.dumps(found, indent=1) if args.json else inspection_text(found))
    return status(found)
