"""Train on a data set's source period, and replay its target period in process."""

import os
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.inputs import Prepared, prepare
from driftsim.simulator.engine.setup import cast, deploy
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.engine.training import fit
from driftsim.simulator.metrics import metrics_server
from driftsim.simulator.runs.fingerprint import fingerprint
from driftsim.simulator.runs.folder import MODEL, RunFolder
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.result import Result
from driftsim.simulator.runs.summary import command
from driftsim.simulator.settings import Settings
from driftsim.streams.errors import DriftsimError
from driftsim.streams.progress import progress_bar

Place = str | os.PathLike[str]


def train(data: Any, out: Place | None = None, **options: Any) -> Model:
    """Train the generator and LEMD on the source period, and with `out`, save them to that file."""
    settings = Settings.of(**{"quiet": True} | options)
    if out is not None and Path(out).is_dir():
        raise DriftsimError(f"{out} is a folder, and a model is one file")
    if out is not None and Path(out).exists() and not settings.output.overwrite:
        raise DriftsimError(f"{out} exists: choose another --out, or add --overwrite")
    with computing(settings.common.device):
        model = _fit(prepare(data, settings, need_target=False), settings, Stopwatch())
    if out is not None:
        model.save(Path(out))
    return model


def replay(data: Any, out: Place | None = None, model: Model | Place | None = None, **options: Any) -> Result:
    """Replay a path, a data set's name, a DataFrame or a graph. Without `out`, nothing is left on disk.

    `options` are those of `driftsim run`, such as `every="1w"` and `correctors=["anchor", Halfway()]`.
    """
    settings = Settings.of(**{"quiet": True} | options)
    if out is not None:
        return run(data, settings, model, Path(out))
    with tempfile.TemporaryDirectory() as scratch:
        return replace(run(data, settings, model, Path(scratch), kept=False), folder=None)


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
        players = cast(settings)
        with watch("reading"):
            given = model if model is None or isinstance(model, Model) else Model.load(Path(model))
            if given:
                given.check(settings)
            prepared = prepare(data, settings, given)
            folder = stack.enter_context(closing(_folder(prepared, settings, given, out, kept)))
        metrics = stack.enter_context(metrics_server(settings))
        if given is None and folder.resumes and (folder.path / MODEL).exists():
            given = Model.load(folder.path)
        engine = deploy(given or _fit(prepared, settings, watch), settings, players, watch)
        with watch("warm_up"):
            engine.warm_up(prepared.snapshots(engine.index, prepared.first_scored))
        sinks = [metrics.sink(engine)] if metrics else []
        deployment = stack.enter_context(closing(Deployment(engine, folder, settings, sinks, kept)))

        snapshots, left = prepared.snapshots(deployment.index), prepared.stream.count - deployment.index
        for snapshot in progress_bar(snapshots, "replay", left, not settings.output.quiet):
            due = time.monotonic() + settings.output.pace
            deployment.feed(snapshot)
            if settings.output.pace:
                time.sleep(max(0.0, due - time.monotonic()))

        name = prepared.stream.events.name
        words = ["run", os.fspath(data) if isinstance(data, str | os.PathLike) else name]
        words += ["--model", os.fspath(model)] if isinstance(model, str | os.PathLike) else []
        result = deployment.finish(
            {"data": name, "command": command(words, settings), "notes": prepared.notes}
        )
        if show:
            show(result)
        return result


def _fit(prepared: Prepared, settings: Settings, watch: Stopwatch) -> Model:
    with watch("reading"):
        source = list(prepared.snapshots(0, prepared.stream.period.target))
    return fit(prepared.stream, source, prepared.hold_out.clusters, settings, watch)


def _folder(
    prepared: Prepared, settings: Settings, model: Model | None, out: Path | None, kept: bool
) -> RunFolder:
    events, digest = prepared.stream.events, ""
    if kept:
        inputs = [events.source, events.target, events.time, "\n".join(events.ids)]
        digest = fingerprint(
            settings, *(part for part in inputs if part is not None), model.to_bytes() if model else b""
        )
    if out is None:
        return RunFolder.unused(
            Path("runs", re.sub(r"\W+", "-", events.name.lstrip(".").partition(".")[0])), digest
        )
    return RunFolder(out, digest, settings.output.overwrite)
