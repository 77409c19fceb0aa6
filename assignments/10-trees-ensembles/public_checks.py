"""These travel in the handout, so students can read them."""

import numbers

import numpy as np
import pytest

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_gradient,
    assert_unchanged,
    check,
    run_inside,
)

X8 = np.array([[3.0, 7], [8, 2], [1, 4], [6, 6], [2, 1], [7, 8], [5, 3], [4, 5]])
TARGETS8 = np.array([2.0, 9, 1, 7, -4, 13, 6, 3.5])
LINE = np.arange(7.0)[:, None]


def leaf(value):
    return {"value": value}


def split(feature, threshold, left, right):
    return {"feature": feature, "threshold": threshold, "left": left, "right": right}


def stump(feature, threshold, left, right):
    return split(feature, threshold, leaf(left), leaf(right))


def nodes(tree):
    """Every node, each before its left and then its right subtree. Fails on a malformed one."""
    assert isinstance(tree, dict), f"Each node should be a dict, not {type(tree).__name__}."
    if set(tree) == {"value"}:
        assert isinstance(tree["value"], numbers.Real), "A leaf's value should be one number."
        return [tree]
    assert set(tree) == {"feature", "threshold", "left", "right"}, (
        f"A node has the keys {list(tree)}, which are neither a leaf's nor a split's."
    )
    assert isinstance(tree["feature"], numbers.Integral), "A feature should be an integer."
    return [tree, *nodes(tree["left"]), *nodes(tree["right"])]


def leaves(tree):
    return [node["value"] for node in nodes(tree) if "value" in node]


def features(tree):
    return [node["feature"] for node in nodes(tree) if "feature" in node]


def assert_tree(actual, expected, name="the root"):
    """In `expected`, a threshold is the pair of values that it must separate."""
    nodes(actual)
    kind = "leaf" if "value" in expected else "split"
    assert set(actual) == set(expected), f"There should be a {kind} at {name}."
    if kind == "leaf":
        return assert_close(actual["value"], expected["value"], name=f"the value at {name}")
    assert_close(actual["feature"], expected["feature"], name=f"the feature at {name}")
    low, high = expected["threshold"]
    assert low <= actual["threshold"] < high, (
        f"The threshold at {name} should be at least {low} and below {high}."
    )
    for side in ("left", "right"):
        assert_tree(actual[side], expected[side], f"{name} > {side}")


def assert_indices(samples, shape):
    assert isinstance(samples, np.ndarray), "The samples should be a numpy array."
    assert samples.shape == shape, f"The samples should have shape {shape}, not {samples.shape}."
    assert samples.dtype.kind in "iu", "The samples should be integers."
    assert np.isin(samples, range(shape[1])).all(), "Each index should lie from 0 to n - 1."


def repeatedly(function, times, *args):
    """For `run_inside`: the calls share one generator, so each makes new draws."""
    return [function(*args) for _ in range(times)]


@check("predict_tree")
def test_two_questions(student):
    """Follows two levels of splits."""
    tree = split(1, 5.0, leaf(0.25), stump(0, 2.0, -1.5, 4.0))
    X = np.array([[9.0, 1], [1, 8], [3, 6]])
    assert_close(student.predict_tree(tree, X), np.array([0.25, -1.5, 4]))


@check("predict_tree")
def test_on_the_threshold(student):
    """Sends a value equal to the threshold to the left."""
    assert_close(student.predict_tree(stump(0, 1.0, 7.0, 8.0), LINE[:3]), np.array([7.0, 7, 8]))


@check("predict_tree")
def test_lone_leaf(student):
    """Gives one prediction for each row when the tree is a single leaf."""
    assert_close(student.predict_tree(leaf(0.5), LINE[:3]), np.array([0.5, 0.5, 0.5]))


@check("impurity")
def test_one_node(student):
    """Finds the Gini impurity and the entropy of one node."""
    assert_close(student.gini(np.array([2.0, 1, 1])), 0.625)
    assert_close(student.entropy(np.array([2.0, 1, 1])), 1.5)


@check("impurity")
def test_several_nodes(student):
    """Handles several nodes at once, one of them pure."""
    counts = np.array([[3.0, 3], [0, 5], [1, 3]])
    assert_close(student.gini(counts), np.array([0.5, 0, 0.375]))
    assert_close(student.entropy(counts), np.array([1, 0, 0.8112781245]))


@check("impurity")
def test_three_axes(student, reference):
    """Takes the classes from the last of three axes."""
    counts = np.arange(24.0).reshape(2, 4, 3)
    assert_close(student.gini(counts), reference.gini(counts))
    assert_close(student.entropy(counts), reference.entropy(counts))


