"""Whole snapshots in the engine's loop."""

import pandas as pd

from driftsim.simulator.engine.task import Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.generation.task import GenerationTask
from driftsim.simulator.tasks.links.task import LinkTask


class GraphTask(Task):
    name = "graphs"

    def __init__(self, model: Model, settings: Settings, generation: GenerationTask, links: LinkTask) -> None:
        pass

    def sample(self, seed: int = 0) -> pd.DataFrame:
        raise NotImplementedError
