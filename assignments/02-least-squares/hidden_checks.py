"""Only the judge sees these. They carry the points."""

from itertools import permutations
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.checks import assert_close, assert_distribution, assert_unchanged, check

from .public_checks import (
    SQUARING,
    assert_basis,
    assert_choice,
    assert_fit,
    assert_lasso_optimal,
    pair,
    regression,
    with_singular_values,
)

RELATIVE = "Compare each singular value with 1e-12 times the largest, not with a fixed number."
DEFICIENT = [(9, 5, 3), (12, 7, 1), (4, 9, 4), (5, 8, 2), (1, 4, 1)]  # rows, columns, rank
seeds = st.integers(100, 2**32)  # the public checks use smaller ones


@st.composite
def tall_problems(draw):
    p = draw(st.integers(1, 6))
    return regression(p + draw(st.integers(3, 20)), p, draw(seeds))


def ill_conditioned(seed):
    """A design with condition number 1e8, and weights of order 1."""
    X = with_singular_values(30, 6, np.geomspace(10, 1e-7, 6), seed)
    return X, np.random.default_rng(seed + 1).uniform(1, 2, 6)


@check("design", weight=3)
@given(n=st.integers(10, 20), degree=st.integers(1, 8), seed=seeds)
def test_design_random(student, reference, n, degree, seed):
    """Gives rising powers for many degrees, and leaves x alone."""
    x = np.random.default_rng(seed).uniform(-2, 2, n)
    design = assert_unchanged(student.polynomial_design, x, degree)
    assert_close(design, reference.polynomial_design(x, degree))


@check("design")
@pytest.mark.parametrize(("x", "degree"), [([1.5], 4), ([0.0, -3.0], 5), ([2.0, 0.0, 7.0], 0)])
def test_design_edges(student, reference, x, degree):
    """Handles one point, x = 0 and degree 0."""
    x = np.array(x)
    assert_close(student.polynomial_design(x, degree), reference.polynomial_design(x, degree))


@check("standardise", weight=2)
@given(tall_problems())
def test_standardise_training(student, reference, problem):
    """Gives the training set means of 0 and deviations of 1, and leaves it alone."""
    X, _ = problem
    assert_close(assert_unchanged(student.standardise, X, X.copy()), reference.standardise(X, X))


@check("standardise", weight=2)
@pytest.mark.parametrize("rows", [5, 1])
def test_standardise_unseen(student, reference, rows):
    """Applies the training statistics to new rows, for columns of very different spreads."""
    X = regression(20, 4, seed=101)[0] * np.array([1, 1e-5, 1e4, 0.1])
    assert_close(student.standardise(X[:rows], X[7:]), reference.standardise(X[:rows], X[7:]))


@check("standardise", weight=2, hint="Test whether a column's training entries are all equal.")
@pytest.mark.parametrize(("rows", "constant"), [(6, -2.0), (7, 0.7), (6, 0.0), (1, 3.0)])
def test_standardise_constants(student, reference, rows, constant):
    """Only shifts constant training columns, whatever their value."""
    X, _ = regression(rows + 3, 4, seed=102)
    X[3:, 1] = constant
    assert_close(student.standardise(X[:3], X[3:]), reference.standardise(X[:3], X[3:]))


@check("conditioning", weight=2)
@pytest.mark.parametrize(("n", "p", "rank"), [*DEFICIENT, (8, 3, 3), (6, 1, 1)])
def test_rank_shapes(student, n, p, rank):
    """Finds the rank of tall, wide and dependent matrices."""
    X, _ = regression(n, p, seed=103, rank=rank)
    assert_close(assert_unchanged(student.numerical_rank, X), rank, name="the rank")


@check("conditioning", weight=2, hint=RELATIVE)
@pytest.mark.parametrize(
    ("values", "rank"),
    [([1e-14, 1e-15, 1e-17], 3), ([1e9, 1e7], 2), ([5, 1e-6, 1e-10], 3), ([3, 1e-5], 2), ([0], 0)],
)
def test_rank_scales(student, values, rank):
    """Finds the rank of tiny, huge, badly conditioned and zero matrices."""
    X = with_singular_values(9, 4, values, seed=104)
    assert_close(student.numerical_rank(X), rank, name="the rank")


