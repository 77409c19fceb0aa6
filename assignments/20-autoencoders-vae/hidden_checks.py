"""Only the judge sees these. They carry the points."""

import itertools

import numpy as np
import pytest
import torch

from grader.checks import (
    assert_close,
    assert_module_gradient,
    assert_unchanged,
    check,
    run_inside,
    with_spares,
)

from .public_checks import (
    LINEAR,
    RECIPE,
    assert_all_layers_learn,
    assert_autoencoder,
    assert_batches,
    assert_bound,
    assert_follows_arc,
    assert_formula,
    assert_fresh_noise,
    assert_generates,
    assert_inpaints,
    assert_interpolates,
    assert_linear,
    assert_steps,
    assert_tiny_weights,
    assert_vae_learns,
    assert_with_model,
    autoencoder_case,
    images,
    tensors,
)

# Autoencoders


@check("floor", hint="Try a single row, and a single column.")
@pytest.mark.parametrize("shape", [(7, 4), (1, 5), (6, 1)])
def test_error(student, reference, shape):
    """The reconstruction error has the right value and gradients."""
    assert_formula(student, reference, "reconstruction_error", *tensors(20, shape, shape), count=2)


@check("floor", weight=2, hint="Try k = 0, a k above the rank, and fewer rows than columns.")
@pytest.mark.parametrize(
    ("shape", "k"), [((9, 5), 2), ((8, 3), 0), ((4, 7), 1), ((6, 4), 4), ((3, 6), 8), ((1, 4), 1)]
)
def test_floor(student, reference, shape, k):
    """The floor is right for data of any shape."""
    X = tensors(21, shape)[0] + torch.arange(shape[1])
    floor = assert_unchanged(student.linear_floor, X, k)
    assert_close(floor, reference.linear_floor(X, k), atol=1e-9)


@check("minimise", weight=2, hint="Try one step, and a `batch_size` above the number of rows.")
@pytest.mark.parametrize("settings", [(6, 5, 0.03), (1, 9, 0.2), (4, 64, 0.07)])
def test_steps(student, reference, settings):
    """Steps on all the rows end at the right weights."""
    assert_steps(student, reference, 22, *settings)


@check("minimise", hint="`torch.randperm` puts the rows in a random order, with no repeats.")
@pytest.mark.parametrize(("rows", "batch_size"), [(20, 10), (17, 8)])
def test_batches(student, rows, batch_size):
    """Each step has a new random batch of different rows."""
    assert_batches(student, rows, batch_size)


def own_parts():
    """A right loop and a right model, so that a slip in the student's costs only once."""

    def descend(model, loss, X, steps, batch_size, rate, device):
        adam, X = torch.optim.Adam(model.to(device).parameters(), rate), X.to(device)
        for _ in range(steps):
            adam.zero_grad()
            loss(X[torch.randperm(len(X))[:batch_size]]).backward()
            adam.step()

    def stack(widths):
        linear = itertools.starmap(torch.nn.Linear, itertools.pairwise(widths))
        return torch.nn.Sequential(*[m for layer in linear for m in (layer, torch.nn.Tanh())][:-1])

    class Hourglass(torch.nn.Module):
        def __init__(self, sizes):
            super().__init__()
            self.encode, self.decode = stack(sizes), stack(sizes[::-1])

        def forward(self, X):
            return self.decode(self.encode(X))

    return {"minimise": descend, "Autoencoder": Hourglass}


@check("linear", hint=LINEAR)
@with_spares(own_parts)
def test_linear(student, rng, device):
    """Finds the best flat of three dimensions in seven, within 200 steps."""
    assert_linear(student, rng, 7, 3, device)


@check("autoencoder", weight=3, hint="Try no hidden layer, and three of them.")
@pytest.mark.parametrize("sizes", [[5, 3], [4, 6, 2], [6, 2, 8, 5, 3], [3, 3, 3]])
def test_autoencoder(student, reference, sizes):
    """Encodes, decodes and reconstructs with given weights."""
    assert_autoencoder(student, reference, sizes, 23)


