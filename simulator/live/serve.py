"""Score a model on the snapshots that come through a broker."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.setup import check_inputs
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.live.intake import Intake
from driftsim.simulator.live.stopping import stop_signals
from driftsim.simulator.metrics import metrics_server
from driftsim.simulator.runs.fingerprint import fingerprint, input_files
from driftsim.simulator.runs.folder import RunFolder
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.result import Result
from driftsim.simulator.runs.summary import About
from driftsim.simulator.settings import Settings
from driftsim.simulator.terminal import note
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
            folder = RunFolder(
                out,
                fingerprint(settings, ["serve"], model, []),
                settings.output.overwrite,
                input_files(settings),
            )
            stack.enter_context(closing(folder))
        metrics = stack.enter_context(metrics_server(settings))
        deployment = Deployment.of(model, settings, folder, metrics, watch=watch)
        stack.callback(deployment.release)
        intake = Intake(deployment, broker, topic, settings, options.max_gap)
        if metrics:
            metrics.sources.append(intake.readings)

        consumer = intake.consumer
        with stop_signals() as stop, closing(consumer.link):
            consumer.link.open()
            ended = intake.score(stop)
            words = ["serve", str(path), "--broker", str(broker), "--topic", topic]
            words += ["--max-gap", str(options.max_gap)] if options.max_gap else []
            deployment.about = About(f"{topic} on {broker}", words, **intake.account(ended))
            # The journal outlives the summary, so that a restart can still release the publisher.
            result = deployment.finish(keep_journal=True)
            show(result)
            note(settings, *result.summary["notes"])
            if ended:
                consumer.farewell(lambda: stop.asked)
                folder.finish(keep_journal=False)
                consumer.link.close(forget=True)
        return result
