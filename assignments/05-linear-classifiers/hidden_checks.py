"""Only the judge sees these. They carry the points."""

import itertools

import numpy as np
import pytest

from grader.checks import (
    assert_close,
    assert_gradient,
    assert_learns,
    assert_unchanged,
    check,
    run_inside,
)

from .public_checks import assert_cheapest, centred, overflows

SHAPES = [(9, 2), (25, 4), (6, 1), (4, 7)]
LOGIT_SHAPES = [(5, 3), (2, 6), (1, 4), (7, 2)]
HUGE = np.array([[1000.0, 999, -1000], [-1000, -998, -1001], [0.5, -0.5, 2], [-900, 0, 900]])


def separable(n, d):
    """Points and labels, with a boundary that separates them comfortably."""
    rng = np.random.default_rng([n, d])
    w, b = rng.normal(size=d), 1.5
    y = rng.permutation(n) % 2
    X = rng.normal(size=(n, d))
    scores = (2 * y - 1) * rng.uniform(0.3, 2, n) * np.linalg.norm(w)
    return X + np.outer(scores - X @ w - b, w) / (w @ w), y, w, b


def overlapping(n, d):
    rng = np.random.default_rng([d, n])
    y = (rng.permutation(n) % 3 == 0).astype(int)
    return rng.normal(0.4 + 0.7 * y[:, None], 1, (n, d)), y


def labelled_logits(n, k):
    rng = np.random.default_rng([n, k])
    return rng.normal(0, 2, (n, k)), rng.integers(k, size=n)


def scored(n, seed, ties):
    rng = np.random.default_rng([n, seed])
    y = (rng.permutation(n) % 3 == 0).astype(int)
    scores = rng.normal(y * (-1 if seed == 0 else 1), 1.5)
    return y, scores.round() if ties else scores


def possible_runs(X, y, max_epochs):
    """Every (weights and bias, mistakes) that some choice of visiting orders gives."""
    signed = np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None]
    running, finished = {((0.0,) * signed.shape[1], ())}, set()
    for _ in range(max_epochs):
        after = set()
        for (start, history), order in itertools.product(running, itertools.permutations(signed)):
            theta, count = np.array(start), 0
            for row in order:
                if row @ theta <= 0:
                    theta, count = theta + row, count + 1
            (after if count else finished).add((tuple(theta), (*history, count)))
        running = after
    return running | finished


@check("perceptron", weight=2, hint="Trace your updates and counts by hand on two or three points.")
@pytest.mark.parametrize(
    ("X", "y", "max_epochs"),
    [
        ([[2, -3]], [0], 4),
        ([[2, 1], [-1, 1], [0, -1]], [0, 0, 1], 4),
        ([[1], [2], [4]], [1, 1, 0], 3),
        ([[1, 2, 0], [2, 3, 1], [3, 1, 1], [0, 1, 2]], [1, 0, 0, 1], 1),
        ([[1, 2, 0], [2, 3, 0], [3, 1, 0], [0, 1, 0]], [0, 1, 1, 0], 2),
        ([[1, 0, 2], [2, 1, 2]], [1, 1], 3),
    ],
)
def test_perceptron_rule(student, X, y, max_epochs):
    """The result follows from the perceptron's rule, for some visiting order."""
    X, y = np.array(X, dtype=float), np.array(y)
    w, b, mistakes = assert_unchanged(student.perceptron, X, y, max_epochs)
    assert np.shape(w) == X.shape[1:] and np.ndim(b) == 0
    run = (*map(float, w), float(b)), tuple(map(float, mistakes))
    assert run in possible_runs(X, y, max_epochs)


@check("perceptron", weight=2)
@pytest.mark.parametrize(("n", "d"), [*SHAPES, (60, 3)])
def test_separates(student, reference, n, d):
    """Separates separable data within the mistake bound, then stops."""
    X, y, *boundary = separable(n, d)
    bound = reference.mistake_bound(X, y, *boundary)
    w, b, mistakes = student.perceptron(X, y, int(bound) + 2)
    assert_close(np.sign(X @ w + b), 2.0 * y - 1)
    assert mistakes[-1] == 0 and all(mistakes[:-1]) and 1 <= sum(mistakes) <= bound


