import numpy as np
import pytest
import torch

from driftsim.models.lemd.encoder import Encoder, Neighbourhoods
from driftsim.models.lemd.environment import HORIZON, SIGNALS, Environment
from driftsim.models.lemd.gate import EvolvingGate
from driftsim.models.lemd.link_training import collect_samples, train_links
from driftsim.models.lemd.links import load_lemd
from driftsim.models.lemd.regularisers import correlation_loss, extrapolate, invariance_loss
from driftsim.models.lemd.settings import PARTS, LemdSettings
from driftsim.models.lemd.training import fit, share_out
from driftsim.models.links.memory import GraphMemory
from driftsim.streams.snapshots import Snapshot, SourcePeriod

SIZES = [1, 2, 5, 6, 4, 3]


def normal(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).standard_normal(shape, np.float32))


@pytest.fixture
def present():
    return torch.arange(6) < torch.tensor(SIZES)[:, None]


@pytest.fixture
def messages(present):
    return (normal(6, 6, 3) * torch.linspace(1, 1.5, 6)[:, None, None] + normal(6, 1, 3, seed=1)) * present[
        ..., None
    ]


def variants_of(messages, present, count, **options):
    drawn = extrapolate(messages, present[..., None].float(), count, np.random.default_rng(0), **options)
    return drawn, messages + drawn.shift + drawn.stretch * drawn.standard


def moments(messages):
    """Each node's mean and standard deviation, from (..., nodes, M, d)."""
    own = [np.asarray(messages)[..., node, :size, :] for node, size in enumerate(SIZES)]
    return np.stack([m.mean(-2) for m in own], -2), np.stack([m.std(-2) for m in own], -2)


def test_counterfactual_moments_scatter_round_the_factual_ones_at_the_scale_between_nodes(messages, present):
    (mean, deviation), (means, deviations) = (
        moments(messages),
        moments(variants_of(messages, present, 8000)[1]),
    )
    assert means.mean(0) == pytest.approx(mean, abs=0.06)
    assert means.std(0) == pytest.approx(np.tile(mean.std(0), (6, 1)), rel=0.04)
    # The floor cuts off the lower tail, so the upper quantiles show the centre and the scale.
    middle, upper = np.quantile(deviations[:, 1:], [0.5, 0.8413], axis=0)
    assert middle == pytest.approx(deviation[1:], abs=0.04)
    assert upper - middle == pytest.approx(np.tile(deviation.std(0), (5, 1)), rel=0.08)


def test_a_counterfactual_keeps_the_order_of_a_nodes_messages(messages, present):
    _, variants = variants_of(messages, present, 50)
    assert (variants[:, 3].argsort(dim=1) == messages[3].argsort(dim=0)).all()


def test_a_lone_message_is_shifted_and_not_scaled(messages, present):
    messages.requires_grad_()
    drawn, variants = variants_of(messages, present, 4)
    assert not drawn.stretch[:, 0].any() and drawn.shift[:, 0].all()
    variants.sum().backward()
    assert messages.grad.isfinite().all()


def test_without_extrapolation_every_counterfactual_mean_was_observed(messages, present):
    means = moments(variants_of(messages, present, 20, beyond=False)[1])[0]
    distances = np.abs(means[:, :, None] - moments(messages)[0]).max(axis=-1)
    assert distances.min(axis=-1).max() < 1e-5


def test_invariance_loss_and_its_gradient_equal_the_version_with_k_copies(messages, present):
    messages.requires_grad_()
    gate = normal(6, 6, 3, seed=2).sigmoid().requires_grad_()
    drawn, variants = variants_of(messages, present, 4)
    naive = (gate * torch.cat([messages[None], variants])).var(dim=0, correction=0)[present].sum(dim=1).mean()
    fast = invariance_loss(gate, drawn, present[..., None].float())
    torch.testing.assert_close(fast, naive)
    gradients = [torch.autograd.grad(loss, (messages, gate), retain_graph=True) for loss in (fast, naive)]
    torch.testing.assert_close(*gradients)


def test_correlation_loss_is_the_mean_squared_pearson_correlation():
    causal = normal(50, 3) + 5
    spurious = causal * 0.5 + normal(50, 3, seed=1)
    expected = np.square(np.corrcoef(causal.T, spurious.T)[:3, 3:]).mean()
    assert float(correlation_loss(causal, spurious)) == pytest.approx(expected, rel=1e-4)


