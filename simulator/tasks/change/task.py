"""The test for change in the engine's loop."""

from driftsim.simulator.engine.task import Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings


class ChangeTask(Task):
    name = "change"

    def __init__(self, model: Model, settings: Settings) -> None:
        pass
