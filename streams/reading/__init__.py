"""Files, tables and graphs to events."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftsim.streams.reading.inputs import read_events

__all__ = ["read_events"]


def __getattr__(name: str) -> Any:
    """The reader is loaded on first use, so that `format` can be imported without pandas."""
    if name not in __all__:
        raise AttributeError(name)
    from driftsim.streams.reading.inputs import read_events

    return read_events