@check("perceptron")
@pytest.mark.parametrize("max_epochs", [1, 13])
def test_inseparable(student, max_epochs):
    """Runs exactly `max_epochs` epochs when no boundary separates the classes."""
    X, y = np.array([[-1.0, 2], [0, 0], [1, -2], [3, 1], [2, 2]]), np.array([0, 1, 0, 1, 1])
    mistakes = student.perceptron(X, y, max_epochs)[2]
    assert len(mistakes) == max_epochs and all(1 <= count <= 5 for count in mistakes)


@check("margin", weight=2)
@pytest.mark.parametrize(("n", "d"), [*SHAPES, (1, 3)])
def test_margins(student, reference, n, d):
    """`margin` is right for good and bad boundaries, whatever the length of `w`."""
    X, y, w, b = separable(n, d)
    for problem in (X, y, w, b), (X, y, 5 * w, 5 * b), (X, y, -w, 0.3):
        assert_close(assert_unchanged(student.margin, *problem), reference.margin(*problem))


@check("margin", hint="Both the radius and the margin belong to the lifted examples.")
@pytest.mark.parametrize(("n", "d"), [*SHAPES, (1, 3)])
def test_bounds(student, reference, n, d):
    """`mistake_bound` is right for boundaries that separate the data."""
    problem = separable(n, d)
    bound = assert_unchanged(student.mistake_bound, *problem)
    assert_close(bound, reference.mistake_bound(*problem))


@check("margin")
@pytest.mark.parametrize("b", [-9.0, -2.0, -1.5])
def test_no_bound(student, reference, b):
    """`mistake_bound` is infinite just when a point is misclassified or on the boundary."""
    problem = np.array([[1.0, 1], [-2, 1], [4, 0]]), np.array([1, 0, 1]), np.array([1.0, 1]), b
    assert_close(student.mistake_bound(*problem), reference.mistake_bound(*problem))


@check("sigmoid")
@pytest.mark.parametrize("shape", [(7,), (3, 5), (2, 1, 4)])
def test_sigmoid_shapes(student, reference, shape):
    """Agrees with the reference on arrays of several shapes."""
    z = np.linspace(-4, 5, np.prod(shape)).reshape(shape)
    assert_close(assert_unchanged(student.sigmoid, z), reference.sigmoid(z))


@check("sigmoid")
def test_sigmoid_tails(student, reference):
    """Keeps the digits of tiny results, and no step overflows."""
    z = np.array([[-999.0, -90, -45], [0, 60, 800]])
    assert_close(student.sigmoid(z), reference.sigmoid(z), atol=1e-200)
    assert not run_inside(overflows, student.sigmoid, z)


def assert_steps(student, reference, n, d, penalty):
    problem = *overlapping(n, d), np.linspace(-0.4, 0.7, d), -0.6, penalty
    weights, bias = reference.newton_step(*problem)
    weights = weights.round(14)  # with one row they are 0, apart from round-off error
    assert_close(assert_unchanged(student.newton_step, *problem), (weights, bias))


@check("newton_step")
@pytest.mark.parametrize(("n", "d"), [(12, 3), (30, 5), (7, 1)])
def test_plain_steps(student, reference, n, d):
    """Takes the right step without a penalty."""
    assert_steps(student, reference, n, d, 0.0)


@check("newton_step")
@pytest.mark.parametrize(("n", "d", "penalty"), [(12, 3, 0.7), (4, 7, 3), (1, 2, 5.0), (7, 1, 0.1)])
def test_penalised_steps(student, reference, n, d, penalty):
    """Takes the right step with a penalty, which spares the bias."""
    assert_steps(student, reference, n, d, penalty)


@check("logistic_regression")
@pytest.mark.parametrize("steps", [1, 2, 3])
def test_first_steps(student, reference, steps):
    """Takes the given number of steps from zero."""
    problem = *overlapping(20, 3), 0.4, steps
    fitted = assert_unchanged(student.logistic_regression, *problem)
    assert_close(fitted, reference.logistic_regression(*problem))


@check("logistic_regression")
@pytest.mark.parametrize("penalty", [0.05, 4.0])
def test_minimum(student, reference, penalty):
    """Reaches the minimum, also for separable classes and with a constant column."""
    X, y = overlapping(40, 2)
    problems = [(X, y), (np.column_stack([X, np.full(40, 2.0)]), y), separable(25, 4)[:2]]
    # In the first step every entry falls, every entry rises, or only the bias moves.
    line, labels = np.linspace(-1, 1, 12)[:, None], np.array([1, 1, 0, 1] + [0] * 8)
    problems += [(line, labels), (line, 1 - labels), (0 * line, labels)]
    for data in problems:
        expected = reference.logistic_regression(*data, penalty, 15)
        assert_close(student.logistic_regression(*data, penalty, 15), expected, atol=1e-6)


