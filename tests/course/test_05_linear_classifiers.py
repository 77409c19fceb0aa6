"""The references of assignment 05 against independent oracles, and the results it reproduces."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special
from sklearn import metrics as oracle
from sklearn.linear_model import LogisticRegression, Perceptron

from benchmarks.published import a05_linear_classifiers as published
from solutions import linear_classifiers as linear
from solutions import metrics
from solutions.activations import sigmoid


def is_separable(X, y):
    signed = np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None]
    programme = optimize.linprog(
        np.zeros(signed.shape[1]), A_ub=-signed, b_ub=-np.ones(len(X)), bounds=(None, None)
    )
    return programme.status == 0


@pytest.fixture
def two_classes():
    return linear.make_clouds([[0, 1, 0], [1, 0, 0.5]], [50, 30], np.random.default_rng(0))


@pytest.fixture
def three_classes():
    return linear.make_clouds([[0, 1], [1, 0], [-1, -1]], [50, 30, 40], np.random.default_rng(1))


def test_perceptron_matches_sklearn(two_classes):
    w, b, _ = linear.perceptron(*two_classes, 7)
    model = Perceptron(max_iter=7, tol=None, shuffle=False).fit(*two_classes)
    assert_allclose([*w, b], [*model.coef_[0], *model.intercept_])


def test_perceptron_converges_on_just_the_separable_boolean_functions():
    tables = itertools.product([0, 1], repeat=4)
    inseparable = [y for y in tables if not is_separable(published.CORNERS, np.array(y))]
    assert published.unlearnt_boolean_functions() == inseparable == [(0, 1, 1, 0), (1, 0, 0, 1)]


@pytest.mark.parametrize("gap", [0.6, 0.1, 0.03])
def test_perceptron_mistakes_stay_within_the_bound(gap):
    for margin, last_epoch, mistakes, bound in published.separable_runs(gap):
        assert margin >= gap
        assert last_epoch == 0 and mistakes <= bound


def test_mistake_bound_is_attained_by_orthogonal_examples():
    # Lifted, the corners of this tetrahedron are orthogonal and equally long.
    X = np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    y = np.array([1, 0, 1, 1])
    w, b, mistakes = linear.perceptron(X, y, 10)
    assert linear.mistake_bound(X, y, w, b) == pytest.approx(sum(mistakes))
    assert linear.mistake_bound(X, y, -w, b) == np.inf


def test_margin_is_the_distance_to_the_nearest_projection():
    X, y = linear.make_separable(30, 0.2, np.random.default_rng(3))
    w, b = np.array([3.0, 4]), -1.25
    displacements = np.linalg.lstsq(w[None], -(X @ w + b)[None], rcond=None)[0]
    assert linear.margin(X, y, w, b) == pytest.approx(np.linalg.norm(displacements, axis=0).min())


@pytest.mark.parametrize("penalty", [0.01, 1.0, 30.0])
def test_logistic_regression_matches_sklearn(two_classes, penalty):
    w, b = linear.logistic_regression(*two_classes, penalty)
    model = LogisticRegression(C=1 / penalty, tol=1e-12, solver="newton-cg").fit(*two_classes)
    assert_allclose([*w, b], [*model.coef_[0], *model.intercept_], atol=1e-7)


def test_newton_step_matches_numerical_derivatives(two_classes):
    X, y = two_classes

    def compute_loss(theta):
        z = X @ theta[:-1] + theta[-1]
        return np.sum(np.logaddexp(0, z) - y * z) + theta[:-1] @ theta[:-1]

    def differentiate(f):
        return lambda point: np.array(
            [(f(point + h) - f(point - h)) / 2e-4 for h in 1e-4 * np.eye(4)]
        )

    theta = np.array([0.3, -0.2, 0.5, 0.4])
    step = np.linalg.solve(
        differentiate(differentiate(compute_loss))(theta), differentiate(compute_loss)(theta)
    )
    assert_allclose(np.append(*linear.newton_step(X, y, theta[:-1], 0.4, 2.0)), theta - step, 1e-5)


@pytest.mark.parametrize("scale", [1, 1000])
def test_probabilities_and_loss_match_scipy(scale):
    logits, y = scale * np.random.default_rng(4).normal(size=(5, 3)), np.array([0, 2, 2, 1, 0])
    assert_allclose(sigmoid(logits), special.expit(logits), atol=1e-300)
    assert_allclose(linear.softmax(logits), special.softmax(logits, axis=1))
    loss = -special.log_softmax(logits, axis=1)[range(5), y].mean()
    assert linear.cross_entropy(logits, y) == pytest.approx(loss)


def test_softmax_gradients_match_finite_differences(three_classes):
    X, y = three_classes
    theta = np.random.default_rng(5).normal(size=9)

    def compute_loss(theta):
        return oracle.log_loss(y, special.softmax(X @ theta[:6].reshape(2, 3) + theta[6:], axis=1))

    gradients = linear.softmax_gradients(X, y, theta[:6].reshape(2, 3), theta[6:])
    assert_allclose(np.append(*gradients), optimize.approx_fprime(theta, compute_loss), atol=1e-6)


def test_softmax_regression_matches_sklearn(three_classes):
    X, y = three_classes
    W, b = linear.softmax_regression(X, y, 3, 1500, 1.0)
    model = LogisticRegression(C=1e12, tol=1e-10).fit(X, y)
    assert_allclose(linear.softmax(X @ W + b), model.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_sklearn(seed):
    rng = np.random.default_rng(seed)
    multiclass_labels = rng.integers(3, size=(2, 40))
    expected = oracle.confusion_matrix(*multiclass_labels, labels=range(4))
    assert_array_equal(metrics.confusion_matrix(*multiclass_labels, 4), expected)
    y = rng.integers(2, size=40)
    scores = rng.normal(y).round(seed % 2)
    assert metrics.roc_auc(y, scores) == pytest.approx(oracle.roc_auc_score(y, scores))
    for predictions in (scores > 0).astype(int), 0 * y:
        ratios = oracle.precision_recall_fscore_support(
            y, predictions, average="binary", zero_division=0
        )
        assert_allclose(metrics.precision_recall(y, predictions), ratios[:2])

    false_alarms, recall, _ = oracle.roc_curve(y, scores, drop_intermediate=False)
    min_cost = np.min(2 * false_alarms * np.sum(y == 0) + 3 * (1 - recall) * y.sum())
    counts = oracle.confusion_matrix(y, scores >= metrics.best_threshold(y, scores, 2, 3))
    assert 2 * counts[0, 1] + 3 * counts[1, 0] == pytest.approx(min_cost)


def test_constant_classifier_is_accurate_but_costly_under_imbalance():
    never, half, tuned = published.rare_fault_counts()
    assert never.trace() == 0.98 * never.sum() > tuned.trace()
    assert half.trace() / half.sum() == pytest.approx(0.98, abs=0.005)
    assert half[1, 1] < 20 and tuned[1, 1] > 120
    assert tuned[0, 1] + 30 * tuned[1, 0] < 0.7 * 30 * never[1, 0]
