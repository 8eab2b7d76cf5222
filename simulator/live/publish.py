"""Publish a data set's target period, cut as the consumer's model expects. Nothing here loads torch."""

import sys
from contextlib import closing
from typing import Any

from tqdm import tqdm

from driftsim.simulator.engine.inputs import load, prepare
from driftsim.simulator.runs.fingerprint import digest
from driftsim.simulator.runs.framing import Framing, framing_from_json
from driftsim.simulator.settings import Settings
from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.publisher import Publisher, Source
from driftsim.streams.mqtt.settings import PublishSettings
from driftsim.streams.progress import progress_bar


def _framing(description: dict[str, Any]) -> Framing:
    try:
        return framing_from_json(description)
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
        model = _framing(description)
        prepared = prepare(data, settings.silenced(), model)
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
