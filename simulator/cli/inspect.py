"""show what was read and how the marginals move, without training"""

import argparse
import json

from driftsim.simulator.cli.options import add_data, add_groups, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every slot's statistics")
    add_groups(parser, "read", "cut", "common", "tokens")


def main(args: argparse.Namespace) -> int:
    from driftsim.simulator.analysis.inspection import describe, inspect

    found = inspect(args.data, **given(args))
    print(json.dumps(found, indent=1) if args.json else describe(found))
    return 0