def assert_split(found, feature, low, high, gain):
    assert found is not None, "There is an allowed split, but the result is None."
    assert len(found) == 3, "Return (feature, threshold, gain)."
    assert_close(found[2], gain, name="the gain")
    assert isinstance(found[0], numbers.Integral), "The feature should be an integer."
    assert_close(found[0], feature, name="the feature")
    assert low <= found[1] < high, f"The threshold should be at least {low} and below {high}."


@check("best_split")
@pytest.mark.parametrize(
    ("criterion", "gain"), [("gini", 0.48), ("entropy", 0.9709505945), ("variance", 0.24)]
)
def test_clean_cut(student, criterion, gain):
    """Finds the split that separates two classes completely."""
    X = np.array([[1.0, 8], [2, 1], [3, 9], [4, 3], [5, 7]])
    assert_split(student.best_split(X, np.array([1.0, 0, 1, 0, 1]), criterion), 1, 3, 7, gain)


@check("best_split")
def test_unequal_sides(student):
    """Weighs sides of different sizes, when no split is clean."""
    y = np.array([0.0, 1, 0, 0, 0, 1, 1])
    assert_split(student.best_split(LINE, y, "gini"), 0, 4, 5, 64 / 245)
    assert_split(student.best_split(LINE, y, "entropy"), 0, 4, 5, 0.4695652111)


@check("best_split")
def test_real_targets(student):
    """Splits real targets, and respects `min_leaf`."""
    y = np.array([14.0, 4, 2, 0, 1, 0, 0])
    assert_split(student.best_split(LINE, y, "variance"), 0, 0, 1, 121 / 6)
    assert_split(student.best_split(LINE, y, "variance", 3), 0, 2, 3, 121 / 12)


@check("best_split")
def test_equal_values(student):
    """Never separates equal values, and returns a split even if it gains nothing."""
    X, y = np.array([[1.0], [1], [2], [2]]), np.array([0.0, 1, 1, 0])
    assert_split(student.best_split(X, y, "gini"), 0, 1, 2, 0.0)


@check("best_split")
def test_no_split(student):
    """Returns None when no split is allowed."""
    y = np.array([0.0, 1, 1])
    assert student.best_split(np.ones((3, 2)), y, "gini") is None, "All the rows are the same."
    assert student.best_split(LINE[:3], y, "gini", 2) is None, "Three rows cannot make two pairs."


@check("grow_tree")
def test_depths(student):
    """Grows trees of depth 0, 1 and 2 on real targets."""
    assert_tree(student.grow_tree(X8, TARGETS8, "variance", 0), leaf(4.6875))
    assert_tree(student.grow_tree(X8, TARGETS8, "variance", 1), stump(0, (4, 5), 0.625, 8.75))
    expected = split(0, (4, 5), stump(1, (1, 4), -4.0, 6.5 / 3), stump(1, (6, 8), 22 / 3, 13.0))
    assert_tree(student.grow_tree(X8, TARGETS8, "variance", 2), expected)


@check("grow_tree")
def test_pure_nodes(student):
    """Stops at nodes whose labels are all equal."""
    expected = split(0, (3, 4), leaf(0.0), stump(0, (5, 6), 1.0, 0.0))
    y = np.array([0.0, 0, 0, 0, 1, 1, 0])
    assert_tree(student.grow_tree(LINE, y, "entropy", 5), expected)


@check("grow_tree")
def test_small_leaves(student):
    """Respects `min_leaf` at every depth."""
    y = np.array([14.0, 4, 2, 0, 1, 0, 0])
    expected = split(0, (1, 2), leaf(9.0), stump(0, (4, 5), 1.0, 0.0))
    assert_tree(student.grow_tree(LINE, y, "variance", 5, 2), expected)


@check("grow_tree")
def test_exclusive_or(student):
    """Learns exclusive or, whose first split gains nothing."""
    X = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    tree = student.grow_tree(X, np.array([0.0, 1, 1, 0]), "gini", 2)
    assert_close(leaves(tree), [0.0, 1, 1, 0], name="the leaves, from left to right,")


@check("bootstrap")
def test_samples(student, rng):
    """Draws every row equally often, with replacement."""
    samples = student.bootstrap_samples(3, 400, rng)
    assert_indices(samples, (400, 3))
    assert any(len(set(rows)) < 3 for rows in samples), "No sample holds any row twice."
    assert len(np.unique(samples, axis=0)) > 1, "All the samples are the same."
    assert_distribution(samples, size=1200, probabilities=dict.fromkeys(range(3), 1 / 3))


@check("bootstrap", hint="Draw from `rng`, not from `np.random` or from a generator of your own.")
def test_generator(student):
    """Gives the same samples for the same seed, and others for another."""
    first, again, other = (
        student.bootstrap_samples(9, 4, np.random.default_rng(seed)) for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again), "The same seed gave different samples."
    assert not np.array_equal(first, other), "Two seeds gave the same samples."


