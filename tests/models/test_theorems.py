"""Theorems 2, 3 and 4 of the first paper, by enumerating every small token. A law is a 2 x ... x 2 array."""

from itertools import combinations, permutations, product
from math import comb

import numpy as np
import pytest
import torch
from scipy.special import expit, rel_entr
from scipy.stats import chisquare, entropy

from driftsim.models.generator.examples import Examples
from driftsim.models.generator.masking import Masking
from driftsim.models.generator.sampling import Aim, sample_free
from driftsim.models.generator.settings import GeneratorTraining
from driftsim.models.generator.training import new_generator
from driftsim.simulator.report.token_views import sharpening_cost
from driftsim.streams.snapshots import Snapshot
from driftsim.streams.tokens.layout import Layout
from driftsim.streams.tokens.settings import TokenSettings
from driftsim.streams.tokens.tokeniser import Tokeniser

SLOTS = (0, 1, 2)
TOKENS = np.array(list(product((False, True), repeat=3)))
ORDERS = list(permutations(SLOTS))
P, Q = np.random.default_rng(0).dirichlet(np.ones(8), 2).reshape(2, 2, 2, 2)


def marginal(law, slots):
    return law.sum(tuple(set(range(law.ndim)) - set(slots)), keepdims=True)


def conditional(law, slots, given):
    return marginal(law, (*slots, *given)) / marginal(law, given)


def kl(first, second):
    return rel_entr(first, second).sum()


def steps_of(blocks):
    """Each block, with the slots revealed before it."""
    return [(block, sum(blocks[:k], ())) for k, block in enumerate(blocks)]


def generated(source, blocks):
    """The law of a sampler that knows `source` perfectly, and draws a block's slots independently."""
    law = np.ones(source.shape)
    for block, given in steps_of(blocks):
        for slot in block:
            law = law * conditional(source, [slot], given)
    return law


def drift(source, target, blocks):
    """The sum over slots of E KL(q_d || p_d), each given the earlier blocks."""
    return sum(
        (target * np.log(conditional(target, [slot], given) / conditional(source, [slot], given))).sum()
        for block, given in steps_of(blocks)
        for slot in block
    )


def dependence(target, blocks):
    """The sum over blocks of their conditional total correlation."""
    return sum(
        (target * np.log(conditional(target, block, given))).sum()
        - sum((target * np.log(conditional(target, [slot], given))).sum() for slot in block)
        for block, given in steps_of(blocks)
    )


def d_drift(source, target):
    """Equation (4)."""
    return np.mean(
        [drift(source, target, [(d,) for d in order]) for order in permutations(range(source.ndim))]
    )


def schedules(steps):
    """Every way to give each slot a step."""
    turns = product(range(steps), repeat=3)
    return [[tuple(d for d in SLOTS if turn[d] == k) for k in range(steps)] for turn in turns]


@pytest.fixture(scope="module")
def network():
    """The real generator on tokens of three slots, with random weights, and one centre's context."""
    tokeniser = Tokeniser(TokenSettings(nodes=2))
    tokeniser.reveal(None, Snapshot.from_pairs(0, 0, 1, [("a", "b")]))
    context = tokeniser.open(1, 1).context[np.zeros(8, int)]
    generator, rng = (
        new_generator(Examples(context, TOKENS), GeneratorTraining(hidden=8), 0),
        torch.Generator(),
    )
    for weights in generator.requires_grad_(False).parameters():
        weights.normal_(0, 0.2, generator=rng.manual_seed(weights.numel()))
    return generator, context


def entropy_and_divergence(network, law):
    """The right-hand side of (3)."""
    generator, context = network
    divergence = 0.0
    for order, k in product(ORDERS, SLOTS):
        revealed = (np.where(TOKENS, 1, -1) * np.isin(SLOTS, order[:k])).astype(np.int8)
        on = expit(generator.logits(generator.encode(context), revealed, np.arange(3))[:, order[k]])
        model = np.where(TOKENS[:, order[k]], on, 1 - on).reshape(law.shape)
        divergence += (law * np.log(conditional(law, [order[k]], order[:k]) / model)).sum() / len(ORDERS)
    return entropy(law.ravel()), divergence


@pytest.mark.parametrize("law", [P, Q], ids=["source", "target"])
def test_theorem_2_splits_loss_1_into_entropy_and_divergence(network, law):
    (generator, context), loss = network, 0.0
    for size in SLOTS:
        for shown in combinations(SLOTS, size):
            # The integral over s of s^size (1 - s)^(3 - size) / (1 - s) is a beta function.
            weight, seen = 1 / (3 * comb(2, size)), np.tile(np.isin(SLOTS, shown), (8, 1))
            masking = Masking(np.arange(8), seen, (8 * weight * law.reshape(8, 1) * ~seen).astype(np.float32))
            loss += generator.masked_loss(context, TOKENS, masking).item()
    irreducible, divergence = entropy_and_divergence(network, law)
    assert divergence > 0.1
    assert loss == pytest.approx(irreducible + divergence, rel=1e-5)


