import pickle

import numpy as np
import pytest
from river import linear_model, time_series

from driftsim.correctors import Observation, Window
from driftsim.correctors.river import River
from driftsim.correctors.runtime.building import build_correctors, create
from driftsim.streams.errors import DriftsimError
from driftsim.streams.synthetic.processes import KINDS, marginal_process
from driftsim.streams.tokens.context import Context


def targets(corrector, rows, covariates=None):
    corrector, made = create(corrector), []
    context = Context(np.zeros((100, rows.shape[1]), np.uint16), 1, np.zeros((100, 0), np.float32))
    for t, row in enumerate(rows):
        side = np.empty(0) if covariates is None else covariates[t]
        window = Window(t, t, t + 1, "target", np.full(len(row), 0.5), context, side, 0)
        made.append(corrector.predict(window))
        corrector.update(Observation(window, None, row))
    return np.array(made)


def late_error(corrector, rows, covariates=None):
    return ((targets(corrector, rows, covariates) - rows)[len(rows) // 2 :] ** 2).mean()


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("persistence", [0.5, 0.2, 0.8, 0.6]),
        ("extrapolation", [0.5, 0.2, 1.0, 0.4]),
        ("anchor", [0.5, 0.2, 0.5, 1.6 / 3]),
        ("anchor(k=2, alpha=0.5)", [0.5, 0.35, 0.5, 0.6]),
        ("ewma(rate=0.5)", [0.5, 0.2, 0.5, 0.55]),
        ("seasonal(period=2)", [0.5, 0.5, 0.2, 0.8]),
    ],
)
def test_a_simple_corrector_follows_its_formula(spec, expected):
    assert targets(spec, np.array([[0.2], [0.8], [0.6], [0.0]])).ravel() == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_auto_comes_near_the_true_floor(kind):
    process = marginal_process(kind, 300, scale=0.001)
    floor = ((process.marginals - process.expected)[150:] ** 2).mean()
    assert 0.95 * floor < late_error("auto", process.marginals) < 1.3 * floor


def test_auto_uses_a_covariate_whatever_its_unit():
    holiday = np.random.default_rng(0).random((200, 1)) < 0.2
    rows = marginal_process("stationary", 200).marginals * (1 - 0.5 * holiday)
    informed = late_error("auto", rows, 1000 + 50.0 * holiday)
    assert informed < 0.1 * late_error("auto", rows)
    assert informed == pytest.approx(late_error("auto", rows, 1.0 * holiday))


@pytest.mark.parametrize(
    "corrector",
    [
        River(time_series.HoltWinters(alpha=0.1, beta=0.01, gamma=0.3, seasonality=7)),
        River(linear_model.LinearRegression()),
        "river(model='time_series.HoltWinters', alpha=0.1, beta=0.01, gamma=0.3, seasonality=7)",
        "river",
        "seasonal",
    ],
)
def test_river_models_and_seasonal_learn_a_season(corrector):
    rows = marginal_process("seasonal", 160, 6).marginals
    assert late_error(corrector, rows) < 0.5 * late_error("persistence", rows)


def link_windows(count, factor, seed=0):
    """Segments from 0.5 down to 1e-5, under a predictor that is off by `factor` in each."""
    rates = np.array([0.5, 0.1, 1e-2, 1e-3, 1e-5, 0.2])
    pairs, rng = np.array([200, 500, 4e3, 3e4, 5e6, 0]), np.random.default_rng(seed)
    for t in range(count):
        window = Window.for_links(t, t, t + 1, "target", rates * factor, pairs, np.empty(0), 0)
        links = rng.binomial(pairs.astype(int), rates)
        yield Observation.for_links(window, np.where(pairs, links / pairs.clip(1), window.forecast)), rates


@pytest.mark.parametrize("factor", [[1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 4, 1], [0.3, 0.5, 1, 2, 0.2, 1]])
def test_auto_finds_each_segments_rate_however_small(factor):
    auto, ratios = create("auto"), []
    for observation, rates in link_windows(80, np.array(factor)):
        ratios.append(auto.predict(observation.window) / rates)
        auto.update(observation)
    assert np.abs(np.log(ratios[40:])).mean(0).max() < 0.1


@pytest.mark.parametrize("name", ["persistence", "extrapolation", "anchor", "auto", "seasonal", "ewma"])
def test_a_built_in_correctors_checkpoint_does_not_grow(name):
    corrector, sizes = create(name), []
    context = Context(np.zeros((1, 2), np.uint16), 1, np.zeros((1, 0), np.float32))
    for t, row in enumerate(np.random.default_rng(0).random((800, 2))):
        window = Window(t, t, t + 1, "target", np.full(2, 0.5), context, np.empty(0), 0)
        corrector.update(Observation(window, None, row))
        if t in (520, 799):
            sizes.append(len(pickle.dumps(corrector)))
    assert sizes[1] <= 1.02 * sizes[0]


def test_a_stack_shares_its_parts_and_yardsticks_run_once():
    lineup = build_correctors(["oracle", "tta", "tta+anchor(k=2)", "anchor(k=2)", "tta", "none"])
    assert list(lineup) == ["none", "tta", "tta+anchor(k=2)", "anchor(k=2)", "oracle"]
    assert lineup["tta+anchor(k=2)"] == lineup["tta"] + lineup["anchor(k=2)"]


@pytest.mark.parametrize(
    ("specs", "cause"),
    [
        (["ancor"], "unknown corrector 'ancor': choose from none, persistence"),
        (["anchor(k=0)"], "k must be at least 1"),
        (["anchor(size=3)"], "unexpected keyword argument 'size'"),
        (["anchor(k=print(1))"], "cannot read the settings"),
        (["anchor+tta"], "must adapt the generator"),
        ([dict], "not a subclass"),
        ({"=1+1": "anchor"}, "begin with a letter"),
    ],
)
def test_a_bad_spec_names_its_fault(specs, cause):
    with pytest.raises(DriftsimError, match=cause):
        build_correctors(specs)
