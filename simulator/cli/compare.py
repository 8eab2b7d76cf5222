"""compare two runs, paired over the windows that both scored"""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", type=Path, nargs=2, help="a run folder")
    parser.add_argument("--json", action="store_true", help="print JSON")


def main(args: argparse.Namespace) -> int:
    from driftsim.simulator.analysis.compare import compare
    from driftsim.streams.arrays import with_none

    found = compare(*args.runs)
    rows = with_none(found.table).to_dict("records")
    print(
        json.dumps({"windows": found.windows, "notes": found.notes, "rows": rows}, indent=1)
        if args.json
        else found
    )
    return 0
