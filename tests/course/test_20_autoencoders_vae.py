"""The reference of 20-autoencoders-vae against independent oracles, and its handout's results."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import linalg, special, stats
from sklearn.decomposition import PCA
from torch import distributions as laws
from torch import nn

from benchmarks.published.a20_autoencoders_vae import digits_vae, helix_error, linear_excess
from solutions import autoencoders as ae
from solutions import vae


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def sample_normal(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def sample_images(*shape):
    return (sample_normal(*shape) > 0).double()


def assert_same(actual, expected, **tolerances):
    assert_allclose(*(torch.as_tensor(x).detach() for x in (actual, expected)), **tolerances)


def assert_directional_derivative(model, compute_value):
    """Autograd against a central difference along a random direction in the weights."""
    parameters = list(model.parameters())
    start = nn.utils.parameters_to_vector(parameters).detach()
    gradient = torch.cat(
        [g.flatten() for g in torch.autograd.grad(compute_value().sum(), parameters)]
    )
    direction, ends = torch.randn_like(start), []
    for step in (1e-6, -1e-6):
        nn.utils.vector_to_parameters(start + step * direction, parameters)
        ends.append(compute_value().sum().item())
    assert (ends[0] - ends[1]) / 2e-6 == pytest.approx(float(gradient @ direction), rel=1e-6)


@pytest.mark.parametrize("k", [1, 3, 5])
def test_error_floor_matches_pca(k):
    X = sample_normal(20, 5) + 3
    pca = PCA(k).fit(X.numpy())
    reconstructed = pca.inverse_transform(pca.transform(X.numpy()))
    error = np.linalg.norm(X.numpy() - reconstructed) ** 2 / 20
    assert ae.linear_floor(X, k) == pytest.approx(error)
    assert ae.reconstruction_error(X, torch.tensor(reconstructed)).item() == pytest.approx(error)


def test_first_adam_step_moves_each_weight_by_the_learning_rate():
    model, X = nn.Linear(3, 1, bias=False), torch.tensor([[1.0, -2, 3], [2, -1, -9]])
    before = model.weight.detach().clone()
    ae.minimise(
        model, lambda rows: model(rows).sum(), X, steps=1, batch_size=5, rate=0.1, device="cpu"
    )
    assert_same(model.weight - before, [[-0.1, 0.1, 0.1]], atol=1e-6)


def test_linear_autoencoder_finds_the_principal_subspace_and_the_floor():
    X = torch.randn(200, 4) * torch.tensor([0.3, 2, 0.5, 1.5]) + 1
    _, decoder = ae.train_linear(X, 2, steps=300, batch_size=200, rate=0.05, device="cpu")
    angles = linalg.subspace_angles(decoder.weight.detach(), PCA(2).fit(X.numpy()).components_.T)
    assert angles.max() < 0.01
    assert linear_excess(400) == pytest.approx(1, abs=1e-3)


def test_autoencoder_and_its_losses_match_closed_forms():
    model, X, noise = ae.Autoencoder([3, 5, 2]).double(), sample_normal(7, 3), sample_normal(7, 3)
    W, b, V, c, P, p, Q, q = (parameter.detach().numpy() for parameter in model.parameters())

    def encode(X):
        return np.tanh(X.numpy() @ W.T + b) @ V.T + c

    def compute_error(inputs):
        return np.sum((np.tanh(encode(inputs) @ P.T + p) @ Q.T + q - X.numpy()) ** 2) / 7

    jacobians = np.einsum("kh,nh,hd->nkd", V, np.cosh(X.numpy() @ W.T + b) ** -2, W)
    assert_same(ae.sparse_loss(model, X, 0.3), compute_error(X) + 0.3 * np.abs(encode(X)).sum() / 7)
    assert_same(ae.denoising_loss(model, X, noise), compute_error(X + noise))
    assert_same(
        ae.contractive_loss(model, X, 0.3), compute_error(X) + 0.3 * np.sum(jacobians**2) / 7
    )
    assert_directional_derivative(model, lambda: ae.sparse_loss(model, X, 0.3))
    assert_directional_derivative(model, lambda: ae.denoising_loss(model, X, noise))
    assert_directional_derivative(model, lambda: ae.contractive_loss(model, X, 0.3))


def test_network_beats_pca_on_the_helix():
    assert ae.linear_floor(ae.helix(800, 0.03, 0), 1) == pytest.approx(0.79, abs=0.03)
    assert helix_error(0, 1000) < 0.5


def test_likelihood_kl_and_elbo_match_torch_distributions():
    model, X, noise = vae.VAE(5, 6, 3).double(), sample_images(4, 5), sample_normal(4, 3)
    mu, log_var = model.encode(X)
    q = laws.Normal(mu, log_var.exp().sqrt())
    kl = laws.kl_divergence(q, laws.Normal(0, 1)).sum(-1)
    assert_same(vae.gaussian_kl(mu, log_var), kl)
    logits = 500 * sample_normal(2, 4, 5)
    expected = laws.Bernoulli(logits=logits).log_prob(X).sum(-1)
    assert_same(vae.bernoulli_log_likelihood(logits, X), expected, atol=1e-9)
    fit = laws.Bernoulli(logits=model.decode(q.loc + q.scale * noise)).log_prob(X).sum(-1)
    assert_same(vae.elbo(model, X, noise), fit - kl)
    assert_directional_derivative(model, lambda: vae.elbo(model, X, noise))
    assert_directional_derivative(
        model, lambda: vae.importance_bound(model, X, torch.stack([noise, -noise]))
    )


def test_bounds_equal_the_linear_gaussian_evidence_when_q_is_the_posterior(monkeypatch):
    W, X = torch.linalg.qr(sample_normal(5, 2))[0] * torch.tensor([2.0, 0.5]), sample_normal(3, 5)
    variance = 1 / (1 + W.square().sum(0))

    class Linear:
        def encode(self, X):
            return X @ W * variance, variance.log().expand(3, 2)

        def decode(self, Z):
            return Z @ W.T

    monkeypatch.setattr(
        vae, "bernoulli_log_likelihood", lambda mean, X: laws.Normal(mean, 1.0).log_prob(X).sum(-1)
    )
    evidence = stats.multivariate_normal(cov=(W @ W.T).numpy() + np.eye(5)).logpdf(X)
    assert_same(vae.importance_bound(Linear(), X, sample_normal(4, 3, 2)), evidence)
    # The log-likelihood is quadratic in the noise, so two opposite draws give its exact mean.
    halves = [vae.elbo(Linear(), X, sign * torch.ones(3, 2)) for sign in (1, -1)]
    assert_same(sum(halves) / 2, evidence)


def integrate_evidence(model, X):
    nodes, weights = map(torch.tensor, special.roots_hermitenorm(40))
    probabilities = model.decode(torch.cartesian_prod(nodes, nodes).to(X.dtype)).sigmoid()[:, None]
    prior = torch.outer(weights, weights).flatten() / (2 * np.pi)
    return (
        prior @ torch.where(X == 1, probabilities, 1 - probabilities).prod(-1).double()
    ).detach()


def make_high_gain_vae(pixels):
    model = vae.VAE(pixels, 6, 2)
    model.generator[-1].weight.data *= 5
    return model


def test_importance_bound_converges_to_the_evidence():
    model, X = make_high_gain_vae(7).double(), sample_images(3, 7)
    evidence, noise = integrate_evidence(model, X).log(), sample_normal(20000, 3, 2)
    one, ten = (
        vae.importance_bound(model, X.repeat(20000 // K, 1), noise.reshape(K, -1, 2)).mean()
        for K in (1, 10)
    )
    assert one < ten < evidence.mean()
    assert_same(vae.importance_bound(model, X, noise), evidence, atol=0.05)


def test_generated_images_follow_the_evidence():
    model, all_images = make_high_gain_vae(3), torch.cartesian_prod(*[torch.arange(2.0)] * 3)
    counts = (vae.generate(model, 20000)[:, None] == all_images).all(-1).double().mean(0)
    assert_same(counts, integrate_evidence(model, all_images), atol=0.015)


@pytest.mark.parametrize("make_model", [lambda: vae.VAE(16, 6, 2), lambda: vae.ConvVAE(4, 2, 2)])
def test_interpolation_and_inpainting(make_model):
    model, X, observed_mask = (
        make_model().double(),
        sample_images(2, 16),
        sample_images(2, 16).bool(),
    )
    means = model.encode(X)[0].detach().numpy()
    expected = special.expit(model.decode(torch.tensor(np.linspace(*means, 5))).detach().numpy())
    assert_same(vae.interpolate(model, *X, 5), expected)
    filled = vae.inpaint(model, X.masked_fill(~observed_mask, np.nan), observed_mask, 30)
    assert_same(filled[observed_mask], X[observed_mask])
    assert_same(
        filled[~observed_mask], model.decode(model.encode(filled)[0]).sigmoid()[~observed_mask]
    )


def test_digits_vae_reaches_the_target_elbo_with_a_positive_gap():
    bound, _, gap = digits_vae(10, 800)
    assert -23 < bound < -18
    assert gap > 0.1
