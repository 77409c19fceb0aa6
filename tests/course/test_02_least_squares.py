"""The least-squares reference against scipy and scikit-learn, and the handout's four claims."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.stats
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler

from benchmarks.published import a02_least_squares as published
from solutions import least_squares as ls

SHAPES = [(20, 5, 5), (12, 7, 3), (4, 9, 4), (6, 10, 2), (1, 3, 1)]  # rows, columns, rank


def make_problem(n, p, rank):
    rng = np.random.default_rng(n)
    return rng.normal(1, 1, (n, rank)) @ rng.normal(size=(rank, p)), rng.normal(3, 2, n)


@pytest.mark.parametrize("degree", [0, 1, 6])
def test_design_is_a_vandermonde_matrix(degree):
    x = np.array([0.0, -1.5, 0.3, 2.0])
    assert_allclose(ls.polynomial_design(x, degree), np.vander(x, degree + 1, increasing=True))


def test_standardise_matches_sklearn():
    X, _ = make_problem(20, 5, 5)
    X[:7, 1], X[:7, 3] = 0.7, 2.0
    assert_allclose(ls.standardise(X[7:], X[:7]), StandardScaler().fit(X[:7]).transform(X[7:]))


@pytest.mark.parametrize(("n", "p", "rank"), SHAPES)
def test_rank_condition_and_null_space(n, p, rank):
    X, _ = make_problem(n, p, rank)
    assert ls.numerical_rank(X) == np.linalg.matrix_rank(X) == rank
    assert ls.condition_number(X) == pytest.approx(np.linalg.cond(X) if rank == p else np.inf)
    actual, expected = ls.null_space(X), scipy.linalg.null_space(X)
    assert actual.shape == expected.shape
    assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
def test_least_squares_matches_scipy(shape):
    X, y = make_problem(*shape)
    expected = scipy.linalg.lstsq(X, y, cond=1e-12, lapack_driver="gelsy")[0]
    assert_allclose(ls.least_squares(X, y), expected)


def test_standard_errors_match_linregress():
    x, y = ls.noisy_curve(30, seed=0)
    X, line = ls.polynomial_design(x, 1), scipy.stats.linregress(x, y)
    covariance = ls.coefficient_covariance(X, ls.noise_variance(X, y))
    assert_allclose(np.sqrt(np.diag(covariance)), [line.intercept_stderr, line.stderr])


@pytest.mark.parametrize("penalty", [0.01, 30.0])
@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_matches_sklearn(shape, penalty):
    X, y = make_problem(*shape)
    model = Ridge(alpha=penalty, solver="cholesky").fit(X, y)
    w, b = ls.ridge(X, y, penalty)
    assert_allclose([*w, b], [*model.coef_, model.intercept_], atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_without_a_penalty_is_minimum_norm(shape):
    X, y = make_problem(*shape)
    expected = scipy.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), cond=1e-12)[0]
    assert_allclose(ls.ridge(X, y, 0.0)[0], expected, atol=1e-9)


def test_choose_penalty_matches_a_grid_search():
    X, y = make_problem(30, 6, 6)
    penalties = np.array([10.0, 0.01, 1000.0, 1.0])
    split = PredefinedSplit([-1] * 12 + [0] * 18)
    search = GridSearchCV(Ridge(), {"alpha": penalties}, scoring="neg_mean_squared_error", cv=split)
    search.fit(X, y)
    best, errors = ls.choose_penalty(X[:12], y[:12], X[12:], y[12:], penalties)
    assert best == search.best_params_["alpha"]
    assert_allclose(errors, -search.cv_results_["mean_test_score"])


@pytest.mark.parametrize("z", [-3.0, -0.4, 0.0, 1.2, 5.0])
def test_soft_threshold_minimises_its_objective(z):
    optimum = scipy.optimize.minimize_scalar(lambda w: (w - z) ** 2 / 2 + 1.2 * abs(w))
    assert ls.soft_threshold(z, 1.2) == pytest.approx(optimum.x, abs=1e-6)


@pytest.mark.parametrize("penalty", [2.0, 10.0, 1000.0])
@pytest.mark.parametrize(("n", "p"), [(40, 6), (10, 15)])
def test_lasso_matches_sklearn(n, p, penalty):
    rng = np.random.default_rng(0)
    X, y = rng.normal(1, 2, (n, p)), rng.normal(3, 2, n)
    model = Lasso(alpha=penalty / n, tol=1e-13, max_iter=100_000).fit(X, y)
    w, b = ls.lasso(X, y, penalty)
    assert_allclose([*w, b], [*model.coef_, model.intercept_], atol=1e-7)


def test_normal_equations_square_the_condition_number():
    design_condition, normal_condition = published.condition_numbers()
    assert design_condition == pytest.approx(1e4)
    assert normal_condition == pytest.approx(1e8, rel=1e-5)


def test_normal_equations_lose_digits():
    rng = np.random.default_rng(0)
    X, w = ls.conditioned_design(50, 6, 1e7, rng), rng.normal(size=6)
    stable = np.abs(ls.least_squares(X, X @ w) - w).max()
    assert stable < 1e-8
    assert np.abs(np.linalg.solve(X.T @ X, X.T @ (X @ w)) - w).max() > 1000 * stable


def test_covariance_formula_describes_repeated_fits():
    covariance, noise = published.repeated_fits()
    assert_allclose(covariance, 1, rtol=0.1)
    assert noise == pytest.approx(1, rel=0.03)


def test_ridge_shrinks_each_singular_direction():
    assert_allclose(*published.ridge_shrinkage())


def test_lasso_gives_exact_zeros_and_ridge_does_not():
    lasso, ridge = published.sparse_problem_weights()
    assert np.flatnonzero(lasso).tolist() == [0, 1, 2]
    assert np.count_nonzero(ridge) == 12