@check("autoencoder", hint="`.detach()`, `.numpy()` and `torch.tensor(...)` all cut the graph.")
def test_autoencoder_gradient(student, reference):
    """Gradients reach the input and every parameter."""
    model, X = assert_autoencoder(student, reference, [2, 3, 1], 24)
    assert_module_gradient(model, X[:2])


@check("nonlinear", hint="Keep the graph whole from the input to the loss.")
@with_spares(own_parts)
def test_all_layers_learn(student):
    """Training changes every layer of the encoder and the decoder."""
    assert_all_layers_learn(student, [5, 6, 4, 2])


@check("nonlinear", weight=3)
@with_spares(own_parts)
def test_nonlinear(student, rng, device):
    """Follows another arc with one code entry, within 200 steps."""
    assert_follows_arc(student, rng, 20, device)


SIZES = [(7, 3, 6, 4), (1, 5, 4, 2), (5, 4, 3, 1)]  # rows, features, hidden units, code entries
EDGES = "Try a single row, and a single code entry."


@check("sparse_and_denoising", hint=EDGES)
@pytest.mark.parametrize(("sizes", "strength"), list(zip(SIZES, [0.3, 2.5, 0.04], strict=True)))
def test_sparse(student, reference, sizes, strength):
    """The sparse loss has the right value and gradients."""
    weights, X, _ = autoencoder_case(25, *sizes)
    assert_with_model(student, reference, "sparse_loss", weights, X, strength)


@check("sparse_and_denoising", hint=EDGES)
@pytest.mark.parametrize("sizes", SIZES)
def test_denoising(student, reference, sizes):
    """The denoising loss has the right value and gradients."""
    assert_with_model(student, reference, "denoising_loss", *autoencoder_case(26, *sizes))


@check("contractive", hint=EDGES)
@pytest.mark.parametrize("sizes", SIZES)
def test_contractive_value(student, reference, sizes):
    """The contractive loss has the right value."""
    weights, X, _ = autoencoder_case(27, *sizes)
    assert_with_model(student, reference, "contractive_loss", weights, X, 0.7, gradients=False)


@check("contractive", hint="The penalty needs a gradient too: see `create_graph`.")
@pytest.mark.parametrize("sizes", SIZES)
def test_contractive_gradients(student, reference, sizes):
    """The contractive loss has the right gradients."""
    weights, X, _ = autoencoder_case(28, *sizes)
    assert_with_model(student, reference, "contractive_loss", weights, X, 1.8)


# The variational autoencoder


@check("likelihood", hint="Try logits with one more axis than the images.")
@pytest.mark.parametrize("shape", [(4, 7), (1, 5), (3, 4, 6)])
def test_likelihood(student, reference, shape):
    """Gives each image's log-probability and its gradient."""
    arguments = 3 * tensors(29, shape)[0], images(30, *shape[-2:])
    assert_formula(student, reference, "bernoulli_log_likelihood", *arguments, count=1)


@check("likelihood", hint="Take no logarithm of a sigmoid that may have rounded to 0 or 1.")
def test_extreme_logits(student, reference):
    """Stays right for logits of ±1000 and of 0."""
    logits = torch.tensor([-1000.0, -45, 0, 60, 1000], dtype=torch.float64).repeat(2)[:, None]
    X = (torch.arange(10) % 2).double()[:, None]
    assert_formula(student, reference, "bernoulli_log_likelihood", logits, X, count=1)


@check("kl", hint="Try one axis, three axes, and variances far from 1.")
@pytest.mark.parametrize(("shape", "scale"), [((5, 4), 1), ((6,), 2), ((2, 3, 5), 1), ((4, 1), 9)])
def test_kl(student, reference, shape, scale):
    """Gives each Gaussian's divergence from the prior, and its gradients."""
    mu, log_var = tensors(31, shape, shape)
    assert_formula(student, reference, "gaussian_kl", mu, scale * log_var, count=2)


