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
    assert_unchanged,
    check,
    run_inside,
)


def tensors(seed, *shapes):
    """Fixed float64 tensors of short numbers, none of them zero."""
    rng = np.random.default_rng(seed)
    return [torch.tensor(rng.choice([-0.1, 0.1], s) * rng.integers(1, 13, s)) for s in shapes]


def doubles(*values):
    return torch.tensor(values, dtype=torch.float64)


def normal_cdf(z):
    return torch.special.ndtr(torch.as_tensor(z))


def assert_same(student, reference, name, *arguments):
    result = assert_unchanged(getattr(student, name), *arguments)
    assert_close(result, getattr(reference, name)(*arguments))


def differentiate(function, arguments, modules):
    """The gradient of an uneven sum of the results, for the parameters of the modules."""
    results = function(*arguments)
    flat = torch.cat([r.flatten() for r in ([results] if torch.is_tensor(results) else results)])
    assert flat.requires_grad, "No gradient can flow back from the result."
    total = (flat * torch.arange(len(flat)).cos()).sum()
    leaves = [p for module in modules for p in module.parameters()]
    found = torch.autograd.grad(total, leaves, allow_unused=True)
    return [0 * x.detach() if g is None else g for x, g in zip(leaves, found, strict=True)]


# The forward process

SCHEDULE = [1, 0.64, 0.36, 0.04]


def small_case():
    """Two batches of three points in the plane, the step of each row, and a schedule."""
    return *tensors(0, (3, 2), (3, 2)), torch.tensor([2, 1, 3]), doubles(*SCHEDULE)


@check("schedule")
def test_schedule(student):
    """Betas of 0.1, 0.3 and 0.5 give the products 1, 0.9, 0.63 and 0.315."""
    assert_close(student.linear_schedule(3, 0.1, 0.5), doubles(1, 0.9, 0.63, 0.315))


@check("diffuse")
@pytest.mark.parametrize("t", [[1, 1, 1], [2, 0, 3]])
def test_diffuse(student, reference, t):
    """Takes each row to its own step."""
    X0, noise, _, alpha_bar = small_case()
    assert_same(student, reference, "diffuse", X0, torch.tensor(t), alpha_bar, noise)


@check("posterior")
def test_posterior(student, reference):
    """Gives each row's mean and variance, at the first step and at later ones."""
    assert_same(student, reference, "forward_posterior", *small_case())


def toy_denoiser(_beside, W):
    """A small denoiser that depends on the point and the step, made beside the first argument."""

    class Toy(nn.Module):
        def __init__(self):
            super().__init__()
            self.W, self.calls = nn.Parameter(W.clone()), []

        def forward(self, X, t):
            is_steps = torch.is_tensor(t) and t.shape == (len(X),) and not t.is_floating_point()
            assert is_steps, "Give the denoiser an integer tensor with one step for each row."
            self.calls.append((X.detach().clone(), t.clone()))
            return (X @ self.W + 0.3 * t.double()[:, None]).sin()

    return Toy()


def assert_with_denoiser(student, reference, name, X, *rest, gradients=False):
    (W,) = tensors(1, (X.shape[1],) * 2)
    mine, right = getattr(student, name), getattr(reference, name)
    my_call, right_call = ((run_inside(toy_denoiser, f, W), X, *rest) for f in (mine, right))
    assert_close(assert_unchanged(mine, *my_call), right(*right_call))
    if gradients:
        got = run_inside(differentiate, mine, my_call, my_call[:1])
        expected = run_inside(differentiate, right, right_call, right_call[:1])
        assert_close(got, expected, name="the gradient for the denoiser's weights")


@check("loss")
def test_loss(student, reference):
    """The loss has the right value and gradient."""
    X0, noise, t, alpha_bar = small_case()
    assert_with_denoiser(student, reference, "noise_loss", X0, t, alpha_bar, noise, gradients=True)


@check("conversions")
def test_clean(student, reference):
    """Recovers the clean points from the noisy ones and their noise."""
    Xt, noise, t, alpha_bar = small_case()
    assert_same(student, reference, "noise_to_clean", Xt, t, alpha_bar, noise)


@check("conversions")
def test_score(student, reference):
    """Turns noise into a score."""
    _, noise, t, alpha_bar = small_case()
    assert_same(student, reference, "noise_to_score", t, alpha_bar, noise)


# Sampling

LAST_STEP = "From step 1, return the mean: add no noise."
DRAWS = "Add new standard normal noise to every entry, times the square root of the variance."


@check("ddpm", hint=LAST_STEP)
def test_last_step(student, reference):
    """With a single step, returns the guess at the clean point."""
    assert_with_denoiser(student, reference, "ddpm_sample", small_case()[0], doubles(1, 0.64))


