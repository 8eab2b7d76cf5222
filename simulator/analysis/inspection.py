"""What a data set holds, whether it changes and how its marginals move, with no training and no torch."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from driftsim.simulator.analysis.bound.estimator import FEWEST_WINDOWS, WARM_UP, BoundEstimator
from driftsim.simulator.analysis.change.segments import Segments
from driftsim.simulator.analysis.change.watch import Watch
from driftsim.simulator.analysis.verdict import stream
from driftsim.simulator.engine.inputs import load
from driftsim.simulator.runs.text import change_tables
from driftsim.simulator.settings import Settings
from driftsim.simulator.tasks.node_tables import read_node_features
from driftsim.simulator.terminal import number, paragraphs, table
from driftsim.streams.binning import Windows, bin_events
from driftsim.streams.cutting import cut
from driftsim.streams.errors import DriftsimError, printable
from driftsim.streams.events import Events
from driftsim.streams.marginals.increments import Increments
from driftsim.streams.marginals.sampling_noise import sampling_noise
from driftsim.streams.settings import CutSettings
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.tokeniser import Tokeniser

SLOTS_SHOWN = 6


def inspect(data: Any, **options: Any) -> dict[str, Any]:
    """The figures of `driftsim inspect --json`. The floor and the increments cover the whole file."""
    settings = Settings.of(**options)
    events, cutting = load(data, settings)
    windows, watch, about = _cut(events, cutting, settings)
    events = windows.events
    tokeniser = Tokeniser(settings.tokens, settings.common.seed, inputs=False)
    slots = tokeniser.layout.slots
    estimator, increments, noise = BoundEstimator(slots), Increments(slots), []
    for index, pool, tokens in tokeniser.tokenise(_watched(windows, watch)):
        marginal = tokens.mean(0)
        estimator.update(index, marginal, np.zeros(slots), np.empty(0))
        increments.update(index, marginal)
        noise.append(sampling_noise(marginal, len(pool)))
    bound, pooled = estimator.bound(), increments.statistics()
    share = min(1.0, float(np.mean(noise)) / bound.variance) if bound and bound.variance else None
    each = {name: increments.statistics(slot) for slot, name in enumerate(tokeniser.layout.names)}
    if watch:
        about |= watch.answers()
        about["verdict"] = [*stream.change(about), *stream.whom(about)]
    return {
        "format": 1,
        "data": events.name,
        "events": len(events),
        "nodes": len(events.ids),
        "snapshots": windows.count,
        "skipped": events.skipped,
        "bipartite": events.bipartite,
        "first": windows.timeline.label(events.time.min()),
        "last": windows.timeline.label(events.time.max()),
        "every": windows.timeline.every,
        "notes": [*events.notes, *windows.notes],
        **about,
        "season": estimator.past.seasons.season,
        "bound": bound and asdict(bound) | {"noise_share": share, "from": "the stream alone"},
        "increments": pooled and asdict(pooled),
        "slots": {name: asdict(statistics) for name, statistics in each.items() if statistics},
    }


def _cut(
    events: Events, cutting: CutSettings, settings: Settings
) -> tuple[Windows, Watch | None, dict[str, Any]]:
    """As `run` cuts it. A file that is too short to split is still described."""
    try:
        whole = cut(events, cutting)
    except DriftsimError as error:
        if cutting.split is not None:
            raise
        change: dict[str, Any] = {
            "status": "unknown",
            "at": None,
            "date": None,
            "signals": {},
            "other_signals": {},
            "season": None,
        }
        verdict = [f"It is unknown whether the stream is as it was: {error}."]
        about = {"change": change, "alarms": [], "movers": None, "verdict": verdict}
        return bin_events(events, cutting.every), None, about
    about = {"timeline": whole.timeline.to_json(), "period": asdict(whole.period)}
    segments = Segments.read(settings.change.segments, settings.read.encoding, events.bipartite)
    features = read_node_features(settings.prediction.node_features, settings.read, whole.timeline)
    return whole, Watch(whole.period, whole.timeline, segments, features), about


def _watched(windows: Windows, watch: Watch | None) -> Iterator[Snapshot]:
    for snapshot in windows.snapshots():
        if watch:
            watch.update(snapshot)
        yield snapshot


def inspection_text(found: dict[str, Any]) -> str:
    blocks = [
        paragraphs(
            [
                f"{found['data']}: {found['events']:,} events between {found['nodes']:,} nodes, "
                f"from {found['first']} to {found['last']}, "
                f"in {found['snapshots']:,} snapshots of {found['every']}.",
                *found["notes"],
            ]
        )
    ]
    said = [f"Season: {found['season']} windows." if found["season"] else "Season: none found."]
    if not (bound := found["bound"]):
        said.append(f"Floor: no estimate, since it needs {WARM_UP + FEWEST_WINDOWS} windows with a pool.")
    else:
        said.append(
            f"Floor under squared error, estimated from the stream alone: {bound['variance']:.2e} "
            f"(90% interval {bound['low']:.2e} to {bound['high']:.2e}). "
            f"About {bound['noise_share'] or 0:.0%} of it is sampling noise."
        )
    if pooled := found["increments"]:
        moving = {
            name: slot for name, slot in found["slots"].items() if slot["variance"] or slot["mean_squared"]
        }
        busiest = sorted(moving.items(), key=lambda item: -item[1]["variance"])[:SLOTS_SHOWN]
        header = ["increments", "mean", "variance", "autocorrelation", "sign persistence", "extrapolation"]
        blocks.append(table(header, [_row(name, slot) for name, slot in [("pooled", pooled), *busiest]]))
        wins = pooled["extrapolation_wins"]
        said.append(
            f"Theorem 7: extrapolation {'beats' if wins else 'does not beat'} persistence, since the "
            f"squared mean {pooled['mean_squared']:.2e} is {'above' if wins else 'not above'} "
            f"v (1 - 2 rho) = {pooled['threshold']:.2e}. "
            f"It wins in {sum(slot['extrapolation_wins'] for slot in moving.values())} of "
            f"the {len(moving)} slots that move."
        )
        said.append("Sampling noise alone gives an autocorrelation near -0.5.")
    blocks += [paragraphs(said), *change_tables(found), paragraphs(found["verdict"])]
    return printable("\n\n".join(blocks))


def _row(name: str, slot: dict[str, Any]) -> list[str]:
    sizes = [number(slot[key], ".2e") for key in ("mean", "variance")]
    shares = [number(slot[key], ".2f") for key in ("autocorrelation", "sign_persistence")]
    return [name, *sizes, *shares, "wins" if slot["extrapolation_wins"] else "loses"]