def test_the_loss_that_is_trained_on_estimates_that_sum(network):
    (generator, context), rng = network, np.random.default_rng(0)
    rows = rng.choice(8, 100_000, p=Q.ravel())
    loss = generator.loss(context[rows], TOKENS[rows], rng).item()
    assert loss == pytest.approx(sum(entropy_and_divergence(network, Q)), rel=0.01)


def test_the_floor_of_equation_4_is_the_divergence_between_the_periods():
    assert d_drift(P, Q) == pytest.approx(kl(Q, P))


def test_theorem_3_gives_the_slope_of_every_conditional():
    for order, k in product(ORDERS, SLOTS):
        p, q = (conditional(law, [order[k]], order[:k]).take(1, order[k]) for law in (P, Q))
        paths = ((1 - alpha) / 2 + alpha * p for alpha in (1 + 1e-7, 1 - 1e-7))
        after, before = (rel_entr(q, m) + rel_entr(1 - q, 1 - m) for m in paths)
        np.testing.assert_allclose(sharpening_cost(p, q), (after - before) / 2e-7, rtol=1e-4, atol=1e-7)
        np.testing.assert_array_equal(after > before, np.sign(q - p) == np.sign(0.5 - p))


def test_theorem_3_diverges_on_rare_slots_and_gives_the_papers_examples():
    assert sharpening_cost(1e-9, 0.3) == pytest.approx(0.3 / 2e-9)
    np.testing.assert_allclose(sharpening_cost([0.0014, 0.042], [0.185, 0.605]), [65.6, 6.4], rtol=0.005)


def test_the_free_sampler_draws_the_enumerated_law():
    def perfect(rows, revealed, slots):
        weights = (revealed @ np.where(TOKENS, 1, -1).T == np.abs(revealed).sum(1)[:, None]) * P.ravel()
        return np.log((weights @ TOKENS + 1e-30) / (weights @ ~TOKENS + 1e-30))[:, slots]

    (sample,) = sample_free([Aim(perfect)], Layout(2), 50_000, 2, np.random.default_rng(0))
    counts = np.bincount(sample.tokens @ [4, 2, 1])
    law = np.mean([generated(P, blocks) for blocks in schedules(2)], axis=0)
    assert chisquare(counts, 50_000 * law.ravel()).pvalue > 0.01
    assert chisquare(counts, 50_000 * P.ravel()).pvalue < 1e-6


def test_theorem_4_holds_as_an_identity_with_the_schedules_own_drift_term():
    for blocks in schedules(3):
        assert kl(Q, generated(P, blocks)) == pytest.approx(drift(P, Q, blocks) + dependence(Q, blocks))


def test_theorem_4s_dependence_term_falls_to_zero_as_blocks_are_split():
    for a, b, c in ORDERS:
        for middle in ([(a,), (b, c)], [(a, b), (c,)]):
            assert dependence(Q, [SLOTS]) > dependence(Q, middle) > 0
        assert dependence(Q, [(a,), (b,), (c,)]) == pytest.approx(0)
        assert kl(Q, generated(P, [(a,), (b,), (c,)])) == pytest.approx(d_drift(P, Q))


def test_theorem_4s_lower_bound_is_false():
    """One step forgets the source's correlation, and so draws the target exactly."""
    source, target = np.array([[0.45, 0.05], [0.05, 0.45]]), np.full((2, 2), 0.25)
    np.testing.assert_allclose(generated(source, [(0, 1)]), target)
    assert d_drift(source, target) == pytest.approx(np.log(5 / 3))


def test_theorem_4s_upper_bound_is_false_with_the_divergence_either_way_round():
    """Two slots that nearly always agree drift once, but one step pays for each of them."""
    source, target = np.array([[0.88, 0.01], [0.01, 0.10]]), np.array([[0.10, 0.01], [0.01, 0.88]])
    drawn, upper = generated(source, [(0, 1)]), d_drift(source, target) + dependence(target, [(0, 1)])
    assert upper == pytest.approx(1.95, abs=0.005)
    assert (kl(drawn, target), kl(target, drawn)) == pytest.approx((2.03, 3.52), abs=0.005)


def test_corollary_5_is_false_since_more_steps_can_improve_the_marginals():
    """With no drift at all: slot 2 is seldom on unless the others disagree, which they seldom do."""
    law = np.full((2, 2, 2), 0.01)
    law[0, 0, 0] = law[1, 1, 0] = 0.47
    errors = [
        abs(marginal(generated(law, blocks) - law, [2])).max()
        for blocks in ([(0, 1), (2,)], [(0,), (1,), (2,)])
    ]
    assert errors == pytest.approx([0.22, 0], abs=0.005)
