"""These travel in the handout, so students can read them."""

import itertools
import math

import numpy as np
import pytest
import torch

from grader.checks import assert_close, assert_learns, assert_unchanged, check, run_inside


def tensors(seed, *shapes):
    """Fixed tensors of short numbers, none of them zero."""
    rng = np.random.default_rng(seed)
    return [torch.tensor(rng.choice([-0.1, 0.1], s) * rng.integers(1, 13, s)) for s in shapes]


def fixed_layers(seed, sizes):
    pairs = enumerate(itertools.pairwise(sizes))
    return [tuple(tensors(100 * seed + at, pair, pair[1:])) for at, pair in pairs]


def vector(*values):
    return torch.tensor(values, dtype=torch.float64)


# Jets

IN_GRAPH = "`.detach()`, `.item()`, `.numpy()` and `torch.tensor(...)` all cut the graph."


def slopes_by_autograd(activation_jet, z):
    z.requires_grad_()
    slopes = []
    for part in activation_jet(z):
        z.grad = torch.zeros_like(z)
        if part.requires_grad:
            part.sum().backward(retain_graph=True)
        slopes.append(z.grad)
    return slopes


def assert_activation(student, reference, name, z):
    mine, right = getattr(student, name), getattr(reference, name)
    assert_close(mine(z), right(z), name=f"the result of `{name}`")
    found, expected = (run_inside(slopes_by_autograd, jet, z.clamp(-9, 9)) for jet in (mine, right))
    assert_close(found, expected, name=f"autograd's derivative of the result of `{name}`")


@check("activation_jets", hint=IN_GRAPH)
@pytest.mark.parametrize("name", ["tanh_jet", "sin_jet"])
def test_activation(student, reference, name):
    """Gives the value and both derivatives, in torch's graph."""
    assert_activation(student, reference, name, vector(-2, 0, 0.5, 1000))


def cube_jet(z):
    return z**3, 3 * z**2, 6 * z


@check("forward_mode")
@pytest.mark.parametrize(
    ("sizes", "axis"), [([1, 1], 0), ([1, 2, 1], 0), ([1, 2, 3, 1], 0), ([2, 3, 1], 1)]
)
def test_network_jet(student, reference, sizes, axis):
    """Gives the jet of small networks whose activation is the cube."""
    arguments = fixed_layers(1, sizes), *tensors(2, (4, sizes[0])), axis, cube_jet
    assert_close(student.network_jet(*arguments), reference.network_jet(*arguments))


def through_network(network_jet, layers, X, axis, upstream):
    """The jet of an arctan network, and the gradients of its sum, weighted by `upstream`."""

    def arctan_jet(z):
        return z.atan(), 1 / (1 + z**2), -2 * z / (1 + z**2) ** 2

    layers = [tuple(torch.as_tensor(part).requires_grad_() for part in pair) for pair in layers]
    jet = torch.stack(list(network_jet(layers, X, axis, arctan_jet)))
    if jet.requires_grad:
        (jet * torch.as_tensor(upstream)).sum().backward()
    return jet, [[0 * w if w.grad is None else w.grad for w in pair] for pair in layers]


@check("forward_mode", hint=IN_GRAPH)
def test_network_jet_gradient(student, reference):
    """Gradients reach the weights through all three results."""
    X, upstream = tensors(3, (4, 1), (3, 4))
    arguments = fixed_layers(4, [1, 2, 1]), X, 0, upstream
    found, expected = (
        run_inside(through_network, owner.network_jet, *arguments) for owner in (student, reference)
    )
    assert_close(found[1], expected[1], name="the gradients for the layers")


def through_function(autograd_jet, w, X, axis, upstream):
    """The jet of exp(Xw), and the gradient for w of its sum, weighted by `upstream`."""
    w = torch.as_tensor(w).requires_grad_()
    jet = autograd_jet(lambda X: (X @ w).exp(), X, axis)
    if upstream is None:
        return jet
    total = (torch.stack(list(jet)) * torch.as_tensor(upstream)).sum()
    if total.requires_grad:
        total.backward()
    return 0 * w if w.grad is None else w.grad


def assert_autograd_jet(student, w, X, axis):
    jet = run_inside(through_function, student.autograd_jet, w, X, axis, None)
    expected = [(X @ w).exp() * w[axis] ** order for order in range(3)]
    assert_close(jet, expected, name=f"the jet of exp(Xw) along axis {axis}")


@check("reverse_mode")
@pytest.mark.parametrize(("d", "axis"), [(1, 0), (2, 0), (2, 1)])
def test_autograd_jet(student, d, axis):
    """Gives the jet of exp(Xw) along each axis."""
    assert_autograd_jet(student, vector(2, -3)[:d], *tensors(5, (4, d)), axis)


