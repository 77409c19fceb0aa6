"""The reference for kernels and the SVM, against independent oracles."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn import metrics
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC

from benchmarks.published import a09_svm_kernels as published
from solutions import kernels, svm

HANDOUT = Path(__file__).parents[2] / "assignments/09-svm-kernels/assignment.md"


@pytest.fixture
def rng():
    return np.random.default_rng(9)


def test_kernels_and_features_match_sklearn(rng):
    A, B = rng.normal(size=(7, 4)), rng.normal(size=(5, 4))
    cubic, quadratic = (metrics.pairwise.polynomial_kernel(A, B, p, 1, 0.7) for p in (3, 2))
    assert_allclose(kernels.polynomial_kernel(A, B, 3, 0.7), cubic)
    assert_allclose(kernels.rbf_kernel(A, B, 0.3), metrics.pairwise.rbf_kernel(A, B, 0.3))
    left, right = (kernels.quadratic_features(X, 0.7) for X in (A, B))
    assert_allclose(left @ right.T, quadratic)


def test_kernel_ridge_matches_sklearn(rng):
    X, y, held_out = rng.normal(size=(20, 3)), rng.normal(size=20), rng.normal(size=(6, 3))
    K, K_new = kernels.rbf_kernel(X, X, 0.4), kernels.rbf_kernel(held_out, X, 0.4)
    expected = KernelRidge(alpha=0.3, kernel="rbf", gamma=0.4).fit(X, y).predict(held_out)
    assert_allclose(kernels.kernel_ridge(K, y, K_new, 0.3), expected)


def test_hinge_matches_sklearn_and_finite_differences(rng):
    (X, y), point = svm.two_clouds(30, 2.0, 0), rng.normal(size=3)

    def compute_objective(p):
        return p[:2] @ p[:2] / 2 + 1.7 * 30 * metrics.hinge_loss(y, X @ p[:2] + p[2])

    problem = point[:2], point[2], X, y, 1.7
    assert svm.hinge_objective(*problem) == pytest.approx(compute_objective(point))
    gradient = optimize.approx_fprime(point, compute_objective)
    assert_allclose(np.append(*svm.hinge_subgradient(*problem)), gradient, rtol=1e-5)


def solve_dual(K, y, bounds):
    Q = K * np.outer(y, y)
    return optimize.minimize(
        lambda a: (a @ Q @ a / 2 - a.sum(), Q @ a - 1),
        np.zeros(len(y)),
        jac=True,
        method="SLSQP",
        bounds=bounds,
        constraints={"type": "eq", "fun": lambda a: a @ y, "jac": lambda a: y},
        options={"ftol": 1e-13, "maxiter": 500},
    )


@pytest.mark.parametrize("C", [0.05, 1.0, 20.0])
def test_smo_matches_a_quadratic_programme(C):
    X, y = svm.two_clouds(15, 2.0, 1)
    K = kernels.rbf_kernel(X, X, 0.8)
    alpha, oracle = svm.smo(K, y, C, 1e-9), solve_dual(K, y, [(0, C)] * 15)
    assert_allclose(alpha, oracle.x, atol=1e-4)
    assert svm.dual_objective(alpha, K, y) == pytest.approx(-oracle.fun)


@pytest.mark.parametrize("pair", [(0, 1), (1, 0), (0, 2), (3, 1), (4, 5)])
def test_smo_step_matches_the_programme_with_other_multipliers_fixed(pair):
    X, y = np.random.default_rng(2).normal(size=(6, 2)), np.resize([1.0, -1], 6)
    K, alpha = kernels.rbf_kernel(X, X, 0.5), np.array([0.2, 1.1, 1.5, 0.6, 0.0, 0.0])
    bounds = [(0, 1.5) if index in pair else (a, a) for index, a in enumerate(alpha)]
    assert_allclose(svm.smo_step(alpha, K, y, 1.5, *pair), solve_dual(K, y, bounds).x, atol=1e-6)


@pytest.mark.parametrize("C", [0.002, 1.0, 30.0])
def test_svm_matches_sklearn_with_no_duality_gap(rng, C):
    (X, y), held_out = svm.two_clouds(41, 2.5, 3), rng.normal(size=(9, 2))
    K, oracle = X @ X.T, SVC(C=C, kernel="linear", tol=1e-9).fit(X, y)
    alpha = svm.smo(K, y, C, 1e-8)
    b = svm.svm_bias(alpha, K, y, C)
    scores = svm.decision_function(alpha, b, held_out @ X.T, y)
    assert_allclose(scores, oracle.decision_function(held_out), atol=1e-3)
    assert svm.svm_margin(alpha, K, y) == pytest.approx(1 / np.linalg.norm(oracle.coef_), rel=1e-3)
    primal = svm.hinge_objective((alpha * y) @ X, b, X, y, C)
    assert primal == pytest.approx(svm.dual_objective(alpha, K, y))


def test_svm_margin_is_at_least_the_perceptron_margin():
    width, runs = published.margins()
    assert all(0 < distance <= width for distance in runs[:, -1])
    # The handout quotes these runs: a perceptron's code there would answer another assignment.
    quoted = ast.literal_eval(re.search(r"perceptrons = (\[.*\])", HANDOUT.read_text())[1])
    assert set(quoted) <= set(map(tuple, runs.round(2)))


@pytest.mark.parametrize(
    ("kernel", "settings", "min_accuracy", "max_accuracy"),
    [
        (kernels.polynomial_kernel, (1, 0.0), 0.0, 0.75),
        (kernels.polynomial_kernel, (2, 1.0), 0.99, 1.0),
        (kernels.rbf_kernel, (1.0,), 0.99, 1.0),
        (kernels.rbf_kernel, (200.0,), 0.0, 0.9),
    ],
)
def test_suitable_kernel_separates_rings(kernel, settings, min_accuracy, max_accuracy):
    assert min_accuracy <= published.ring_accuracy(kernel, *settings) <= max_accuracy


@pytest.mark.parametrize("loss", published.LIBRARY_MODELS)
def test_three_methods_differ_only_in_the_loss(loss):
    assert published.gap_to_library(loss) < 0.01