@check("conditioning", weight=2)
@pytest.mark.parametrize("values", [[6, 3, 2, 0.5], [40, 1e-3], [7], [2, 1e-2, 1e-9]])
def test_condition_finite(student, values):
    """Measures small and large condition numbers."""
    X = with_singular_values(8, len(values), values, seed=105)
    assert_close(student.condition_number(X), values[0] / values[-1], rtol=1e-4)


@check("conditioning", weight=2)
@pytest.mark.parametrize(("n", "p", "values"), [(7, 3, [4, 1]), (3, 5, [3, 2, 1]), (4, 2, [0])])
def test_condition_dependent(student, n, p, values):
    """Gives infinity for dependent columns, a wide matrix and a zero matrix."""
    assert_close(student.condition_number(with_singular_values(n, p, values, seed=106)), np.inf)


@check("null_space", weight=3)
@pytest.mark.parametrize(("n", "p", "rank"), [(9, 5, 3), (12, 7, 1), (10, 6, 5)])
def test_null_space_tall(student, reference, n, p, rank):
    """Gives an orthonormal basis for a tall design with dependent columns."""
    X, _ = regression(n, p, seed=107, rank=rank)
    assert_basis(assert_unchanged(student.null_space, X), reference.null_space(X))


@check("null_space", weight=2)
@pytest.mark.parametrize(("n", "p", "rank"), [(4, 9, 4), (5, 8, 2), (1, 4, 1)])
def test_null_space_wide(student, reference, n, p, rank):
    """Finds the whole null space of a wide design."""
    X, _ = regression(n, p, seed=108, rank=rank)
    assert_basis(student.null_space(X), reference.null_space(X))


@check("null_space", hint=RELATIVE)
@pytest.mark.parametrize("values", [[3, 2, 1], [1, 1e-2, 1e-9], [1e-14, 1e-15], [0]])
def test_null_space_extremes(student, reference, values):
    """Handles independent columns, a tiny matrix and a zero matrix."""
    X = with_singular_values(7, 3, values, seed=109)
    assert_basis(student.null_space(X), reference.null_space(X))


@check("least_squares", weight=4)
@given(tall_problems())
def test_least_squares_tall(student, reference, problem):
    """Fits designs with independent columns, and leaves the data alone."""
    w = assert_unchanged(student.least_squares, *problem)
    assert_close(w, reference.least_squares(*problem))


@check("least_squares", weight=3, hint="Leave out the singular values that count as zero.")
@pytest.mark.parametrize(("n", "p", "rank"), DEFICIENT)
def test_least_squares_shortest(student, reference, n, p, rank):
    """Returns the shortest solution when there are many."""
    X, y = regression(n, p, seed=110, rank=rank)
    assert_close(student.least_squares(X, y), reference.least_squares(X, y))


@check("least_squares", weight=2, hint=SQUARING)
@pytest.mark.parametrize("seed", [111, 112, 113])
def test_least_squares_conditioning(student, seed):
    """Recovers planted weights at condition number 1e8."""
    X, w = ill_conditioned(seed)
    assert_close(student.least_squares(X, X @ w), w, atol=1e-4)


@check("least_squares", hint=RELATIVE)
@pytest.mark.parametrize("scale", [1e-15, 1e9, 0.0])
def test_least_squares_scales(student, reference, scale):
    """Handles tiny, huge and zero designs."""
    X, y = regression(8, 5, seed=114, rank=3)
    X, y = scale * X, (scale or 1) * y
    assert_close(student.least_squares(X, y), reference.least_squares(X, y))


@check("covariance", weight=3)
@given(tall_problems())
def test_noise_variance(student, reference, problem):
    """Estimates the noise variance without bias."""
    variance = assert_unchanged(student.noise_variance, *problem)
    assert_close(variance, reference.noise_variance(*problem))


