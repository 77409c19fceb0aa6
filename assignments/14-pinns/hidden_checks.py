"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest
import torch

from grader.checks import assert_close, assert_gradient, assert_unchanged, check, run_inside

from .public_checks import (
    FORECAST,
    IN_GRAPH,
    INVERSE,
    POISSON,
    assert_activation,
    assert_autograd_jet,
    assert_forecasts,
    assert_loss,
    assert_recovers,
    assert_solves,
    fixed_layers,
    tensors,
    through_function,
    through_network,
    vector,
)

# Jets

POINTS = [np.linspace(-3.1, 2.9, 24).reshape(2, 3, 4), np.array([[-1000.0, -400, 20, 750]])]


@check("activation_jets", hint=f"Try several axes, and entries of -1000. {IN_GRAPH}")
@pytest.mark.parametrize("z", POINTS)
def test_tanh(student, reference, z):
    """tanh has the right jet, in torch's graph."""
    assert_activation(student, reference, "tanh_jet", torch.tensor(z))


@check("activation_jets", hint=f"Try several axes. {IN_GRAPH}")
@pytest.mark.parametrize("z", POINTS)
def test_sin(student, reference, z):
    """The sine has the right jet, in torch's graph."""
    assert_activation(student, reference, "sin_jet", torch.tensor(z))


def softplus_jet(z):
    return z.exp().log1p(), z.sigmoid(), z.sigmoid() * (-z).sigmoid()


def assert_network_jet(student, reference, n, sizes, axis):
    arguments = fixed_layers(20, sizes), *tensors(21, (n, sizes[0])), axis, softplus_jet
    assert_close(student.network_jet(*arguments), reference.network_jet(*arguments))


@check("forward_mode", weight=2, hint="Try three hidden layers, none, and a single point.")
@pytest.mark.parametrize(
    ("n", "sizes"), [(6, [1, 4, 1]), (7, [1, 5, 2, 3, 1]), (1, [1, 3, 3, 1]), (5, [1, 1])]
)
def test_one_input(student, reference, n, sizes):
    """Gives the jet of networks of one variable, of any depth."""
    assert_network_jet(student, reference, n, sizes, 0)


@check("forward_mode", weight=2, hint="Only column `axis` of the input has a derivative of 1.")
@pytest.mark.parametrize(("sizes", "axis"), [([3, 4, 2, 1], 2), ([2, 6, 1], 0), ([4, 1], 1)])
def test_several_inputs(student, reference, sizes, axis):
    """Gives the jet along any one of several inputs."""
    assert_network_jet(student, reference, 5, sizes, axis)


@check("forward_mode", weight=2, hint=IN_GRAPH)
def test_network_jet_gradient(student, reference):
    """The gradients for the weights agree with finite differences."""
    (X,), layers = tensors(22, (5, 2)), fixed_layers(23, [2, 3, 4, 1])

    def run(owner, layers, upstream):
        return run_inside(through_network, owner.network_jet, layers, X, 1, upstream)

    assert_close(run(student, layers, 1.0)[0], run(reference, layers, 1.0)[0], name="the jet")
    assert_gradient(
        lambda layers: run(reference, layers, 1.0)[0].detach(),
        lambda g, layers: [[w.detach().numpy() for w in p] for p in run(student, layers, g)[1]],
        [[part.numpy() for part in pair] for pair in layers],
    )


@check("reverse_mode", hint="Try a single point, and three inputs.")
@pytest.mark.parametrize(("n", "d", "axis"), [(6, 1, 0), (1, 2, 1), (5, 3, 2), (4, 3, 0)])
def test_autograd_jet(student, n, d, axis):
    """Gives the jet of a function along any axis."""
    assert_autograd_jet(student, *tensors(24, (d,), (n, d)), axis)


@check("reverse_mode", hint="Both calls of `torch.autograd.grad` need `create_graph=True`.")
def test_autograd_jet_gradient(student):
    """The gradients for the function's weights agree with finite differences."""
    w, X = tensors(25, (3,), (5, 3))
    assert_autograd_jet(student, w, X, 1)
    assert_gradient(
        lambda w: np.exp(X.numpy() @ w) * w[1] ** np.arange(3)[:, None],
        lambda g, w: (
            run_inside(through_function, student.autograd_jet, w, X, 1, g).detach().numpy()
        ),
        w.numpy(),
    )


