"""These travel in the handout, so students can read them."""

import functools
import itertools

import numpy as np
import pytest
import torch
from torch import nn

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_learns,
    assert_module_gradient,
    assert_unchanged,
    check,
    run_inside,
    with_weights,
)


def tensors(seed, *shapes):
    """Fixed float64 tensors of short numbers, none of them zero."""
    rng = np.random.default_rng(seed)
    return [torch.tensor(rng.choice([-0.1, 0.1], s) * rng.integers(1, 13, s)) for s in shapes]


def layer_shapes(*networks):
    pairs = [pair for sizes in networks for pair in itertools.pairwise(sizes)]
    return [shape for n_in, n_out in pairs for shape in [(n_out, n_in), (n_out,)]]


def images(seed, *shape):
    return (tensors(seed, shape)[0] > 0).double()


def model_with(_beside, weights):
    """An autoencoder or a VAE with these eight weights, made where the first argument lives."""

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.weights = nn.ParameterList([weight.clone() for weight in weights])
            self.latents = weights[4].shape[1]

        def half_of(self, X, start):
            W, b, V, c = (self.weights[at] for at in range(start, start + 4))
            return nn.functional.linear(nn.functional.linear(X, W, b).tanh(), V, c)

        def encode(self, X):
            out, k = self.half_of(X, 0), self.latents
            return out if out.shape[-1] == k else (out[..., :k], out[..., k:])

        def decode(self, Z):
            return self.half_of(Z, 4)

        def forward(self, X):
            return self.half_of(self.half_of(X, 0), 4)

    return Model()


def differentiate(function, arguments, count):
    """Gradients of an uneven sum of the result: for a model, or for the first `count` tensors."""
    if count:
        leaves = [tensor.requires_grad_() for tensor in arguments[:count]]
    else:
        leaves = list(arguments[0].parameters())
    result = function(*arguments)
    assert getattr(result, "requires_grad", False), "No gradient can flow back from the result."
    upstream = torch.arange(1, result.numel() + 1).reshape(result.shape).cos()
    found = torch.autograd.grad((upstream * result).sum(), leaves, allow_unused=True)
    return [0 * x.detach() if g is None else g for x, g in zip(leaves, found, strict=True)]


def assert_formula(student, reference, name, *arguments, count):
    """A function of tensors has the right value, and gradients for the first `count` of them."""
    mine, right = getattr(student, name), getattr(reference, name)
    assert_close(assert_unchanged(mine, *arguments), right(*arguments))
    got, expected = (run_inside(differentiate, f, arguments, count) for f in (mine, right))
    assert_close(got, expected, name="the gradients")


def assert_with_model(student, reference, name, weights, *arguments, gradients=True):
    """A function of a model has the right value, and gradients for the model's parameters."""
    mine, right = getattr(student, name), getattr(reference, name)
    my_call, right_call = ((run_inside(model_with, f, weights), *arguments) for f in (mine, right))
    assert_close(assert_unchanged(mine, *my_call), right(*right_call))
    if gradients:
        got = run_inside(differentiate, mine, my_call, 0)
        expected = run_inside(differentiate, right, right_call, 0)
        assert_close(got, expected, name="the gradients for the model's parameters")


def parameters_of(*modules):
    assert all(isinstance(m, nn.Module) for m in modules), "Return torch modules."
    return [p.detach().cpu().double() for module in modules for p in module.parameters()]


def with_settings(train, steps, batch_size, rate):
    return functools.partial(train, steps=steps, batch_size=batch_size, rate=rate)


def trained_weights(modules, shapes):
    """The checks score the weights that training gave, in a network of their own."""
    weights = run_inside(parameters_of, *modules)
    found = [tuple(weight.shape) for weight in weights]
    assert found == shapes, f"The parameters should have shapes {shapes}, not {found}."
    return weights


# The linear autoencoder


@check("floor")
def test_error(student, reference):
    """Rows at distances 5, 0 and 1 from their reconstructions have an error of 26 / 3."""
    X = torch.tensor([[3.0, 4], [1, 1], [0, 2]], dtype=torch.float64)
    X_hat = torch.tensor([[0.0, 0], [1, 1], [0, 1]], dtype=torch.float64)
    assert_formula(student, reference, "reconstruction_error", X, X_hat, count=2)


