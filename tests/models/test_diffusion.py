from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import entropy

from driftsim.models.generator.diffusion import Diffusion
from driftsim.models.generator.examples import Examples
from driftsim.simulator import replay
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Tokeniser

TOKENS = np.array(list(product((False, True), repeat=3)))
LAW = np.array([0.6, 0, 0, 0, 0.1, 0, 0, 0.3])


@pytest.fixture(scope="module")
def examples():
    tokeniser = Tokeniser(TokenSettings(nodes=2))
    tokeniser.reveal(None, Snapshot.from_pairs(0, 0, 1, [("a", "b")]))
    tokens = np.repeat(TOKENS, (10_000 * LAW).round().astype(int), axis=0)
    return Examples(tokeniser.open(1, 1).context[np.zeros(len(tokens), int)], tokens)


@pytest.fixture(scope="module")
def trained(examples):
    diffusion = Diffusion(steps=400, hidden=64)
    diffusion.fit(examples, examples)
    return diffusion


def test_the_noise_keeps_the_marginals_of_nodes_and_of_edges(trained):
    np.testing.assert_allclose(trained.prior, [0.35, 0.35, 0.3], atol=1e-3)


def test_samples_follow_the_law_that_it_was_trained_on(trained, examples):
    tokens = trained.sample(examples.context, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(tokens @ [4, 2, 1]) / len(tokens), LAW, atol=0.06)


def test_the_loss_lies_between_the_entropy_and_that_of_independent_slots(trained, examples):
    with torch.no_grad():
        loss = trained.loss(examples.context, examples.tokens, np.random.default_rng(0)).item()
    independent = sum(entropy([on, 1 - on]) for on in LAW @ TOKENS)
    assert entropy(LAW) < loss < (entropy(LAW) + independent) / 2


def test_it_deploys_as_a_users_generator_and_can_be_adapted_and_aimed():
    spec = "driftsim.models.generator.diffusion:Diffusion(levels=3,steps=5,hidden=8)"
    options = {"nodes": 3, "end": "2024-01-20", "lemd_steps": 1, "correctors": {"tta": "tta(steps=1)"}}
    errors = replay("synthetic", generator=spec, **options).correctors
    assert errors.loc["tta", "loss"] != errors.loc["none", "loss"]
    assert errors.loc["oracle", "marginal_error"] < errors.loc["none", "marginal_error"] / 5
