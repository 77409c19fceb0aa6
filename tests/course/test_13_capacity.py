"""The reference of 13-capacity against independent oracles, and the results that it reproduces."""

import itertools

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import linalg, special

from benchmarks.published import a13_capacity as published
from solutions import approximation as approx
from solutions.double_descent import error_curve, fit_features, median_curve, noisy_plane
from solutions.grokking import SquareNet, addition_split, grok


@pytest.fixture
def rng():
    torch.manual_seed(0)
    return np.random.default_rng(0)


def test_bumps_are_differences_of_sigmoids(rng):
    edges, heights, x = np.sort(rng.normal(size=6)), rng.normal(size=5), np.linspace(-4, 4, 99)
    steps = special.expit(7 * (x - edges[:, None]))
    actual = approx.evaluate(approx.bump_network(edges, heights, 7.0), x, torch.sigmoid)
    assert_allclose(actual, heights @ (steps[:-1] - steps[1:]), atol=1e-12)


@pytest.mark.parametrize("tolerance", [50, 1, 0.1])
def test_approximation_is_within_tolerance_of_random_zigzags(rng, tolerance):
    knots, x = np.linspace(-1, 2, 31), np.linspace(-1, 2, 3001)
    values = 500 + np.cumsum(rng.choice([-0.4, 0.4], 31))
    layers = approx.approximate(lambda x: np.interp(x, knots, values), -1, 2, 4, tolerance)
    actual = approx.evaluate(layers, x, torch.sigmoid)
    assert_allclose(actual, np.interp(x, knots, values), rtol=0, atol=tolerance)


def test_relu_interpolant_matches_numpy(rng):
    knots, values = np.sort(rng.normal(size=12)), rng.normal(size=12)
    x = np.linspace(knots[0], knots[-1], 500)
    actual = approx.evaluate(approx.relu_interpolant(knots, values), x)
    assert_allclose(actual, np.interp(x, knots, values), atol=1e-10)


@pytest.mark.parametrize("depth", [1, 3, 10])
def test_sawtooth_has_its_closed_form_and_its_pieces(rng, depth):
    layers, x = approx.sawtooth(depth), rng.random(200)
    closed_form = np.arccos(np.cos(2**depth * np.pi * x)) / np.pi
    assert_allclose(approx.evaluate(layers, x), closed_form, atol=1e-8)
    assert_allclose(approx.linear_pieces(layers, 0, 1), np.linspace(0, 1, 2**depth + 1))


@pytest.mark.parametrize("sizes", [[1, 9, 1], [1, 6, 5, 1], [1, 4, 7, 3, 5, 1]])
def test_linear_pieces_reproduce_the_network_and_are_minimal(rng, sizes):
    layers = [(rng.normal(size=s), rng.normal(size=s[1])) for s in itertools.pairwise(sizes)]
    breakpoints, x = approx.linear_pieces(layers, -3, 3), np.linspace(-3, 3, 5001)
    values, exact = approx.evaluate(layers, breakpoints), approx.evaluate(layers, x)
    assert_allclose(np.interp(x, breakpoints, values), exact, atol=1e-10)
    for index in range(1, len(breakpoints) - 1):
        interpolated = np.interp(
            breakpoints[index], np.delete(breakpoints, index), np.delete(values, index)
        )
        assert abs(interpolated - values[index]) > 1e-9


def test_one_layer_of_20_units_can_make_21_pieces():
    knots = np.linspace(0, 1, 21)
    assert len(approx.linear_pieces(approx.relu_interpolant(knots, knots**2), -1, 2)) - 1 == 21


def test_errors_are_those_of_the_pseudoinverse(rng):
    train, test = noisy_plane(12, 5, 0.2, rng), noisy_plane(9, 5, 0.2, rng)
    W, widths = rng.normal(size=(5, 40)), [40, 3, 12]
    for p, errors in zip(widths, error_curve(train, test, W, widths), strict=True):
        v = linalg.pinv((train[0] @ W[:, :p]).clip(0)) @ train[1]
        assert_allclose(fit_features(*train, W[:, :p]), v, atol=1e-9)
        residuals = [(X @ W[:, :p]).clip(0) @ v - y for X, y in (train, test)]
        assert_allclose(errors, [r @ r / len(r) for r in residuals], atol=1e-9)


def test_split_partitions_the_table(rng):
    train, test = addition_split(7, 30, rng)
    rows = sorted(map(tuple, np.vstack([np.column_stack(train), np.column_stack(test)])))
    assert rows == [(a, b, (a + b) % 7) for a in range(7) for b in range(7)]
    assert len(train[0]) == 30


def test_first_step_is_decay_and_a_signed_step_of_the_hand_gradient(rng):
    model, (train, test) = SquareNet(5, 4).double(), addition_split(5, 15, rng)
    A, B, V = (weights.detach().numpy().copy() for weights in model.parameters())
    hidden = np.eye(5)[train[0][:, 0]] @ A + np.eye(5)[train[0][:, 1]] @ B
    gradient = (hidden**2).T @ (special.softmax(hidden**2 @ V, axis=1) - np.eye(5)[train[1]])
    grok(model, train, test, steps=1, every=1, rate=0.1, weight_decay=2.0, device="cpu")
    assert_allclose(model.V.detach(), 0.8 * V - 0.1 * np.sign(gradient), atol=1e-4)


def test_error_bound_holds_and_is_attained():
    for width in (2, 16, 64):
        smooth, zigzag = published.shares_of_bound(width)
        assert smooth < 1 and zigzag == pytest.approx(1)


def test_construction_beats_training():
    construction_error = published.interpolation_error(published.wave, 64)
    assert construction_error == pytest.approx(1.203e-3, abs=5e-7)
    assert 3 * construction_error < published.trained_error(101, 400, 1) < 0.2


def test_error_peaks_where_the_fit_becomes_exact():
    train, test = published.double_descent([20, 40, 1000], 15).T
    assert test[1] > 10 * test[0] > 20 * test[2]
    assert train[0] > 0.01 and train[1] < 1e-12


def test_error_peak_shifts_with_the_sample_count(rng):
    test = noisy_plane(300, 10, 0.2, rng)
    few, many = (median_curve(noisy_plane(n, 10, 0.2, rng), test, [200], 5, rng) for n in (40, 200))
    assert many[0, 1] > 10 * few[0, 1]


def test_grokking_is_delayed_and_needs_weight_decay():
    history, no_decay_history = published.grokking(1.0, 700), published.grokking(0.0, 700)
    assert history[9, 0] == 1 and history[9, 1] < 0.05 and history[-1, 1] > 0.95
    assert no_decay_history[-1, 0] == 1 and no_decay_history[:, 1].max() < 0.15
