"""Templates, and the colours that every page shares."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from driftsim.deploy.colours import BLUE, COLOURS, CYAN, GREEN, GREY, OLIVE, ORANGE, PINK, PURPLE, RED
from driftsim.simulator.terminal import number

__all__ = ["BLUE", "CYAN", "GREEN", "GREY", "ORANGE", "PINK", "PURPLE", "RED", "palette", "write_page"]

SPARE = (OLIVE, "#ad6a45", "#bf4fd1", "#5c9e31", "#5f6fd6", "#3f8f8f")


def palette(names: Iterable[str]) -> dict[str, str]:
    """A built-in name has the same colour on every page. The others take those that are left."""
    names = list(names)
    taken = {COLOURS[name] for name in names if name in COLOURS}
    spare = cycle([c for c in dict.fromkeys((*SPARE, *COLOURS.values())) if c not in {*taken, GREY, RED}])
    return {name: COLOURS.get(name) or next(spare) for name in names}


@cache
def environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = number
    return templates


def write_page(template: str, path: Path, public: Callable[[str], str] = str, /, **content: Any) -> None:
    """Every text that the template writes goes through `public`."""
    templates = environment().overlay(finalize=lambda value: public(value) if type(value) is str else value)
    # A file's name may hold bytes that are no text.
    path.write_text(templates.get_template(template).render(content), "utf-8", "replace")
