"""Settings dataclasses as command-line options."""

import argparse
import typing
from dataclasses import fields
from typing import Any

from driftsim.simulator.settings import GROUPS
from driftsim.streams.options import flag

TITLES = {
    "read": "reading",
    "cut": "windows",
    "common": "seed and device",
    "tokens": "tokens",
    "generator_training": "training the generator",
    "predictor_training": "training LEMD",
    "replay": "correctors and generator",
    "sampler": "sampling",
    "prediction": "links and node classes",
    "graphs": "whole snapshots",
    "change": "change",
    "output": "output",
    "metrics": "metrics",
}


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, a data set's name, or synthetic[:KIND]")


def add_fields(parser: argparse.ArgumentParser, kind: Any, title: str, *only: str) -> None:
    """An option for each field of `kind`, or for those named. One that is not given stays out of `args`."""
    group, hints = parser.add_argument_group(title), typing.get_type_hints(kind)
    for spec in (spec for spec in fields(kind) if not only or spec.name in only):
        text = spec.metadata["help"]
        details: dict[str, Any] = {}
        if spec.default is False:
            details["action"] = "store_true"
        else:
            kinds = typing.get_args(hints[spec.name]) or (hints[spec.name],)
            number = next((t for t in (float, int) if t in kinds and str not in kinds), str)
            details = {
                "type": number,
                "metavar": spec.metadata["metavar"],
                "choices": spec.metadata["choices"],
            }
            if isinstance(spec.default, tuple):
                details["action"] = "append"
            elif spec.default is not None:
                text += f" (default: {spec.default})"
        help = text.replace("%", "%%")
        group.add_argument(flag(spec.name), dest=spec.name, default=argparse.SUPPRESS, help=help, **details)


def add_groups(parser: argparse.ArgumentParser, *groups: str) -> None:
    for group in groups:
        add_fields(parser, GROUPS[group], TITLES[group])


def given(args: argparse.Namespace, *kinds: Any) -> dict[str, Any]:
    """The options that were given, of these dataclasses or else of a run's `Settings`."""
    names = {spec.name for kind in kinds or GROUPS.values() for spec in fields(kind)}
    return {k: tuple(v) if isinstance(v, list) else v for k, v in vars(args).items() if k in names}
