"""What keeps node ids and local paths out of a page that is made to be sent on."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from driftsim.correctors.runtime.building import pieces
from driftsim.correctors.runtime.plugins import Spec
from driftsim.simulator.runs.fingerprint import PLUG_INS, SIDE_FILES
from driftsim.streams.errors import DriftsimError

PLAIN_NOTES = ("Please cite", "Columns", "Windows", "Split", "Skipped rows", "Long gaps", "Bipartite")
"""The notes on reading that never quote a cell. Any other may."""


@dataclass(frozen=True)
class Privacy:
    """Each private text of a run, with what is shown in its place."""

    shown: dict[str, str]
    ids: bool

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> "Privacy":
        if summary["settings"].get("report_ids"):
            return cls({}, ids=True)
        shown = {path: _name(path) for path in _paths(summary) if re.search(r"[^/\\][/\\]|[/\\][^/\\]", path)}
        # An exception's message may quote a node, as a KeyError does.
        shown |= {failure: _without_message(failure) for failure in summary["failures"].values()}
        return cls(dict(sorted(shown.items(), key=lambda item: -len(item[0]))), ids=False)

    def text(self, text: str) -> str:
        for private, public in self.shown.items():
            text = text.replace(private, public)
        return text

    def command(self, command: str) -> str:
        return shlex.join(map(self.text, shlex.split(command)))

    def notes(self, notes: list[str]) -> list[str]:
        kept = [note for note in notes if self.ids or note.startswith(PLAIN_NOTES)]
        others = len(notes) - len(kept)
        return kept + [f"Other notes, which may quote the data, are in summary.json: {others}."] * bool(
            others
        )


def _name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] or "."


def _without_message(failure: str) -> str:
    found = re.match(r"(window \d+(?:, in \w+)?)(?:: (\w+(?:Error|Exception|Exit))\b)?", failure)
    lead = ": ".join(filter(None, found.groups())) if found else "some window"
    return f"{lead} (summary.json has the message)"


def _paths(summary: Mapping[str, Any]) -> Iterator[str]:
    words, settings = shlex.split(summary["command"]), summary["settings"]
    yield from words[2:3]
    yield from (path for flag, path in pairwise(words) if flag == "--model")
    yield from (settings[name] for name in SIDE_FILES if isinstance(settings.get(name), str))
    for name in PLUG_INS:
        given = settings.get(name) or []
        for text in given if isinstance(given, list) else [given]:
            with suppress(DriftsimError):
                for spec in map(Spec.parse, pieces(text)):
                    yield spec.place
                    yield from _texts(list(spec.settings.values()))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        # As it is, and as it is written between quotes.
        yield from (value, repr(value)[1:-1])
    elif isinstance(value, list | tuple | set | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(item)