@check("softmax")
@pytest.mark.parametrize(("n", "k"), LOGIT_SHAPES)
def test_softmax_shapes(student, reference, n, k):
    """Turns each row into probabilities, and leaves the logits alone."""
    logits, _ = labelled_logits(n, k)
    assert_close(assert_unchanged(student.softmax, logits), reference.softmax(logits))


@check("softmax")
def test_softmax_huge(student, reference):
    """Handles huge and hugely negative rows side by side."""
    assert_close(student.softmax(HUGE), reference.softmax(HUGE))


@check("cross_entropy")
@pytest.mark.parametrize(("n", "k"), LOGIT_SHAPES)
def test_losses(student, reference, n, k):
    """`cross_entropy` is the mean loss over the rows."""
    problem = labelled_logits(n, k)
    loss = assert_unchanged(student.cross_entropy, *problem)
    assert_close(loss, reference.cross_entropy(*problem))


@check("cross_entropy", weight=2)
@pytest.mark.parametrize(("n", "k"), LOGIT_SHAPES)
def test_loss_gradients(student, reference, n, k):
    """`cross_entropy_gradient` matches finite differences of the mean loss."""
    logits, y = labelled_logits(n, k)
    assert_gradient(
        lambda z: reference.cross_entropy(z, y),
        lambda upstream, z: upstream * assert_unchanged(student.cross_entropy_gradient, z, y),
        logits,
    )


@check("cross_entropy")
@pytest.mark.parametrize("labels", [[2, 0, 1, 0], [1, 1, 0, 1]])
def test_huge_losses(student, reference, labels):
    """The loss and its gradient are right for huge logits."""
    y = np.array(labels)
    assert_close(student.cross_entropy(HUGE, y), reference.cross_entropy(HUGE, y))
    assert_close(student.cross_entropy_gradient(HUGE, y), reference.cross_entropy_gradient(HUGE, y))


@check("softmax_gradients")
@pytest.mark.parametrize(("n", "d", "k"), [(7, 4, 3), (1, 3, 2), (3, 1, 5)])
def test_parameter_gradients(student, reference, n, d, k):
    """Both gradients match finite differences of the mean loss."""
    rng = np.random.default_rng([n, d, k])
    X, y = rng.normal(size=(n, d)), rng.integers(k, size=n)
    assert_gradient(
        lambda W, b: reference.cross_entropy(X @ W + b, y),
        lambda upstream, W, b: [
            upstream * part for part in assert_unchanged(student.softmax_gradients, X, y, W, b)
        ],
        rng.normal(size=(d, k)),
        rng.normal(size=k),
    )


@check("softmax_regression", weight=2)
@pytest.mark.parametrize(
    ("n", "d", "k", "steps", "rate"), [(8, 4, 3, 1, 0.7), (11, 2, 4, 25, 0.4), (1, 3, 5, 3, 0.2)]
)
def test_descents(student, reference, n, d, k, steps, rate):
    """Follows gradient descent from zero, also when a class is absent."""
    X = overlapping(n, d)[0]
    problem = X, np.arange(n) % 3, k, steps, rate
    fitted = centred(*assert_unchanged(student.softmax_regression, *problem))
    assert_close(fitted, centred(*reference.softmax_regression(*problem)))


def as_trainer(fit):
    def train(*args):
        W, b = fit(*args)
        return lambda X: X @ W + b

    return train


@check("softmax_regression")
def test_new_points(student, reference, rng):
    """Predicts the probabilities of four overlapping classes at new points."""
    centres = np.array([[1.5, 0, 0], [-1, 1, 0], [0, -1, 1], [0, 0, -0.5]])
    sizes = np.array([850, 150, 120, 80])
    X, y = reference.make_clouds(centres.tolist(), sizes.tolist(), rng)
    X_new = rng.normal(centres[y])
    truth = reference.softmax(X_new @ centres.T - (centres**2).sum(axis=1) / 2 + np.log(sizes))

    def divergence_from_the_truth(logits, truth):
        log_p = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        return np.mean(np.sum(truth * (np.log(truth) - log_p), axis=1))

    train = run_inside(as_trainer, student.softmax_regression)
    assert_learns(
        train,
        *(X, y, 4, 150, 1.0),
        held_out=(X_new, truth),
        metric=divergence_from_the_truth,
        at_most=0.04,
    )