@check("elbo", hint="Try a single image, and a single latent.")
@pytest.mark.parametrize(("pixels", "shape"), [(9, (4, 3)), (7, (1, 2)), (4, (5, 1))])
def test_elbo(student, reference, pixels, shape):
    """Gives each image's ELBO, with gradients for the encoder and the decoder."""
    assert_bound(student, reference, "elbo", 32, pixels, shape)


@check("importance", weight=3, hint="Try a single draw, a single image and a single latent.")
@pytest.mark.parametrize("shape", [(5, 4, 3), (1, 2, 4), (7, 1, 2), (300, 3, 1)])
def test_importance(student, reference, shape):
    """Gives each image's bound, with gradients for the encoder and the decoder."""
    assert_bound(student, reference, "importance_bound", 33, 9, shape)


@check("importance", hint="Never exponentiate a log-weight yourself: use `torch.logsumexp`.")
def test_tiny_weights(student, reference):
    """Stays right when every weight would round to 0."""
    assert_tiny_weights(student, reference, 34, -800)


@check("train_vae", hint="Each row and each latent needs its own standard normal number.")
@with_spares(own_parts)
def test_training_noise(student):
    """At each step, the decoder receives new draws from the encoder's Gaussian."""
    assert_fresh_noise(student, 1500, 0.7, -1.5)


@check("train_vae", weight=3)
@with_spares(own_parts)
def test_vae_learns(student, rng, device):
    """Reaches an ELBO of -12 on new images of other patterns, within 200 steps."""
    assert_vae_learns(student, rng, device)


LARGE, SMALL = (32, 32, 128, 400), (8, 2, 6, 2)  # side, channels, batch size, steps


def train_convolutions(train_vae, model, X, batch_size, steps, device):
    """Where the latents were decoded, and the trained weights with their devices."""
    places = set()
    model.generator.register_forward_hook(lambda _, __, logits: places.add(logits.device.type))
    model = train_vae(model, X, steps=steps, batch_size=batch_size, rate=1e-3, device=device)
    places |= {parameter.device.type for parameter in model.parameters()}
    return sorted(places), model.cpu().decode(model.encode(X[:5])[0]).detach()


@check("train_vae", gpu_only=True, hint="Make the noise on `device` too.")
def test_convolutions_on_gpu(student, device):
    """Trains a convolutional VAE on the GPU."""
    side, channels, batch_size, steps = LARGE if device == "cuda" else SMALL
    X, model = images(35, 4 * batch_size, side * side).float(), student.ConvVAE(side, channels, 8)
    arguments = student.train_vae, model, X, batch_size, steps, device
    places, logits = run_inside(train_convolutions, *arguments)
    assert places == [device], f"The work should run on {device}, but ran on {places}."
    assert (logits.shape, logits.dtype) == (X[:5].shape, X.dtype), "Wrong shape or dtype."
    assert np.isfinite(logits.numpy()).all(), "The trained model's logits are not finite."


@check("generate", hint=RECIPE)
@pytest.mark.parametrize(("seed", "latents"), [(36, 2), (37, 1)])
def test_generate(student, seed, latents):
    """Draws each image of three pixels as often as the model says."""
    assert_generates(student, seed, latents, 20000)


@check("interpolate", hint="Try two points, and a single latent.")
@pytest.mark.parametrize("sizes", [(8, 3, 7), (4, 1, 5), (7, 5, 2)])
def test_interpolate(student, reference, sizes):
    """Decodes evenly spaced points from one mean to the other."""
    assert_interpolates(student, reference, 38, *sizes)


@check("inpaint", weight=3, hint="Try one round, and several.")
@pytest.mark.parametrize(("shape", "rounds"), [((4, 9), 1), ((5, 7), 4), ((1, 8), 2)])
def test_inpaint(student, reference, shape, rounds):
    """Keeps the known pixels and fills in the rest."""
    assert_inpaints(student, reference, 39, shape, rounds, -3.0)


@check("inpaint", hint="`0 * nan` is `nan`. Choose with `torch.where` instead of multiplying.")
def test_inpaint_nan(student, reference):
    """Ignores `nan` in the missing pixels."""
    assert_inpaints(student, reference, 40, (4, 7), 3, float("nan"))