@check("reverse_mode", hint="Both calls of `torch.autograd.grad` need `create_graph=True`.")
def test_autograd_jet_gradient(student, reference):
    """Gradients reach the weights through all three results."""
    w, X, upstream = tensors(6, (2,), (4, 2), (3, 4))
    found, expected = (
        run_inside(through_function, owner.autograd_jet, w, X, 1, upstream)
        for owner in (student, reference)
    )
    assert_close(found, expected, name="the gradient for w")


# Losses


def on_waves(loss, W, v, arguments, differentiate):
    """The loss for the field sin(XW + 1) v, or its gradients for W, v and, if it is there, D."""
    leaves = [W, v, *(a for a in arguments if torch.is_tensor(a) and a.ndim == 0)]
    for leaf in leaves:
        leaf.requires_grad_()

    def field(X, axis):
        if X.ndim != 2 or X.shape[1] != len(W):
            raise ValueError(f"This field takes shape (n, {len(W)}), not {tuple(X.shape)}.")
        z = X.double() @ W + 1
        return z.sin() @ v, z.cos() @ (v * W[axis]), -z.sin() @ (v * W[axis] ** 2)

    value = loss(field, *arguments)
    if not differentiate:
        return value
    if getattr(value, "requires_grad", False):
        value.backward()
    return [0 * leaf if leaf.grad is None else leaf.grad for leaf in leaves]


def assert_loss(student, reference, name, d, seed, *arguments):
    waves = tensors(seed, (d, 3), (3,))
    for differentiate, what in [(False, "the loss"), (True, "the gradients of the loss")]:
        found, expected = (
            run_inside(on_waves, getattr(owner, name), *waves, arguments, differentiate)
            for owner in (student, reference)
        )
        assert_close(found, expected, name=what)


@check("hard_constraint", hint="u is a line plus a product. Use the product rule twice.")
@pytest.mark.parametrize("ends", [(0.0, 0.0), (2.0, 5.0)])
def test_trial_jet(student, reference, ends):
    """Gives the jet of the trial function when N is x² + 1."""
    x = vector(0, 0.25, 0.5, 1)
    arguments = x, (x**2 + 1, 2 * x, 2 + 0 * x), ends
    assert_close(student.trial_jet(*arguments), reference.trial_jet(*arguments))


@check("hard_constraint", hint=f"The residual is -u'' - f. {IN_GRAPH}")
def test_hard_loss(student, reference):
    """The hard loss has the right value and gradients."""
    x, f = vector(0.1, 0.4, 0.5, 0.8), vector(1, -2, 0, 3)
    assert_loss(student, reference, "hard_loss", 1, 7, x, f, (1.0, -0.5))


@check("soft_constraint", hint=f"Average over the points, and over the two ends. {IN_GRAPH}")
@pytest.mark.parametrize("weight", [0.0, 10.0])
def test_soft_loss(student, reference, weight):
    """Has the right value and gradients, without the penalty and with it."""
    x, f = vector(0.1, 0.4, 0.5, 0.8), vector(1, -2, 0, 3)
    assert_loss(student, reference, "soft_loss", 1, 8, x, f, (1.0, -0.5), weight)


@check("diffusion_loss", hint=f"Axis 0 is x, and axis 1 is t. {IN_GRAPH}")
@pytest.mark.parametrize("weight", [0.0, 10.0])
def test_diffusion_loss(student, reference, weight):
    """Has the right value and gradients, without the data and with them."""
    data = tensors(9, (5, 2), (4, 2), (4,))
    assert_loss(student, reference, "diffusion_loss", 2, 10, vector(0.3)[0], *data, weight)


@check("pendulum_loss", hint=f"The equation holds at `t`, and the readings at `times`. {IN_GRAPH}")
@pytest.mark.parametrize("weight", [0.0, 10.0])
def test_pendulum_loss(student, reference, weight):
    """Has the right value and gradients, without the data and with them."""
    data = vector(0, 1, 2, 3), vector(0.2, 0.7), vector(1.5, -0.5)
    assert_loss(student, reference, "pendulum_loss", 1, 11, *data, 3.0, 0.4, weight)


# Finite differences


@check("finite_differences")
@pytest.mark.parametrize(
    ("f", "ends", "expected"),
    [
        ([8, 8, 8], (0.0, 0.0), [0, 1, 0]),
        ([0, 0, 0, 0], (1.0, 7.0), [1, 3, 5, 7]),
        ([5, 64, 0, 0, 9], (0.0, 4.0), [0, 4, 4, 4, 4]),
    ],
)
def test_finite_differences(student, f, ends, expected):
    """Solves problems that are small enough to check by hand."""
    u = assert_unchanged(student.finite_differences, np.array(f, dtype=float), ends)
    assert_close(u, np.array(expected, dtype=float))


