"""Self-checks for kernels and the SVM. They travel in the handout."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_gradient, assert_unchanged, check


def points(seed, *shape):
    return np.random.default_rng(seed).normal(0.3, 1, shape).round(2)


def labelled(seed, n, d):
    """Two overlapping classes, of unequal size."""
    y = np.resize([1.0, -1, -1, 1, -1], n)
    return points(seed, n, d) + y[:, None] / 2, y


def on_a_line(*positions):
    """The Gram matrix of the linear kernel, for points with one coordinate."""
    return np.outer(positions, positions).astype(float)


def assert_feasible(alpha, y, C):
    assert isinstance(alpha, np.ndarray), "Return the multipliers as a numpy array."
    assert alpha.shape == y.shape, f"Expected shape {y.shape}, not {alpha.shape}."
    assert np.isfinite(alpha).all(), "A multiplier is NaN or infinite."
    assert alpha.min() >= -1e-8 and alpha.max() <= C + 1e-8, (
        f"The box is broken: the multipliers run from {alpha.min():.4g} to {alpha.max():.4g}, "
        f"and C is {C}."
    )
    assert abs(alpha @ y) <= 1e-8, f"The equality is broken: alpha @ y is {alpha @ y:.4g}."


def assert_features(student, A, B, offset, expected):
    left, right = (assert_unchanged(student.quadratic_features, X, offset) for X in (A, B))
    for features, X in [(left, A), (right, B)]:
        assert isinstance(features, np.ndarray), "Return a numpy array."
        assert features.ndim == 2 and len(features) == len(X), "Return one row for each point."
    assert left.shape[1] == right.shape[1], "The columns must not depend on the number of points."
    assert_close(left @ right.T, expected, name="the dot products of the features")


@check("kernels")
def test_small_polynomial(student):
    """Gives the polynomial kernel between three points and one."""
    A, B = np.array([[1.0, 2], [0, 0], [-2, 1]]), np.array([[3.0, -1]])
    result = assert_unchanged(student.polynomial_kernel, A, B, 3, 2.0)
    assert_close(result, np.array([[27.0], [8], [-125]]))


@check("kernels")
def test_small_rbf(student):
    """Gives the RBF kernel between one point and three."""
    A, B = np.array([[1.0, 2]]), np.array([[1.0, 2], [1, 0], [4, 6]])
    assert_close(assert_unchanged(student.rbf_kernel, A, B, 0.1), np.exp([[0, -0.4, -2.5]]))


@check("kernels")
@pytest.mark.parametrize(("A", "B"), [(points(0, 2, 3), points(1, 4, 3))])
def test_all_pairs(student, reference, A, B):
    """Both kernels compare every row of A with every row of B."""
    assert_close(student.polynomial_kernel(A, B, 2, 0.5), reference.polynomial_kernel(A, B, 2, 0.5))
    assert_close(student.rbf_kernel(A, B, 0.7), reference.rbf_kernel(A, B, 0.7))


@check("quadratic_features", hint="Expand (x1 z1 + x2 z2)². How often does each product occur?")
def test_no_offset(student):
    """Has the right dot products in the plane, with no offset."""
    A, B = np.array([[1.0, 0], [1, 1], [2, -1]]), np.array([[1.0, 3]])
    assert_features(student, A, B, 0.0, np.array([[1.0], [16], [1]]))


@check("quadratic_features")
@pytest.mark.parametrize(("A", "B"), [(points(2, 2, 3), points(3, 4, 3))])
def test_with_offset(student, reference, A, B):
    """Has the right dot products in three dimensions, with an offset."""
    assert_features(student, A, B, 3.0, reference.polynomial_kernel(A, B, 2, 3.0))


@check("kernel_ridge")
def test_small_ridge(student):
    """Fits two points with the linear kernel, and predicts at three."""
    K, K_new = on_a_line(1, 2), np.outer([0.0, 1, -3], [1, 2])
    result = assert_unchanged(student.kernel_ridge, K, np.array([2.0, 7]), K_new, 3.0)
    assert_close(result, np.array([0.0, 2, -6]))


def three_points():
    """w, b, X, y and C. The signed scores are 2.5, 0.5 and -1.5."""
    X = np.array([[4.0, 1], [1, 1], [3, 1]])
    return np.array([1.0, -2]), 0.5, X, np.array([1.0, -1, -1]), 3.0


@check("hinge")
def test_small_objective(student):
    """Gives P for one safe point, one inside the margin and one misclassified."""
    assert_close(assert_unchanged(student.hinge_objective, *three_points()), 11.5)


@check("hinge")
def test_small_subgradient(student):
    """Gives the subgradient for the same three points."""
    result = assert_unchanged(student.hinge_subgradient, *three_points())
    assert_close(result, (np.array([13.0, 4]), 6.0))


@check("hinge")
@pytest.mark.parametrize(("X", "y", "w"), [(*labelled(4, 7, 3), points(5, 3))])
def test_finite_differences(student, reference, X, y, w):
    """The subgradient is the slope of the objective, away from kinks."""
    assert_close(
        student.hinge_objective(w, 0.3, X, y, 2.0), reference.hinge_objective(w, 0.3, X, y, 2.0)
    )
    assert_gradient(
        lambda w, b: student.hinge_objective(w, b, X, y, 2.0),
        lambda scale, w, b: [scale * g for g in student.hinge_subgradient(w, b, X, y, 2.0)],
        w,
        0.3,
    )


def three_multipliers():
    """alpha, K and y for points at 1, 2 and 4, which make w = 4."""
    return np.array([0.5, 1.25, 1.75]), on_a_line(1, 2, 4), np.array([-1.0, -1, 1])


@check("dual")
def test_small_dual(student):
    """Gives D for three points on a line."""
    assert_close(assert_unchanged(student.dual_objective, *three_multipliers()), -4.5)


@check("dual")
def test_small_scores(student):
    """Scores two new points."""
    alpha, _, y = three_multipliers()
    K_new = np.outer([0.0, 3], [1, 2, 4])
    result = assert_unchanged(student.decision_function, alpha, -5.0, K_new, y)
    assert_close(result, np.array([-5.0, 7]))


@check("dual")
def test_small_margin(student):
    """Gives the margin for three points on a line."""
    assert_close(assert_unchanged(student.svm_margin, *three_multipliers()), 0.25)


@check("smo_step")
@pytest.mark.parametrize(("C", "expected"), [(5.0, [0.5, 0.5]), (0.2, [0.2, 0.2])])
def test_first_step(student, C, expected):
    """Solves a problem of two points in one step, with a loose box and a tight one."""
    y = np.array([1.0, -1])
    alpha = assert_unchanged(student.smo_step, np.zeros(2), on_a_line(3, 1), y, C, 0, 1)
    assert_feasible(alpha, y, C)
    assert_close(alpha, np.array(expected))


@check("smo_step")
@pytest.mark.parametrize(("i", "j"), [(i, j) for i in range(4) for j in range(4) if i != j])
def test_every_pair(student, reference, i, j):
    """Takes the best feasible step for every pair of four points."""
    y = np.array([1.0, 1, -1, -1])
    problem = np.array([0.1, 0.8, 0.6, 0.3]), on_a_line(2, 0.5, -1, 1), y, 1.0, i, j
    alpha = student.smo_step(*problem)
    assert_feasible(alpha, y, 1.0)
    assert_close(alpha, reference.smo_step(*problem), atol=1e-7)


@check("smo_step", hint="When η is zero, D is linear in t. Go to the better end of the interval.")
def test_coincident_points(student):
    """Steps to the edge of the box for one point that has both labels."""
    alpha = student.smo_step(np.array([0.5, 0.5]), on_a_line(3, 3), np.array([-1.0, 1]), 2.0, 0, 1)
    assert_close(alpha, np.array([2.0, 2]))


@check("smo")
def test_separable_line(student):
    """Finds the two support vectors among four points on a line."""
    y = np.array([-1.0, -1, 1, 1])
    alpha = assert_unchanged(student.smo, on_a_line(0, 1, 3, 5), y, 10.0)
    assert_feasible(alpha, y, 10.0)
    assert_close(alpha, np.array([0, 0.5, 0.5, 0]), atol=2e-3)


@check(
    "smo",
    hint="Bring the violation down to `tol`. A poor choice of pairs can use up `max_steps` first.",
)
@pytest.mark.parametrize(("X", "y", "C"), [(*labelled(6, 8, 2), 1.5), (*labelled(7, 22, 3), 0.9)])
def test_unique_optimum(student, reference, X, y, C):
    """Reaches the optimum, to a tight tolerance, where classes overlap."""
    K = reference.rbf_kernel(X, X, 1.0)
    alpha = student.smo(K, y, C, 1e-6)
    assert_feasible(alpha, y, C)
    assert_close(alpha, reference.smo(K, y, C, 1e-9), atol=1e-4)


@check("svm_bias")
@pytest.mark.parametrize("dust", [0.0, 1e-12])
def test_free_and_bounded(student, dust):
    """Finds the bias when some support vectors are bounded, with and without round-off."""
    K, y = on_a_line(1, 5, 4, 3.5, 9), np.array([-1.0, 1, -1, 1, 1])
    alpha = np.array([0.25, 0.25, 1 - dust, 1 - dust, dust])
    assert_close(assert_unchanged(student.svm_bias, alpha, K, y, 1.0), -1.5, atol=1e-6)


@check("svm_bias", hint="With no free support vector, return any value between the limits.")
def test_no_free_vector(student):
    """Finds a valid bias when every support vector is bounded."""
    K, y = on_a_line(1, 3, 4), np.array([-1.0, 1, 1])
    b = student.svm_bias(np.array([0.25, 0.25, 0]), K, y, 0.25)
    assert_close(b, -0.75, atol=0.25 + 1e-6, name="the bias (anything from -1 to -0.5)")


@check("three_losses")
@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("squared", [4.0, 1, 0, 4]),
        ("logistic", [1.313262, 0.693147, 0.313262, 0.048587]),
        ("hinge", [2.0, 1, 0, 0]),
    ],
)
def test_small_losses(student, loss, expected):
    """Gives each loss at -1, 0, 1 and 3."""
    result = assert_unchanged(student.margin_loss, np.array([-1.0, 0, 1, 3]), loss)
    assert_close(result, np.array(expected), atol=1e-6)


@check("three_losses")
def test_large_scores(student):
    """The logistic loss does not overflow."""
    assert_close(student.margin_loss(np.array([-1000.0, 1000]), "logistic"), np.array([1000.0, 0]))


@check("three_losses")
@pytest.mark.parametrize(("loss", "expected"), [("hinge", 1.5), ("squared", 8.75 / 3 + 0.5)])
def test_small_risk(student, loss, expected):
    """Adds the penalty to the mean loss of three points."""
    w, b, X, y, _ = three_points()
    assert_close(assert_unchanged(student.penalised_risk, w, b, X, y, 0.1, loss), expected)
