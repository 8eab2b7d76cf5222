"""Notes and tables for the terminal."""

import math
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from driftsim.simulator.analysis.ranking import BARS
from driftsim.simulator.settings import Settings
from driftsim.streams.errors import printable

WIDTH = 100


def note(settings: Settings, *lines: str) -> None:
    """Notes go to standard error, which leaves standard output to the result."""
    if not settings.output.quiet:
        for line in lines:
            print(printable(line), file=sys.stderr, flush=True)


def number(value: float | None, style: str = ".3g") -> str:
    """A dash stands for a figure that is undefined."""
    return format(value, style) if value is not None and math.isfinite(value) else "-"


def marked(name: str, figures: Mapping[str, Any]) -> str:
    """A corrector's name, with whatever keeps it from being deployed."""
    return name + "".join(f" ({mark})" for key, mark in BARS.items() if figures.get(key))


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = (
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in (header, *rows)
    )
    return "\n".join(line.rstrip() for line in lines)


def paragraphs(sentences: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(sentence, WIDTH, subsequent_indent="  ") for sentence in sentences)
