"""The reference of 14-pinns against independent oracles, and the results that it reproduces."""

import itertools

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import integrate, linalg
from torch.func import grad, vmap
from torch.testing import assert_close

from benchmarks.published import a14_pinns as published
from benchmarks.published.a14_pinns import grid, relu_jet
from solutions import pinns
from solutions.approximation import network
from solutions.input_derivatives import as_field, autograd_jet, network_jet, sin_jet, tanh_jet


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def sample_normal(*shape):
    return torch.randn(shape, dtype=torch.float64)


def make_exact_field(u):
    """The field of a function of one row, by torch.func."""

    def compute_field(X, axis):
        def compute_derivative(row):
            return grad(u)(row)[axis]

        return vmap(u)(X), vmap(compute_derivative)(X), vmap(grad(compute_derivative))(X)[:, axis]

    return compute_field


@pytest.mark.parametrize(("jet", "activation"), [(tanh_jet, torch.tanh), (sin_jet, torch.sin)])
@pytest.mark.parametrize(("sizes", "axis"), [([1, 4, 1], 0), ([3, 5, 2, 4, 1], 1)])
def test_both_modes_agree_with_torch_func(jet, activation, sizes, axis):
    layers = [(sample_normal(m, n), sample_normal(n)) for m, n in itertools.pairwise(sizes)]
    X = sample_normal(6, sizes[0])
    expected = make_exact_field(lambda row: network(layers, row[None], activation)[0])(X, axis)
    assert_close(network_jet(layers, X, axis, jet), expected)
    assert_close(autograd_jet(lambda X: network(layers, X, activation), X, axis), expected)


def test_trial_jet_agrees_with_torch_func():
    x, N = grid(9), make_exact_field(lambda x: x[0].exp().sin())
    u = make_exact_field(lambda x: 2 * (1 - x[0]) - 3 * x[0] + x[0] * (1 - x[0]) * x[0].exp().sin())
    assert_close(pinns.trial_jet(x, N(x[:, None], 0), (2, -3)), u(x[:, None], 0))


def test_manufactured_solutions_have_no_residual():
    x, zero = grid(7), pytest.approx(0, abs=1e-20)
    assert (
        pinns.hard_loss(make_exact_field(lambda x: x[0].exp()), x, published.load(x), (1, 4))
        == zero
    )
    cubic = make_exact_field(lambda x: x[0] ** 3 + 1)
    assert pinns.soft_loss(cubic, x, -6 * x, (1, 2), 5) == zero
    assert pinns.soft_loss(cubic, x, 2 - 6 * x, (1, 5), 10) == pytest.approx(4 + 10 * 9 / 2)

    heat = make_exact_field(lambda p: (-0.3 * 4 * p[1]).exp() * (2 * p[0]).cos())
    points, sensors, D = sample_normal(5, 2), sample_normal(4, 2), x.new_tensor(0.3)
    loss = pinns.diffusion_loss(heat, D, points, sensors, heat(sensors, 0)[0] + 2, 7)
    assert loss == pytest.approx(7 * 4)

    separatrix = make_exact_field(lambda t: 2 * (3 * t[0]).tanh().asin())
    readings = separatrix(x[:3, None], 0)[0]
    assert pinns.pendulum_loss(separatrix, x, x[:3], readings, 3, 0, 5) == zero


def test_relu_cannot_lower_the_soft_residual():
    x, field = grid(5)[1:-1], as_field(pinns.new_layers([1, 9, 9, 1], "cpu"), relu_jet)
    assert pinns.soft_loss(field, x, 12 * x, (0, 0), 0).item() == pytest.approx(42)


@pytest.mark.parametrize("n", [2, 5, 300])
def test_finite_differences_solve_the_banded_system(n):
    f = sample_normal(n + 1).numpy()
    right = f[1:-1] / n**2
    right[0] += 2
    right[-1] -= 1
    inner = linalg.solve_banded((1, 1), np.outer([-1.0, 2, -1], np.ones(n - 1)), right)
    assert_allclose(pinns.finite_differences(f, (2, -1)), [2, *inner, -1], atol=1e-10)


def test_finite_differences_have_the_published_error_and_second_order():
    assert published.difference_error(100) == pytest.approx(2.17e-5, rel=0.025)
    assert published.difference_error(100) / published.difference_error(2000) == pytest.approx(
        400, rel=0.01
    )


def test_tanh_solves_poisson_and_relu_does_not():
    layers, *_ = pinns.solve_poisson(published.load, (0, 0), 300, "cpu")
    x = grid(101)
    assert published.worst_error(x, x * (1 - x) * network(layers, x[:, None], torch.tanh)) < 3e-4
    assert published.poisson(relu_jet, 300, 2)[0] > 0.01


def test_recovers_the_coefficient_of_another_solution():
    X = torch.rand(80, 2, dtype=torch.float64)
    *_, D = pinns.recover_diffusion(X, X[:, 0] ** 2 + 2 * 0.25 * X[:, 1], 400, "cpu")
    assert pytest.approx(0.25, rel=0.05) == D


def test_swing_and_forecast_match_scipy():
    t = 4 * grid(54)
    angles = integrate.odeint(lambda s, _: [s[1], -0.3 * s[1] - 9 * np.sin(s[0])], [2, 0], t)[:, 0]
    assert_allclose(pinns.swing(t, 2, 3, 0.3), angles, atol=1e-4)
    layers, _ = pinns.fit_pendulum(t[:20], torch.tensor(angles[:20]), 3, 0.3, 4, 300, "cpu")
    assert_allclose(network(layers, t[:, None], torch.sin).detach(), angles, atol=0.05)


def test_wave_approximates_its_closed_form():
    X = torch.cartesian_prod(grid(9), grid(9))
    exact = (np.pi * X[:, 0]).sin() * (np.pi * X[:, 1]).cos()
    assert_allclose(
        network(pinns.solve_wave(20, 64, 250, "cpu"), X, torch.sin).detach(), exact, atol=0.1
    )
