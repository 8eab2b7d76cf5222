"""Train the generator and LEMD on a source period."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
from numpy.typing import NDArray

from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.inputs import Prepared
from driftsim.simulator.engine.setup import ALL_TASKS
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.generation.training import train_generation
from driftsim.simulator.tasks.links.training import train_links_task
from driftsim.streams.arrays import Arrays
from driftsim.streams.covariates import Covariates
from driftsim.streams.progress import ABANDONED


def fit(
    prepared: Prepared, settings: Settings, watch: Stopwatch | None = None, tasks: Collection[str] = ALL_TASKS
) -> Model:
    """A task that is not among `tasks` gets no weights."""
    watch, framing = watch or Stopwatch(), prepared.framing
    covariates = Covariates.read(settings.replay.covariates, framing.timeline, settings.read)
    with watch("reading"):
        source = list(prepared.snapshots(0, framing.period.target))
    abandoned = Event()

    def generation() -> tuple[Arrays, NDArray[np.int64]]:
        if "generation" not in tasks:
            return {}, np.empty(0, np.int64)
        ABANDONED.set(abandoned)
        with computing(settings.common.device), watch("generator_training"):
            return train_generation(source, framing, settings)

    # Side by side. The two share no state and no random numbers, so no figure depends on that.
    with ThreadPoolExecutor(1) as beside:
        try:
            trained = beside.submit(generation)
            with watch("predictor_training"):
                predictors = (
                    train_links_task(source, framing, settings, covariates) if "links" in tasks else {}
                )
            generator, joint_slots = trained.result()
        finally:
            abandoned.set()
    return Model(
        **vars(framing),
        name=prepared.stream.events.name,
        source=source,
        joint_slots=joint_slots,
        tokens=settings.tokens.settled(),
        generator_training=settings.generator_training,
        predictor_training=settings.predictor_training,
        generator=generator,
        predictors=predictors,
    )
