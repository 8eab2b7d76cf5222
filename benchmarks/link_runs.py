"""Training and replaying the predictors alone, without the generator, for the link benchmarks."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from common import data_folder

from driftsim.simulator.tasks.links.hold_out import HoldOut, needs_attributes
from driftsim.simulator.tasks.links.settings import PredictionSettings, PredictorTraining
from driftsim.simulator.tasks.links.task import (
    Predictions,
    summarise,
    train_predictors,
)
from driftsim.streams.cutting import cut
from driftsim.streams.reading import read_events
from driftsim.streams.settings import CutSettings
from driftsim.streams.snapshots import Snapshot, SourcePeriod


@dataclass(frozen=True)
class Case:
    snapshots: list[Snapshot]
    period: SourcePeriod
    bipartite: bool = False


def real_case(name: str, every: str, split: str = "60%", hold_out: str | None = None) -> Case:
    training = PredictorTraining(hold_out=hold_out)
    events = read_events(data_folder() / name, attributes=needs_attributes(training))
    stream = cut(events, CutSettings(every=every, split=split))
    rule = HoldOut.fit(events, training, stream.timeline.start(stream.period.target), seed=0)
    return Case(list(map(rule.mark, stream.snapshots())), stream.period, events.bipartite)


def deploy(
    case: Case, training: PredictorTraining, settings: PredictionSettings, seed: int, links: bool = True
) -> tuple[Predictions, float]:
    """The warm predictors, and the seconds that LEMD took to train on links."""
    source, start = case.snapshots[: case.period.target], time.perf_counter()
    shared: dict[str, Any] = {"bipartite": case.bipartite, "seed": seed, "device": "cpu"}
    arrays = train_predictors(source, case.period, training, progress=False, **shared) if links else {}
    seconds = time.perf_counter() - start
    return Predictions(arrays, training, settings, source, case.period, **shared), seconds


def replay(predictions: Predictions, snapshots: Iterable[Snapshot]) -> dict[str, Any]:
    rows = []
    for snapshot in snapshots:
        if len(snapshot.edges):
            rows += predictions.score(snapshot).rows
        predictions.observe(snapshot)
    if predictions.failures:
        raise SystemExit(str(predictions.failures))
    return summarise(rows)
