"""The engine fed on its own snapshots, which is what `driftsim generate` does."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd

from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.engine.loop import Engine
from driftsim.simulator.engine.stopwatch import Stopwatch
from driftsim.simulator.runs.fingerprint import input_files
from driftsim.simulator.runs.model import Model
from driftsim.simulator.runs.ownership import check_output
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.generation.task import GenerationTask
from driftsim.simulator.tasks.graphs.edge_file import check_name, is_generated, write_edges, written_times
from driftsim.simulator.tasks.graphs.settings import FreeRunSettings
from driftsim.simulator.tasks.graphs.task import REFERENCE, GraphTask
from driftsim.simulator.tasks.links.task import LinkTask
from driftsim.streams.covariates import Covariates
from driftsim.streams.errors import DriftsimError
from driftsim.streams.progress import progress_bar


def generate(model: str, out: Path, free: FreeRunSettings, settings: Settings) -> pd.DataFrame:
    """Write the next windows to `out`, and return its rows."""

    def check_out() -> None:
        inputs = [model, free.after, *input_files(settings)]
        check_output(out, is_generated, inputs, settings.output.overwrite)

    check_out()
    check_name(out)
    loaded = Model.load(model)
    with computing(settings.common.device):
        engine, graphs = _caught_up(loaded, free, settings)
        times = written_times(loaded, range(engine.span.index, engine.span.index + free.windows))
        frames = _run_free(engine, graphs, free.windows)
        shown = progress_bar(frames, "generate", free.windows, not settings.output.quiet)
        edges = pd.concat([frame.assign(time=time) for frame, time in zip(shown, times, strict=True)])
    # A file may have come there in the meantime.
    check_out()
    write_edges(out, edges, loaded.bipartite)
    return edges


def _caught_up(model: Model, free: FreeRunSettings, settings: Settings) -> tuple[Engine, GraphTask]:
    """The tasks that a draw needs and no others, once they have seen every real window."""
    if "oracle" in settings.replay.correctors:
        raise DriftsimError("the oracle reads the real snapshot, and a generated window has none")
    correctors = (*settings.replay.correctors, REFERENCE)
    settings = replace(settings, replay=replace(settings.replay, correctors=correctors))
    later = prepare(free.after, settings, model).snapshots(model.period.target) if free.after else ()
    covariates = Covariates.read(settings.replay.covariates, model.timeline, settings.read)
    generation = GenerationTask(model, settings, covariates)
    links = LinkTask(model, settings, covariates, judged=False)
    graphs = GraphTask(model, settings, generation, links)
    engine = Engine([generation, links, graphs], model.timeline, model.period, Stopwatch())
    for snapshot in progress_bar(chain(model.source, later), "warm-up", None, not settings.output.quiet):
        engine.step(snapshot, scored=False)
    return engine, graphs


def _run_free(engine: Engine, graphs: GraphTask, windows: int) -> Iterator[pd.DataFrame]:
    """The first window is the one that `Deployment.sample` gives."""
    graphs.running_free = True
    for count in range(windows):
        engine.predict(scored=False)
        for name, failure in engine.failures.items():
            raise DriftsimError(f"{name} failed at {failure}")
        snapshot = graphs.draw_further() if count else graphs.draw(graphs.corrector)
        yield graphs.frame(snapshot)
        engine.step(snapshot, scored=False)
        if graphs.corrector == REFERENCE:
            # It shifts nothing against itself, so the generator has no more to say.
            engine.tasks.pop("generation", None)