@check("bagging")
def test_two_samples(student):
    """Grows a tree on each sample, counting repeated rows."""
    samples = np.array([[0, 0, 1, 3], [3, 2, 2, 0]])
    trees = student.bag_trees(LINE[:4], np.array([0.0, 3, 8, 11]), samples, "variance", 1)
    assert len(trees) == 2, "There should be one tree for each sample."
    assert_tree(trees[0], stump(0, (1, 3), 1.0, 11.0), "the first tree's root")
    assert_tree(trees[1], stump(0, (0, 2), 0.0, 9.0), "the second tree's root")


@check("bagging")
def test_average(student):
    """Averages three trees on two rows."""
    trees = [leaf(0.9), stump(0, 0.5, 0.0, 0.6), stump(0, 0.5, 0.3, 0.9)]
    assert_close(student.predict_average(trees, LINE[:2]), np.array([0.4, 0.8]))


@check("out_of_bag")
def test_every_row_left_out(student):
    """Scores each row by the trees that did not see it."""
    # The out-of-bag predictions are 4, 2 and 1.
    samples = np.array([[0, 0, 0], [0, 2, 2], [1, 1, 2]])
    trees = [leaf(1.0), leaf(3.0), leaf(4.0)]
    assert_close(student.out_of_bag_error(trees, samples, LINE[:3], np.array([1.0, 2, 4])), 6.0)


@check("out_of_bag")
def test_row_never_left_out(student):
    """Skips a row that is in every sample."""
    samples, trees = np.array([[0, 1, 1], [2, 0, 0]]), [stump(0, 0.5, 0.0, 1.0), leaf(3.0)]
    assert_close(student.out_of_bag_error(trees, samples, LINE[:3], np.array([7.0, 2, 4])), 5.0)


@check("correlated_average")
@pytest.mark.parametrize(("correlation", "expected"), [(0.0, 2.0), (1.0, 8.0), (0.25, 3.5)])
def test_four_members(student, correlation, expected):
    """Finds the variance of the mean of four members."""
    assert_close(student.ensemble_variance(8.0, correlation, 4), expected)


@check("correlated_average")
def test_one_test_point(student):
    """Estimates the variance and the correlation at one test point."""
    # The two members have variances 1 and 4, and a covariance of 1.
    predictions = np.array([[[1.0], [5]], [[2], [9]], [[3], [7]]])
    assert_close(student.variance_and_correlation(predictions), (2.5, 0.4))


@check("correlated_average")
def test_several_test_points(student, reference):
    """Pools the estimates over several test points."""
    predictions = np.random.default_rng(0).integers(9, size=(4, 3, 2)) + np.array([0.0, 10])
    assert_close(
        student.variance_and_correlation(predictions),
        reference.variance_and_correlation(predictions),
    )


@check("random_forest")
def test_all_features(student, rng):
    """Grows the ordinary tree when every feature is on offer."""
    expected = split(0, (4, 5), stump(1, (1, 4), -4.0, 6.5 / 3), stump(1, (6, 8), 22 / 3, 13.0))
    assert_tree(student.grow_random_tree(X8, TARGETS8, "variance", 2, 2, rng), expected)


@check("random_forest", hint="Draw inside the recursion, and record the column's index in `X`.")
def test_one_feature(student, rng):
    """Draws features afresh at each node."""
    trees = run_inside(
        repeatedly, student.grow_random_tree, 20, X8, TARGETS8, "variance", 3, 1, rng
    )
    assert any(len(set(features(tree))) > 1 for tree in trees), (
        "With `max_features` at 1, each of 20 trees used one feature throughout."
    )


@check("random_forest", hint="Draw the features without replacement.")
def test_different_features(student, rng):
    """Offers two different features when `max_features` is 2."""
    X, y = np.array([[0.0, 5, 0], [1, 5, 1]]), np.array([0.0, 1])
    trees = run_inside(repeatedly, student.grow_random_tree, 100, X, y, "variance", 1, 2, rng)
    assert all(features(tree) for tree in trees), (
        "Only one of three features is constant, so any two of them allow a split."
    )


@check("random_forest")
def test_small_forest(student, rng):
    """Returns varied trees, with the samples that they were grown on."""
    trees, samples = student.random_forest(X8, TARGETS8, "variance", 5, 0, 1, rng)
    assert_indices(samples, (5, 8))
    assert any(len(set(rows)) < 8 for rows in samples), "No sample holds any row twice."
    assert len(trees) == 5, "There should be `n_trees` trees."
    for tree, rows in zip(trees, samples, strict=True):
        assert_tree(tree, leaf(TARGETS8[rows].mean()), "the root of a tree of depth 0")
    X = np.column_stack([np.arange(8.0), np.arange(8.0)])
    trees, _ = student.random_forest(X, TARGETS8, "variance", 30, 1, 1, rng)
    used = {feature for tree in trees for feature in features(tree)}
    assert used == {0, 1}, "Offered one feature at a time, 30 trees should use both of two."


