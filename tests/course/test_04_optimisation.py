"""The optimisers against torch, scikit-learn and exact results, and the handout's experiments."""

import math

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.signal
import torch
from numpy.testing import assert_allclose
from sklearn.linear_model import SGDRegressor
from sklearn.utils import gen_batches

from benchmarks.published import a04_optimisation as published
from solutions import optimisation as opt

START = np.array([1.5, -2.0, 0.3])
HESSIAN = opt.bowl([0.5, 2.0, 7.0])


def compute_gradient(theta):
    return HESSIAN @ theta + np.sin(theta)


def run_torch_optimiser(optimiser_class, **settings):
    theta = torch.tensor(START, requires_grad=True)
    optimiser, path = optimiser_class([theta], **settings), [START]
    for _ in range(30):
        optimiser.zero_grad()
        (theta @ torch.tensor(HESSIAN) @ theta / 2 - theta.cos().sum()).backward()
        optimiser.step()
        path.append(theta.detach().numpy().copy())
    return np.array(path)


def compute_worst_error(step, k):
    """The most that k steps leave of a unit error."""
    return np.linalg.norm(np.linalg.matrix_power(np.eye(3) - step * HESSIAN, k), 2)


def make_online_regressor(**settings):
    return SGDRegressor(penalty=None, learning_rate="constant", shuffle=False, tol=None, **settings)


def test_descent_gives_the_exact_iterates_of_a_quadratic():
    exact = [np.linalg.matrix_power(np.eye(3) - 0.2 * HESSIAN, k) @ START for k in range(21)]
    assert_allclose(opt.gradient_descent(lambda theta: HESSIAN @ theta, START, 0.2, 20), exact)


@pytest.mark.parametrize("beta", [0.0, 0.9])
def test_momentum_matches_torch(beta):
    expected = run_torch_optimiser(torch.optim.SGD, lr=0.05, momentum=beta)
    assert_allclose(opt.momentum(compute_gradient, START, 0.05, 30, beta), expected)


def test_adam_and_adamw_match_torch():
    assert_allclose(
        opt.adamw(compute_gradient, START, 0.1, 30), run_torch_optimiser(torch.optim.Adam, lr=0.1)
    )
    expected = run_torch_optimiser(torch.optim.AdamW, lr=0.1, weight_decay=0.3)
    assert_allclose(opt.adamw(compute_gradient, START, 0.1, 30, 0.3), expected)


def test_adam_direction_matches_torch_with_other_settings():
    expected = run_torch_optimiser(torch.optim.Adam, lr=1.0, betas=(0.6, 0.8), eps=0.1)
    m = v = np.zeros(3)
    for t in range(1, 10):
        u, m, v = opt.adam_direction(compute_gradient(expected[t - 1]), m, v, t, 0.6, 0.8, 0.1)
        assert_allclose(u, expected[t - 1] - expected[t])


def test_step_limit_separates_convergence_from_divergence():
    limit = opt.step_limit(HESSIAN)
    assert compute_worst_error(0.999 * limit, 500) < 1 < compute_worst_error(1.001 * limit, 500)


def test_best_step_matches_a_search():
    optimum = scipy.optimize.minimize_scalar(compute_worst_error, bounds=(0, 1), args=(1,))
    assert opt.best_step(HESSIAN) == pytest.approx(optimum.x, abs=1e-4)


@pytest.mark.parametrize("step", [0.01, 0.2, 0.28])
@pytest.mark.parametrize("reduction", [0.95, 1e-6])
def test_steps_needed_is_tight(step, reduction):
    k = opt.steps_needed(HESSIAN, step, reduction)
    assert compute_worst_error(step, k) <= reduction < compute_worst_error(step, k - 1)


def test_steps_needed_at_the_extremes():
    assert [opt.steps_needed(np.eye(2), step, 0.1) for step in (1, 2, 3)] == [1, math.inf, math.inf]


@pytest.mark.parametrize(("n", "size"), [(10, 4), (12, 3), (2, 5), (1, 1)])
def test_minibatches_match_sklearn_in_size(n, size):
    batches = list(opt.minibatches(n, size, np.random.default_rng(0)))
    assert [len(batch) for batch in batches] == [s.stop - s.start for s in gen_batches(n, size)]
    assert sorted(np.concatenate(batches)) == list(range(n))


def test_lms_is_stochastic_descent_on_the_lag_matrix():
    signal, desired = np.random.default_rng(0).normal(size=(2, 50))
    lags = scipy.linalg.toeplitz(signal, np.zeros(4))
    model = make_online_regressor(eta0=0.05, max_iter=1, fit_intercept=False)
    weights, errors = opt.lms_filter(signal, desired, 4, 0.05)
    assert_allclose(weights, model.fit(lags, desired).coef_)
    assert_allclose(
        errors[-1:], desired[-1] - model.fit(lags[:-1], desired[:-1]).predict(lags[-1:])
    )


def test_lms_approaches_the_wiener_filter_with_too_few_taps():
    rng, n = np.random.default_rng(0), 40_000
    signal = scipy.signal.lfilter([1], [1, -0.6], rng.normal(size=n))
    desired = scipy.signal.lfilter([0.8, -0.5, 0.3, 0.4], [1], signal)
    auto, cross = ([z[k:] @ signal[: n - k] / n for k in range(3)] for z in (signal, desired))
    weights, _ = opt.lms_filter(signal, desired, 3, 0.0005)
    assert_allclose(weights, scipy.linalg.solve_toeplitz(auto, cross), atol=0.03)


def test_adaline_matches_sklearn():
    rng = np.random.default_rng(0)
    X, y = rng.normal(1, 1, (30, 4)), rng.choice([-1.0, 1.0], 30)
    model = make_online_regressor(eta0=0.02, max_iter=6).fit(X, y)
    w, b = opt.adaline(X, y, 0.02, 6)
    assert_allclose([*w, b], [*model.coef_, *model.intercept_])


def test_steps_grow_with_the_condition_number_or_its_root():
    growth = np.divide(published.step_counts(1000), published.step_counts(10))
    without_momentum, with_momentum = np.log(growth) / np.log(100)
    assert without_momentum == pytest.approx(1, abs=0.03)
    assert with_momentum == pytest.approx(0.5, abs=0.08)


def test_standardising_and_ridge_reduce_the_step_count():
    raw, standardised, penalised = published.steps_by_preparation()
    assert raw > 100 * standardised > 500 * penalised


def test_lms_identifies_an_unknown_filter():
    weights, errors = published.identify_room()
    assert_allclose(weights, published.ROOM, atol=0.02)
    assert np.mean(errors[-1000:] ** 2) == pytest.approx(0.01, rel=0.15)
