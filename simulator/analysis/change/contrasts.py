"""Who moved beyond chance, and beyond what everybody did, between two runs of blocks.

Chance is each name's own scatter from block to block, drawn towards that of others who are as busy. So a
node that comes in bursts needs a larger move than a regular one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, xlogy

from driftsim.streams.arrays import Floats

FEWEST_EVENTS, FEWEST_ERRORS = 10, 5
LEAST_FACTOR, LEAST_ERROR = 1.25, 0.05
"""Smaller moves are not named, however sure."""
BORROWED = 4
"""The degrees of freedom that the others' scatter is worth."""
PEERS = 30


@dataclass(frozen=True)
class Contrast:
    rows: NDArray[np.intp]
    """The names that could be tested."""
    before: Floats
    after: Floats
    expected: Floats
    """What `after` would be, had the name moved as the typical one did."""
    size: Floats
    """By which those that moved are ranked."""
    chance: Floats
    """The two-sided p-value."""

    def q_values(self) -> Floats:
        """Benjamini and Hochberg's. scipy.stats has them too, but takes half a second to import."""
        chances = np.nan_to_num(self.chance, nan=1)
        order, q = np.argsort(-chances, kind="stable"), np.empty(len(chances))
        q[order] = np.minimum.accumulate(chances[order] * len(order) / np.arange(len(order), 0, -1))
        return q


def activity(events: Floats, late: NDArray[np.bool_], windows: Floats, missed: Floats) -> Contrast:
    """Events a window, from (names, blocks) counts, by a quasi-Poisson test against each block's total."""
    sides = np.stack([~late, late], axis=1).astype(float)
    totals, lengths, counts = events.sum(0), windows @ sides, events @ sides
    rows = np.flatnonzero((counts.sum(1) >= FEWEST_EVENTS) & (counts > 4 * (missed @ sides)).any(1))
    events, counts = events[rows], counts[rows]
    fitted = (counts / np.maximum(totals @ sides, 1))[:, late.astype(int)] * totals
    residuals = (events - fitted) / np.sqrt(np.maximum(fitted, 1e-12))
    scatter, freedom = _scatter(residuals, fitted > 0, sides, counts.sum(1))
    busy = (counts > 0).all(1) & (counts.sum(1) >= (np.median(counts.sum(1)) if len(rows) > PEERS else 0))
    if len(rows) > PEERS and busy.sum() < PEERS / 3:
        growth = max(totals[late].sum(), 0.5) / max(totals[~late].sum(), 0.5)
    else:
        growth = np.exp(_typical(np.log(counts[busy, 1] / counts[busy, 0]), np.log(lengths[1] / lengths[0])))
    even = np.outer(counts.sum(1), [1, growth]) / (1 + growth)
    deviance = 2 * xlogy(counts, counts / even).sum(1).clip(0)
    large = np.abs(np.log((counts[:, 1] + 0.5) / (counts[:, 0] * growth + 0.5))) >= np.log(LEAST_FACTOR)
    chance = np.where(large, 2 * stdtr(freedom, -np.sqrt(deviance / np.maximum(scatter, 0.7))), 1)
    before, after = (counts / lengths).T
    return Contrast(rows, before, after, counts[:, 0] * growth / lengths[1], deviance, chance)


def error(errors: Floats, scored: Floats, late: NDArray[np.bool_]) -> Contrast:
    """Mean errors, from (names, blocks) sums and counts, by a t test on their gaps from each block's mean."""
    sides = np.stack([~late, late], axis=1).astype(float)
    gaps = errors - scored * errors.sum(0) / np.maximum(scored.sum(0), 1)
    rows = np.flatnonzero((scored @ sides >= FEWEST_ERRORS).all(1))
    errors, scored, gaps = errors[rows], scored[rows], gaps[rows]
    counts = scored @ sides
    means, (before, after) = gaps @ sides / counts, (errors @ sides / counts).T
    residuals = (gaps - scored * means[:, late.astype(int)]) / np.sqrt(np.maximum(scored, 1))
    scatter, freedom = _scatter(residuals, scored > 0, sides, counts.sum(1))
    common = (after - before - np.diff(means)[:, 0]).mean() if len(rows) else 0.0
    moves = np.diff(means)[:, 0] - _typical(np.diff(means)[:, 0], -common)
    size = moves**2 / (1 / counts).sum(1)
    chance = np.where(np.abs(moves) >= LEAST_ERROR, 2 * stdtr(freedom, -np.sqrt(size / (scatter + 1e-4))), 1)
    return Contrast(rows, before, after, (after - moves).clip(0, 1), size, chance)


def _typical(moves: Floats, still: float) -> float:
    """The median move. Standing `still` has a vote, so that of two groups, the one that moved is named."""
    return float(np.median([*moves, still]))


def _scatter(
    residuals: Floats, known: NDArray[np.bool_], sides: Floats, sizes: Floats
) -> tuple[Floats, Floats]:
    """Each name's variance over the long run, and its degrees of freedom."""
    freedom, squares = (known @ sides - 1).clip(0).sum(1), (residuals**2).sum(1)
    own, usual = squares / np.maximum(freedom, 1), np.zeros(len(sizes))
    ranked = np.flatnonzero(freedom)[np.argsort(sizes[freedom > 0], kind="stable")]
    for peers in np.array_split(ranked, min(max(len(ranked) // PEERS, 1), 50)) if len(ranked) else ():
        usual[peers] = np.median(own[peers]) * 1.2
    if not (varied := squares > 0).any():
        return usual, np.where(freedom > 0, freedom + BORROWED, np.nan)
    # Taking out two means makes neighbouring blocks look less alike than they are.
    alike = ((residuals[:, 1:] * residuals[:, :-1]).sum(1)[varied] / squares[varied]).mean()
    alike = np.clip(alike + (2 + 6 * alike) / known[varied].sum(1).mean(), 0, 0.7)
    variance = (squares + BORROWED * usual) / (freedom + BORROWED)
    return variance * (1 + alike) / (1 - alike), np.where(freedom > 0, freedom + BORROWED, np.nan)