@check("floor")
@pytest.mark.parametrize(("k", "floor"), [(1, 0.5), (0, 5.0), (2, 0.0)])
def test_floor(student, k, floor):
    """A cross with variances 4.5 and 0.5 has the right floors."""
    X = torch.tensor([[4.0, 2], [-2, 2], [1, 3], [1, 1]], dtype=torch.float64)
    assert_close(assert_unchanged(student.linear_floor, X, k), floor, atol=1e-9)


def watch(minimise, X, weight, steps, batch_size, rate):
    """Fit one layer; return its weight, and the first column of each batch."""
    model, batches = nn.Linear(*weight.shape[::-1], bias=False), []
    model.weight.data = weight

    def loss(batch):
        batches.append(sorted(batch[:, 0].tolist()))
        return (model(batch) - 1).square().mean()

    minimise(model, loss, X, steps=steps, batch_size=batch_size, rate=rate, device="cpu")
    return model.weight.detach(), batches


def assert_steps(student, reference, seed, *settings):
    arguments = *tensors(seed, (5, 3), (2, 3)), *settings
    got, expected = (run_inside(watch, o.minimise, *arguments)[0] for o in (student, reference))
    assert_close(got, expected, name="the trained weights")


def assert_batches(student, rows, batch_size):
    X, weight = torch.arange(float(rows))[:, None], torch.ones(1, 1)
    batches = run_inside(watch, student.minimise, X, weight, 40, batch_size, 0.01)[1]
    assert len(batches) == 40, f"40 steps should call `loss` 40 times, not {len(batches)}."
    for batch in batches:
        assert len(batch) == len(set(batch)) == batch_size, (
            f"A batch should have {batch_size} different rows, but one has rows {batch}."
        )
    assert len(set(itertools.chain(*batches))) == rows, "Some rows were never used."
    assert len(set(map(tuple, batches))) > 10, "The same few batches come again and again."


@check("minimise")
def test_steps(student, reference):
    """Three steps on all the rows end at the right weights."""
    assert_steps(student, reference, 0, 3, 5, 0.1)


@check("minimise", hint="`torch.randperm` puts the rows in a random order, with no repeats.")
def test_batches(student):
    """Each step has a new random batch of different rows."""
    assert_batches(student, 12, 6)


LINEAR = "Train both layers, with biases and no activation, on the data as they are."


def assert_linear(student, rng, d, k, device):
    axes = torch.tensor(np.linalg.qr(rng.normal(size=(d, d)))[0])
    spreads = torch.cat([torch.linspace(2, 1.5, k), torch.full((d - k,), 0.4)])
    scores = torch.tensor(rng.normal(size=(800, d))) * spreads
    X = scores @ axes + axes[-1]
    best = float(scores[300:, k:].square().sum())

    def predict(pair, X):
        assert isinstance(pair, (tuple, list)), "Return the pair `(encoder, decoder)`."
        W, b, V, c = trained_weights(pair, layer_shapes([d, k, d]))
        return (X @ W.T + b) @ V.T + c

    def error_as_a_multiple_of_the_best(X_hat, X):
        return ((X - X_hat) ** 2).sum() / best

    assert_learns(
        run_inside(with_settings, student.train_linear, 200, 300, 0.05),
        *(X[:300].float(), k),
        device=device,
        held_out=(X[300:], X[300:]),
        predict=predict,
        metric=error_as_a_multiple_of_the_best,
        at_most=1.1,
        steps=200,
    )


@check("linear", hint=LINEAR)
def test_linear(student, device):
    """Finds the best plane in five dimensions, within 200 steps."""
    assert_linear(student, np.random.default_rng(1), 5, 2, device)


# Nonlinear autoencoders


def assert_autoencoder(student, reference, sizes, seed):
    X, Z, *weights = tensors(seed, (7, sizes[0]), (7, sizes[-1]), *layer_shapes(sizes, sizes[::-1]))
    model, right = (with_weights(o.Autoencoder(sizes), weights) for o in (student, reference))
    assert_close(model.encode(X), right.encode(X), name="the codes")
    assert_close(model.decode(Z), right.decode(Z), name="the decoded points")
    assert_close(model(X), right(X), name="the reconstruction")
    return model, X


