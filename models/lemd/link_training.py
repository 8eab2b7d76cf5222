"""Training LEMD to predict each source window's links from the windows before it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from driftsim.models.lemd.encoder import Neighbourhoods
from driftsim.models.lemd.links import LinkInputs, LinkNetwork, PairBatch
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.lemd.training import MOST_WINDOWS, fit, share_out
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import KINDS, draw_pairs
from driftsim.models.links.pair_index import Numbers, pair_ends
from driftsim.streams.arrays import Arrays, window_rng
from driftsim.streams.snapshots import Snapshot, SourcePeriod

NEGATIVES = 2
"""Of each kind, for each positive."""
BATCH_WINDOWS, BATCH_PAIRS = 16, 8
"""A batch has this many pairs of each kind from each of this many windows."""
STOPPING_BATCHES = 8
RECENCY = 1.0


@dataclass(frozen=True)
class LinkSamples:
    """Labelled pairs, in order of window and then of kind."""

    pairs: PairBatch
    counts: Numbers
    """(windows, kinds)"""
    stopping: NDArray[np.bool_]
    """(windows,) true in the stopping part."""

    def draw(
        self, windows: Numbers, rng: np.random.Generator, size: int = BATCH_WINDOWS
    ) -> tuple[PairBatch, Tensor]:
        """A batch from among `windows`, and which of its pairs are positive."""
        weights = np.sqrt(self.counts[windows, 0]) * np.linspace(0.2, 1, len(windows)) ** RECENCY
        chosen = rng.choice(windows, size, p=weights / weights.sum())
        starts = (self.counts.cumsum().reshape(self.counts.shape) - self.counts)[chosen]
        window, kind = (np.repeat(axis, BATCH_PAIRS) for axis in np.nonzero(self.counts[chosen]))
        rows = starts[window, kind] + rng.integers(self.counts[chosen[window], kind])
        device = self.pairs.ends.device
        return self.pairs.take(torch.as_tensor(rows, device=device)), torch.as_tensor(
            kind == 0, device=device
        )


def collect_samples(
    snapshots: Sequence[Snapshot],
    period: SourcePeriod,
    settings: LemdSettings,
    *,
    bipartite: bool,
    seed: int,
    device: str,
) -> LinkSamples | None:
    """Replay the training and stopping parts, describing pairs before each window is observed."""
    busy = [snapshot for snapshot in snapshots[: period.calibration] if len(snapshot.edges)]
    places = window_rng(seed, 0, "lemd windows").permutation(np.arange(1, len(busy)))
    sampled = set(places[:MOST_WINDOWS].tolist())
    limit = share_out([len(busy[place].edges) for place in sampled], settings.lemd_samples)
    inputs = LinkInputs(GraphMemory(bipartite), settings, device)
    batches, counts, stopping = [], [], []
    for place, snapshot in enumerate(busy):
        if place in sampled:
            rng = window_rng(seed, snapshot.index, "lemd samples")
            drawn = draw_pairs(inputs.memory, snapshot, rng, limit, ratio=NEGATIVES)
            if drawn.kinds.any():
                batches.append(inputs.describe(pair_ends(drawn.keys)))
                counts.append(np.bincount(drawn.kinds, minlength=len(KINDS)))
                stopping.append(snapshot.index >= period.stopping)
        inputs.observe(snapshot)
    if not batches:
        return None
    offsets = np.cumsum([0] + [len(batch.neighbourhoods.nodes) for batch in batches])
    pairs = PairBatch(
        Neighbourhoods.join([batch.neighbourhoods for batch in batches]),
        torch.cat([batch.ends + offset for batch, offset in zip(batches, offsets, strict=False)]),
        torch.cat([batch.history for batch in batches]),
    )
    return LinkSamples(pairs, np.array(counts), np.array(stopping))


def train_links(samples: LinkSamples, settings: LemdSettings, *, seed: int, progress: bool) -> Arrays:
    """The weights for `Lemd`."""
    # Separate streams, so that an ablation starts from the same weights and sees the same batches.
    rng, noise = window_rng(seed, 0, "lemd links").spawn(2)
    everything = np.arange(len(samples.counts))
    training, stopping = everything[~samples.stopping], everything[samples.stopping]
    if not len(training):
        training, stopping = stopping, training
    sample, _ = samples.draw(everything, rng, 16 * BATCH_WINDOWS)
    columns = [
        t.shape[-1] for t in (sample.neighbourhoods.nodes, sample.neighbourhoods.contacts, sample.history)
    ]
    network = LinkNetwork(columns, settings, rng).to(sample.ends.device)
    network.encoder.standardise(sample.neighbourhoods)
    network.scale_history.fit(sample.history)

    def supervised(logits: Tensor, positive: Tensor) -> Tensor:
        # Two kinds of negatives together weigh as much as the positives.
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, positive.float(), 1.0 + positive)

    def batch_loss(both: bool) -> Tensor:
        batch, positive = samples.draw(everything if both else training, rng)
        logits, encoding = network(batch)
        loss = supervised(logits, positive) * 0.75
        return loss + network.encoder.penalty(encoding, noise) if encoding else loss

    stopping_loss = None
    if len(stopping):
        held, positive = samples.draw(stopping, rng, STOPPING_BATCHES * BATCH_WINDOWS)

        def stopping_loss() -> float:
            return float(supervised(network(held)[0], positive))

    fit(network, batch_loss, stopping_loss, settings.lemd_steps, progress)
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