def trace(ddpm_sample, denoiser, X, alpha_bar):
    """The steps at which the denoiser was called; the points at each, and then the result."""
    result = ddpm_sample(denoiser, X, alpha_bar)
    steps = [t.unique().tolist() for _, t in denoiser.calls]
    return steps, [points for points, _ in denoiser.calls] + [result]


def path_of(student, W, X, alpha_bar):
    """The points at steps T, ..., 0."""
    denoiser = run_inside(toy_denoiser, student.ddpm_sample, W)
    steps, path = run_inside(trace, student.ddpm_sample, denoiser, X, alpha_bar)
    wanted = [[t] for t in range(len(alpha_bar) - 1, 0, -1)]
    assert steps == wanted, f"The denoiser's calls should be at steps {wanted}, not {steps}."
    assert_close(path[0], X, name="the points in the denoiser's first call")
    return path


def standardised(deviations, variances):
    """Deviations from the mean, in the units of whichever allowed variance fits them better."""
    found = float(deviations.square().mean()) + 1e-30
    return deviations / min(variances, key=lambda variance: abs(np.log(found / variance))) ** 0.5


@check("ddpm", hint=DRAWS)
def test_random_step(student, reference):
    """The step from 2 to 1 draws from the right Gaussian, with either variance."""
    (x, W), t, alpha_bar = tensors(2, (1, 2), (2, 2)), torch.tensor([2]), doubles(1, 0.8, 0.4)
    guess = run_inside(toy_denoiser, reference.ddpm_sample, W)(x, t).detach()
    clean = reference.noise_to_clean(x, t, alpha_bar, guess)
    mean, variance = reference.forward_posterior(x, clean, t, alpha_bar)
    drawn = path_of(student, W, x.repeat(2000, 1), alpha_bar)[1]
    first, second = standardised(drawn - mean, [float(variance), 0.5]).T
    for noise in (first, second, (first + second) / 2**0.5):
        assert_distribution(noise, size=2000, mean=0, variance=1)


@check("ddim")
@pytest.mark.parametrize("times", [[1, 0], [3, 1], [3, 2, 0]])
def test_ddim(student, reference, times):
    """Visits the given steps, and ends at the right points."""
    X, _, _, alpha_bar = small_case()
    assert_with_denoiser(student, reference, "ddim_sample", X, alpha_bar, times)


def inputs_in_training(train_diffusion, rows, alpha_bar):
    """What the network receives at each of two steps, when all the data are at the origin."""
    seen = []

    class Spy(nn.Linear):
        def forward(self, X, t):
            seen.append((X.detach().clone(), t.clone()))
            return super().forward(X)

    X = torch.zeros(2 * rows, 2)
    train_diffusion(Spy(2, 2), X, alpha_bar, steps=2, batch_size=rows, rate=0.01, device="cpu")
    return seen[:2]


def assert_fresh_draws(student, rows, alpha_bar):
    seen = run_inside(inputs_in_training, student.train_diffusion, rows, alpha_bar.float())
    assert len(seen) == 2, "Each step should call the network."
    T, noises = len(alpha_bar) - 1, []
    for X, t in seen:
        assert_distribution(t, size=rows, probabilities=dict.fromkeys(range(1, T + 1), 1 / T))
        noises.append(X / (1 - alpha_bar[t]).sqrt().reshape(-1, 1))
        assert_distribution(noises[-1], size=2 * rows, cdf=normal_cdf)
    assert not torch.equal(seen[0][1], seen[1][1]), "Two batches had the same steps t."
    assert not torch.allclose(*noises), "Two batches had the same noise."


STEPS = "Each row needs its own step, from 1 to T inclusive, and its own standard normal noise."


@check("train_diffusion", hint=STEPS)
def test_training_draws(student):
    """Each row of each batch gets a new step and new noise."""
    assert_fresh_draws(student, 500, doubles(*SCHEDULE))


def other_moons(rng, n):
    """Standardised moons, perhaps mirrored, and perhaps with their coordinates swapped."""
    angle, side = rng.uniform(0, np.pi, n), rng.choice([-1, 1], (n, 1))
    X = rng.normal(side * np.stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25], axis=1), 0.06)
    return torch.tensor(rng.permutation(X / X.std(axis=0), axis=1) * rng.choice([-1, 1], 2)).float()


def network_with(_beside, weights):
    """A network like the handout's, for 20 steps, with these weights."""

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.weights = nn.ParameterList([weight.clone() for weight in weights])

        def forward(self, X, t):
            U, a, V, b, W, c = self.weights
            X = nn.functional.linear(torch.cat([X, t[:, None] / 10 - 1], dim=1), U, a).relu()
            return nn.functional.linear(nn.functional.linear(X, V, b).relu(), W, c)

    return Network()


