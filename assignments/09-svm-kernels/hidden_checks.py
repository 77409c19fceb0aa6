"""The checks that carry the points for kernels and the SVM."""

from itertools import permutations

import numpy as np
import pytest

from grader.checks import assert_close, assert_gradient, assert_unchanged, check

from .public_checks import assert_feasible, assert_features, labelled, on_a_line, points

PAIRS = [
    (points(10 + m, m, d), points(20 + n, n, d))
    for m, n, d in [(5, 8, 3), (7, 2, 6), (1, 4, 2), (3, 6, 1)]
]


@check("kernels")
@pytest.mark.parametrize(("A", "B"), PAIRS)
def test_polynomial(student, reference, A, B):
    """The polynomial kernel is right for several shapes, degrees and offsets."""
    for settings in [(3, 1.5), (1, 0.0), (4, 0.3)]:
        result = assert_unchanged(student.polynomial_kernel, A, B, *settings)
        assert_close(result, reference.polynomial_kernel(A, B, *settings))


@check("kernels")
@pytest.mark.parametrize(("A", "B"), [*PAIRS, (points(30, 6, 2), points(31, 3, 2) + 1000)])
def test_rbf(student, reference, A, B):
    """The RBF kernel is right for near and distant points, and its Gram matrix is valid."""
    for gamma in (0.15, 2.0):
        result = assert_unchanged(student.rbf_kernel, A, B, gamma)
        assert_close(result, reference.rbf_kernel(A, B, gamma))
    gram = student.rbf_kernel(A, A, 0.4)
    assert_close(gram, gram.T, name="the Gram matrix, against its transpose")
    assert_close(np.diag(gram), np.ones(len(A)), name="the diagonal of the Gram matrix")
    assert np.linalg.eigvalsh(gram).min() > -1e-8, "The Gram matrix has a negative eigenvalue."


@check("quadratic_features")
@pytest.mark.parametrize(("A", "B"), PAIRS)
def test_pure_quadratic(student, reference, A, B):
    """The features have the kernel's dot products when the offset is zero."""
    assert_features(student, A, B, 0.0, reference.polynomial_kernel(A, B, 2, 0.0))


@check("quadratic_features", weight=2)
@pytest.mark.parametrize(("A", "B"), PAIRS)
def test_offset_quadratic(student, reference, A, B):
    """The features have the kernel's dot products for other offsets."""
    for offset in (2.5, 0.4):
        assert_features(student, A, B, offset, reference.polynomial_kernel(A, B, 2, offset))


@check("kernel_ridge", weight=2)
@pytest.mark.parametrize(("X", "new"), PAIRS)
def test_ridge_with_rbf(student, reference, X, new):
    """Predicts correctly with an RBF kernel."""
    K, K_new = reference.rbf_kernel(X, X, 0.3), reference.rbf_kernel(new, X, 0.3)
    problem = K, 2 + np.sin(X.sum(axis=1)), K_new, 0.2
    assert_close(assert_unchanged(student.kernel_ridge, *problem), reference.kernel_ridge(*problem))


@check("kernel_ridge")
@pytest.mark.parametrize(("X", "y", "new"), [(points(32, 9, 3), points(33, 9), points(34, 4, 3))])
def test_ridge_with_linear_kernel(student, X, y, new):
    """Equals ordinary ridge regression for the linear kernel, whose Gram matrix is singular."""
    w = np.linalg.solve(X.T @ X + 1.7 * np.eye(3), X.T @ y)
    assert_close(student.kernel_ridge(X @ X.T, y, new @ X.T, 1.7), new @ w)


# w, b, X, y and C. No signed score is near the kink; in the last case all are beyond it.
PRIMAL = [
    (points(40, 4), -0.437, *labelled(41, 15, 4), 2.5),
    (points(42, 7), 0.813, *labelled(43, 5, 7), 0.3),
    (np.array([0.2, -0.1]), -1.313, *labelled(44, 1, 2), 4.0),
    (np.array([3.0]), 0.25, np.array([[2.0], [-1], [4]]), np.array([1.0, -1, 1]), 7.0),
]


@check("hinge", weight=2)
@pytest.mark.parametrize("problem", PRIMAL)
def test_objective(student, reference, problem):
    """The objective is half the squared norm of w plus C times the summed hinge losses."""
    result = assert_unchanged(student.hinge_objective, *problem)
    assert_close(result, reference.hinge_objective(*problem))


@check("hinge", weight=2)
@pytest.mark.parametrize("problem", PRIMAL)
def test_subgradient(student, reference, problem):
    """The subgradient is the gradient of P, away from kinks."""
    result = assert_unchanged(student.hinge_subgradient, *problem)
    assert_close(result, reference.hinge_subgradient(*problem))
    assert_gradient(
        lambda w, b: reference.hinge_objective(w, b, *problem[2:]),
        lambda scale, w, b: [scale * g for g in student.hinge_subgradient(w, b, *problem[2:])],
        *problem[:2],
    )


