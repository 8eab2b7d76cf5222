import pickle

import numpy as np
import pytest

from driftsim.simulator import DriftsimError, estimate_bound
from driftsim.simulator.analysis.bound.effects import Means, Trends
from driftsim.simulator.analysis.bound.estimator import BoundEstimator
from driftsim.streams.synthetic.processes import KINDS, marginal_process

NO_COVARIATES = np.empty(0)


@pytest.mark.parametrize(("windows", "seeds", "tolerance"), [(60, 12, 0.12), (300, 3, 0.05)])
def test_the_estimate_is_near_the_truth_and_its_interval_covers_it(windows, seeds, tolerance):
    covered = []
    for kind in set(KINDS) - {"nonlinear"}:
        processes = [marginal_process(kind, windows, 24, seed) for seed in range(seeds)]
        found = [(estimate_bound(process.marginals), process.variance) for process in processes]
        assert np.median([b.variance / truth for b, truth in found]) == pytest.approx(1, abs=tolerance), kind
        covered += [b.low <= truth <= b.high for b, truth in found]
    assert 0.8 <= np.mean(covered) < 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_process_has_the_variance_that_it_claims(kind):
    process = marginal_process(kind, 2000, 20)
    assert ((process.marginals - process.expected) ** 2).mean() == pytest.approx(process.variance, rel=0.05)


@pytest.mark.parametrize(
    ("effect", "design"),
    [
        (Means(np.array([3]), (1, 1)), lambda index: np.eye(3)[index % 3]),
        (Trends((1, 1)), lambda index: np.vander(index, 2)),
    ],
)
def test_running_sums_give_the_residuals_of_least_squares_in_hindsight(effect, design):
    index, values = np.array([2, 3, 4, 7, 8, 9, 10, 15, 17]), np.random.default_rng(0).normal(size=9)
    gaps, counted = zip(
        *(effect.remove(i, np.array([[v]])) for i, v in zip(index, values, strict=True)), strict=True
    )
    _, squares, rank, _ = np.linalg.lstsq(design(index), values)
    assert (np.square(gaps).sum(), np.sum(counted)) == pytest.approx((squares[0], 9 - rank))


def test_seasons_count_in_window_index_across_missing_windows():
    process, kept = marginal_process("seasonal", 300), np.random.default_rng(0).random(300) < 0.7
    rows = process.marginals[kept]
    assert estimate_bound(rows, index=np.flatnonzero(kept)).variance == pytest.approx(
        process.variance, rel=0.1
    )
    assert estimate_bound(rows).variance > 1.5 * process.variance


@pytest.mark.parametrize(
    "law",
    [
        None,
        lambda x: np.where(x[0] > 0, 0.5 * x[0] - 2, 0.4 * x[0] + 2),
        lambda x: 3 * np.cos(x[4]),
        lambda x: 4 * np.tanh(x[0] * x[1] / 3),
    ],
    ids=["sine", "threshold", "fifth lag", "product"],
)
def test_the_estimate_is_near_the_truth_on_a_nonlinear_process(law):
    process = marginal_process("nonlinear", 200, 12, law=law)
    assert 0.85 < estimate_bound(process.marginals).variance / process.variance < 1.3


def test_curves_cover_a_stream_that_is_longer_than_they_keep_in_constant_memory():
    process, estimator, sizes = marginal_process("nonlinear", 800, 3), BoundEstimator(3), []
    for t, row in enumerate(process.marginals):
        estimator.update(t, row, 0 * row, NO_COVARIATES)
        if t in (400, 799):
            sizes.append(len(pickle.dumps(estimator)))
    assert estimator.bound().variance == pytest.approx(process.variance, rel=0.12)
    assert sizes[1] <= sizes[0] + 64


def test_a_relative_bound_hears_the_smallest_slot_as_well_as_the_largest():
    process, sizes = marginal_process("mean-reverting", 200, 6), 10.0 ** -np.arange(6)
    wrong_in_the_last = process.expected + 0.03 * (np.arange(6) == 5)
    estimator = BoundEstimator(6, probes=2, relative=True)
    for t, row in enumerate(process.marginals):
        probes = [process.expected[t] * sizes, wrong_in_the_last[t] * sizes]
        estimator.update(t, row * sizes, 0 * row, NO_COVARIATES, probes, counted=t >= 50)
    # Three standard deviations off in one slot of six adds 9 / 6 to the ratio.
    assert np.divide(estimator.errors(), estimator.bound().variance) == pytest.approx([1, 2.5], rel=0.15)


def test_a_forecast_that_knows_the_conditional_mean_removes_the_overshoot():
    process = marginal_process("nonlinear", 100, 12, law=lambda x: 2 * np.sin(1.5 * np.roll(x[0], 1)))
    assert estimate_bound(process.marginals).low > 1.5 * process.variance
    assert estimate_bound(process.marginals, process.expected).variance == pytest.approx(
        process.variance, rel=0.1
    )


def test_foresight_finds_a_leak_which_leaves_the_bound_alone():
    rows = marginal_process("mean-reverting", 80).marginals
    noise = np.random.default_rng(0).normal(0, 0.01, rows.shape)
    estimator = BoundEstimator(36, probes=3)
    for t, row in enumerate(rows):
        probes = [rows[t - 1], rows[t - 1] + noise[t], (row + rows[t - 1]) / 2]
        estimator.update(t, row, 0 * row, NO_COVARIATES, probes)
    assert [f.leak_suspected for f in estimator.foresight()] == [False, False, True]
    assert [f.share for f in estimator.foresight()] == pytest.approx([0, 0, 1], abs=0.02)
    assert estimator.bound().variance == pytest.approx(estimate_bound(rows).variance, rel=1e-9)


def test_a_constant_stream_has_no_floor():
    assert estimate_bound(np.full((30, 4), 0.25)).high < 1e-12
    assert estimate_bound(np.zeros((30, 4))).high == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((5, 3)),), "at least 13 windows"),
        ((np.ones(50),), "windows-by-slots"),
        ((np.full((50, 3), np.nan),), "finite"),
        ((np.ones((50, 3)), None, np.zeros(50)), "increasing"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(DriftsimError, match=cause):
        estimate_bound(*arguments)
