"""From DATA, which may be a file, a table or a name, to a stream."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from driftsim.simulator.settings import Settings
from driftsim.streams.events import Events
from driftsim.streams.reading import read_events
from driftsim.streams.settings import CutSettings
from driftsim.streams.synthetic.edges import EdgeProcess


def load(
    data: Any, settings: Settings, attributes: bool = False, bipartite: bool = False
) -> tuple[Events, CutSettings]:
    """The events, and how to cut them: a synthetic stream has a width of its own."""
    cutting, reading = settings.cut, replace(settings.read, bipartite=settings.read.bipartite or bipartite)
    if isinstance(data, str) and data.partition(":")[0] == "synthetic" and not Path(data).is_file():
        data = EdgeProcess(data.partition(":")[2] or "mean-reverting", seed=settings.common.seed).events()
        cutting = replace(cutting, every=cutting.every or "1d")
    return read_events(data, reading, attributes=attributes), cutting
