from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit

from driftsim.models.generator.aiming import aimed, systematic
from driftsim.models.generator.examples import Examples
from driftsim.models.generator.masking import any_order
from driftsim.models.generator.network import MaskedGenerator
from driftsim.models.generator.sampler import WindowSampler
from driftsim.models.generator.settings import GeneratorTraining, SamplerSettings
from driftsim.models.generator.training import train_generator
from driftsim.streams.tokens.context import NEEDS_EVENTS, PLACE_INPUTS, Context
from driftsim.streams.tokens.layout import Layout


def context(size, layout, seed=0):
    rng = np.random.default_rng(seed)
    return Context(
        rng.integers(4, size=(size, layout.slots), dtype=np.uint16), 2, np.zeros((size, 1), np.float32)
    )


def any_order_sum(slot_losses, slots):
    """The right side of Lemma 1: the autoregressive loss, averaged over every order."""
    orders = np.array(list(permutations(range(slots))))
    shown = np.array([np.isin(np.arange(slots), order[:k]) for order in orders for k in range(slots)])
    return slot_losses(shown)[np.arange(len(shown)), orders.ravel()].sum() / len(orders)


def test_the_loss_is_the_any_order_sum_at_four_slots():
    table = np.random.default_rng(0).exponential(size=(16, 4)) * np.arange(1, 17)[:, None]

    def slot_losses(shown):
        return table[shown @ [1, 2, 4, 8]]

    masking = any_order(200_000, 4, np.random.default_rng(1))
    loss = (masking.weights * slot_losses(masking.shown)).sum(1).mean()
    assert loss == pytest.approx(any_order_sum(slot_losses, 4), rel=0.005)


def test_the_networks_loss_is_the_any_order_sum_of_its_own_logits():
    generator, token = MaskedGenerator(3, 2, 1, 8), np.array([1, 1, 0, 1, 0, 0], bool)
    generator.out.weight.data *= 30
    generator.reveal.weight.data *= 10
    one = context(1, Layout(3))

    def slot_losses(shown):
        revealed = (np.where(token, 1, -1) * shown).astype(np.int8)
        logits = generator.logits(generator.encode(one[np.zeros(len(shown), int)]), revealed)
        return np.logaddexp(0, np.where(token, -logits, logits))

    rows = np.zeros(50_000, int)
    loss = generator.loss(one[rows], token[None][rows], np.random.default_rng(0)).item()
    assert loss == pytest.approx(any_order_sum(slot_losses, 6), rel=0.02)


@given(st.lists(st.floats(-16, 16), min_size=1, max_size=30), st.floats(0.01, 0.99))
def test_aiming_finds_the_shift_that_a_root_finder_does(logits, share):
    logits, count = np.array(logits), share * len(logits)
    shift = brentq(lambda shift: expit(logits + shift).sum() - count, -40, 40)
    found = aimed(logits, np.zeros(len(logits), int), np.array([count]))
    assert np.allclose(found, expit(logits + shift), atol=2e-3)


def test_systematic_draws_keep_each_probability_and_the_count():
    probabilities, draws = np.array([0.1, 0.9, 0.35, 0.0, 1.0, 0.25]), 4000
    offsets = np.random.default_rng(0).random(draws)
    on = systematic(np.tile(probabilities, draws), np.repeat(np.arange(draws), 6), offsets).reshape(draws, 6)
    assert np.allclose(on.mean(0), probabilities, atol=0.03)
    assert set(on.sum(1)) == {2, 3}


@given(st.integers(2, 6), st.integers(1, 40), st.integers(1, 30), st.integers(0, 99))
def test_any_target_gives_valid_tokens_whatever_is_drawn_beside_it(nodes, size, steps, seed):
    layout, generator = Layout(nodes), MaskedGenerator(nodes, 2, 1, 8, seed)
    targets = np.random.default_rng(seed).choice([0, 1, 0.02, 0.4, 0.8], (3, layout.slots))
    requests = [(generator, None), *((generator, target) for target in targets)]
    sampler = WindowSampler(context(size, layout), layout, SamplerSettings(sampling_steps=steps), seed, 0)
    for request, sample in zip(requests, sampler.draw(requests), strict=True):
        assert layout.valid(sample.tokens).all()
        assert (sampler.draw([request])[0].tokens == sample.tokens).all()