@check("autoencoder")
@pytest.mark.parametrize("sizes", [[3, 2], [3, 4, 1], [2, 5, 4, 3]])
def test_autoencoder(student, reference, sizes):
    """Encodes, decodes and reconstructs with given weights."""
    assert_autoencoder(student, reference, sizes, 2)


@check("autoencoder", hint="`.detach()`, `.numpy()` and `torch.tensor(...)` all cut the graph.")
def test_autoencoder_gradient(student, reference):
    """Gradients reach the input and every parameter."""
    model, X = assert_autoencoder(student, reference, [2, 1], 3)
    assert_module_gradient(model, X[:1])


def assert_follows_arc(student, rng, hidden, device):
    along = rng.uniform(-1, 1, 900)
    X = np.stack([np.cos(1.9 * along), np.sin(1.9 * along), along], axis=1)
    X = torch.tensor(rng.normal(X, 0.03) @ np.linalg.qr(rng.normal(size=(3, 3)))[0])

    def predict(model, X):
        weights = trained_weights([model], layer_shapes([3, hidden, 1, hidden, 3]))
        return model_with(None, weights)(X).detach()

    def reconstruction_error(X_hat, X):
        return ((X - X_hat) ** 2).sum() / len(X)

    assert_learns(
        run_inside(with_settings, student.train_autoencoder, 200, 64, 0.02),
        *(X[:500].float(), [3, hidden, 1]),
        device=device,
        held_out=(X[500:], X[500:]),
        predict=predict,
        metric=reconstruction_error,
        at_most=0.05,
        steps=200,
    )


def weights_after(train_autoencoder, X, sizes, steps):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = train_autoencoder(X, sizes, steps=steps, batch_size=4, rate=0.1, device="cpu")
    return [parameter.detach() for parameter in model.parameters()]


def assert_all_layers_learn(student, sizes):
    arguments = student.train_autoencoder, tensors(4, (9, sizes[0]))[0].float(), sizes
    early, late = (run_inside(weights_after, *arguments, steps) for steps in (1, 3))
    assert [w.shape for w in late] == layer_shapes(sizes, sizes[::-1]), "Wrong layer sizes."
    assert not any(map(torch.equal, early, late)), "Training leaves a parameter as it was."


@check("nonlinear", hint="Keep the graph whole from the input to the loss.")
def test_all_layers_learn(student):
    """Training changes every layer of the encoder and the decoder."""
    assert_all_layers_learn(student, [3, 4, 2])


@check("nonlinear")
def test_nonlinear(student, device):
    """Follows an arc of a helix with one code entry, within 200 steps."""
    assert_follows_arc(student, np.random.default_rng(4), 16, device)


def autoencoder_case(seed, n, d, hidden, k):
    """Weights, data and noise."""
    X, noise, *weights = tensors(seed, (n, d), (n, d), *layer_shapes([d, hidden, k, hidden, d]))
    return weights, X, noise


@check("sparse_and_denoising")
def test_sparse(student, reference):
    """The sparse loss has the right value and gradients."""
    weights, X, _ = autoencoder_case(5, 4, 2, 5, 3)
    assert_with_model(student, reference, "sparse_loss", weights, X, 0.5)


@check("sparse_and_denoising")
def test_denoising(student, reference):
    """The denoising loss has the right value and gradients."""
    assert_with_model(student, reference, "denoising_loss", *autoencoder_case(6, 4, 2, 5, 3))


@check("contractive")
def test_contractive(student, reference):
    """The contractive loss has the right value and gradients."""
    weights, X, _ = autoencoder_case(7, 4, 2, 5, 3)
    assert_with_model(student, reference, "contractive_loss", weights, X, 0.5)


# The variational autoencoder


@check("likelihood")
@pytest.mark.parametrize("logits", [[[0.0, 1, -2], [3, 0, -1]], [[1e3, 1e3, -1e3], [-1e3, 2, 50]]])
def test_likelihood(student, reference, logits):
    """Gives each image's log-probability and its gradient, even for huge logits."""
    logits, X = torch.tensor([logits, [[1, 0, 0], [1, 0, 1]]], dtype=torch.float64)
    assert_formula(student, reference, "bernoulli_log_likelihood", logits, X, count=1)


