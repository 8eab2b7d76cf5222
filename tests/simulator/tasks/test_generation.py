"""The Brier score, and what a run concludes from it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from driftsim.correctors import Corrector
from driftsim.models.generator.sampler import DRAWN_TWICE, WindowSampler
from driftsim.models.generator.settings import SamplerSettings
from driftsim.simulator import Deployment, Model, Result
from driftsim.simulator.analysis.brier import brier, skill
from driftsim.simulator.api import feed_all
from driftsim.simulator.engine.compute import computing
from driftsim.simulator.engine.inputs import prepare
from driftsim.simulator.engine.training import fit
from driftsim.simulator.settings import Settings
from driftsim.streams.tokens.context import Context
from driftsim.streams.tokens.layout import Layout


class Empty:
    def sample(self, context, rng):
        return np.zeros_like(context.histories[:, -1])


class WrongNode:
    def sample(self, context, rng):
        return context.histories[::-1, -1]


class Coins:
    """The centre and its one contact are there with the chance in the centre's features."""

    def sample(self, context, rng):
        return (rng.random((len(context), 1)) < context.features).repeat(3, axis=1)


class CoinOdds:
    def encode(self, context):
        return np.log(context.features / (1 - context.features))

    def logits(self, encoded, revealed, slots):
        return np.where(slots == 0, encoded, 16.0)


class Contrary(Corrector):
    """The right marginals on the wrong centres."""

    def __init__(self):
        self.recent = []

    def predict(self, window):
        marginal = np.mean(self.recent[-3:] or [window.forecast], axis=0)
        idle_first = np.argsort(window.context.features[:, 0], kind="stable").argsort()
        return (marginal * window.pool_size - idle_first[:, None]).clip(0, 1)

    def update(self, observation):
        self.recent.append(observation.marginal)


def deploy(events, **options):
    """A function that replays the target period, on one trained generator."""
    settings = Settings.of(every="1d", split="2024-01-25", quiet=True, **options)
    prepared = prepare(events, settings)
    with computing():
        model = fit(prepared, settings, tasks=["generation"])

    def run(**options):
        deployment = Deployment.of(model, Settings.of(quiet=True, **options), tasks=["generation"])
        feed_all(deployment, prepared)
        return deployment.result()

    return run


def mail(people, per_day, seed=0):
    """Some people write far more than others, and most to a neighbour."""
    rng, days = np.random.default_rng(seed), np.repeat(np.arange(len(per_day)), per_day)
    source = (people * rng.random(len(days)) ** 3).astype(int)
    target = (source + rng.geometric(0.6, len(days))) % people
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(days + rng.random(len(days)), "D")
    return pd.DataFrame({"source": source.astype(str), "target": target.astype(str), "time": times})


@pytest.fixture(scope="module")
def run():
    return deploy(mail(80, [40] * 24 + [70] * 16), nodes=5, steps=200, hidden=16)


@pytest.fixture(scope="module")
def trained(run):
    return run(correctors=["auto", Contrary])


@pytest.mark.parametrize("generator", [Coins(), CoinOdds()], ids=["samples", "logits"])
@pytest.mark.parametrize("size", [6, 3 * DRAWN_TWICE])
def test_the_score_is_the_squared_gap_to_the_true_probabilities_on_average(generator, size):
    chances = np.resize(np.float32([0.1, 0.5, 0.8]), (size, 1))
    real = np.resize([False, True, True, False, False, True], (size, 1)).repeat(3, axis=1)
    context, scores = Context(np.zeros((size, 3), np.uint16), 1, chances), []
    for index in range(600 if size == 6 else 40):
        sampler = WindowSampler(context, Layout(2), SamplerSettings(), 0, index)
        again, rows = sampler.again()
        first, second = (each.draw([(generator, None)])[0].chances for each in (sampler, again))
        scores.append(brier(real, first, second, rows))
    expected = [((chances - real) ** 2).mean(), ((chances.mean() - real) ** 2).mean()]
    assert np.mean(scores, axis=0) == pytest.approx(expected, abs=0.018)


