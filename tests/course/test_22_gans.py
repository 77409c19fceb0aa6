"""22-gans against torch's cross-entropy, quadrature, matrix powers and scipy."""

import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import integrate, optimize, spatial, stats
from torch.nn.functional import binary_cross_entropy_with_logits

from benchmarks.published import a22_gans
from solutions import gans


def compute_bce(logits, label):
    return binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))


@pytest.mark.parametrize("scale", [1, 1000])
def test_losses_and_gradients(scale):
    rng = np.random.default_rng(0)
    real, fake = (torch.tensor(rng.normal(0, scale, n), requires_grad=True) for n in (7, 4))
    for actual, expected, inputs in [
        (
            gans.discriminator_loss(real, fake),
            compute_bce(real, 1) + compute_bce(fake, 0),
            [real, fake],
        ),
        (gans.saturating_loss(fake), -compute_bce(fake, 0), [fake]),
        (gans.non_saturating_loss(fake), compute_bce(fake, 1), [fake]),
    ]:
        torch.testing.assert_close(actual, expected)
        torch.testing.assert_close(
            *(torch.autograd.grad(loss, inputs) for loss in (actual, expected))
        )


def test_gradient_ratio():
    logit = torch.tensor([0.04], dtype=torch.float64).logit().requires_grad_()
    losses = gans.non_saturating_loss, gans.saturating_loss
    strong, weak = (torch.autograd.grad(loss(logit), logit)[0].item() for loss in losses)
    assert strong / weak == pytest.approx(24)


def test_optimal_discriminator_maximises_the_value():
    p, q = np.random.default_rng(1).dirichlet(np.full(4, 3), 2)
    optimum = optimize.minimize(
        lambda D: -gans.game_value(p, q, D), np.full(4, 0.5), bounds=[(0.01, 0.99)] * 4, tol=1e-13
    )
    assert_allclose(gans.optimal_discriminator(p, q), optimum.x, atol=1e-5)


def test_divergence_and_identity_with_zeros():
    p, q = np.array([0.5, 0.2, 0.3, 0, 0]), np.array([0, 0.6, 0.1, 0.3, 0])
    divergence = spatial.distance.jensenshannon(p, q) ** 2
    assert gans.js_divergence(p, q) == pytest.approx(divergence)
    value = gans.game_value(p, q, gans.optimal_discriminator(p, q))
    assert value == pytest.approx(2 * divergence - 2 * np.log(2))


def test_published_value_and_quadrature():
    def compute_integrand(x):
        logs = np.array([stats.norm.logpdf(x), stats.norm.logpdf(x, 1.5, 0.6)])
        return np.exp(logs) @ (logs - np.logaddexp(*logs))

    value = integrate.quad(compute_integrand, -10, 10)[0]
    assert_allclose(a22_gans.optimal_values(), value, atol=1e-8)
    assert round(value, 5) == -0.75196


def test_bilinear_game_against_matrix_powers():
    simultaneous, alternating = map(
        a22_gans.distances, [gans.simultaneous_step, gans.alternating_step]
    )
    for actual, matrix in [
        (simultaneous, [[1, -0.1], [0.1, 1]]),
        (alternating, [[1, -0.1], [0.1, 0.99]]),
    ]:
        assert actual[-1] == pytest.approx(
            np.linalg.norm(np.linalg.matrix_power(matrix, 1000).sum(axis=1))
        )
    assert_allclose(simultaneous, np.sqrt(2) * 1.01 ** (np.arange(1001) / 2))
    assert (round(simultaneous[-1], 2), round(alternating[-1], 3)) == (204.74, 1.399)


def test_bilinear_gradients_against_autograd():
    rng = np.random.default_rng(2)
    x, y, A = rng.normal(size=3), rng.normal(size=5), rng.normal(size=(3, 5))

    def compute_gradients(x, y):
        value = torch.func.grad(lambda x, y: x @ torch.tensor(A) @ y, argnums=(0, 1))
        return [gradient.numpy() for gradient in value(torch.tensor(x), torch.tensor(y))]

    new_x = x - 0.3 * compute_gradients(x, y)[0]
    for step, opponent_x in [(gans.simultaneous_step, x), (gans.alternating_step, new_x)]:
        assert_allclose(
            np.r_[step(x, y, A, 0.3)], np.r_[new_x, y + 0.3 * compute_gradients(opponent_x, y)[1]]
        )


def test_energy_distance_against_scipy():
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=40), rng.normal(1, 2, 25)
    direction = np.array([2, -1, 2]) / 3  # a line in space has the same distances
    for line in (np.ones(1), direction):
        actual = gans.energy_distance(np.outer(x, line), np.outer(y, line))
        assert actual == pytest.approx(stats.energy_distance(x, y) ** 2, abs=1e-7)


@pytest.mark.parametrize("radius", [1e-6, 0.3, 0.9])
def test_mode_coverage_against_a_tree(radius):
    centres = gans.grid_centres(3)
    samples = gans.mixture(centres[:6], 0.3, 20, np.random.default_rng(4))
    nearest = list(spatial.KDTree(centres).query(samples, distance_upper_bound=radius)[1])
    counts = [nearest.count(mode) for mode in range(9)]
    expected = sum(count >= 9 for count in counts), sum(counts) / 120
    assert gans.mode_coverage(samples, centres, radius, 0.07) == pytest.approx(expected)


@pytest.mark.parametrize("updated_player", [0, 1])
def test_training_step_updates_only_one_player(updated_player):
    torch.manual_seed(0)
    pair = [network.double() for network in gans.players(3, 2, 5)]
    real, noise = torch.randn(6, 2).double(), torch.randn(4, 3).double()
    G, D = old = copy.deepcopy(pair)
    loss = (
        compute_bce(D(real), 1) + compute_bce(D(G(noise)), 0)
        if updated_player
        else compute_bce(D(G(noise)), 1)
    )
    loss.backward(inputs=list(old[updated_player].parameters()))

    pair[1](pair[0](noise)).sum().backward()  # stale gradients in both players
    step, inputs = (
        (gans.discriminator_step, [real]) if updated_player else (gans.generator_step, [])
    )
    optimiser = torch.optim.SGD(pair[updated_player].parameters(), 0.1)
    assert step(*pair, optimiser, *inputs, noise) == pytest.approx(loss.item())
    for network, before in zip(pair, old, strict=True):
        for new, start in zip(network.parameters(), before.parameters(), strict=True):
            torch.testing.assert_close(new, start - (0 if start.grad is None else 0.1 * start.grad))


def test_training_covers_three_modes():
    centres = gans.ring_centres(3)
    runs = (a22_gans.fit(centres, 0.3, 300, 0.005, seed) for seed in range(4))
    assert any(gans.mode_coverage(run, centres, 1.0, 0.13)[0] == 3 for run in runs)