@check("likelihood", hint="Sum over the last axis, however many axes there are.")
def test_likelihood_of_draws(student, reference):
    """Accepts logits with one more axis than the images."""
    arguments = *tensors(8, (4, 2, 3)), images(9, 2, 3)
    assert_formula(student, reference, "bernoulli_log_likelihood", *arguments, count=1)


@check("kl")
@pytest.mark.parametrize("shape", [(2, 3), (3,), (4, 2, 3)])
def test_kl(student, reference, shape):
    """Gives each Gaussian's divergence from the prior, and its gradients."""
    assert_formula(student, reference, "gaussian_kl", *tensors(10, shape, shape), count=2)


def vae_weights(seed, pixels, hidden, latents):
    return tensors(seed, *layer_shapes([pixels, hidden, 2 * latents], [latents, hidden, pixels]))


def assert_bound(student, reference, name, seed, pixels, noise_shape):
    """`noise_shape` ends with the number of images and the number of latents."""
    *_, n, latents = noise_shape
    arguments = images(seed + 1, n, pixels), *tensors(seed + 2, noise_shape)
    assert_with_model(student, reference, name, vae_weights(seed, pixels, 6, latents), *arguments)


@check("elbo")
def test_elbo(student, reference):
    """Gives each image's ELBO, with gradients for the encoder and the decoder."""
    assert_bound(student, reference, "elbo", 11, 5, (3, 2))


@check("importance")
@pytest.mark.parametrize("K", [1, 4])
def test_importance(student, reference, K):
    """Gives each image's bound, with gradients for the encoder and the decoder."""
    assert_bound(student, reference, "importance_bound", 12, 5, (K, 3, 2))


def assert_tiny_weights(student, reference, seed, bias):
    """The decoder is very sure of every pixel, and wrong about many."""
    weights = vae_weights(seed, 7, 5, 2)
    weights[-1] += bias
    arguments = images(seed + 1, 3, 7), *tensors(seed + 2, (4, 3, 2))
    assert_with_model(student, reference, "importance_bound", weights, *arguments)


@check("importance", hint="Never exponentiate a log-weight yourself: use `torch.logsumexp`.")
def test_tiny_weights(student, reference):
    """Stays right when every weight would round to 0."""
    assert_tiny_weights(student, reference, 13, 900)


def latents_in_training(train_vae, rows, mean, log_var):
    """What the decoder receives at each of two steps, from an encoder that ignores its input."""
    seen = []

    class Spy(nn.Module):
        latents = 2

        def __init__(self):
            super().__init__()
            self.decoder = nn.Linear(2, 3)

        def encode(self, X):
            ones = torch.ones(*X.shape[:-1], 2)
            return mean * ones, log_var * ones

        def decode(self, Z):
            if torch.is_grad_enabled():
                seen.append(Z.detach().reshape(-1, 2)[:rows].clone())
            return self.decoder(Z)

    train_vae(Spy(), torch.ones(2 * rows, 3), steps=2, batch_size=rows, rate=0.01, device="cpu")
    return seen[:2]


def assert_fresh_noise(student, rows, mean, log_var):
    seen = run_inside(latents_in_training, student.train_vae, rows, mean, log_var)
    assert len(seen) == 2, "Each step should call `model.decode`."
    assert not torch.equal(*seen), "Two steps had the same latents. Draw new noise at each step."
    noise = (torch.cat(seen) - mean) / np.exp(log_var / 2)
    assert_distribution(noise, size=4 * rows, cdf=lambda z: torch.special.ndtr(torch.tensor(z)))


@check("train_vae", hint="Each row and each latent needs its own standard normal number.")
def test_training_noise(student):
    """At each step, the decoder receives new draws from the encoder's Gaussian."""
    assert_fresh_noise(student, 500, 0.0, 0.0)


def on_new_vae(train_vae, model):
    def train(X, device):
        return train_vae(model.float(), X, steps=200, batch_size=64, rate=0.02, device=device)

    return train


