"""The second paper's experiments, as workers run them: each cell trains every variant on one seed.

The windows are described once and serve all the variants, so a difference between two is paired.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from driftsim.models.lemd.ahead import KnownAhead
from driftsim.models.lemd.faithful.classes import (
    FaithfulClassInputs,
    classes_of,
    collect_arrivals,
    train_classes,
)
from driftsim.models.lemd.faithful.link_inputs import FaithfulInputs, LinkWindow
from driftsim.models.lemd.faithful.link_training import collect_windows, train_network
from driftsim.models.lemd.faithful.links import FaithfulLinks
from driftsim.models.lemd.node_features import NodeFeatures, ScaledFeatures
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.ranking import auc_and_ap
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.inputs import Prepared, prepare
from driftsim.simulator.settings import Settings
from driftsim.simulator.studies.lemd import features
from driftsim.simulator.studies.lemd.plan import BLIND, PLAIN, LemdPlan
from driftsim.simulator.studies.lemd.recovery import recovery
from driftsim.simulator.studies.lemd.suitable import first_windows
from driftsim.simulator.tasks.links.hold_out import without_held_out
from driftsim.simulator.tasks.node_tables import read_labels, read_node_features
from driftsim.streams.arrays import window_rng
from driftsim.streams.errors import DriftsimError
from driftsim.streams.snapshots import Snapshot

Figures = dict[str, float]
Trial = Callable[[LemdSettings, float], Figures]
"""Train with these settings and this weight on the variance of the risk, and measure."""
Tables = Sequence[NodeFeatures | None]
NO_TABLES = (None, None)
SCORED_BATCHES = 16
"""Of a window's new nodes."""


def conduct(data: str, plan: dict[str, Any], case: dict[str, Any], **options: Any) -> dict[str, Any]:
    settings, planned = Settings.of(**options, quiet=True), LemdPlan(**plan)
    (name,), seed = case["experiments"], settings.common.seed + case["repeat"]
    with computing():
        prepared = prepare(data, settings)
        if name == "recovery":
            own = Settings.of(**dict(settings.given) | {"seed": seed, "lemd_steps": planned.recovery_steps})
            return {name: recovery(prepared, own, case["feature"])}
        base = LemdSettings(planned.steps, lemd_width=planned.width, lemd_messages=planned.messages)
        snapshots, variants = first_windows(prepared, planned.most_windows), planned.variants(case["swept"])
        if name == "classes":
            trial = class_trial(prepared, snapshots, settings, base, seed)
        elif name == "categories":
            trial = link_trial(prepared, snapshots, NO_TABLES, base, seed)
        else:
            values = features.spurious(snapshots, case["strength"], prepared.framing.period.target, seed)
            tables = [features.as_table(snapshots, own) for own in values]
            trial = link_trial(prepared, snapshots, tables, base, seed)
        found = {label: _run(trial, base, **own) for label, own in variants.items()}
        if name == "spurious":
            found[BLIND] = _run(
                link_trial(prepared, snapshots, NO_TABLES, base, seed), base, **variants[PLAIN]
            )
        return {name: found}


def _run(trial: Trial, base: LemdSettings, steadying: float = 0.0, **options: Any) -> Figures:
    return trial(replace(base, **options), steadying)


def link_trial(
    prepared: Prepared, snapshots: list[Snapshot], tables: Tables, base: LemdSettings, seed: int
) -> Trial:
    """The target windows' mean AUC against pairs that did not link, and how far the gate moves.

    `unshifted` and `shifted` each have their table of node features. Where a category is held out, the
    second is on its links and the first on the others.
    """
    framing, period = prepared.framing, prepared.framing.period
    aheads = [KnownAhead(framing.timeline, None, table) for table in tables]
    seen = without_held_out(snapshots[: period.calibration])
    source = collect_windows(seen, period, base, aheads[0], GraphMemory(framing.bipartite), seed=seed)
    if source is None:
        raise DriftsimError("the source period has no links between known nodes to learn from")
    tests: dict[str, list[LinkWindow]] = {"unshifted": [], "shifted": []}
    for (kind, windows), ahead in zip(tests.items(), aheads, strict=True):
        inputs = FaithfulInputs(GraphMemory(framing.bipartite), source.outlook, ahead, base, "cpu")
        for snapshot in snapshots:
            among = None if snapshot.held_out is None else snapshot.held_out == (kind == "shifted")
            rng = window_rng(seed, snapshot.index, "study")
            if snapshot.index >= period.target and (window := inputs.window(snapshot, rng, among)):
                windows.append(window)
            inputs.observe(snapshot)
    if not all(tests.values()):
        raise DriftsimError("the windows to score have too few such links between known nodes")

    def trial(settings: LemdSettings, steadying: float) -> Figures:
        network = train_network(source, settings, seed=seed, steadying=steadying).requires_grad_(False)
        figures = {kind: float(np.mean([_auc(network, w) for w in own])) for kind, own in tests.items()}
        return figures | _gate(network.encoder(tests["shifted"][0].graph))

    return trial


def _auc(network: FaithfulLinks, window: LinkWindow) -> float:
    linked, pairs, _ = network(window)
    return auc_and_ap(linked.numpy(), pairs[window.unlinked].numpy())[0]


def _gate(hops: Any) -> Figures:
    spread, mean = torch.std_mean(torch.cat([hop.gate[hop.present] for hop in hops]))
    return {"gate_mean": float(mean), "gate_spread": float(spread)}


def class_trial(
    prepared: Prepared, snapshots: list[Snapshot], settings: Settings, base: LemdSettings, seed: int
) -> Trial:
    """Accuracy on new nodes: `shifted` in the target period, by window too, and `unshifted` just before."""
    period, timeline, options = prepared.framing.period, prepared.framing.timeline, settings.prediction
    labels, busy = read_labels(str(options.labels), settings.read), [s for s in snapshots if len(s.edges)]
    seen = [snapshot for snapshot in busy if snapshot.index < period.calibration]
    table = read_node_features(options.node_features, settings.read, timeline)
    scaled = ScaledFeatures(table, table.scaling(seen)) if table else ScaledFeatures()
    inputs = FaithfulClassInputs(classes_of(seen, labels), scaled, base, "cpu")
    batches, tests = collect_arrivals(seen, period, labels, inputs, seed), {}
    for snapshot in busy[len(seen) :]:
        names, rng = labels(snapshot.nodes), window_rng(seed, snapshot.index, "study")
        if arrivals := inputs.arrivals(snapshot, names, rng, SCORED_BATCHES):
            tests[snapshot.index] = arrivals
        inputs.observe(snapshot, names)

    def trial(settings: LemdSettings, steadying: float) -> Figures:
        network = train_classes(batches, inputs.classes, settings, seed=seed, steadying=steadying)
        network.requires_grad_(False)
        right = {
            index: np.concatenate([(network(b.graph)[0].argmax(dim=1) == b.classes).numpy() for b in own])
            for index, own in tests.items()
        }
        later = {index: own for index, own in right.items() if index >= period.target}
        figures = {f"window {timeline.label(timeline.start(i))}": own.mean() for i, own in later.items()}
        figures["shifted"] = np.concatenate(list(later.values())).mean()
        if earlier := [own for index, own in right.items() if index not in later]:
            figures["unshifted"] = np.concatenate(earlier).mean()
        return figures | _gate(network.encoder(tests[max(tests)][0].graph))

    return trial
