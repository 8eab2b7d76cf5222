"""Train on a data set's source period, and replay its target period in process."""

import os
import re
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.inputs import Prepared, prepare
from driftsim.simulator.engine.setup import check_inputs
from driftsim.simulator.engine.shipping import Place, load_model
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.engine.training import fit
from driftsim.simulator.metrics.server import metrics_server
from driftsim.simulator.runs.fingerprint import fingerprint, input_files
from driftsim.simulator.runs.folder import RunFolder
from driftsim.simulator.runs.format_1 import stream_identity
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.ownership import MODEL, check_output, is_model
from driftsim.simulator.runs.result import Result
from driftsim.simulator.runs.summary import About
from driftsim.simulator.settings import Settings
from driftsim.streams.progress import progress_bar


def train(data: Any, out: Place | None = None, **options: Any) -> Model:
    """Train the generator and LEMD on the source period, and with `out`, save them to that file."""
    settings = Settings.of(**{"quiet": True} | options)

    def check_out() -> None:
        if out is not None:
            check_output(Path(out), is_model, [data, *input_files(settings)], settings.output.overwrite)

    check_out()
    with computing(settings.common.device):
        model = fit(prepare(data, settings, need_target=False), settings)
    if out is not None:
        # A file may have come there during training.
        check_out()
        model.save(Path(out))
    return model


def replay(data: Any, out: Place | None = None, model: Model | Place | None = None, **options: Any) -> Result:
    """Replay a path, a data set's name, a DataFrame or a graph. Without `out`, nothing is left on disk.

    `options` are those of `driftsim run`, such as `every="1w"` and `correctors=["anchor", Halfway()]`.
    """
    settings = Settings.of(**{"quiet": True} | options)
    return run(data, settings, model, None if out is None else Path(out), kept=out is not None)


def run(
    data: Any,
    settings: Settings,
    model: Model | Place | None,
    out: Path | None,
    kept: bool = True,
    show: Callable[[Result], None] | None = None,
) -> Result:
    """Without `out`, it takes a free folder under `runs/`. `show` is called before the metrics linger."""
    watch = Stopwatch()
    with computing(settings.common.device), ExitStack() as stack:
        check_inputs(settings)
        with watch("reading"):
            given = None if model is None else load_model(model)
            if given:
                given.check(settings)
            prepared = prepare(data, settings, given)
            folder = (
                stack.enter_context(closing(_folder(data, prepared, settings, given, out))) if kept else None
            )
            if given is None and folder and folder.resumes and (folder.work / MODEL).exists():
                given = Model.load(folder.work)
                if given.timeline != prepared.stream.timeline:
                    # An earlier release, which began its windows elsewhere, started this run.
                    prepared = prepare(data, settings.silenced(), given)
        metrics = stack.enter_context(metrics_server(settings))
        deployment = Deployment.of(
            given or fit(prepared, settings, watch), settings, folder, metrics, watch=watch
        )
        stack.callback(deployment.release)
        name = prepared.stream.events.name
        words = ["run", os.fspath(data) if isinstance(data, str | os.PathLike) else name]
        words += ["--model", os.fspath(model)] if isinstance(model, str | os.PathLike) else []
        deployment.about = About(name, words, prepared.notes)
        feed_all(deployment, prepared)
        result = deployment.finish()
        if show:
            show(result)
        return result


def feed_all(deployment: Deployment, prepared: Prepared, last: int | None = None) -> None:
    """The windows from the deployment's next one up to but without `last`, or to the end of the data."""
    output, first, journal = deployment.settings.output, deployment.window.index, deployment.pipeline.journal
    if journal:
        # The data are on disk already.
        journal.wait_for_disk(False)
    left = (prepared.stream.count if last is None else last) - first
    for snapshot in progress_bar(prepared.snapshots(first, last), "replay", left, not output.quiet):
        due, scored = time.monotonic() + output.pace, snapshot.index >= prepared.first_scored
        deployment.feed(snapshot, scored)
        if output.pace and scored:
            time.sleep(max(0.0, due - time.monotonic()))


def _folder(
    data: Any, prepared: Prepared, settings: Settings, model: Model | None, out: Path | None
) -> RunFolder:
    events, inputs = prepared.read, [data, *input_files(settings)]
    details = [column for column in (events.weight, events.category, events.features) if column is not None]
    identity = fingerprint(settings, stream_identity(events, prepared.framing.hold_out), model, details)
    if out is None:
        stem = re.sub(r"\W+", "-", events.name.lstrip(".").partition(".")[0])
        return RunFolder.unused(Path("runs", stem), identity, inputs)
    return RunFolder(out, identity, settings.output.overwrite, inputs)
