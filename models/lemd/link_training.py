"""Training LEMD to predict each source window's links from the windows before it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from driftsim.models.lemd.links import LinkInputs, LinkNetwork, PairBatch
from driftsim.models.lemd.settings import LemdSettings
from driftsim.models.lemd.training import MOST_WINDOWS, fit, share_out
from driftsim.models.links.memory import GraphMemory
from driftsim.models.links.negatives import KINDS, draw_pairs
from driftsim.streams.arrays import Arrays, window_rng
from driftsim.streams.pairs import Numbers, pair_ends
from driftsim.streams.snapshots import Snapshot, SourcePeriod

NEGATIVES = 2
"""Of each kind, for each positive."""
GROUPS, GROUP_SIZE = 16, 8
"""A batch has this many groups. A group has this many pairs of each kind, all from one window."""
STOPPING_GROUPS = 192
OLDEST_WEIGHT = 0.2
"""How often the oldest window is drawn, against the newest of the same size."""


@dataclass(frozen=True)
class LinkSamples:
    """Labelled pairs, in order of window and then of kind."""

    pairs: PairBatch
    counts: Numbers
    """(windows, kinds)"""
    stopping: NDArray[np.bool_]
    """(windows,) true in the stopping part."""

    def draw(self, windows: Numbers, groups: int, rng: np.random.Generator) -> PairBatch:
        """(groups, kinds, GROUP_SIZE) pairs from among `windows`, flattened."""
        weights = np.sqrt(self.counts[windows, 0]) * np.linspace(OLDEST_WEIGHT, 1, len(windows))
        chosen = rng.choice(windows, (groups, 1), p=weights / weights.sum())
        # Random negatives stand in where a window has no historical one.
        kinds = np.where(self.counts[chosen[:, 0]] > 0, np.arange(len(KINDS)), 1)
        starts = self.counts.cumsum().reshape(self.counts.shape) - self.counts
        offsets = rng.integers(self.counts[chosen, kinds, None], size=(*kinds.shape, GROUP_SIZE))
        rows = (starts[chosen, kinds, None] + offsets).ravel()
        return self.pairs.take(torch.as_tensor(rows, device=self.pairs.ends.device))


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
    return LinkSamples(PairBatch.join(batches), np.array(counts), np.array(stopping)) if batches else None


def ranking_loss(scores: Tensor) -> Tensor:
    """L_sup: the logistic loss of each positive against each negative of its group.

    AUC compares pairs within a window, so the model need not learn how busy each window is.
    """
    scores = scores.view(-1, len(KINDS), GROUP_SIZE)
    return torch.nn.functional.softplus(scores[:, 1:, None, :] - scores[:, :1, :, None]).mean()


def train_links(samples: LinkSamples, settings: LemdSettings, *, seed: int, progress: bool) -> Arrays:
    """The weights for `Lemd`."""
    # Separate streams, so that an ablation starts from the same weights and sees the same batches.
    rng, dropout, noise = window_rng(seed, 0, "lemd links").spawn(3)
    both = np.arange(len(samples.counts))
    training, stopping = (
        both[part] if part.any() else both for part in (~samples.stopping, samples.stopping)
    )
    sample, held = (samples.draw(windows, STOPPING_GROUPS, rng) for windows in (both, stopping))
    network = LinkNetwork(sample.columns, settings, rng).to(sample.ends.device)
    network.encoder.standardise(sample.neighbourhoods)
    network.scale_history.fit(sample.history)

    def batch_loss(refit: bool) -> Tensor:
        scores, encoding = network(samples.draw(both if refit else training, GROUPS, rng), dropout)
        return ranking_loss(scores) + (network.encoder.penalty(encoding, noise) if encoding else 0)

    fit(network, batch_loss, lambda: float(ranking_loss(network(held)[0])), settings.lemd_steps, progress)
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}