def with_settings(train, *first, **settings):
    return functools.partial(train, *first, **settings)


def guesses_and_weights(denoiser, network, X, t):
    assert callable(denoiser), "Return the denoiser."
    place = next(network.parameters()).device
    return denoiser(X.to(place), t.to(place)).detach(), [p.detach() for p in network.parameters()]


def assert_denoiser_learns(student, rng, device):
    X, alpha_bar = other_moons(rng, 8000), torch.linspace(1, 0.6, 21)
    t, noise = torch.tensor(rng.integers(4, 21, 6000)), torch.tensor(rng.normal(size=(6000, 2)))
    kept, added = alpha_bar[t, None] ** 0.5, (1 - alpha_bar[t, None]) ** 0.5
    noisy = kept * X[2000:] + added * noise.float()
    shapes = {(64, 3): 0.6, (64,): 0.6, (48, 64): 0.12, (48,): 0.1, (2, 48): 0.1, (2,): 0.1}
    start = [torch.tensor(rng.uniform(-a, a, shape)).float() for shape, a in shapes.items()]
    network = run_inside(network_with, student.train_diffusion, start)

    def predict(denoiser, X):
        """The denoiser's guesses, once they are known to come from the trained network."""
        guesses, weights = run_inside(guesses_and_weights, denoiser, network, X, t)
        output = network_with(None, weights)(X, t).detach()
        readings = output, (X - kept * output) / added
        assert any(torch.allclose(guesses.float(), r, atol=1e-2) for r in readings), (
            "The denoiser should return the given network's output, or convert that from a guess "
            "at the clean point to a guess at the noise."
        )
        return guesses

    def loss_as_a_multiple_of_the_baseline(guesses, noise):
        return ((guesses - noise) ** 2).sum() / (((added * noisy).numpy() - noise) ** 2).sum()

    settings = {"steps": 400, "batch_size": 128, "rate": 0.01}
    assert_learns(
        run_inside(with_settings, student.train_diffusion, network, **settings),
        *(X[:2000], alpha_bar),
        device=device,
        held_out=(noisy, noise),
        predict=predict,
        metric=loss_as_a_multiple_of_the_baseline,
        at_most=0.95,
        steps=400,
    )


@check("train_diffusion")
def test_denoiser_learns(student, device):
    """Beats the baseline by 5% on new points, within 400 steps."""
    assert_denoiser_learns(student, np.random.default_rng(3), device)


# Flows


def coupling_with(Coupling, mask, W, b):
    """A layer whose network is linear, and that network."""
    network = nn.Linear(*W.shape[::-1])
    network.weight.data, network.bias.data = W, b
    return Coupling(mask, network), network


def assert_direction(student, reference, direction, mask, n, seed):
    d = len(mask)
    X, W, b = tensors(seed, (n, d), (2 * d, d), (2 * d,))
    (mine, my_net), (right, right_net) = (
        run_inside(coupling_with, o.Coupling, doubles(*mask), W, b) for o in (student, reference)
    )
    mine, right = getattr(mine, direction), getattr(right, direction)
    assert_close(assert_unchanged(mine, X), right(X), name="the points and log-determinants")
    got = run_inside(differentiate, mine, [X], [my_net])
    expected = run_inside(differentiate, right, [X], [right_net])
    assert_close(got, expected, name="the gradients for the network's parameters")


@check("coupling")
@pytest.mark.parametrize("mask", [[1, 0], [0, 1, 0]])
def test_forward(student, reference, mask):
    """`forward` gives the right points, log-determinants and gradients."""
    assert_direction(student, reference, "forward", mask, 4, 4)


@check("coupling")
@pytest.mark.parametrize("mask", [[1, 0], [0, 1, 0]])
def test_inverse(student, reference, mask):
    """`inverse` gives the right points, log-determinants and gradients."""
    assert_direction(student, reference, "inverse", mask, 4, 5)


def inspect_layer(Coupling, mask):
    """How many numbers are trainable, and whether the layer works after `.float()`."""
    d = len(mask)
    layer = Coupling(mask, nn.Linear(d, 2 * d).double())
    count = sum(p.numel() for p in layer.parameters() if p.requires_grad)
    try:
        return count, layer.float()(torch.ones(5, d))[0].dtype == torch.float32
    except RuntimeError:
        return count, False


def assert_fixed_mask(student, mask):
    count, converts = run_inside(inspect_layer, student.Coupling, doubles(*mask))
    wanted = 2 * len(mask) * (len(mask) + 1)
    assert count == wanted, f"The network has {wanted} trainable numbers, but the layer {count}."
    assert converts, "After `.float()`, the layer should work in float32."