def test_causal_and_spurious_parts_add_up_to_the_message_and_padding_is_ignored(present):
    encoder = Encoder(2, 4, LemdSettings(), np.random.default_rng(0))
    contacts, rest = normal(6, 6, 4), (present, torch.zeros(6, dtype=int), normal(1, HORIZON, SIGNALS))
    batch = Neighbourhoods(normal(6, 2), contacts, *rest)
    encoder.standardise(batch)
    encoding = encoder(batch)
    torch.testing.assert_close(encoding.causal + encoding.spurious, encoding.messages)
    assert encoding.causal[present].all() and encoding.spurious[present].all()
    other = encoder(Neighbourhoods(batch.nodes, contacts + ~present[..., None], *rest))
    torch.testing.assert_close(other.embeddings, encoding.embeddings)


def test_the_unrolled_state_equals_the_recurrence_run_from_the_first_window():
    gate, signals = EvolvingGate(4, True, np.random.default_rng(0)), normal(200, SIGNALS)
    state = 0
    for rate, candidate in (gate.cell(row).chunk(2) for row in signals):
        update = 1 - 0.75 * rate.sigmoid()
        state = (1 - update) * state + update * candidate.tanh()
    torch.testing.assert_close(gate.state(signals.flip(0)[None, :HORIZON])[0], state, atol=1e-3, rtol=0)


def random_snapshot(index, rng, nodes=30, edges=40):
    ends = (nodes * rng.random((edges, 2)) ** 2).astype(int).astype(str)
    return Snapshot.from_pairs(index, index, index + 1, map(tuple, ends.tolist()))


@pytest.fixture(scope="module")
def source():
    rng = np.random.default_rng(0)
    return [random_snapshot(index, rng) for index in range(16)]


@pytest.fixture(scope="module")
def samples(source):
    return collect_samples(
        source, SourcePeriod(11, 14, 16), LemdSettings(), bipartite=False, seed=0, device="cpu"
    )


@pytest.fixture(scope="module")
def weights(samples):
    return train_links(samples, LemdSettings(lemd_steps=150), seed=0, progress=False)


@torch.no_grad()
def test_the_trained_gate_keeps_moving_and_neither_collapses_nor_blows_up_over_2000_windows(source, weights):
    lemd, rng = load_lemd(weights, LemdSettings(), GraphMemory()), np.random.default_rng(1)
    network, inputs, gates, environments = lemd.network, lemd.inputs, [], []
    for index in range(2000):
        # The graph grows, and its activity swings a hundredfold.
        edges = int(20 * 10 ** np.sin(index / 40)) + 2
        inputs.observe(random_snapshot(index, rng, nodes=30 + index // 10, edges=edges))
        if index % 20 == 19:
            batch = inputs.describe(np.arange(20).reshape(-1, 2))
            scores, encoding = network(batch)
            assert scores.abs().max() < 50
            gates.append(encoding.gate[encoding.present])
            environments.append(batch.neighbourhoods.environments)
    assert all(0.2 < gate.mean() < 0.8 and gate.std() > 1e-3 for gate in gates)
    states = network.encoder.gate.state(torch.cat(environments))
    assert states.abs().max() < 1 and states[-20:].std(dim=0).max() > 0.01


def test_the_gate_ignores_the_stream_only_without_evolution():
    quiet, busy = Environment(), Environment()
    quiet.observe(10, 10, 0, 0)
    busy.observe(500, 100, 60, 400)
    environments = torch.from_numpy(np.stack([quiet.recent, busy.recent]))
    for evolves in (True, False):
        gate = EvolvingGate(4, evolves, np.random.default_rng(0))
        # One call each: on some processors, a row's place in a batch changes its rounding.
        first, second = (gate(normal(1, 3, 4), environments, torch.tensor([window])) for window in (0, 1))
        assert torch.equal(first, second) != evolves


def test_each_ablation_and_head_trains_a_different_model(samples):
    options = [
        {},
        *({"lemd_without": (part,)} for part in PARTS),
        {"lemd_head": "dot"},
        {"lemd_head": "history"},
    ]
    trained = [train_links(samples, LemdSettings(lemd_steps=6, **o), seed=0, progress=False) for o in options]
    assert len({weights["network/encoder.gate.base"].tobytes() for weights in trained}) == len(options)


def test_training_stops_when_the_stopping_part_gets_worse_and_returns_to_its_best_weights():
    network, steps = torch.nn.ParameterList([torch.zeros(())]), []

    def batch_loss(refit):
        steps.append(refit)
        return (network[0] - (0.3 if refit else 5)) ** 2

    fit(network, batch_loss, lambda: float((network[0] - 0.3) ** 2), 30_000, progress=False)
    assert len(steps) < 1000 and steps[-1] and not steps[0]
    assert network[0].item() == pytest.approx(0.3, abs=0.2)


def test_small_windows_keep_all_their_samples_and_large_ones_share_the_rest():
    assert share_out([5, 1000, 15, 400], budget=220) == 100
    assert share_out([5, 15], budget=220) == 15