def test_a_generator_without_chance_scores_its_share_of_wrong_bits(run):
    result = run(generator=Empty, correctors="auto")
    on = result.marginals["observed"].mean(1)
    assert result.windows.query("corrector == 'none'")["brier"].to_numpy() == pytest.approx(on, rel=1e-5)


@pytest.mark.parametrize("generator", [Empty, WrongNode])
def test_a_generator_that_knows_no_centre_is_worse_and_adds_nothing(run, trained, generator):
    result = run(generator=generator, correctors="auto")
    theirs, ours = (r.windows.query("corrector == 'auto'")["brier"].to_numpy() for r in (result, trained))
    assert (theirs > ours).mean() > 0.9
    assert result.summary["skill"]["adds"] is False
    assert trained.summary["skill"]["adds"] is True
    assert trained.summary["skill"]["low"] > 0.05


def test_a_corrector_with_good_marginals_on_the_wrong_centres_is_not_recommended(run):
    summary = run(correctors=Contrary).summary
    contrary, none = summary["correctors"]["Contrary"], summary["correctors"]["none"]
    assert contrary["squared_error"] < none["squared_error"]
    assert contrary["worsens_brier"]
    assert summary["ranking"]["recommended"] == summary["skill"]["corrector"] == "none"


def test_a_corrector_that_mends_the_level_is_not_barred(trained):
    assert not trained.summary["correctors"]["auto"]["worsens_brier"]
    assert trained.summary["ranking"]["best"] == "auto"


def test_a_corrector_can_aim_at_a_centre_by_its_id(run):
    class OnlyZero(Corrector):
        def predict(self, window):
            return np.outer(window.centres == "0", np.ones(len(window.forecast)))

    result = run(correctors=OnlyZero, save_egos=True)
    egos = result.egos.query("corrector == 'OnlyZero'")
    assert set(egos["centre"]) == {"0"}
    assert len(egos) == 10 * result.summary["windows"]


def test_coverage_is_the_share_of_edge_ends_in_the_saved_egos(run):
    result = run(correctors="auto", save_egos=True)
    spokes = result.egos.query("corrector == 'observed' and centre == source")
    edges = result.windows.query("corrector == 'none'")["edges"].sum()
    assert result.summary["coverage"] == pytest.approx(len(spokes) / (2 * edges))


def test_tta_adds_little_noise_to_a_large_steady_pool():
    run = deploy(mail(20_000, [2500] * 40), nodes=4, steps=400, hidden=64, pool=4000)
    errors = run(correctors=["tta", "tta(steps=20, rate=1e-3)"]).correctors["squared_error"]
    assert errors["tta"] < 1.2 * errors["none"] < errors.iloc[2]


def test_tta_follows_a_stream_that_grows_busier(run):
    errors = run(correctors="tta").correctors["squared_error"]
    assert errors["tta"] < errors["none"]


def test_a_format_1_model_keeps_its_tokens_and_generates_what_it_did():
    folder = Path(__file__).parents[2] / "stored/format-1"
    model, settings = Model.load(folder), Settings.of(quiet=True, correctors="persistence")
    deployment = Deployment.of(model, settings, tasks=["generation"])
    feed_all(deployment, prepare(folder / "events.csv", settings, model))
    then, now = Result.load(folder).marginals, deployment.result().marginals
    assert model.tokens.roster_contacts == model.tokens.nodes - 1
    for name in ("observed", "forecast", "none", "persistence"):
        # Another processor's rounding may flip a bit now and then.
        assert np.abs(now[name] - then[name]).mean() < 1e-3


def test_a_steady_gain_is_found_though_the_activity_collapses_and_no_gain_is_seldom_found():
    rng, level = np.random.default_rng(0), 0.02 * 0.85 ** np.arange(40)
    assert skill("auto", 0.9 * level * rng.normal(1, 0.03, 40), level)["adds"]
    found = [skill("auto", level * rng.normal(1, 0.05, 40), level)["adds"] for _ in range(300)]
    assert np.mean(found) < 0.05
