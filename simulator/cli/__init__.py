"""The command line. A command's module adds its options, and imports its work only when it runs."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

from driftsim.streams.errors import DriftsimError

COMMANDS = ("inspect", "run", "train", "check", "publish", "serve", "backfill", "stack", "study", "sweep")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"driftsim: {message} (see {self.prog} --help)\n")


def parser() -> Parser:
    root = Parser(prog="driftsim", description="A streaming deployment simulator for temporal graphs.")
    root.add_argument("--version", action="version", version=f"driftsim {version('driftsim')}")
    commands = root.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    """0: done. 1: a corrector, a check or a cell failed. 2: bad input. 130: interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows cannot spell every name, and the result should not be lost for that.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parser().parse_args(argv)
    try:
        return args.main(args)
    except DriftsimError as error:
        print(f"driftsim: {error}", file=sys.stderr)
    except BrokenPipeError:
        return 141
    except OSError as error:
        print(
            f"driftsim: {error.filename or 'input or output failed'}: {error.strerror or error}",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        print("driftsim: interrupted. The same command carries on from where it stopped.", file=sys.stderr)
        return 130
    return 2
