"""Training the generator on a source period."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driftsim.models.generator.examples import gather
from driftsim.models.generator.training import train_generator
from driftsim.simulator.analysis.errors import busiest_slots
from driftsim.simulator.runs.framing import Framing
from driftsim.simulator.settings import Settings
from driftsim.streams.arrays import Arrays
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.tokeniser import Tokeniser


def train_generation(
    source: Sequence[Snapshot], framing: Framing, settings: Settings
) -> tuple[Arrays, NDArray[np.int64]]:
    """The weights, unless the user has a generator of their own, and the slots of the joint error."""
    seed, device, progress = settings.common.seed, settings.common.device, not settings.output.quiet
    parts = gather(source, framing.period, Tokeniser(settings.tokens, seed, framing.timeline), seed)
    if not {"training", "stopping"} <= parts.keys():
        raise DriftsimError(
            f"too few snapshots have another within {settings.tokens.history} windows before them: "
            "try a larger --every"
        )
    weights: Arrays = {}
    if settings.replay.generator is None:
        weights = train_generator(
            parts["training"], parts["stopping"], settings.generator_training, seed, device, progress
        ).to_arrays()
    return weights, busiest_slots(np.concatenate([part.tokens for part in parts.values()]))
