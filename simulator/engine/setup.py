"""Which tasks a deployment has, and what each is built from."""

from collections.abc import Collection

from driftsim.simulator.engine.task import Task
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.change.task import ChangeTask
from driftsim.simulator.tasks.classes.task import ClassTask
from driftsim.simulator.tasks.generation.task import GenerationTask
from driftsim.simulator.tasks.graphs.task import GraphTask
from driftsim.simulator.tasks.links.task import LinkTask
from driftsim.simulator.terminal import note
from driftsim.streams.covariates import Covariates

ALL_TASKS = ("generation", "links", "graphs", "classes", "change")


def check_inputs(settings: Settings) -> None:
    for task in (GenerationTask, LinkTask, GraphTask, ClassTask, ChangeTask):
        task.check_inputs(settings)


def build_tasks(model: Model, settings: Settings, names: Collection[str] = ALL_TASKS) -> list[Task]:
    """Tasks that have seen no window yet, in the order in which they take their steps."""
    model.check(settings)
    covariates = Covariates.read(settings.replay.covariates, model.timeline, settings.read)
    if covariates.names:
        note(settings, f"Covariates: {', '.join(covariates.names)}.")
    generation = GenerationTask(model, settings, covariates) if "generation" in names else None
    links = LinkTask(model, settings, covariates) if "links" in names else None
    tasks = [
        generation,
        links,
        GraphTask(model, settings, generation, links) if generation and links and "graphs" in names else None,
        ClassTask(model, settings) if settings.prediction.labels is not None and "classes" in names else None,
        ChangeTask(model, settings) if "change" in names else None,
    ]
    return [task for task in tasks if task]