@check("coupling", hint="Store the network as an attribute, and the mask with `register_buffer`.")
def test_mask(student):
    """The mask follows the module, and is not trained."""
    assert_fixed_mask(student, [1, 0])


def toy_layers(_beside, matrices):
    """Invertible layers of another kind: sinh, and then a matrix."""

    class Layer(nn.Module):
        def __init__(self, A):
            super().__init__()
            self.A = nn.Parameter(torch.eye(len(A)) + 0.2 * A)

        def forward(self, Z):
            return Z.sinh() @ self.A, Z.cosh().log().sum(dim=1) + self.A.slogdet()[1]

        def inverse(self, X):
            Z = (X @ self.A.inverse()).asinh()
            return Z, -self(Z)[1]

    return [Layer(A) for A in matrices]


def assert_flow(student, reference, name, n, d, depth, seed):
    X, *matrices = tensors(seed, (n, d), *[(d, d)] * depth)
    mine, right = getattr(student, name), getattr(reference, name)
    my_call, right_call = ([run_inside(toy_layers, f, matrices), X / 2] for f in (mine, right))
    assert_close(mine(*my_call), right(*right_call))
    if name == "flow_log_density":
        got = run_inside(differentiate, mine, my_call, my_call[0])
        expected = run_inside(differentiate, right, right_call, right_call[0])
        assert_close(got, expected, name="the gradients for the layers' parameters")


@check("density")
def test_flow_sample(student, reference):
    """Passes base points through the layers in order."""
    assert_flow(student, reference, "flow_sample", 4, 3, 2, 6)


@check("density")
@pytest.mark.parametrize("depth", [1, 2])
def test_flow_density(student, reference, depth):
    """Gives each row's log-density, with gradients for every layer."""
    assert_flow(student, reference, "flow_log_density", 4, 3, depth, 7)


def examine_flow(train_flow, X, depth):
    """After a little training: each layer's effect on each coordinate, and its round-trip error."""
    layers = train_flow(X, depth, 8, steps=3, batch_size=6, rate=0.05, device="cpu")
    outputs = [layer(X)[0] for layer in layers]
    back = [layer.inverse(Y)[0] for layer, Y in zip(layers, outputs, strict=True)]
    return [(torch.stack(points) - X).abs().amax(dim=1).detach() for points in (outputs, back)]


def assert_sound_flow(student, d, depth):
    X = tensors(8, (12, d))[0].float()
    moves, errors = run_inside(examine_flow, student.train_flow, X, depth)
    assert len(moves) == depth, f"The flow should have {depth} layers, not {len(moves)}."
    assert errors.max() < 1e-5, "After training, a layer's `inverse` does not undo its `forward`."
    assert (moves.amax(dim=0) > 0).all(), "There is a coordinate that no layer changes."
    for first, second in itertools.combinations(moves, 2):
        assert not torch.equal(first, second), "Two layers act alike. Give each its own network."


MASKS = "Masks hold 0s and 1s, differ from layer to layer, and are never trained."


@check("train_flow", hint=MASKS)
def test_sound_flow(student):
    """The trained layers are invertible, and between them change every coordinate."""
    assert_sound_flow(student, 2, 2)


def log_densities(flow_log_density, layers, X):
    with torch.no_grad():
        return flow_log_density(layers, X.to(next(layers[0].parameters()).device))


def assert_flow_learns(student, rng, device):
    X = other_moons(rng, 4000)
    corners = np.array(list(itertools.product(np.arange(-60, 60), repeat=2)))
    grid = torch.tensor(0.1 * (corners + rng.random(corners.shape))).float()  # a point in each cell

    def predict(layers, X):
        """The log-densities at the test points, which are shuffled in among the grid's."""
        order = torch.tensor(rng.permutation(len(X) + len(grid)))
        points = torch.cat([X, grid])[order]
        found = run_inside(log_densities, student.flow_log_density, layers, points)[order.argsort()]
        integral = 0.01 * float(found[len(X) :].exp().sum())
        assert abs(integral - 1) < 0.1, f"The density integrates to {integral:.3g}, not to 1."
        return found[: len(X)]

    def mean_log_density(found, X):
        return found.mean()

    assert_learns(
        run_inside(with_settings, student.train_flow, steps=150, batch_size=128, rate=0.01),
        *(X[:2000], 4, 32),
        device=device,
        held_out=(X[2000:], X[2000:]),
        predict=predict,
        metric=mean_log_density,
        at_least=-2.4,
        steps=150,
    )


@check("train_flow")
def test_flow_learns(student, device):
    """Reaches a log-density of -2.4 on new points within 150 steps, and integrates to 1."""
    assert_flow_learns(student, np.random.default_rng(9), device)