@check("hinge")
def test_kink(student):
    """Gives a valid subgradient when a point lies exactly on the margin."""
    X, y = np.array([[1.0, 3], [2, 0], [-4, 1]]), np.array([1.0, -1, -1])  # signed: 1, -0.75, 2
    for_w, for_b = student.hinge_subgradient(np.array([0.5, 0.25]), -0.25, X, y, 2.0)
    share = np.clip((2 - for_b) / 2, 0, 1)  # of the first point's full slope
    expected = np.array([4.5, 0.25]) - 2 * share * X[0], 2 - 2 * share
    assert_close((for_w, for_b), expected)


def feasible(seed, y, C):
    """Multipliers strictly inside the box."""
    alpha = np.random.default_rng(seed).uniform(0.1, 0.9, len(y)) * C
    totals = np.where(y > 0, alpha[y > 0].sum(), alpha[y < 0].sum())
    return alpha * totals.min() / totals


def dual_problem(seed, n, d):
    X, y = labelled(seed, n, d)
    new = points(seed + 1, n // 2, d)
    return feasible(seed, y, 0.7), (X @ X.T + 1) ** 2, (new @ X.T + 1) ** 2, y


DUAL = [dual_problem(50, 9, 3), dual_problem(52, 6, 4), dual_problem(54, 2, 5)]


@check("dual")
@pytest.mark.parametrize(("alpha", "K", "K_new", "y"), DUAL)
def test_dual_objective(student, reference, alpha, K, K_new, y):
    """The dual objective is right."""
    result = assert_unchanged(student.dual_objective, alpha, K, y)
    assert_close(result, reference.dual_objective(alpha, K, y))


@check("dual", weight=2)
@pytest.mark.parametrize(("alpha", "K", "K_new", "y"), DUAL)
def test_scores(student, reference, alpha, K, K_new, y):
    """The decision function gives the scores of new points."""
    result = assert_unchanged(student.decision_function, alpha, 0.6, K_new, y)
    assert_close(result, reference.decision_function(alpha, 0.6, K_new, y))


@check("dual")
@pytest.mark.parametrize(("alpha", "K", "K_new", "y"), DUAL)
def test_margin(student, reference, alpha, K, K_new, y):
    """The margin is one over the norm of w."""
    result = assert_unchanged(student.svm_margin, alpha, K, y)
    assert_close(result, reference.svm_margin(alpha, K, y))


def assert_best_steps(student, reference, alpha, K, y, C):
    for i, j in permutations(range(len(y)), 2):
        result = assert_unchanged(student.smo_step, alpha, K, y, C, i, j)
        assert_feasible(result, y, C)
        assert_close(result, reference.smo_step(alpha, K, y, C, i, j), atol=1e-7)


@check("smo_step", weight=2)
@pytest.mark.parametrize(("X", "y"), [labelled(60, 5, 3)])
def test_steps_inside(student, reference, X, y):
    """Takes the best step from inside the box, for like and unlike labels."""
    assert_best_steps(
        student, reference, feasible(61, y, 6.0), reference.rbf_kernel(X, X, 0.1), y, 6.0
    )


@check("smo_step", weight=2)
@pytest.mark.parametrize(("X", "y"), [labelled(62, 6, 2)])
def test_steps_at_edges(student, reference, X, y):
    """Keeps both multipliers in a tight box, and keeps the equality."""
    alpha = np.array([0.3, 0.05, 0.3, 0, 0.12, 0.17])
    assert_best_steps(student, reference, alpha, X @ X.T, y, 0.3)


@check("smo_step", hint="When η is zero, D is linear in t. Go to the better end of the interval.")
@pytest.mark.parametrize(("i", "j"), [(0, 1), (1, 0), (2, 1), (0, 2)])
def test_steps_without_curvature(student, reference, i, j):
    """Takes a best feasible step when the two points coincide."""
    K, y = on_a_line(2, 2, 2, -1), np.array([1.0, -1, 1, -1])
    alpha = np.array([1.0, 2.5, 2, 0.5])
    result = student.smo_step(alpha, K, y, 40.0, i, j)
    assert_feasible(result, y, 40.0)
    assert_close(np.delete(result, [i, j]), np.delete(alpha, [i, j]), name="the other multipliers")
    best = reference.dual_objective(reference.smo_step(alpha, K, y, 40.0, i, j), K, y)
    assert_close(reference.dual_objective(result, K, y), best, name="D after the step")


def bias_limits(alpha, K, y, C):
    """Generous about what counts as on a bound, which can only widen the interval."""
    r, above, below = y - K @ (alpha * y), alpha > 1e-6, alpha < C - 1e-6
    return r[np.where(y > 0, below, above)].max(), r[np.where(y > 0, above, below)].min()


def assert_optimal(student, K, y, C, tol):
    alpha = assert_unchanged(student.smo, K, y, C, tol)
    assert_feasible(alpha, y, C)
    lower, upper = bias_limits(alpha, K, y, C)
    # Testing each point against a shared bias, as some texts do, allows twice the violation.
    assert lower - upper <= 2.01 * tol, f"The KKT violation is {lower - upper:.3g}; tol is {tol}."
    scores = K @ (alpha * y)
    slack = np.maximum(0, 1 - y * (scores + (lower + upper) / 2))
    gap = (alpha * y) @ scores + C * slack.sum() - alpha.sum()
    assert gap <= len(y) * (2.01 * C * tol + 1e-5), f"The duality gap is {gap:.3g}."


@check(
    "smo",
    weight=3,
    hint="Bring the violation down to `tol`. A poor choice of pairs can use up `max_steps` first.",
)
@pytest.mark.parametrize(
    ("X", "y", "C", "tol"),
    [
        (*labelled(70, 20, 2), 2.0, 1e-3),
        (*labelled(71, 13, 4), 50.0, 1e-6),
        (*labelled(72, 17, 3), 0.6, 1e-5),
    ],
)
def test_rbf_problems(student, reference, X, y, C, tol):
    """Is feasible, meets the KKT conditions and closes the duality gap with an RBF kernel."""
    assert_optimal(student, reference.rbf_kernel(X, X, 0.8), y, C, tol)


@check("smo", weight=2)
@pytest.mark.parametrize(
    ("X", "y", "C"), [(*labelled(73, 16, 2), 0.8), (*labelled(74, 11, 3), 0.01)]
)
def test_linear_problems(student, X, y, C):
    """Is feasible and optimal with a singular Gram matrix, and with a tiny C."""
    assert_optimal(student, X @ X.T, y, C, 1e-3)


@check("smo")
@pytest.mark.parametrize(("X", "y"), [labelled(75, 12, 2)])
def test_repeated_points(student, reference, X, y):
    """Is feasible and optimal when points repeat, some with both labels."""
    X = X[[0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3]]
    assert_optimal(student, reference.rbf_kernel(X, X, 0.8), y, 3.0, 1e-3)


def assert_bias(student, reference, K, y, C, dust=0.0):
    exact = reference.smo(K, y, C, 1e-8)
    lower, upper = bias_limits(exact, K, y, C)
    b = assert_unchanged(student.svm_bias, np.clip(exact.round(12), dust, C - dust), K, y, C)
    name = f"the bias (anything from {lower:.6g} to {upper:.6g})"
    assert_close(b, (lower + upper) / 2, rtol=0, atol=abs(upper - lower) / 2 + 1e-6, name=name)


@check("svm_bias", weight=2)
@pytest.mark.parametrize(
    ("X", "y", "C"),
    [(*labelled(80, 18, 2), 1.5), (*labelled(81, 9, 3), 90.0), (*labelled(82, 14, 3), 0.5)],
)
def test_bias_with_free_vectors(student, reference, X, y, C):
    """The bias puts the free support vectors on the margin."""
    assert_bias(student, reference, reference.rbf_kernel(X, X, 0.5), y, C)


@check("svm_bias", hint="With no free support vector, return any value between the limits.")
@pytest.mark.parametrize("side", [1, -1])
def test_bias_without_free_vectors(student, reference, side):
    """The bias satisfies the KKT conditions when no support vector is free."""
    y = side * np.array([1.0, 1, -1, -1, -1, -1, -1])
    assert_bias(student, reference, on_a_line(6, 9, 7, 5, 4, 2, 0), y, 0.02)


@check("svm_bias", hint="Treat a multiplier within 1e-8 of 0 or C as equal to it.")
@pytest.mark.parametrize(("X", "y"), [labelled(83, 21, 2)])
def test_bias_with_round_off(student, reference, X, y):
    """Multipliers that are off a bound only by round-off do not count as free."""
    assert_bias(student, reference, reference.rbf_kernel(X, X, 0.5), y, 2.0, dust=1e-11)


LOSSES = ["squared", "logistic", "hinge"]


@check("three_losses")
@pytest.mark.parametrize("loss", LOSSES)
def test_losses(student, reference, loss):
    """Each loss is right on both sides of the margin."""
    z = np.array([-4.2, -0.3, 0, 0.6, 1, 1.4, 7.5])
    assert_close(assert_unchanged(student.margin_loss, z, loss), reference.margin_loss(z, loss))


@check("three_losses")
@pytest.mark.parametrize("loss", LOSSES)
def test_extreme_losses(student, reference, loss):
    """Each loss stays finite and accurate for signed scores as large as ±1000."""
    z = np.array([1000.0, -750, 45, -1000, -40])
    assert_close(student.margin_loss(z, loss), reference.margin_loss(z, loss))


@check("three_losses", weight=2)
@pytest.mark.parametrize("problem", [*PRIMAL, (*PRIMAL[0][:4], 0.0)])
def test_risks(student, reference, problem):
    """The risk is the mean loss plus the penalty on w, for each loss."""
    for loss in LOSSES:
        result = assert_unchanged(student.penalised_risk, *problem, loss)
        assert_close(result, reference.penalised_risk(*problem, loss))
