"""Train the generator and LEMD on a source period."""

from driftsim.models.generator.examples import Examples, gather
from driftsim.models.generator.training import train_generator
from driftsim.simulator.analysis.errors import busiest_slots
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.task import train_predictors
from driftsim.streams.arrays import Arrays
from driftsim.streams.cutting import Stream
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.tokeniser import Tokeniser


def fit(
    stream: Stream, source: list[Snapshot], hold_out: Arrays, settings: Settings, watch: Stopwatch
) -> Model:
    seed, device, progress = settings.common.seed, settings.common.device, not settings.output.quiet
    generator: Arrays = {}
    with watch("generator_training"):
        parts = gather(source, stream.period, Tokeniser(settings.tokens, seed, stream.timeline.seconds), seed)
        if not {"training", "stopping"} <= parts.keys():
            raise DriftsimError(
                f"too few snapshots have another within {settings.tokens.history} windows before them: "
                "try a larger --every"
            )
        if settings.replay.generator is None:
            generator = train_generator(
                parts["training"], parts["stopping"], settings.generator_training, seed, device, progress
            ).to_arrays()
    with watch("predictor_training"):
        predictors = train_predictors(
            source,
            stream.period,
            settings.predictor_training,
            bipartite=stream.events.bipartite,
            seed=seed,
            device=device,
            progress=progress,
        )
    return Model(
        name=stream.events.name,
        timeline=stream.timeline,
        period=stream.period,
        bipartite=stream.events.bipartite,
        source=source,
        joint_slots=busiest_slots(Examples.join(list(parts.values())).tokens),
        tokens=settings.tokens,
        generator_training=settings.generator_training,
        predictor_training=settings.predictor_training,
        generator=generator,
        predictors=predictors,
        hold_out=hold_out,
    )
