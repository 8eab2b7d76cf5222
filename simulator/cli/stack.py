"""write out the compose file, and the configuration of mosquitto, Prometheus and Grafana"""

import argparse
import shlex
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")


def main(args: argparse.Namespace) -> int:
    from driftsim.simulator.live.stack import write_stack

    write_stack(args.folder)
    print(
        f"Wrote {args.folder}. Start it with:\n"
        f"  cd {shlex.quote(str(args.folder))} && docker compose up --build\n"
        "Then open http://127.0.0.1:3000"
    )
    return 0
