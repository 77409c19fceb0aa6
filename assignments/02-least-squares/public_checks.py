"""These travel in the handout. Each question starts with a case small enough to work by hand."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_unchanged, check

SQUARING = "Forming XᵀX squares the condition number. Work from a factorisation of X itself."


def regression(n, p, seed, rank=None):
    """A design whose columns differ in mean and spread, and noisy targets with an intercept."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, rank or p)) * rng.uniform(0.5, 3, rank or p)
    X = (X + rng.uniform(-2, 2, rank or p)).round(1)
    if rank:
        X = X @ rng.normal(size=(rank, p))
    return X, (X @ rng.normal(size=p) + 3 + rng.normal(size=n)).round(1)


def with_singular_values(n, p, values, seed):
    """A random (n, p) matrix with these singular values; any others are zero."""
    rng = np.random.default_rng(seed)
    left, right = (np.linalg.qr(rng.normal(size=(size, len(values))))[0] for size in (n, p))
    return left * np.array(values) @ right.T


def pair(result, names):
    assert isinstance(result, (tuple, list)) and len(result) == 2, f"Return the pair ({names})."
    return result


def assert_fit(result, expected, **tolerances):
    w, b = pair(result, "w, b")
    assert_close(w, expected[0], name="w", **tolerances)
    assert_close(b, expected[1], name="the intercept b", **tolerances)


def assert_basis(basis, expected):
    assert_close(basis, expected, up_to="subspace", axis=1, name="the basis")
    identity = np.eye(expected.shape[1])
    assert np.allclose(basis.T @ basis, identity, atol=1e-6), "The columns are not orthonormal."


def assert_choice(result, expected):
    best, errors = pair(result, "best, errors")
    assert_close(errors, expected[1], name="the errors")
    assert_close(best, expected[0], name="the best penalty")


def assert_lasso_optimal(result, X, y, penalty):
    """The handout's conditions for a minimiser, to a ten-thousandth of the penalty."""
    w, b = pair(result, "w, b")
    assert_close(w, np.zeros(X.shape[1]), atol=1e300, name="w")  # any finite vector of this shape
    assert_close(b, np.mean(y - X @ w), atol=1e-6, name="the intercept that suits your w")
    for j, product in enumerate(X.T @ (y - X @ w - np.mean(y - X @ w))):
        found = f"w[{j}] is {w[j]:.4g}, and its column times the residual is {product:.6g}"
        if w[j] == 0:
            assert abs(product) <= 1.0001 * penalty, f"{found}: beyond the penalty, {penalty:g}."
        else:
            wanted = penalty * np.sign(w[j])
            assert abs(product - wanted) <= 1e-4 * penalty, f"{found}; it should be {wanted:g}."


@check("design")
def test_design_by_hand(student):
    """Gives the powers 0 to 3 of three numbers."""
    expected = np.array([[1.0, 2, 4, 8], [1, 0, 0, 0], [1, -0.5, 0.25, -0.125]])
    assert_close(student.polynomial_design(np.array([2.0, 0, -0.5]), 3), expected)


@check("design")
def test_design_degree_zero(student):
    """Gives one column of ones for degree 0."""
    assert_close(student.polynomial_design(np.array([3.0, -4]), 0), np.ones((2, 1)))


@check("standardise")
def test_standardise_by_hand(student):
    """Standardises a training set of two rows, and leaves it alone."""
    X = np.array([[1.0, 10, -3], [5, 30, -4]])
    expected = np.array([[-1.0, -1, 1], [1, 1, -1]])
    assert_close(assert_unchanged(student.standardise, X, X.copy()), expected)


@check("standardise")
def test_standardise_new_rows(student, reference):
    """Transforms new rows with the statistics of the training rows."""
    X, _ = regression(9, 3, seed=1)
    assert_close(student.standardise(X[:4], X[4:]), reference.standardise(X[:4], X[4:]))


@check("standardise", hint="Shift a constant training column by its mean, and divide it by 1.")
@pytest.mark.parametrize("constant", [4.0, 0.1])
def test_standardise_constant(student, reference, constant):
    """Only shifts a column that is constant in training."""
    X_train = np.array([[constant, 1], [constant, 2], [constant, 6]])
    X = np.array([[constant + 2, 3.0]])
    assert_close(student.standardise(X, X_train), reference.standardise(X, X_train))


@check("conditioning")
def test_conditioning_by_hand(student):
    """Gives rank 2 and condition number 4 for singular values 8 and 2."""
    X = np.array([[0.0, 2], [-8, 0], [0, 0]])
    assert_close(student.numerical_rank(X), 2, name="the rank")
    assert_close(student.condition_number(X), 4.0, name="the condition number")