# Losses

ENDS = [(0.0, 0.0), (-1.25, 0.75), (3.0, 3.0)]


@check("hard_constraint")
def test_trial_ends(student):
    """The trial function meets the boundary values, whatever the network."""
    for seed, ends in enumerate(ENDS):
        jet = tuple(100 * part for part in tensors(seed, (2,), (2,), (2,)))
        assert_close(student.trial_jet(vector(0, 1), jet, ends)[0], vector(*ends))


@check("hard_constraint", weight=2, hint="Use the product rule twice, and keep the line's slope.")
@pytest.mark.parametrize("ends", ENDS)
@pytest.mark.parametrize("x", [(0.0, 0.13, 0.5, 0.62, 0.9, 1.0), (0.7,)])
def test_trial_jet(student, reference, x, ends):
    """The trial function has the right value and derivatives."""
    arguments = vector(*x), tuple(tensors(26, *[(len(x),)] * 3)), ends
    assert_close(student.trial_jet(*arguments), reference.trial_jet(*arguments))


def collocation(n):
    x, f = tensors(27, (n,), (n,))
    return x.abs() / 1.3, 5 * f


@check("hard_constraint", weight=2, hint=f"Try a single point. {IN_GRAPH}")
@pytest.mark.parametrize(("n", "ends"), [(7, ENDS[1]), (1, ENDS[0])])
def test_hard_loss(student, reference, n, ends):
    """The hard loss has the right value and gradients."""
    assert_loss(student, reference, "hard_loss", 1, 28, *collocation(n), ends)


@check("soft_constraint", hint=f"The residual is -u'' - f. {IN_GRAPH}")
@pytest.mark.parametrize("n", [6, 1])
def test_soft_residual(student, reference, n):
    """With a weight of zero, has the value and gradients of the mean squared residual."""
    assert_loss(student, reference, "soft_loss", 1, 29, *collocation(n), ENDS[1], 0.0)


@check("soft_constraint", weight=2, hint="Ask the field for its values at 0 and 1 themselves.")
@pytest.mark.parametrize(("n", "ends", "weight"), [(5, ENDS[1], 7.0), (1, ENDS[2], 0.25)])
def test_soft_loss(student, reference, n, ends, weight):
    """With the penalty, has the right value and gradients."""
    assert_loss(student, reference, "soft_loss", 1, 30, *collocation(n), ends, weight)


def assert_diffusion_loss(student, reference, n, m, D, weight):
    data = tensors(31, (n, 2), (m, 2), (m,))
    assert_loss(student, reference, "diffusion_loss", 2, 32, vector(D)[0], *data, weight)


@check("diffusion_loss", hint=f"Axis 0 is x, and axis 1 is t. {IN_GRAPH}")
@pytest.mark.parametrize(("n", "D"), [(7, 0.45), (1, 2.0)])
def test_diffusion_residual(student, reference, n, D):
    """With a weight of zero, has the right value, and gradients for the field and for D."""
    assert_diffusion_loss(student, reference, n, 4, D, 0.0)


@check("diffusion_loss", weight=2, hint="Each term is a mean over its own points.")
@pytest.mark.parametrize(("n", "m", "weight"), [(6, 9, 25.0), (5, 1, 0.5)])
def test_diffusion_loss(student, reference, n, m, weight):
    """With the data, has the right value and gradients."""
    assert_diffusion_loss(student, reference, n, m, 0.8, weight)


def assert_pendulum_loss(student, reference, n, m, *constants):
    t, times, readings = tensors(33, (n,), (m,), (m,))
    data = 3 * t.abs(), times.abs(), readings
    assert_loss(student, reference, "pendulum_loss", 1, 34, *data, *constants)


@check("pendulum_loss", hint=f"Keep the sine, and square omega. {IN_GRAPH}")
@pytest.mark.parametrize(("n", "omega", "damping"), [(8, 1.7, 0.6), (1, 4.0, 0.0)])
def test_pendulum_residual(student, reference, n, omega, damping):
    """With a weight of zero, has the value and gradients of the mean squared residual."""
    assert_pendulum_loss(student, reference, n, 5, omega, damping, 0.0)