def assert_vae_learns(student, rng, device):
    # Six patterns that each differ from the others in about half of their pixels.
    bits = np.array([[bin(a & b).count("1") % 2 for b in range(8)] for a in range(1, 7)])
    patterns = rng.permutation(np.tile(bits, 4)[:, 2:], axis=1) ^ rng.integers(2, size=30)
    X = torch.tensor(rng.choice(patterns, 1200) ^ (rng.random((1200, 30)) < 0.05)).double()
    shapes = layer_shapes([30, 24, 6], [3, 24, 30])
    start = [torch.tensor(rng.uniform(-0.2, 0.2, shape)) for shape in shapes]

    def predict(model, X):
        model, laws = model_with(None, trained_weights([model], shapes)), torch.distributions
        mean, log_var = model.encode(X)
        q = laws.Normal(mean, log_var.exp().sqrt(), validate_args=False)
        pixels = laws.Bernoulli(logits=model.decode(q.sample()), validate_args=False)
        parts = pixels.log_prob(X), -laws.kl_divergence(q, laws.Normal(0, 1))
        return torch.cat(parts, dim=1).detach()

    def mean_ELBO(parts, X):
        return parts.sum() / len(X)

    assert_learns(
        run_inside(on_new_vae, student.train_vae, run_inside(model_with, student.train_vae, start)),
        X[:600].float(),
        device=device,
        held_out=(X[600:], X[600:]),
        predict=predict,
        metric=mean_ELBO,
        at_least=-12,
        steps=200,
    )


@check("train_vae")
def test_vae_learns(student, device):
    """Reaches an ELBO of -12 on new images, within 200 steps."""
    assert_vae_learns(student, np.random.default_rng(14), device)


# Using the model

RECIPE = "Draw new standard normal latents for each image, and then draw each pixel."


def assert_generates(student, seed, latents, n):
    """Compares the frequencies of all eight images of three pixels with the model's own."""
    weights = [1.5 * weight.float() for weight in vae_weights(seed, 3, 4, latents)]
    drawn = student.generate(run_inside(model_with, student.generate, weights), n)
    assert isinstance(drawn, torch.Tensor), "`generate` should return a tensor."
    assert drawn.shape == (n, 3), f"The shape should be {(n, 3)}, not {tuple(drawn.shape)}."
    assert ((drawn == 0) | (drawn == 1)).all(), "Every pixel should be 0 or 1."
    grid = torch.tensor(list(itertools.product(np.linspace(-5, 5, 51), repeat=latents))).float()
    prior = (-grid.square().sum(dim=1) / 2).softmax(dim=0)
    on = model_with(None, weights).decode(grid).sigmoid().detach()
    chances = {
        "".join(map(str, image)): float(prior @ (1 - torch.tensor(image) - on).abs().prod(dim=1))
        for image in itertools.product([0, 1], repeat=3)
    }
    found = np.array(list(chances))[drawn.long().numpy() @ [4, 2, 1]]
    assert_distribution(found, size=n, probabilities=chances)


@check("generate", hint=RECIPE)
def test_generate(student):
    """Draws each image of three pixels as often as the model says."""
    assert_generates(student, 15, 2, 5000)


def assert_interpolates(student, reference, seed, pixels, latents, count):
    start = images(seed, pixels)
    end = torch.cat([start[:1], 1 - start[1:]])
    mine, right = (
        o.interpolate(
            run_inside(model_with, o.interpolate, vae_weights(seed, pixels, 6, latents)),
            *(start, end, count),
        )
        for o in (student, reference)
    )
    assert_close(mine, right, atol=1e-6)


@check("interpolate")
@pytest.mark.parametrize("count", [2, 3])
def test_interpolate(student, reference, count):
    """Decodes evenly spaced points from one mean to the other."""
    assert_interpolates(student, reference, 16, 5, 4, count)


def assert_inpaints(student, reference, seed, shape, rounds, junk):
    known = images(seed, *shape).bool()
    arguments = torch.where(known, images(seed + 1, *shape), junk), known, rounds
    weights = vae_weights(seed, shape[1], 6, 2)
    assert_with_model(student, reference, "inpaint", weights, *arguments, gradients=False)


@check("inpaint")
@pytest.mark.parametrize(("rounds", "junk"), [(1, 1.0), (3, 1.0), (2, float("nan"))])
def test_inpaint(student, reference, rounds, junk):
    """Keeps the known pixels and fills in the rest, whatever they held."""
    assert_inpaints(student, reference, 17, (3, 5), rounds, junk)
