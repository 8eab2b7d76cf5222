"""`--fail-if`, for the commands that end in a summary."""

import argparse
import sys
from collections.abc import Callable, Mapping
from typing import Any

from driftsim.simulator.analysis.gates import GateSettings
from driftsim.simulator.cli.options import add_fields, given


def add_gates(parser: argparse.ArgumentParser) -> None:
    add_fields(parser, GateSettings, "exit status")


def exit_status(args: argparse.Namespace) -> Callable[[Mapping[str, Any]], int]:
    """From a summary to the exit status. A condition that cannot be read is refused now, before any work."""
    gates = GateSettings(**given(args, GateSettings))

    def status(summary: Mapping[str, Any]) -> int:
        for line in (met := gates.met(summary)):
            print(f"driftsim: {line}", file=sys.stderr)
        return 3 if met else int(bool(summary.get("failures")))

    return status
