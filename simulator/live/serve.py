"""Score a model on the windows or the raw events that come through a broker."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.setup import check_inputs
from driftsim.simulator.engine.shipping import lateness_in_time
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.live.event_feeder import EventFeeder
from driftsim.simulator.live.stopping import stop_signals
from driftsim.simulator.live.watchdog import watchdog
from driftsim.simulator.live.window_feeder import WindowFeeder
from driftsim.simulator.metrics import metrics_server
from driftsim.simulator.runs.fingerprint import fingerprint, input_files
from driftsim.simulator.runs.folder import RunFolder
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.result import Result
from driftsim.simulator.runs.summary import About
from driftsim.simulator.settings import Settings
from driftsim.simulator.terminal import note
from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.settings import ServeSettings


def serve(
    path: Path,
    broker: Broker,
    topic: str,
    out: Path,
    settings: Settings,
    options: ServeSettings,
    show: Callable[[Result], None] = lambda _: None,
) -> Result:
    """Run to the end marker, or to Ctrl-C or SIGTERM. Both write the results; the latter can be resumed."""
    watch = Stopwatch()
    with computing(settings.common.device), ExitStack() as stack:
        check_inputs(settings)
        with watch("reading"):
            model = Model.load(path)
            model.check(settings)
            lateness = lateness_in_time(options.lateness, model)
            identity = fingerprint(
                settings, ["events", repr(lateness)] if options.events else ["serve"], model, []
            )
            folder = RunFolder(out, identity, settings.output.overwrite, input_files(settings))
            stack.enter_context(closing(folder))
        metrics, dog = stack.enter_context(metrics_server(settings)), stack.enter_context(watchdog())
        if metrics:
            metrics.sources.append(dog.readings)
        deployment = Deployment.of(model, settings, folder, metrics, lateness=lateness, watch=watch)
        stack.callback(deployment.release)
        feeder = (EventFeeder if options.events else WindowFeeder)(deployment, broker, topic, options)
        if metrics:
            metrics.sources.append(feeder.readings)

        consumer = feeder.consumer
        with stop_signals() as stop, closing(consumer.link):
            consumer.link.open()
            try:
                feeder.score(stop)
            except DriftsimError as error:
                if not str(error).startswith("cannot write"):
                    raise
                raise DriftsimError(
                    f"{error}. Nothing is lost: make room, and give the same command"
                ) from None
            over = feeder.ended and not feeder.holds_more
            if over:
                consumer.seal()
            words = _words(path, broker, topic, options)
            deployment.about = About(f"{topic} on {broker}", words, **feeder.account())
            if feeder.ended and not over:
                feeder.reopen()
            # The journal outlives the summary, so that a restart can still release the publisher.
            result = deployment.finish(keep_journal=True)
            show(result)
            note(settings, *result.summary["notes"])
            if over:
                consumer.farewell(lambda: stop.asked)
                folder.finish(keep_journal=False)
                consumer.link.close(forget=True)
        return result


def _words(path: Path, broker: Broker, topic: str, options: ServeSettings) -> list[str]:
    words = ["serve", str(path), "--broker", str(broker), "--topic", topic] + ["--events"] * options.events
    words += ["--lateness", options.lateness] if options.lateness else []
    return words + (["--max-gap", str(options.max_gap)] if options.max_gap else [])