@check("conditioning")
@pytest.mark.parametrize("scale", [1.0, 1e-15])
def test_rank_dependent(student, scale):
    """Finds the rank when one column is a combination of the others, at any scale."""
    X, _ = regression(5, 3, seed=2, rank=2)
    assert_close(student.numerical_rank(scale * X), 2, name="the rank")


@check("conditioning")
@pytest.mark.parametrize("shape", [(2, 3), (5, 3)])
def test_condition_infinite(student, shape):
    """Gives an infinite condition number for dependent columns."""
    X, _ = regression(*shape, seed=3, rank=2)
    assert_close(student.condition_number(X), np.inf, name="the condition number")


@check("conditioning", hint=SQUARING)
def test_condition_large(student):
    """Measures a condition number of a billion."""
    X = with_singular_values(5, 3, [1, 1e-3, 1e-9], seed=4)
    assert_close(student.condition_number(X), 1e9, rtol=1e-3, name="the condition number")


@check("null_space")
def test_null_space_by_hand(student):
    """Finds the direction (2, -1) when the second column is twice the first."""
    X = np.array([[1.0, 2], [2, 4], [-1, -2]])
    assert_basis(student.null_space(X), np.array([[2.0], [-1]]))


@check("null_space")
@pytest.mark.parametrize(("n", "p", "rank"), [(6, 4, 2), (2, 5, 2), (4, 3, 3)])
def test_null_space_shapes(student, reference, n, p, rank):
    """Handles tall, wide and full-rank matrices."""
    X, _ = regression(n, p, seed=5, rank=rank)
    assert_basis(student.null_space(X), reference.null_space(X))


@check("least_squares")
def test_line_by_hand(student):
    """Fits the line 0.5 + 1.5x to the points (0, 1), (1, 1) and (2, 4)."""
    X, y = np.array([[1.0, 0], [1, 1], [1, 2]]), np.array([1.0, 1, 4])
    assert_close(assert_unchanged(student.least_squares, X, y), np.array([0.5, 1.5]))


@check("least_squares", hint="Leave out the singular values that count as zero.")
@pytest.mark.parametrize(("n", "p", "rank"), [(6, 3, 2), (2, 4, 2), (5, 3, 3)])
def test_shortest_solution(student, reference, n, p, rank):
    """Returns the shortest solution for tall, wide and dependent designs."""
    X, y = regression(n, p, seed=6, rank=rank)
    assert_close(student.least_squares(X, y), reference.least_squares(X, y))


@check("least_squares", hint=SQUARING)
def test_least_squares_stable(student):
    """Recovers the weights (1, 2, 3) at condition number 1e8."""
    X, w = with_singular_values(7, 3, [1, 1e-4, 1e-8], seed=7), np.array([1.0, 2, 3])
    assert_close(student.least_squares(X, X @ w), w, atol=1e-4)


@check("covariance")
def test_variance_of_a_mean(student):
    """Gives the sample variance, and the variance of a mean, for a column of ones."""
    X, y = np.ones((4, 1)), np.array([1.0, 1, 4, 6])
    assert_close(student.noise_variance(X, y), 6.0, name="the noise variance")
    assert_close(student.coefficient_covariance(X, 6.0), np.array([[1.5]]), name="the covariance")


@check("covariance")
def test_covariance_small(student, reference):
    """Agrees with the reference on three columns."""
    X, y = regression(7, 3, seed=8)
    assert_close(student.noise_variance(X, y), reference.noise_variance(X, y))
    assert_close(student.coefficient_covariance(X, 0.5), reference.coefficient_covariance(X, 0.5))


@check("covariance", hint=SQUARING)
def test_covariance_stable(student, reference):
    """Keeps the covariance accurate at condition number 1e8."""
    X = with_singular_values(7, 3, [1, 1e-4, 1e-8], seed=9)
    expected = reference.coefficient_covariance(X, 2.0)
    assert_close(student.coefficient_covariance(X, 2.0), expected, atol=1e-4 * expected.max())


@check("ridge")
def test_ridge_by_hand(student):
    """Halves the slope of y = 2x + 1 at x = 0, 2, 4 with a penalty of 8."""
    X, y = np.array([[0.0], [2], [4]]), np.array([1.0, 5, 9])
    assert_fit(assert_unchanged(student.ridge, X, y, 8.0), (np.array([1.0]), 3.0))