# Training. These checks take the weights that you return, and evaluate the network themselves.


def outputs(model, parts, X):
    is_tuple = isinstance(model, (tuple, list)) and len(model) == len(parts)
    assert is_tuple, f"Return ({', '.join(parts)})."
    layers, name = model[:2]
    names = ["tanh", "sin", "sigmoid", "softplus", "silu", "gelu", "relu"]
    assert isinstance(name, str) and name in names, f"The activation should be one of {names}."
    activation = torch.sin if name == "sin" else getattr(torch.nn.functional, name)
    for at, (W, b) in enumerate(layers):
        X = (activation(X) if at else X) @ W.double() + b.double()
    assert X.shape[1:] == (1,), "The last layer should have one unit."
    return X[:, 0].detach()


def largest_error(found, truth):
    return np.abs(found - truth).max()


def relative_error_of_D(found, truth):
    return np.abs(found / truth - 1).max()


def root_mean_square_error(found, truth):
    return np.mean((found - truth) ** 2) ** 0.5


def with_source(solve_poisson, size, k, phase):
    def solve(ends, device):
        return solve_poisson(lambda x: size * k**2 * torch.sin(k * x + phase), ends, 300, device)

    return solve


def assert_solves(student, size, k, phase, slope, device):
    x = torch.linspace(0, 1, 257, dtype=torch.float64)
    u = size * torch.sin(k * x + phase) + slope * x

    def predict(model, x):
        N = outputs(model, ["layers", "activation", "constraint"], x[:, None])
        assert model[2] in ("hard", "soft"), 'The constraint should be "hard" or "soft".'
        return N if model[2] == "soft" else torch.lerp(u[0], u[-1], x) + x * (1 - x) * N

    assert_learns(
        run_inside(with_source, student.solve_poisson, size, k, phase),
        (u[0].item(), u[-1].item()),
        device=device,
        held_out=(x, u),
        predict=predict,
        metric=largest_error,
        at_most=0.02,
        steps=300,
    )


def assert_recovers(student, D, size, rng, device):
    X = torch.tensor(rng.random((380, 2)))
    u = size * torch.exp(-D * math.pi**2 * X[:, 1]) * torch.sin(math.pi * X[:, 0])
    parts = ["layers", "activation", "D"]

    def coefficient(model, X):
        outputs(model, parts, X)
        return np.array([float(model[2])])

    model = assert_learns(
        student.recover_diffusion,
        *(X[:80], u[:80] + torch.tensor(rng.normal(0, 0.01, 80)), 400),
        device=device,
        held_out=(X[80:], [D]),
        predict=coefficient,
        metric=relative_error_of_D,
        at_most=0.15,
        steps=400,
    )
    error = root_mean_square_error(outputs(model, parts, X[80:]).numpy(), u[80:].numpy())
    assert error <= 0.05, f"D is right, but the network's error is {error:.3g}; the limit is 0.05."


def assert_forecasts(student, angles, omega, damping, rng, device):
    """`angles` gives the true motion at any times."""
    times, later = (torch.tensor(np.linspace(*span)) for span in [(0, 1.5, 20), (1.5, 4, 60)])
    assert_learns(
        student.fit_pendulum,
        *(times, angles(times) + torch.tensor(rng.normal(0, 0.02, 20)), omega, damping, 4.0, 300),
        device=device,
        held_out=(later, angles(later)),
        predict=lambda model, t: outputs(model, ["layers", "activation"], t[:, None]),
        metric=root_mean_square_error,
        at_most=0.15,
        steps=300,
    )


POISSON = "Use a smooth activation, and return the names of the ones that you trained with."
INVERSE = "Give `minimise` D as well as the layers, and spread the points over the whole square."
FORECAST = "The equation guides the network only at collocation times. Do they reach the horizon?"


@check("poisson", hint=POISSON)
def test_solves(student, device):
    """Solves Poisson's equation to within 0.02, in 300 steps."""
    assert_solves(student, 1.0, math.pi, 0.5, 1.0, device)


@check("inverse_problem", hint=INVERSE)
def test_recovers(student, device):
    """Recovers D = 0.2 and the temperature, in 400 steps."""
    assert_recovers(student, 0.2, 1.0, np.random.default_rng(12), device)


@check("forecast", hint=FORECAST)
def test_forecasts(student, reference, device):
    """Forecasts the pendulum to within 0.15, in 300 steps."""
    rng = np.random.default_rng(13)
    assert_forecasts(student, lambda t: reference.swing(t, 1.8, 3.0, 0.3), 3.0, 0.3, rng, device)
