"""The reference of 21-diffusion-flows against independent oracles, and its handout's results."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import make_moons
from torch import distributions as laws
from torch import nn

from benchmarks.published.a21_diffusion_flows import audited_flow, sampler_distances
from solutions import diffusion, flows

ALPHA_BAR = diffusion.linear_schedule(5, 0.1, 0.5)


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def sample_normal(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def assert_same(actual, expected, **tolerances):
    assert_allclose(*(torch.as_tensor(x).detach() for x in (actual, expected)), **tolerances)


def test_moons_match_sklearn():
    X = make_moons(2000)[0]
    actual, expected = (
        diffusion.moons(2000, 0, 0).double(),
        torch.tensor((X - X.mean(0)) / X.std(0)),
    )
    assert torch.cdist(actual[::10], expected).min(dim=1).values.max() < 0.01


def test_linear_schedule():
    assert_same(ALPHA_BAR, np.cumprod([1, 0.9, 0.8, 0.7, 0.6, 0.5]))
    assert diffusion.linear_schedule(200, 1e-4, 0.02)[-1] == pytest.approx(0.13, abs=0.005)


def test_closed_form_noising_matches_the_markov_chain():
    X0 = chain = torch.full((5000, 1), 3.0)
    for beta in (0.1, 0.2, 0.3):
        chain = (1 - beta) ** 0.5 * chain + beta**0.5 * sample_normal(5000, 1)
    jump = diffusion.diffuse(X0, torch.full((5000,), 3), ALPHA_BAR, sample_normal(5000, 1))
    assert stats.ks_2samp(chain[:, 0], jump[:, 0]).pvalue > 0.01


@pytest.mark.parametrize("t", [2, 5])
def test_posterior_matches_bayes_rule_by_quadrature(t):
    grid, before, beta = np.linspace(-8, 8, 4001), float(ALPHA_BAR[t - 1]), t / 10
    prior = stats.norm.pdf(grid, before**0.5 * 1.5, (1 - before) ** 0.5)
    weights = prior * stats.norm.pdf(-0.5, (1 - beta) ** 0.5 * grid, beta**0.5)
    mean, variance = diffusion.forward_posterior(
        torch.tensor([[-0.5]]), torch.tensor([[1.5]]), torch.tensor([t]), ALPHA_BAR
    )
    assert mean.item() == pytest.approx(np.average(grid, weights=weights))
    assert variance.item() == pytest.approx(np.cov(grid, aweights=weights, ddof=0))


def test_exact_denoiser_gives_the_score_of_the_noisy_mixture():
    centres, X, t = sample_normal(3, 2), sample_normal(5, 2).requires_grad_(), torch.arange(1, 6)
    signal_variance = ALPHA_BAR[t, None, None]
    components = laws.Normal(
        signal_variance.sqrt() * centres, (0.16 * signal_variance + 1 - signal_variance).sqrt()
    )
    components.log_prob(X[:, None]).sum(-1).logsumexp(1).sum().backward()
    noise = diffusion.exact_denoiser(centres, 0.4, ALPHA_BAR)(X, t)
    assert_same(diffusion.noise_to_score(t, ALPHA_BAR, noise), X.grad)
    tweedie = (X + (1 - signal_variance[:, 0]) * X.grad) / signal_variance[:, 0].sqrt()
    assert_same(diffusion.noise_to_clean(X, t, ALPHA_BAR, noise), tweedie)


def test_loss_on_gaussian_data_is_the_posterior_variance_of_the_noise():
    best = diffusion.exact_denoiser(torch.zeros(1, 3).double(), 1, ALPHA_BAR)
    X0, noise, t = sample_normal(20000, 3), sample_normal(20000, 3), torch.full((20000,), 2)
    assert diffusion.noise_loss(best, X0, t, ALPHA_BAR, noise) == pytest.approx(3 * 0.72, rel=0.02)

    def compute_loss(W):
        return diffusion.noise_loss(lambda X, t: X @ W, X0[:4], t[:4], ALPHA_BAR, noise[:4])

    assert torch.autograd.gradcheck(compute_loss, sample_normal(3, 3).requires_grad_())


def sample_two_clusters(final_beta):
    alpha_bar, start = diffusion.linear_schedule(200, 1e-4, final_beta), sample_normal(2000, 1)
    best = diffusion.exact_denoiser(torch.tensor([[0.0], [4.0]]).double(), 0.3, alpha_bar)
    ddim = diffusion.ddim_sample(best, start, alpha_bar, list(range(200, -1, -2)))
    return diffusion.ddpm_sample(best, start, alpha_bar)[:, 0], ddim[:, 0]


def test_samplers_recover_a_mixture_only_if_the_schedule_ends_near_zero():
    def compute_cdf(x):
        return (stats.norm.cdf(x, 0, 0.3) + stats.norm.cdf(x, 4, 0.3)) / 2

    for samples in sample_two_clusters(0.12):
        assert stats.kstest(samples, compute_cdf).statistic < 0.04
    ddpm, ddim = ((samples > 2).double().mean() for samples in sample_two_clusters(0.02))
    assert ddim < ddpm < 0.42


def test_trained_samplers_approximate_the_moons():
    ddpm, ddim, _ = sampler_distances(32, 400, 500, 1)
    assert max(ddpm, ddim) < 0.04


def test_couplings_and_the_density_match_autograd_jacobians():
    masks = torch.tensor([[1.0, 0, 0], [0, 1, 1], [0, 1, 0]])
    layers, Z = (
        [flows.Coupling(mask, nn.Linear(3, 6)).double() for mask in masks],
        sample_normal(4, 3),
    )

    def compute_log_dets(function):
        jacobians = torch.autograd.functional.jacobian(lambda Z: function(Z).sum(0), Z)
        return jacobians.transpose(0, 1).slogdet()[1]

    X, log_det = layers[0](Z)
    assert_same(log_det, compute_log_dets(lambda Z: layers[0](Z)[0]))
    assert_same(layers[0].inverse(X)[0], Z)
    assert_same(layers[0].inverse(X)[1], -log_det)
    base = torch.tensor(stats.norm.logpdf(Z).sum(1))
    expected = base - compute_log_dets(lambda Z: flows.flow_sample(layers, Z))
    assert_same(flows.flow_log_density(layers, flows.flow_sample(layers, Z)), expected)


def test_trained_flow_beats_a_gaussian_and_integrates_to_one():
    X, axis = diffusion.moons(1000, 0.06, 0), torch.linspace(-6, 6, 121)
    layers = flows.train_flow(X, 4, 32, steps=120, batch_size=128, rate=0.01, device="cpu")
    assert -2.3 < flows.flow_log_density(layers, diffusion.moons(1000, 0.06, 1)).mean() < -1.3
    density = flows.flow_log_density(layers, torch.cartesian_prod(axis, axis)).exp()
    assert density.sum().item() / 100 == pytest.approx(1, abs=0.01)


def test_trained_masks_break_the_normalisation():
    assert audited_flow(True, 8, 100, 100)[2] > 1.2


def test_saturated_layers_attain_the_density_bound():
    layers = []
    for index in range(6):
        network = flows.conditioner(2, 3)
        network[-1].bias.data[:2] = -50
        layers.append(flows.Coupling(torch.eye(2)[index % 2], network))
    assert flows.flow_log_density(layers, torch.zeros(1, 2)).item() == pytest.approx(
        4.162, abs=1e-3
    )
