import numpy as np
import pytest
from scipy.signal import lfilter

from driftsim.streams.marginals.increments import Increments
from driftsim.streams.marginals.seasons import SeasonFinder
from driftsim.streams.synthetic.processes import KINDS, marginal_process


@pytest.mark.parametrize(
    ("rho", "side"), [(-0.3, 0.8), (-0.3, 1.2), (0, 0.8), (0, 1.2), (0.3, 0.8), (0.3, 1.2)]
)
def test_theorem_7_turns_at_its_threshold_as_the_two_errors_do(rho, side):
    shocks = np.random.default_rng(0).normal(0, (1 - rho**2) ** 0.5, (1500, 30))
    rows = np.cumsum(lfilter([1], [1, -rho], shocks, axis=0) + (side * (1 - 2 * rho)) ** 0.5, axis=0)
    increments = Increments(30)
    for index, row in enumerate(rows):
        increments.update(index, row)
    found = increments.statistics()
    persistence, extrapolation = (np.mean(np.diff(rows, n, axis=0) ** 2) for n in (1, 2))
    assert found.extrapolation_wins == (side > 1) == (extrapolation < persistence)
    assert (found.autocorrelation, found.variance) == pytest.approx((rho, 1), abs=0.03)


def test_each_slot_gets_its_own_verdict_and_a_gap_is_no_increment():
    increments = Increments(2)
    for index in [*range(10), *range(50, 60)]:
        increments.update(index, np.array([index / 100, index % 2]))
    line, zigzag = increments.statistics(0), increments.statistics(1)
    assert (line.mean, line.sign_persistence, line.extrapolation_wins) == (pytest.approx(0.01), 1, True)
    assert (zigzag.autocorrelation, zigzag.sign_persistence, zigzag.extrapolation_wins) == (-1, 0, False)


def season(rows):
    finder = SeasonFinder()
    for index, row in enumerate(rows):
        finder.update(index, row)
    return finder.season


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_only_the_seasonal_process_has_a_season(kind):
    found = {season(marginal_process(kind, 200, seed=seed).marginals) for seed in range(3)}
    assert found == {7 if kind == "seasonal" else None}


@pytest.mark.parametrize("period", [2, 4, 12, 24, 52])
def test_a_season_is_found_on_top_of_a_random_walk(period):
    wave = np.cos(2 * np.pi * np.arange(300) / period)[:, None] * 0.015 * period**0.5
    assert season(marginal_process("random-walk", 300).marginals + wave) == period
