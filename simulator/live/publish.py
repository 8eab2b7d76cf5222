"""Publish a data set's target period, cut as the consumer's model expects. Nothing here loads torch."""

import sys
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from driftsim.models.generator.settings import GeneratorTraining
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.engine.loading import load
from driftsim.simulator.runs.fingerprint import digest
from driftsim.simulator.runs.model import Model
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.links.settings import PredictorTraining
from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.publisher import Publisher, Source
from driftsim.streams.mqtt.settings import PublishSettings
from driftsim.streams.progress import progress_bar
from driftsim.streams.snapshots import SourcePeriod
from driftsim.streams.timeline import Timeline
from driftsim.streams.tokens.settings import TokenSettings


def describe(model: Model) -> dict[str, Any]:
    """All that cutting a stream for `model` takes. It has no node id and no weight."""
    return {
        "timeline": model.timeline.to_json(),
        "period": vars(model.period),
        "bipartite": model.bipartite,
        "hold_out": model.predictor_training.hold_out,
        "clusters": model.predictor_training.clusters,
        "arrays": {name: [array.dtype.name, array.tolist()] for name, array in model.hold_out.items()},
    }


def outline(description: dict[str, Any]) -> Model:
    """The inverse of `describe`: a model that can cut a stream, and nothing else."""
    try:
        return Model(
            name="",
            timeline=Timeline.from_json(description["timeline"]),
            period=SourcePeriod(**{part: int(at) for part, at in description["period"].items()}),
            bipartite=bool(description["bipartite"]),
            source=[],
            joint_slots=np.empty(0, np.int64),
            tokens=TokenSettings(),
            generator_training=GeneratorTraining(),
            predictor_training=PredictorTraining(
                hold_out=description["hold_out"], clusters=description["clusters"]
            ),
            generator={},
            predictors={},
            hold_out={name: np.array(rows, kind) for name, (kind, rows) in description["arrays"].items()},
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        raise DriftsimError("the request on this topic is not from a driftsim consumer") from None


def publish(data: Any, broker: Broker, topic: str, settings: Settings, options: PublishSettings) -> str:
    """Return once the consumer has scored every window, with a sentence that says so."""
    events, cutting = load(data, settings)
    arrays = (events.source, events.target, events.time)
    run = options.run_id or digest(*arrays, "\n".join(events.ids), str(cutting.split))[:16]
    quiet = settings.output.quiet

    def say(line: str) -> None:
        if not quiet:
            tqdm.write(line, sys.stderr)

    def cut(description: dict[str, Any]) -> Source:
        model = outline(description)
        read_again = model.bipartite != events.bipartite or model.predictor_training.hold_out is not None
        silent = replace(settings, output=replace(settings.output, quiet=True))
        prepared = prepare(data if read_again else events, silent, model)
        count, first = prepared.stream.count, prepared.first_scored
        for line in prepared.notes:
            say(line)
        bar.reset(count - first)
        return Source(model.timeline, model.bipartite, first, count, prepared.snapshots)

    def progress(scored: int, source: Source) -> None:
        bar.update(max(0, scored - source.score_from) - bar.n)

    with closing(progress_bar(None, "scored", None, not quiet and sys.stderr.isatty())) as bar:
        if not Publisher(broker, topic, run, cut, options, settings.output.pace, say, progress).run():
            return f"A consumer had already scored all of {events.name}. Publish again to feed a new one."
    more = f' More windows can follow, with "run": "{run}".' if options.keep_open else ""
    return f"The consumer has scored all of {events.name}.{more}"
