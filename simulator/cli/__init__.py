"""The command line. A command's module adds its options, and imports its work only when it runs."""

import argparse
import io
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from importlib.metadata import version
from typing import Any, NoReturn, TextIO

from driftsim.streams.errors import DriftsimError, printable

COMMANDS = (
    *("inspect", "run", "train", "check", "decay", "compare", "generate"),
    *("publish", "serve", "backfill", "stack", "study", "sweep"),
)
RESUMING = ("run", "decay", "publish", "serve", "study", "sweep")


class Printable:
    """An output stream on which no file name, node id or error text can command the terminal."""

    def __init__(self, stream: TextIO) -> None:
        self.unfiltered = stream

    def write(self, text: str) -> int:
        return self.unfiltered.write(printable(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unfiltered, name)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"driftsim: {printable(message)} (see {self.prog} --help)\n")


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
        command.set_defaults(main=module.main, resumes=name in RESUMING)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    """0: done. 1: a plug-in, check or cell failed. 2: bad input. 3: --fail-if held. 130: interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows cannot spell every name, and the result should not be lost for that.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parser().parse_args(argv)
    out: Any = Printable(sys.stdout)
    err: Any = Printable(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        return _run(args)


def _run(args: argparse.Namespace) -> int:
    try:
        return args.main(args)
    except DriftsimError as error:
        print(f"driftsim: {error}", file=sys.stderr)
    except BrokenPipeError:
        return 141
    except OSError as error:
        place = error.filename or "input or output failed"
        print(f"driftsim: {DriftsimError(f'{place}: {error.strerror or error}')}", file=sys.stderr)
    except KeyboardInterrupt:
        after = " The same command carries on from what was saved." * args.resumes
        print(f"driftsim: interrupted.{after}", file=sys.stderr)
        return 130
    return 2