@check("confusion", weight=2)
@pytest.mark.parametrize(
    ("n", "seen", "n_classes"), [(30, 3, 3), (17, 2, 2), (12, 3, 5), (1, 2, 4)]
)
def test_matrices(student, reference, n, seen, n_classes):
    """`confusion_matrix` counts every pair, with true classes as rows."""
    problem = *np.random.default_rng(n).integers(seen, size=(2, n)), n_classes
    counts = assert_unchanged(student.confusion_matrix, *problem)
    assert_close(counts, reference.confusion_matrix(*problem).astype(float))


@check("confusion")
@pytest.mark.parametrize("n", [14, 31, 50])
def test_ratios(student, reference, n):
    """`precision_recall` returns the precision, then the recall."""
    y, scores = scored(n, 1, ties=False)
    problem = y, (scores > 0).astype(int)
    ratios = assert_unchanged(student.precision_recall, *problem)
    assert_close(ratios, reference.precision_recall(*problem))


@check("confusion")
@pytest.mark.parametrize(
    ("y", "predicted"), [([1, 0, 1, 1], [0, 0, 0, 0]), ([0, 0], [1, 1]), ([0], [0]), ([1], [1])]
)
def test_empty_ratios(student, reference, y, predicted):
    """`precision_recall` copes when a class never occurs or is never predicted."""
    problem = np.array(y), np.array(predicted)
    assert_close(student.precision_recall(*problem), reference.precision_recall(*problem))


@check("roc_auc", weight=2)
@pytest.mark.parametrize(("n", "seed"), [(20, 1), (41, 0), (2, 1), (200, 2)])
def test_distinct_scores(student, reference, n, seed):
    """Agrees with the reference when no scores tie."""
    problem = scored(n, seed, ties=False)
    assert_close(assert_unchanged(student.roc_auc, *problem), reference.roc_auc(*problem))


@check("roc_auc")
@pytest.mark.parametrize(("n", "scale"), [(20, 1.0), (41, 1e-12), (7, 0.0)])
def test_tied_scores(student, reference, n, scale):
    """Counts a pair as one half when it ties exactly."""
    y, scores = scored(n, 3, ties=True)
    assert_close(student.roc_auc(y, scale * scores), reference.roc_auc(y, scale * scores))


def assert_best(student, y, scores, fp_cost, fn_cost):
    wrong = (scores >= np.append(scores, np.inf)[:, None]) != y
    least = (wrong @ np.where(y == 1, fn_cost, fp_cost)).min()
    problem = y, scores, fp_cost, fn_cost
    assert_cheapest(assert_unchanged(student.best_threshold, *problem), *problem, least)


@check("best_threshold")
@pytest.mark.parametrize(("fp_cost", "fn_cost"), [(1.0, 4.0), (2.5, 2.0), (0.3, 0.5), (3.0, 7.0)])
def test_distinct_thresholds(student, fp_cost, fn_cost):
    """Finds the least cost when no scores tie."""
    for n in 30, 120:
        assert_best(student, *scored(n, 2, ties=False), fp_cost, fn_cost)


@check("best_threshold")
@pytest.mark.parametrize("n", [11, 24, 47, 90])
def test_tied_thresholds(student, n):
    """Finds the least cost when scores tie, and so must be flagged together."""
    for fn_cost in 1.0, 2.0, 5.0:
        assert_best(student, *scored(n, 4, ties=True), 1.5, fn_cost)


@check("best_threshold")
@pytest.mark.parametrize(
    ("y", "fp_cost"),
    [([0, 1, 1, 0], 9.0), ([0, 1, 1, 0], 0.1), ([0, 0, 0], 1.0), ([1, 1], 1.0), ([0], 2.0)],
)
def test_all_or_nothing(student, y, fp_cost):
    """Flags nothing, or everything, when that is cheapest."""
    assert_best(student, np.array(y), np.array([7.0, -3, 2, 0.5])[: len(y)], fp_cost, 1.0)
