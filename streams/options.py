"""Fields of settings dataclasses, which the command line turns into options."""

from dataclasses import field, fields
from typing import Any, TypeVar

from driftsim.streams.errors import DriftsimError

T = TypeVar("T")


def option(
    default: T,
    help: str,
    metavar: str | None = None,
    *,
    choices: tuple[str, ...] | None = None,
    within: tuple[float, float] | None = None,
) -> T:
    """Declare a setting once. A bool becomes a flag and a tuple a repeatable option."""
    metadata = {"help": help, "metavar": metavar, "choices": choices, "within": within}
    return field(default=default, metadata=metadata)


def flag(name: str) -> str:
    """A setting's option. Each `--corrector` adds one to the `correctors`."""
    return "--" + name.replace("_", "-").replace("correctors", "corrector")


def validate(settings: Any) -> None:
    """Refuse values outside a field's `choices` or `within`. Call it from `__post_init__`."""
    for spec in fields(settings):
        value = getattr(settings, spec.name)
        choices, within = spec.metadata.get("choices"), spec.metadata.get("within")
        for item in value if isinstance(value, tuple) else () if value is None else (value,):
            if choices and item not in choices:
                raise DriftsimError(f"{flag(spec.name)} must be one of {', '.join(choices)}, not {item!r}")
            if within and not within[0] <= item <= within[1]:
                low, high = within
                raise DriftsimError(f"{flag(spec.name)} must be between {low:,} and {high:,}, not {item}")