@check("ridge")
@pytest.mark.parametrize("shape", [(6, 3), (3, 5)])
def test_ridge_small(student, reference, shape):
    """Agrees with the reference on a tall and a wide design."""
    X, y = regression(*shape, seed=10)
    assert_fit(student.ridge(X, y, 2.5), reference.ridge(X, y, 2.5))


@check("ridge", hint="Leave out the singular values of the centred design that count as zero.")
def test_ridge_unpenalised(student, reference):
    """Returns the shortest weights for dependent columns and no penalty."""
    X, y = regression(6, 3, seed=11, rank=2)
    assert_fit(student.ridge(X, y, 0.0), reference.ridge(X, y, 0.0))


@check("ridge", hint=f"{SQUARING} Centre y as well as X.")
def test_ridge_stable(student, reference):
    """Stays accurate with a tiny penalty at condition number 1e8."""
    X = with_singular_values(7, 3, [1, 1e-4, 1e-8], seed=12)
    y = X @ np.array([1.0, 2, 3]) + 0.7
    assert_fit(student.ridge(X, y, 1e-18), reference.ridge(X, y, 1e-18), atol=1e-4)


@check("choose_penalty")
def test_choice_by_hand(student):
    """Scores three penalties on two validation points."""
    training = np.array([[0.0], [2], [4]]), np.array([1.0, 5, 9])
    validation = np.array([[0.0], [6]]), np.array([3.0, 9])
    result = student.choose_penalty(*training, *validation, np.array([24.0, 8, 0]))
    assert_choice(result, (8.0, np.array([2.5, 0, 10])))


@check("choose_penalty")
def test_choice_small(student, reference):
    """Agrees with the reference on three columns."""
    X, y = regression(11, 3, seed=13)
    problem = X[:6], y[:6], X[6:], y[6:], np.array([1.0, 100, 0.01, 10])
    assert_choice(student.choose_penalty(*problem), reference.choose_penalty(*problem))


@check("choose_penalty")
def test_choice_tie(student):
    """Takes the earliest penalty when constant targets make all of them tie."""
    X, y = np.array([[0.0], [2], [4], [1], [3]]), np.array([5.0, 5, 5, 4, 6])
    result = student.choose_penalty(X[:3], y[:3], X[3:], y[3:], np.array([2.0, 1, 4, 3]))
    assert_choice(result, (2.0, np.ones(4)))


@check("soft_threshold")
@pytest.mark.parametrize(("z", "expected"), [(5.0, 3.0), (-5.0, -3.0), (1.5, 0.0)])
def test_threshold_number(student, z, expected):
    """Moves a number 2 towards zero."""
    assert_close(student.soft_threshold(z, 2.0), expected)


@check("soft_threshold")
def test_threshold_array(student):
    """Acts on each entry of an array, and leaves the array alone."""
    z = np.array([[-3.0, -1, -0.5], [0, 1, 2.5]])
    expected = np.array([[-2.0, 0, 0], [0, 0, 1.5]])
    assert_close(assert_unchanged(student.soft_threshold, z, 1.0), expected)


@check("lasso")
def test_lasso_by_hand(student):
    """Takes the slope of y = 2x + 1 at x = 0, 2, 4 down to 1.5 with a penalty of 4."""
    X, y = np.array([[0.0], [2], [4]]), np.array([1.0, 5, 9])
    assert_fit(assert_unchanged(student.lasso, X, y, 4.0), (np.array([1.5]), 2.0))


@check("lasso")
def test_lasso_small(student):
    """Meets the conditions for a minimum with four columns."""
    X, y = regression(12, 4, seed=14)
    assert_lasso_optimal(student.lasso(X, y, 6.0), X, y, 6.0)


@check("lasso", hint="A constant column is all zeros once centred. Skip its update.")
def test_lasso_constant(student):
    """Gives a constant column the weight 0."""
    X, y = np.array([[7.0, 0], [7, 2], [7, 4]]), np.array([1.0, 5, 9])
    assert_fit(student.lasso(X, y, 4.0), (np.array([0, 1.5]), 2.0))


@check("lasso", hint="Start at zero, update each weight once, and use each new value at once.")
def test_lasso_one_sweep(student, reference):
    """Makes exactly one sweep when max_sweeps is 1."""
    X, y = np.array([[0.0, 1], [1, 0], [2, 3], [5, 4]]), np.array([1.0, 2, 7, 10])
    forwards, _ = reference.lasso(X, y, 1.0, 1)
    backwards = reference.lasso(X[:, ::-1], y, 1.0, 1)[0][::-1]
    w, _ = pair(student.lasso(X, y, 1.0, 1), "w, b")
    assert_close(w, backwards if np.allclose(w, backwards) else forwards, name="w")