@check("covariance", weight=3)
@given(problem=tall_problems(), variance=st.sampled_from([0.3, 2.0, 7.0]))
def test_covariance_formula(student, reference, problem, variance):
    """Gives the covariance of the weights for many designs."""
    X, _ = problem
    covariance = assert_unchanged(student.coefficient_covariance, X, variance)
    assert_close(covariance, reference.coefficient_covariance(X, variance))


@check("covariance")
def test_covariance_simulated(student, rng):
    """Predicts how a sum of weights varies over 4,000 draws of the noise."""
    X, _ = regression(11, 3, seed=115)
    covariance = student.coefficient_covariance(X, 9.0)
    assert_close(covariance, np.zeros((3, 3)), atol=1e300, name="the covariance")  # shape alone
    assert covariance.sum() > 0, "The variance of a sum of weights should be positive."
    sums = np.linalg.lstsq(X, rng.normal(0, 3, (11, 4000)), rcond=None)[0].sum(axis=0)
    predicted = NormalDist(0, np.sqrt(covariance.sum()))
    assert_distribution(sums, size=4000, cdf=np.vectorize(predicted.cdf))


@check("covariance", hint=SQUARING)
@pytest.mark.parametrize("seed", [116, 117])
def test_covariance_conditioning(student, reference, seed):
    """Keeps the covariance accurate at condition number 1e8."""
    X, _ = ill_conditioned(seed)
    expected = reference.coefficient_covariance(X, 0.4)
    assert_close(student.coefficient_covariance(X, 0.4), expected, atol=1e-4 * expected.max())


@check("ridge", weight=5)
@given(problem=tall_problems(), penalty=st.sampled_from([3.0, 0.02, 40.0, 0.5]))
def test_ridge_random(student, reference, problem, penalty):
    """Finds the weights and the intercept, and leaves the data alone."""
    fit = assert_unchanged(student.ridge, *problem, penalty)
    assert_fit(fit, reference.ridge(*problem, penalty))


@check("ridge", weight=2)
@pytest.mark.parametrize(("n", "p", "rank"), DEFICIENT)
def test_ridge_deficient(student, reference, n, p, rank):
    """Handles wide designs, dependent and constant columns, and a single row."""
    X, y = regression(n, p, seed=118, rank=rank)
    X[:, 2] = 4.0
    assert_fit(student.ridge(X, y, 1.5), reference.ridge(X, y, 1.5))


@check("ridge", weight=2, hint="Leave out the singular values that count as zero.")
@pytest.mark.parametrize(("n", "p", "rank"), [(10, 4, 4), (9, 5, 3), (4, 9, 4)])
def test_ridge_no_penalty(student, reference, n, p, rank):
    """Returns the shortest least-squares weights when the penalty is 0."""
    X, y = regression(n, p, seed=119, rank=rank)
    assert_fit(student.ridge(X, y, 0.0), reference.ridge(X, y, 0.0))


@check("ridge", hint=f"{SQUARING} Centre y as well as X.")
@pytest.mark.parametrize("seed", [120, 121])
def test_ridge_conditioning(student, reference, seed):
    """Stays accurate with a tiny penalty at condition number 1e8."""
    X, w = ill_conditioned(seed)
    y = X @ w - 2.3
    assert_fit(student.ridge(X, y, 1e-15), reference.ridge(X, y, 1e-15), atol=1e-4)


@check("choose_penalty", weight=5)
@pytest.mark.parametrize(("n", "p", "m"), [(8, 6, 15), (20, 3, 9), (5, 9, 12), (10, 4, 1)])
def test_choice_random(student, reference, n, p, m):
    """Scores each penalty on the validation data, in the order given, and picks the best."""
    X, y = regression(n + m, p, seed=122)
    penalties = np.random.default_rng(n).permutation(np.geomspace(0.003, 3000, 7))
    problem = X[:n], y[:n], X[n:], y[n:], penalties
    result = assert_unchanged(student.choose_penalty, *problem)
    assert_choice(result, reference.choose_penalty(*problem))