def test_the_ordered_sampler_meets_a_feasible_target_and_the_fixed_shift_only_nears_it():
    layout, generator = Layout(3), MaskedGenerator(3, 2, 1, 8)
    generator.encoder.own.data += 3 * torch.randn(2, 6, generator=torch.Generator().manual_seed(0))
    target = np.array([0.9, 0.8, 0.7, 0.8, 0.7, 0.1])

    def gap(kind, aim):
        sampler = WindowSampler(context(500, layout), layout, SamplerSettings(sampler=kind), 0, 0)
        return np.abs(sampler.draw([(generator, aim)])[0].tokens.mean(0) - target).mean()

    assert gap("ordered", target) < 1 / 500 < gap("free", target) < gap("free", None) / 2


def test_training_learns_that_a_token_repeats_its_history():
    layout, rng = Layout(2), np.random.default_rng(0)
    tokens = np.repeat(rng.random((600, 1)) < 0.3, 3, axis=1)
    examples = Examples(Context(tokens.astype(np.uint16), 2, np.zeros((600, 1), np.float32)), tokens)
    generator = train_generator(examples[:400], examples[400:500], GeneratorTraining(steps=200, hidden=16), 0)
    (sample,) = WindowSampler(examples[500:].context, layout, SamplerSettings(), 0, 0).draw(
        [(generator, None)]
    )
    assert (sample.tokens == tokens[500:]).mean() > 0.97

    generator.entropy_floor = 0.1
    logits = generator.logits(generator.encode(examples.context), np.zeros((600, 3), np.int8))
    assert (expit(logits).min(), expit(logits).max()) == pytest.approx((0.1, 0.9), abs=0.02)


@pytest.mark.parametrize("kind", ["ordered", "free"])
def test_a_target_for_each_centre_is_met_centre_by_centre(kind):
    layout, generator = Layout(3), MaskedGenerator(3, 2, 1, 8)
    generator.encoder.own.data += 3 * torch.randn(2, 6, generator=torch.Generator().manual_seed(0))
    kinds = np.array([[0.9, 0.8, 0.3, 0.8, 0.3, 0.2], [0.3, 0.1, 0.2, 0.1, 0.2, 0.0], [1, 0, 1, 0, 1, 0]])
    sampler = WindowSampler(context(6000, layout), layout, SamplerSettings(sampler=kind), 0, 0)
    kind_of = np.random.default_rng(0).integers(3, size=6000)
    target = kinds[kind_of]
    (sample,) = sampler.draw([(generator, target)])
    assert np.allclose([sample.tokens[kind_of == k].mean(0) for k in range(3)], kinds, atol=0.035)
    assert (sample.tokens[kind_of == 2] == kinds[2]).all()
    again, rows = sampler.again()
    assert (again.draw([(generator, target)])[0].tokens[kind_of[rows] == 2] == kinds[2]).all()


def with_places(count, events):
    """Centres with the same bits. A token is full just where the pair's last event was late."""
    late = np.random.default_rng(0).random(count) < 0.3
    places = np.zeros((count, 2, len(PLACE_INPUTS)), np.float32)
    places[:, 0, -1], places[:, 1, PLACE_INPUTS.index("pair: late events")] = events, events * late
    ties, features = np.zeros((count, 0), np.uint16), np.zeros((count, 1), np.float32)
    return Examples(
        Context(np.ones((count, 3), np.uint16), 2, features, places, ties), late[:, None].repeat(3, 1)
    )


def first_chances(generator, context):
    return expit(generator.logits(generator.encode(context), np.zeros((len(context), 3), np.int8))[:, 0])


def test_the_generator_learns_from_events_and_falls_back_on_the_plain_rate_without_them():
    examples = with_places(1200, events=True)
    generator = train_generator(examples[:900], examples[900:], GeneratorTraining(steps=200, hidden=16), 0)
    assert np.abs(first_chances(generator, examples.context) - examples.tokens[:, 0]).max() < 0.15
    bare = replace(examples.context, places=examples.context.places * ~NEEDS_EVENTS)
    assert first_chances(generator, bare) == pytest.approx(0.3, abs=0.12)


def test_a_generator_trained_on_bare_edges_ignores_events_that_come_later():
    bare, rich = with_places(200, events=False), with_places(200, events=True)
    trained = train_generator(bare, bare, GeneratorTraining(steps=20, hidden=8), 0)
    stored = MaskedGenerator.from_arrays(trained.to_arrays())
    assert np.allclose(first_chances(stored, rich.context), first_chances(trained, bare.context))
