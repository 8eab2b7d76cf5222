"""Training the faithful head to predict each source window's links from the windows before it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from driftsim.models.lemd.ahead import KnownAhead, fit_outlook
from driftsim.models.lemd.faithful.link_inputs import FaithfulInputs, LinkWindow
from driftsim.models.lemd.faithful.links import FaithfulLinks
from driftsim.models.lemd.faithful.training import MOST_BATCHES, Batches, fit_batches
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.links.memory import GraphMemory
from driftsim.models.weights import weights_of
from driftsim.streams.arrays import Arrays, prefixed, window_rng
from driftsim.streams.snapshots import Snapshot, SourcePeriod


@dataclass(frozen=True)
class SourceWindows:
    batches: Batches[LinkWindow]
    outlook: Arrays
    directed: bool


def collect_windows(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    settings: LemdSettings,
    ahead: KnownAhead,
    memory: GraphMemory,
    *,
    seed: int,
    device: str = "cpu",
) -> SourceWindows | None:
    """Replay the training and stopping parts into an empty `memory`. None with no link to learn from."""
    snapshots = snapshots[: period.calibration]
    busy = [snapshot for snapshot in snapshots if len(snapshot.edges)]
    if len(busy) < 2:
        return None
    outlook = fit_outlook(ahead, [s for s in busy if s.index < period.stopping] or busy, period.calibration)
    inputs = FaithfulInputs(memory, outlook, ahead, settings, device)
    # A window is drawn in proportion to its edges, since one with two edges teaches little.
    sizes = np.array([len(snapshot.edges) for snapshot in busy[1:]])
    rng, indexes = window_rng(seed, 0, "lemd windows"), [snapshot.index for snapshot in busy[1:]]
    sampled = rng.choice(indexes, min(len(indexes), MOST_BATCHES), replace=False, p=sizes / sizes.sum())
    batches = Batches[LinkWindow]()
    for snapshot in snapshots:
        if snapshot.index in sampled and (
            window := inputs.window(snapshot, window_rng(seed, snapshot.index, "lemd samples"))
        ):
            batches.add(window, len(window.links), snapshot.index, snapshot.index >= period.stopping)
        inputs.observe(snapshot)
    return SourceWindows(batches, outlook, memory.directed) if batches.items else None


def train_network(
    source: SourceWindows,
    settings: LemdSettings,
    *,
    seed: int,
    progress: bool = False,
    steadying: float = 0.0,
) -> FaithfulLinks:
    """See `fit_batches` for `steadying`."""
    rng, windows = window_rng(seed, 0, "lemd links"), source.batches.items
    graph = windows[0].graph
    shape = [graph.features.shape[1], graph.ties.shape[2], int(source.directed)]
    network = FaithfulLinks(shape, settings, rng).to(graph.features.device)
    network.encoder.scale.fit(torch.cat([w.graph.features[: w.graph.asked] for w in windows]))
    density: Tensor = torch.tensor([window.density for window in windows[len(windows) // 2 :]]).mean()
    network.level.copy_(density.logit(1e-12))
    fit_batches(network, network.encoder, network.risk, source.batches, rng, progress, steadying)
    return network


def to_weights(network: FaithfulLinks, source: SourceWindows) -> Arrays:
    return prefixed(weights_of(network), "network") | prefixed(source.outlook, "outlook")


def train_faithful(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    settings: LemdSettings,
    ahead: KnownAhead,
    memory: GraphMemory,
    *,
    seed: int,
    device: str,
    progress: bool,
) -> Arrays:
    """The weights of a `FaithfulLemd`; none if there is no link between known nodes to learn from."""
    source = collect_windows(snapshots, period, settings, ahead, memory, seed=seed, device=device)
    return to_weights(train_network(source, settings, seed=seed, progress=progress), source) if source else {}