@check("choose_penalty")
@pytest.mark.parametrize("penalties", [[5.0, 0.1, 80.0, 2.0], [7.0]])
def test_choice_edges(student, reference, penalties):
    """Takes the earliest of tied penalties, and handles a single penalty."""
    X, y = regression(13, 3, seed=123)
    problem = X[:8], np.full(8, 2.0), X[8:], y[8:], np.array(penalties)
    assert_choice(student.choose_penalty(*problem), reference.choose_penalty(*problem))


@check("soft_threshold")
@pytest.mark.parametrize("threshold", [0.75, 0.0])
@pytest.mark.parametrize("z", [2.5, -4.0, 0.3, -0.75, 0.0])
def test_threshold_numbers(student, reference, z, threshold):
    """Handles numbers above, below, inside and on the threshold."""
    assert_close(student.soft_threshold(z, threshold), reference.soft_threshold(z, threshold))


@check("soft_threshold")
@pytest.mark.parametrize("shape", [(12,), (3, 5), (2, 4, 3)])
def test_threshold_arrays(student, reference, shape):
    """Handles arrays of any shape, and leaves them alone."""
    z = np.random.default_rng(124).normal(size=shape)
    assert_close(assert_unchanged(student.soft_threshold, z, 0.6), reference.soft_threshold(z, 0.6))


@check("lasso", weight=6)
@pytest.mark.parametrize(
    ("n", "p", "penalty"), [(25, 6, 20.0), (40, 9, 60.0), (15, 4, 0.5), (9, 1, 2.0), (12, 5, 1e4)]
)
def test_lasso_optimal(student, n, p, penalty):
    """Reaches the minimum for weak and strong penalties, and leaves the data alone."""
    X, y = regression(n, p, seed=125)
    assert_lasso_optimal(assert_unchanged(student.lasso, X, y, penalty), X, y, penalty)


@check("lasso", hint="Stop early only when no weight has moved, in either direction.")
@pytest.mark.parametrize("sign", [1, -1])
def test_lasso_slow(student, sign):
    """Keeps going while the weights are still moving."""
    rng = np.random.default_rng(126)
    X = rng.normal(size=(30, 3))
    X[:, 1] -= 2 * X[:, 0]  # the two weights creep the same way, sweep after sweep
    y = sign * (4 * X[:, 0] + 3 * X[:, 1]) + rng.normal(0, 0.1, 30)
    assert_lasso_optimal(student.lasso(X, y, 2.0), X, y, 2.0)


@check("lasso", weight=2)
@pytest.mark.parametrize(("n", "p", "penalty"), [(18, 5, 8.0), (7, 11, 15.0)])
def test_lasso_not_unique(student, n, p, penalty):
    """Finds one of the many minimisers when columns repeat or outnumber the rows."""
    X, y = regression(n, p, seed=127)
    X = np.hstack([X, X[:, :3]])
    assert_lasso_optimal(student.lasso(X, y, penalty), X, y, penalty)


@check("lasso", weight=2, hint="A constant column is all zeros once centred. Skip its update.")
@pytest.mark.parametrize(("n", "constant"), [(14, 3.0), (14, 0.1), (1, 2.0)])
def test_lasso_constant_columns(student, n, constant):
    """Handles constant columns and a single row."""
    X, y = regression(n, 4, seed=128)
    X[:, 1] = constant
    assert_lasso_optimal(student.lasso(X, y, 5.0), X, y, 5.0)


@check("lasso", hint="Start at zero, update each weight once, and use each new value at once.")
def test_lasso_single_sweep(student, reference):
    """Makes exactly one sweep, in any order, when max_sweeps is 1."""
    X, y = regression(8, 3, seed=129)
    w, _ = pair(student.lasso(X, y, 0.5, 1), "w, b")
    orders = map(list, permutations(range(3)))
    sweeps = [reference.lasso(X[:, order], y, 0.5, 1)[0][np.argsort(order)] for order in orders]
    assert_close(w, min(sweeps, key=lambda sweep: np.abs(sweep - w).max()), name="w")
