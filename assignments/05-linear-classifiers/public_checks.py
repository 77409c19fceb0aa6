"""These travel in the handout, so students can read them."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_gradient, assert_unchanged, check, run_inside

CORNERS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
POINTS = np.array([[3.0, 1], [0, 2], [-1, -1], [1, -2], [2, 0.5]])
LABELS = np.array([1, 1, 0, 0, 0])
LOGITS = np.array([[1.0, 2, 0], [-1, 0.5, 3]])


def overflows(function, z):
    noticed = []
    with np.errstate(over="call", call=lambda *_: noticed.append(True)):
        function(z)
    return bool(noticed)


def centred(W, b):
    """Softmax parameters, less the part that all classes share."""
    return W - np.mean(W, axis=-1, keepdims=True), b - np.mean(b)


def assert_cheapest(threshold, y, scores, fp_cost, fn_cost, least):
    assert np.ndim(threshold) == 0 and not np.isnan(threshold), "Return one number, the threshold."
    cost = np.where(y == 1, fn_cost, fp_cost)[(scores >= threshold) != y].sum()
    assert cost <= least + 1e-9, f"The threshold {threshold} costs {cost}; the best costs {least}."


@check("perceptron")
def test_three_updates(student):
    """Updates at a score of zero, and stops after one clean epoch."""
    # In whatever order these are visited, each scores exactly 0 at its first visit.
    X, y = np.array([[1.0, 0], [-1, 1], [-1, -2]]), np.array([1, 0, 1])
    assert_close(assert_unchanged(student.perceptron, X, y, 5), (np.array([1.0, -3]), 1.0, [3, 0]))


@check("perceptron")
def test_and(student):
    """Learns AND, which needs a bias and several epochs."""
    w, b, mistakes = student.perceptron(CORNERS, np.array([0, 0, 0, 1]), 100)
    assert_close(np.sign(CORNERS @ w + b), np.array([-1.0, -1, -1, 1]), name="the scores' signs")
    assert mistakes[-1] == 0 and all(mistakes[:-1]), "Stop after the first clean epoch."


@check("perceptron")
def test_epoch_cap(student):
    """Gives up on XOR after `max_epochs` epochs."""
    mistakes = student.perceptron(CORNERS, np.array([0, 1, 1, 0]), 6)[2]
    assert len(mistakes) == 6, f"Expected 6 counts, one for each epoch, not {len(mistakes)}."
    assert all(1 <= count <= 4 for count in mistakes), "Each epoch on XOR has 1 to 4 mistakes."


@check("margin")
@pytest.mark.parametrize(("b", "distance"), [(-7.5, -0.1), (-2.0, -1.2), (-12.0, -0.8)])
def test_small_margins(student, b, distance):
    """`margin` is the signed distance of the worst point."""
    assert_close(student.margin(POINTS, LABELS, np.array([3.0, 4]), b), distance)


@check("margin")
@pytest.mark.parametrize("b", [-3.0, -5.0, -2.5])
def test_small_bounds(student, reference, b):
    """`mistake_bound` handles a line that separates, one that errs and one that touches a point."""
    problem = POINTS, LABELS, np.array([0.5, 3]), b
    assert_close(student.mistake_bound(*problem), reference.mistake_bound(*problem))


@check("sigmoid")
def test_sigmoid_values(student):
    """Turns odds of 1, 3 and 1/4 into probabilities."""
    assert_close(student.sigmoid(np.log([1, 3, 0.25])), np.array([0.5, 0.75, 0.2]))


@check("sigmoid")
def test_sigmoid_extremes(student):
    """Keeps the digits of tiny results, and no step overflows."""
    z = np.array([-1000.0, -100, 1000])
    assert_close(student.sigmoid(z), np.array([0, 3.720075976e-44, 1]), atol=1e-200)
    assert not run_inside(overflows, student.sigmoid, z), (
        "The values are right, but a step overflows."
    )


@check("newton_step")
@pytest.mark.parametrize(
    ("w", "b", "penalty"), [([0.0, 0], 0.0, 0.0), ([0.5, -0.2], 0.3, 0.0), ([0.5, -0.2], 0.3, 2.0)]
)
def test_small_steps(student, reference, w, b, penalty):
    """Steps from zero, then from elsewhere, then with a penalty."""
    problem = POINTS, LABELS, np.array(w), b, penalty
    assert_close(assert_unchanged(student.newton_step, *problem), reference.newton_step(*problem))


@check("logistic_regression")
@pytest.mark.parametrize("steps", [1, 2, 15])
def test_small_fits(student, reference, steps):
    """Takes the given number of steps from zero."""
    problem = POINTS, LABELS, 0.5, steps
    fitted = assert_unchanged(student.logistic_regression, *problem)
    assert_close(fitted, reference.logistic_regression(*problem), atol=1e-7)


@check("softmax")
def test_softmax_rows(student):
    """Each row becomes probabilities."""
    result = assert_unchanged(student.softmax, np.log([[1.0, 1, 2], [1, 3, 6]]))
    assert_close(result, np.array([[0.25, 0.25, 0.5], [0.1, 0.3, 0.6]]))


@check("softmax")
def test_softmax_extremes(student):
    """Handles logits of 1000 and -1000."""
    result = student.softmax(np.array([[1000.0, 1000, 0], [-1000, -1000, -2000]]))
    assert_close(result, np.array([[0.5, 0.5, 0], [0.5, 0.5, 0]]))


@check("cross_entropy")
def test_small_loss(student, reference):
    """The loss is right, and the gradient matches its finite differences."""
    y = np.array([1, 0])
    loss = assert_unchanged(student.cross_entropy, LOGITS, y)
    assert_close(loss, reference.cross_entropy(LOGITS, y))
    assert_gradient(
        lambda z: student.cross_entropy(z, y),
        lambda upstream, z: upstream * assert_unchanged(student.cross_entropy_gradient, z, y),
        LOGITS,
    )


@check("cross_entropy")
def test_confidently_wrong(student):
    """A confidently wrong row has a finite loss and gradient."""
    logits, y = np.array([[1000.0, -1000]]), np.array([1])
    assert_close(student.cross_entropy(logits, y), 2000.0)
    assert_close(student.cross_entropy_gradient(logits, y), np.array([[1.0, -1]]))


@check("softmax_gradients")
def test_small_gradients(student, reference):
    """Agrees with the reference on five points of three classes."""
    problem = POINTS, np.array([2, 1, 0, 0, 2]), LOGITS / 4, np.array([0.5, 0, -1])
    gradients = assert_unchanged(student.softmax_gradients, *problem)
    assert_close(gradients, reference.softmax_gradients(*problem))


@check("softmax_regression")
@pytest.mark.parametrize(("n_classes", "steps"), [(3, 1), (3, 10), (4, 2)])
def test_short_descents(student, reference, n_classes, steps):
    """Follows gradient descent from zero, also when a class is absent."""
    problem = POINTS, np.array([2, 1, 0, 0, 2]), n_classes, steps, 0.3
    fitted = centred(*assert_unchanged(student.softmax_regression, *problem))
    expected = centred(*reference.softmax_regression(*problem))
    assert_close(fitted, expected, name="(W, b), centred over the classes,")


@check("confusion")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_small_matrix(student, n_classes):
    """`confusion_matrix` has true classes as rows, and room for classes that never occur."""
    counts = student.confusion_matrix(np.array([0, 0, 0, 1]), np.array([1, 0, 1, 1]), n_classes)
    assert_close(counts, np.array([[1.0, 2, 0], [0, 1, 0], [0, 0, 0]])[:n_classes, :n_classes])


@check("confusion")
@pytest.mark.parametrize(
    ("y", "predicted", "expected"),
    [
        ([1, 1, 0, 0, 0], [1, 0, 1, 1, 1], (0.25, 0.5)),
        ([1, 0, 0], [0, 0, 0], (0.0, 0.0)),
        ([0, 0, 0], [0, 1, 0], (0.0, 0.0)),
    ],
)
def test_small_ratios(student, y, predicted, expected):
    """`precision_recall` is right, also when a denominator is zero."""
    assert_close(student.precision_recall(np.array(y), np.array(predicted)), expected)


@check("roc_auc")
@pytest.mark.parametrize(
    ("scores", "auc"), [([0.9, 0.4, 0.1, 0.6, 0.3], 5 / 6), ([0.9, 0.4, 0.4, 0.4, 0.1], 5 / 6)]
)
def test_six_pairs(student, scores, auc):
    """Counts six pairs, first without ties and then with them."""
    assert_close(assert_unchanged(student.roc_auc, LABELS, np.array(scores)), auc)


@check("best_threshold")
@pytest.mark.parametrize(
    ("scores", "fp_cost", "fn_cost", "least"),
    [
        ([0.9, 0.4, 0.1, 0.6, 0.5], 1.0, 5.0, 2.0),
        ([0.9, 0.4, 0.1, 0.6, 0.5], 5.0, 1.0, 1.0),
        ([0.2, 0.4, 0.1, 0.6, 0.5], 5.0, 1.0, 2.0),
        ([3.0, -2.0, -2.0, 1.0, 0.0], 1.0, 5.0, 3.0),
        ([3.0, 1.0, 1.0, 1.0, 0.0], 2.0, 3.0, 3.0),
    ],
)
def test_small_thresholds(student, scores, fp_cost, fn_cost, least):
    """Finds the least cost, which may mean flagging nothing or everything."""
    problem = LABELS, np.array(scores), fp_cost, fn_cost
    assert_cheapest(assert_unchanged(student.best_threshold, *problem), *problem, least)
