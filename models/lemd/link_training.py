"""Training LEMD to predict each source window's links from the windows before it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from driftsim.models.lemd.ahead import NOTHING, KnownAhead
from driftsim.models.lemd.faithful.link_training import train_faithful
from driftsim.models.lemd.link_examples import POSITIVES, LinkExamples, link_examples
from driftsim.models.lemd.link_inputs import LinkInputs, fit_scales
from driftsim.models.lemd.link_network import LinkNetwork
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.lemd.training import MOST_WINDOWS, fit, share_out
from driftsim.models.links.memory import GraphMemory
from driftsim.models.weights import weights_of
from driftsim.streams.arrays import Arrays, prefixed, window_rng
from driftsim.streams.snapshots import Snapshot, SourcePeriod

HEAD_WIDTH = 64
GROUPS, STOPPING_GROUPS = 48, 600
LEAST_SPREAD = 1.0
"""Features are logarithms of like size. Stretching one that seldom varies would invite overfitting."""
LEAST_REFIT = 250
"""The stopping part holds the newest windows, which get this many steps however soon training stops."""
MOST_EMPTY_WINDOWS = 100
OLDEST_WORTH = 0.2
"""How much a link of the oldest window counts, against one of the newest."""


@dataclass(frozen=True)
class LinkSamples:
    examples: LinkExamples
    """In order of window."""
    stopping: int
    """The first group of the stopping part."""
    scales: Arrays


def train_lemd(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    settings: LemdSettings,
    ahead: KnownAhead = NOTHING,
    *,
    bipartite: bool = False,
    directed: bool = False,
    seed: int = 0,
    device: str = "cpu",
    progress: bool = False,
) -> Arrays:
    """The weights for `load_lemd`; none if there is no link between known nodes to learn from."""
    if settings.lemd_head == "faithful":
        memory = GraphMemory(bipartite, directed)
        return train_faithful(
            snapshots, period, settings, ahead, memory, seed=seed, device=device, progress=progress
        )
    samples = collect_samples(
        snapshots, period, settings, ahead, bipartite=bipartite, directed=directed, seed=seed, device=device
    )
    return train_links(samples, settings, seed=seed, progress=progress) if samples else {}


def collect_samples(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    settings: LemdSettings,
    ahead: KnownAhead = NOTHING,
    *,
    bipartite: bool,
    directed: bool = False,
    seed: int,
    device: str,
) -> LinkSamples | None:
    """Replay the training and stopping parts, describing pairs before each window is observed."""
    snapshots = snapshots[: period.calibration]
    busy = [snapshot for snapshot in snapshots if len(snapshot.edges)]
    if len(busy) < 2:
        return None
    worth = _sample_windows(snapshots, busy[0].index, window_rng(seed, 0, "lemd windows"))
    sizes = [len(snapshot.edges) for snapshot in busy if snapshot.index in worth]
    limit = share_out(sizes, settings.lemd_samples)
    training = [snapshot for snapshot in busy if snapshot.index < period.stopping] or busy
    scales = fit_scales(training, ahead, period.calibration)
    inputs = LinkInputs(GraphMemory(bipartite, directed), scales, ahead, settings, device)
    parts, stopping, learnable = [], 0, False
    for snapshot in snapshots:
        if snapshot.index in worth:
            rng = window_rng(seed, snapshot.index, "lemd samples")
            # A busy spell counts for more than a quiet one, but not in proportion.
            scale = worth[snapshot.index] / np.sqrt(1 + inputs.volume[-1])
            if examples := link_examples(inputs, snapshot, limit, rng, scale):
                parts.append(examples)
                stopping += len(examples) * (snapshot.index < period.stopping)
                learnable = learnable or bool(
                    (inputs.memory.nodes.find(snapshot.pairs) >= 0).all(axis=1).any()
                )
        inputs.observe(snapshot)
    return LinkSamples(LinkExamples.join(parts), stopping, scales) if learnable else None


def _sample_windows(snapshots: Sequence[Snapshot], first: int, rng: np.random.Generator) -> dict[int, float]:
    """The windows to learn from, and their worth. Empty ones teach when nobody links."""
    worth = {}
    for filled, most in ((True, MOST_WINDOWS), (False, MOST_EMPTY_WINDOWS)):
        indexes = [s.index for s in snapshots if s.index > first and bool(len(s.edges)) == filled]
        for index in rng.permutation(indexes)[:most].tolist():
            age = np.interp(index, [first, snapshots[-1].index], [OLDEST_WORTH, 1])
            worth[index] = float(age) * max(1, len(indexes) / most)
    return worth


def train_links(samples: LinkSamples, settings: LemdSettings, *, seed: int, progress: bool) -> Arrays:
    # Separate streams, so that an ablation starts from the same weights and sees the same batches.
    rng, noise = window_rng(seed, 0, "lemd links").spawn(2)
    examples, both = samples.examples, slice(None)
    split = 0 < samples.stopping < len(examples)
    training, stopping = (slice(samples.stopping), slice(samples.stopping, None)) if split else (both, both)
    sample, held = (examples.draw(STOPPING_GROUPS, rng, part) for part in (both, stopping))
    nodes, history = sample.pairs.neighbourhoods, sample.pairs.history
    columns = [tensor.shape[-1] for tensor in (nodes.nodes, nodes.contacts, history)]
    network = LinkNetwork([*columns, HEAD_WIDTH], settings, rng).to(history.device)
    network.encoder.standardise(nodes)
    network.encoder.scale_nodes.fit(nodes.nodes, LEAST_SPREAD)
    network.scale_history.fit(history, LEAST_SPREAD)
    network.level.fill_(
        ((sample.weights[:, :POSITIVES].sum() + 1) / (sample.weights[:, POSITIVES:].sum() + 1)).log()
    )
    fit(
        network,
        lambda refit: network.loss(examples.draw(GROUPS, rng, both if refit else training), noise),
        lambda: float(network.loss(held)),
        settings.lemd_steps,
        progress,
        LEAST_REFIT,
    )
    return prefixed(weights_of(network), "network") | prefixed(samples.scales, "scales")