@check("adaboost")
def test_one_miss(student):
    """Gives a lone misclassified row half of all the weight."""
    y, predictions = np.array([1.0, -1, 1, -1]), np.array([1.0, -1, -1, -1])
    found = assert_unchanged(student.adaboost_round, np.full(4, 0.25), y, predictions)
    assert_close(found, (0.5493061443, np.array([1, 1, 3, 1]) / 6))


@check("adaboost")
def test_unequal_weights(student):
    """Takes unequal weights into account."""
    y, predictions = np.array([1.0, 1, -1]), np.array([1.0, -1, -1])
    found = student.adaboost_round(np.array([0.6, 0.2, 0.2]), y, predictions)
    assert_close(found, (0.6931471806, np.array([0.375, 0.5, 0.125])))


@check("losses")
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_losses_and_slopes(student, reference, loss):
    """Gives each row's loss, and a negative gradient that matches finite differences."""
    y, scores = np.array([1.0, 0, 1]), np.array([0.0, 2, -1])
    assert_close(student.row_losses(y, scores, loss), reference.row_losses(y, scores, loss))
    assert_close(
        student.negative_gradient(y, scores, loss), reference.negative_gradient(y, scores, loss)
    )
    assert_gradient(
        lambda scores: student.row_losses(y, scores, loss),
        lambda upstream, scores: -upstream * student.negative_gradient(y, scores, loss),
        scores,
    )


@check("losses")
def test_huge_scores(student):
    """Stays finite for logistic scores of ±1000."""
    y, scores = np.array([1.0, 0, 1, 0]), np.array([1000.0, 1000, -1000, -1000])
    assert_close(student.row_losses(y, scores, "logistic"), np.array([0.0, 1000, 1000, 0]))
    assert_close(student.negative_gradient(y, scores, "logistic"), np.array([0.0, -1, 1, 0]))


def assert_model(model, n_trees, rate):
    assert isinstance(model, dict) and set(model) == {"start", "rate", "trees"}, (
        'The model should be a dict with the keys "start", "rate" and "trees".'
    )
    assert_close(model["rate"], rate, name="the rate")
    assert len(model["trees"]) == n_trees, "There should be `n_trees` trees."


@check("boosting")
@pytest.mark.parametrize(
    ("loss", "y"),
    [
        ("squared", np.array([14.0, 4, 2, 0, 1, 0, 0])),
        ("logistic", np.array([0.0, 1, 0, 0, 0, 1, 1])),
    ],
)
def test_three_rounds(student, reference, loss, y):
    """Finds the starting score and the leaves of three stumps."""
    model = student.fit_boosted(LINE, y, loss, 3, 0.5, 1)
    expected = reference.fit_boosted(LINE, y, loss, 3, 0.5, 1)
    assert_model(model, 3, 0.5)
    assert_close(model["start"], expected["start"], name="the starting score")
    for at, (tree, wanted) in enumerate(zip(model["trees"], expected["trees"], strict=True)):
        assert_close(leaves(tree), leaves(wanted), name=f"the leaves of tree {at}")


@check("boosting")
def test_scores(student):
    """Predicts with two trees, and with none."""
    model = {"start": 3.0, "rate": 0.5, "trees": [stump(0, 0.5, -2.0, 4.0), leaf(1.0)]}
    assert_close(student.predict_boosted(model, LINE[:3]), np.array([2.5, 5.5, 5.5]))
    assert_close(student.predict_boosted({**model, "trees": []}, LINE[:3]), np.full(3, 3.0))


@check("importance")
def test_unused_feature(student):
    """Gives no importance to a feature that the model ignores, and leaves `X` alone."""
    X, y = np.array([[0.0, 5], [1, 7], [3, 6]]), np.array([1.0, 1, 3])
    orders = np.array([[1, 2, 0]])
    found = assert_unchanged(student.permutation_importance, lambda X: X[:, 0], X, y, orders)
    assert_close(found, np.array([4.0, 0]))


@check("importance")
def test_several_orders(student):
    """Averages over two orders, for a model that uses both features."""
    X, y = np.array([[0.0, 5], [1, 7], [3, 6], [2, 2]]), np.array([5.0, 9, 9, 4])
    orders = np.array([[1, 2, 3, 0], [1, 0, 2, 3]])
    found = student.permutation_importance(lambda X: X[:, 0] + X[:, 1], X, y, orders)
    assert_close(found, np.array([1.25, 5.5]))
