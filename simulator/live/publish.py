"""Publish a data set's target period, cut as the consumer's model expects. Nothing here loads torch."""

import sys
from contextlib import closing
from typing import Any

import numpy as np
from tqdm import tqdm

from driftsim.simulator.engine.inputs import Prepared, load, prepare
from driftsim.simulator.runs.fingerprint import digest
from driftsim.simulator.runs.framing import Framing, framing_from_json
from driftsim.simulator.settings import Settings
from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.publisher import Publisher
from driftsim.streams.mqtt.settings import PublishSettings
from driftsim.streams.mqtt.sources import EventSource, Source, WindowSource
from driftsim.streams.progress import progress_bar
from driftsim.streams.timeline import Width


def publish(data: Any, broker: Broker, topic: str, settings: Settings, options: PublishSettings) -> str:
    """Return once the consumer has taken it all, with a sentence that says so."""
    events, cutting = load(data, settings)
    shuffled = [options.delay, str(settings.common.seed)] if options.delay else []
    arrays = (events.source, events.target, events.time)
    run = options.run_id or digest(*arrays, "\n".join(events.ids), str(cutting.split), *shuffled)[:16]
    quiet, pace = settings.output.quiet, settings.output.pace

    def say(line: str) -> None:
        if not quiet:
            tqdm.write(line, sys.stderr)

    def cut(description: dict[str, Any]) -> Source:
        model = _framing(description)
        prepared = prepare(data, settings.silenced(), model)
        for line in prepared.notes:
            say(line)
        scored = range(prepared.first_scored, prepared.stream.count)
        source: Source = (
            _events(prepared, run, options, settings.common.seed)
            if options.events
            else WindowSource(
                model.timeline, model.bipartite, scored, prepared.snapshots, run, options, pace > 0
            )
        )
        bar.reset(len(source.places))
        return source

    def progress(done: int) -> None:
        bar.update(done - bar.n)

    verb = "taken" if options.events else "scored"
    with closing(progress_bar(None, verb, None, not quiet and sys.stderr.isatty())) as bar:
        if not Publisher(broker, topic, run, cut, options, pace, say, progress).run():
            return f"A consumer had already {verb} all of {events.name}. Publish again to feed a new one."
    more = (
        f' More windows can follow, with "run": "{run}".' if options.keep_open and not options.events else ""
    )
    return f"The consumer has {verb} all of {events.name}.{more}"


def _framing(description: dict[str, Any]) -> Framing:
    try:
        return framing_from_json(description)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise DriftsimError("the request on this topic is not from a driftsim consumer") from None


def _events(prepared: Prepared, run: str, options: PublishSettings, seed: int) -> EventSource:
    stream, model = prepared.stream, prepared.framing
    if stream.first_scored > model.period.target:
        raise DriftsimError(
            "raw events are scored from the end of the model's source period: leave out --split"
        )
    longest = 0.0
    if options.delay:
        try:
            longest = Width.parse(options.delay, model.timeline.axis, stream.events.unit).length
        except DriftsimError:
            raise DriftsimError(
                f"--delay {options.delay!r} is no length of time: write 30min, 2h or 1d"
            ) from None
    delays = longest * np.random.default_rng(seed).random(len(stream.events))
    windows = range(model.period.target, stream.count)
    return EventSource.of(stream.events, model.timeline, model.bipartite, windows, delays, run, options)