@check("pendulum_loss", weight=2, hint="Each term is a mean over its own times.")
@pytest.mark.parametrize(("n", "m", "weight"), [(7, 4, 40.0), (6, 1, 0.5)])
def test_pendulum_loss(student, reference, n, m, weight):
    """With the data, has the right value and gradients."""
    assert_pendulum_loss(student, reference, n, m, 2.5, 0.2, weight)


# Finite differences


@check("finite_differences", hint="There are n + 1 values, so h is 1 / (len(f) - 1).")
@pytest.mark.parametrize("n", [2, 7, 200])
def test_zero_ends(student, reference, n):
    """Solves the difference equations when both ends are zero."""
    f = 9 * np.cos(np.arange(n + 1.0) ** 2)
    u = assert_unchanged(student.finite_differences, f, (0.0, 0.0))
    assert_close(u, reference.finite_differences(f, (0.0, 0.0)))


@check("finite_differences", hint="With n = 2, both ends enter the same equation.")
@pytest.mark.parametrize("n", [2, 3, 31])
def test_exact_for_a_cubic(student, n):
    """Is exact for a cubic, whatever its boundary values."""
    x = np.linspace(0, 1, n + 1)
    u = assert_unchanged(student.finite_differences, 8 - 18 * x, (1.5, -2.5))
    assert_close(u, 3 * x**3 - 4 * x**2 - 3 * x + 1.5)


# Training


@check("poisson", hint=POISSON)
def test_solves(student, rng, device):
    """Solves another Poisson problem to within 0.02, in 300 steps."""
    size, k, phase, slope = rng.uniform([0.8, 3.3, 0.3, -1], [1.2, 4, 1, 1]).tolist()
    assert_solves(student, size * float(rng.choice([-1, 1])), k, phase, slope, device)


@check("inverse_problem", hint=INVERSE)
def test_recovers(student, rng, device):
    """Recovers another D, and the temperature, in 400 steps."""
    D = rng.choice([0.13, 0.28]) + rng.uniform(-0.02, 0.02)  # far from the public 0.2
    assert_recovers(student, float(D), rng.uniform(0.9, 1.2), rng, device)


@check("forecast", hint=FORECAST)
def test_forecasts(student, reference, rng, device):
    """Forecasts another pendulum to within 0.15, in 300 steps."""
    start, omega, damping, delay = rng.uniform([1.7, 2.8, 0.2, 0], [2, 3.2, 0.4, 1]).tolist()

    def angles(t):  # it is already moving when the readings begin
        return reference.swing(t + delay, start, omega, damping)

    assert_forecasts(student, angles, omega, damping, rng, device)


SMALL, LARGE = (6, 10, 3), (128, 4096, 200)  # width, points and steps


def train_on_wave(network_jet, sin_jet, layers, X, steps, device):
    """Brings its own loop, since the handout defines its tools only after the question."""
    layers = [[(part / len(W) ** 0.5).to(device) for part in (W, b)] for W, b in layers]
    optimiser = torch.optim.Adam([part.requires_grad_() for pair in layers for part in pair])
    X = X.to(device)
    for _ in range(steps):
        in_space, in_time = (network_jet(layers, X, axis, sin_jet) for axis in (0, 1))
        u, u_t, _ = network_jet(layers, X * X.new_tensor([1, 0]), 1, sin_jet)
        errors = [in_time[2] - in_space[2], u - (torch.pi * X[:, 0]).sin(), u_t]
        optimiser.zero_grad()
        torch.stack(errors).square().mean().backward()
        optimiser.step()
    return [
        (u.device.type, str(u.dtype), tuple(u.shape), bool(u.isfinite().all())) for u in in_time
    ]


@check("forward_mode", gpu_only=True, hint="Make every new tensor on the device of `X`.")
def test_wave_on_gpu(student, device):
    """Trains a network on the wave equation on the GPU."""
    width, n, steps = LARGE if device == "cuda" else SMALL
    layers, X = fixed_layers(35, [2, width, width, 1]), np.random.default_rng(36).random((n, 2))
    jets = student.network_jet, student.sin_jet
    facts = run_inside(train_on_wave, *jets, layers, torch.tensor(X), steps, device)
    expected = [(device, "torch.float64", (n,), True)] * 3
    assert_close(facts, expected, name="the device, dtype, shape and finiteness of the jet")
