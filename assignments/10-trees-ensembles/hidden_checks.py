"""Only the judge sees these. They carry the points.

Ties make several trees equally right, so a tree is never compared with the reference's. The judge
walks it with the training rows instead, and tests each node against an exhaustive search.
"""

import numbers

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.checks import (
    assert_close,
    assert_distribution,
    assert_gradient,
    assert_learns,
    assert_unchanged,
    check,
    run_inside,
)

from .public_checks import (
    assert_indices,
    assert_model,
    features,
    leaf,
    leaves,
    nodes,
    repeatedly,
    split,
)

SEEDS = st.integers(0, 2**32)
CRITERIA = ["gini", "entropy", "variance"]
SLACK = 1e-8  # gains this close are a tie


def table(rng, n, d, criterion, coarse=False):
    """Features, with many equal values if `coarse`, and targets that depend on them."""
    X = 2 * rng.normal(size=(n, d))
    signal = X[:, -1] + X[:, 0] * X[:, 1] / 2 + 2 * rng.normal(size=n)
    y = signal + 3 if criterion == "variance" else (signal > 0.5).astype(float)
    return (X.round() if coarse else X) / 8 + rng.integers(-3, 4, size=d), y


def telling_table(criterion):
    """Gini and entropy grow different trees on these labels, and on half of their resamples."""
    return table(np.random.default_rng(49), 33, 4, criterion)


def arbitrary_tree(rng, d, depth):
    if depth == 0:
        return leaf(float(rng.normal()))
    depths = rng.permutation([depth - 1, rng.integers(depth)])
    sides = [arbitrary_tree(rng, d, below) for below in depths]
    return split(int(rng.integers(d)), float(rng.integers(-2, 2)), *sides)


def whole_numbers(rng, *shape):
    return rng.integers(-3, 4, size=shape).astype(float)


def impurity_of(members, y, criterion):
    """The impurity of each set of rows that `members` marks, times the size of the set."""
    size = members.sum(axis=-1)
    mean = members @ y / np.maximum(size, 1)
    if criterion == "variance":
        return members @ y**2 - size * mean**2
    if criterion == "gini":
        return 2 * size * mean * (1 - mean)
    return -size * sum(p * np.log2(np.maximum(p, 1e-300)) for p in (mean, 1 - mean))


def gain_of(left, y, criterion):
    whole, *sides = (impurity_of(rows, y, criterion) for rows in (left | ~left, left, ~left))
    return (whole - sum(sides)) / len(y)


def best_gains(X, y, criterion, min_leaf=1):
    """Each feature's greatest gain, over every threshold; -inf if it allows no split."""
    left = X.T[:, None, :] <= X.T[:, :, None]
    allowed = (left.sum(axis=-1) >= min_leaf) & ((~left).sum(axis=-1) >= min_leaf)
    return np.where(allowed, gain_of(left, y, criterion), -np.inf).max(axis=1)


def assert_best(feature, threshold, X, y, criterion, min_leaf=1, offered=None):
    """The split is allowed, and the best of some `offered` features. Returns its left rows."""
    assert isinstance(feature, numbers.Integral), "A feature should be an integer."
    assert 0 <= feature < X.shape[1], "A feature should be the index of a column."
    left = X[:, feature] <= threshold
    assert min(left.sum(), (~left).sum()) >= min_leaf, "A split leaves too few rows on one side."
    beaten = best_gains(X, y, criterion, min_leaf) <= gain_of(left, y, criterion) + SLACK
    assert beaten[feature], "The same feature has a better threshold."
    assert beaten.sum() >= (offered or X.shape[1]), "Another feature has a better split."
    return left


def assert_greedy(tree, X, y, criterion, depth, min_leaf=1, offered=None, rounded=False):
    """The handout's rules could have grown this tree. `rounded` targets are inexact."""
    nodes(tree)
    if "value" in tree:
        assert_close(tree["value"], y.mean(), atol=1e-8, name="a leaf's value")
        if depth > 0 and np.ptp(y) > SLACK:
            stuck = np.isinf(best_gains(X, y, criterion, min_leaf))
            assert stuck.sum() >= (offered or X.shape[1]), "A leaf should have been split."
        return
    assert depth > 0, "The tree is deeper than `max_depth`."
    assert rounded or np.ptp(y) > 0, "A node whose targets are all equal was split."
    left = assert_best(tree["feature"], tree["threshold"], X, y, criterion, min_leaf, offered)
    for side, rows in (("left", left), ("right", ~left)):
        assert_greedy(
            tree[side], X[rows], y[rows], criterion, depth - 1, min_leaf, offered, rounded
        )


def trainer(fit, predict):
    """For `run_inside`: joins the student's `fit` to our `predict`, as `assert_learns` needs."""

    def train(*args):
        model = fit(*args)
        return lambda X: predict(model, X)

    return train


@check("predict_tree", weight=3)
@given(SEEDS)
def test_arbitrary_trees(student, reference, seed):
    """Follows trees of many shapes, with some values on the thresholds."""
    rng = np.random.default_rng(seed)
    tree, X = arbitrary_tree(rng, 4, 4), whole_numbers(rng, 11, 4)
    assert_close(assert_unchanged(student.predict_tree, tree, X), reference.predict_tree(tree, X))


@check("predict_tree")
@pytest.mark.parametrize(("n", "depth"), [(1, 3), (5, 0), (1, 0)])
def test_one_row_or_leaf(student, reference, n, depth):
    """Handles a single row, and a tree that is a single leaf."""
    rng = np.random.default_rng(1)
    tree, X = arbitrary_tree(rng, 2, depth), whole_numbers(rng, n, 2)
    assert_close(student.predict_tree(tree, X), reference.predict_tree(tree, X))


COUNTS = [
    np.array([5.0, 2, 9, 1]),
    np.array([0.0, 7]),
    np.array([4.0]),
    np.array([[1.0, 0, 6], [2, 2, 3]]),
    np.arange(30.0).reshape(3, 2, 5) % 7,
]


@check("impurity")
@pytest.mark.parametrize("counts", COUNTS)
def test_gini(student, reference, counts):
    """`gini` is right for counts of any shape."""
    assert_close(assert_unchanged(student.gini, counts), reference.gini(counts), atol=1e-8)


@check("impurity")
@pytest.mark.parametrize("counts", COUNTS)
def test_entropy(student, reference, counts):
    """`entropy` is right for counts of any shape, some of them zero."""
    assert_close(assert_unchanged(student.entropy, counts), reference.entropy(counts), atol=1e-8)


def assert_best_split(student, X, y, criterion, *min_leaf):
    found = assert_unchanged(student.best_split, X, y, criterion, *min_leaf)
    best = best_gains(X, y, criterion, *min_leaf).max()
    if np.isinf(best):
        assert found is None, "No split is allowed, so the result should be None."
        return
    assert found is not None, "There is an allowed split, but the result is None."
    feature, threshold, gain = found
    assert_best(feature, threshold, X, y, criterion, *min_leaf)
    assert_close(gain, best, atol=1e-8, name="the gain")


@check("best_split", weight=3)
@settings(max_examples=10)
@given(SEEDS)
def test_label_splits(student, seed):
    """Finds a best split of labels and its gain, by Gini impurity and by entropy."""
    X, y = table(np.random.default_rng(seed), 17, 3, "gini")
    assert_best_split(student, X, y, "gini")
    assert_best_split(student, X, y, "entropy")


@check("best_split", weight=3)
@settings(max_examples=10)
@given(SEEDS)
def test_target_splits(student, seed):
    """Finds a best split of real targets and its gain."""
    assert_best_split(student, *table(np.random.default_rng(seed), 13, 4, "variance"), "variance")


@check("best_split", weight=2)
@given(SEEDS, st.sampled_from(CRITERIA), st.integers(1, 7))
def test_restricted_splits(student, seed, criterion, min_leaf):
    """Respects `min_leaf`, and keeps equal values together."""
    X, y = table(np.random.default_rng(seed), 14, 3, criterion, coarse=True)
    assert_best_split(student, X, y, criterion, min_leaf)


@check("best_split", weight=2)
@pytest.mark.parametrize(
    ("X", "y", "min_leaf"),
    [
        ([[2, 5]], [1], 1),
        ([[4, 1, 0], [4, -1, 0]], [0, 1], 1),
        ([[3, 6]] * 4, [0, 1, 0, 0], 1),
        ([[7, 1], [7, 2], [7, 3]], [1, 1, 1], 1),
        ([[5, 5], [5, 9], [9, 5], [9, 9]], [1, 0, 0, 1], 1),
        ([[1], [2], [3], [4]], [1, 0, 0, 0], 2),
        ([[1], [2], [2], [4]], [1, 1, 0, 0], 2),
    ],
)
def test_degenerate_splits(student, X, y, min_leaf):
    """Handles one or two rows, constant columns, a gain of zero and no allowed split."""
    for criterion in CRITERIA:
        assert_best_split(student, np.array(X, float), np.array(y, float), criterion, min_leaf)


@check("grow_tree", weight=4)
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("depth", [1, 3, 30])
def test_greedy_trees(student, criterion, depth):
    """Takes a best split at every node, stops by the rules and gives each leaf its mean."""
    X, y = table(np.random.default_rng(depth), 31, 4, criterion)
    assert_greedy(
        assert_unchanged(student.grow_tree, X, y, criterion, depth), X, y, criterion, depth
    )


@check("grow_tree", weight=2)
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("min_leaf", [2, 5])
def test_restricted_trees(student, criterion, min_leaf):
    """Respects `min_leaf` at every node, on features with many equal values."""
    X, y = table(np.random.default_rng(min_leaf), 37, 3, criterion, coarse=True)
    assert_greedy(student.grow_tree(X, y, criterion, 6, min_leaf), X, y, criterion, 6, min_leaf)


@check("grow_tree", weight=2)
@pytest.mark.parametrize(
    ("X", "y", "depth"),
    [
        ([[2, 5]], [1], 3),
        ([[1], [2], [3]], [0, 1, 1], 0),
        ([[1], [2], [3]], [1, 1, 1], 2),
        ([[3, 6], [3, 6], [3, 6], [4, 6]], [0, 1, 0, 1], 4),
        (list(np.ndindex(2, 2, 2)), [0, 1, 1, 0, 1, 0, 0, 1], 3),
    ],
)
def test_degenerate_trees(student, X, y, depth):
    """Handles one row, depth 0, equal targets, identical rows and splits that gain nothing."""
    X, y = np.array(X, float), np.array(y, float)
    for criterion in CRITERIA:
        assert_greedy(student.grow_tree(X, y, criterion, depth), X, y, criterion, depth)


@check("grow_tree")
def test_monotone_features(student, reference):
    """Predicts the same on its training rows after an increasing change of the features."""
    X, y = table(np.random.default_rng(7), 29, 3, "variance")
    expected = reference.predict_tree(reference.grow_tree(X, y, "variance", 3), X)
    for changed in (X, np.exp(3 * X), 10 * X - 5):
        tree = student.grow_tree(changed, y, "variance", 3)
        nodes(tree)
        assert_close(reference.predict_tree(tree, changed), expected, name="the predictions")


def disc(rng, n):
    X = rng.uniform(-1, 1, size=(n, 2))
    return X, (np.hypot(*X.T) < 0.8).astype(float)


def accuracy(probabilities, labels):
    return np.mean((probabilities > 0.5) == labels)


@check("grow_tree")
def test_tree_learns(student, reference, rng):
    """Classifies points of a disc that it has not seen."""
    train = run_inside(trainer, student.grow_tree, reference.predict_tree)
    data = disc(rng, 200)
    assert_learns(train, *data, "gini", 7, held_out=disc(rng, 1000), at_least=0.8, metric=accuracy)


@check("bootstrap", weight=3, hint="Every index is a new draw from all the rows, with replacement.")
def test_independent_draws(student, rng):
    """Draws the indices uniformly and independently, within samples and between them."""
    samples = student.bootstrap_samples(4, 3000, rng)
    assert_indices(samples, (3000, 4))
    assert_distribution(samples, size=12000, probabilities=dict.fromkeys(range(4), 1 / 4))
    distinct = np.array([len(set(rows)) for rows in samples.tolist()])
    chances = {1: 4 / 256, 2: 84 / 256, 3: 144 / 256, 4: 24 / 256}
    assert_distribution(distinct, size=3000, probabilities=chances)
    # Both of two independent samples hold row 0 with probability (1 - (3/4)^4)^2.
    both = (samples == 0).any(axis=1).reshape(-1, 2).all(axis=1).astype(int)
    chance = (175 / 256) ** 2
    assert_distribution(both, size=1500, probabilities={0: 1 - chance, 1: chance})


@check("bootstrap", hint="Draw from `rng`, not from `np.random` or from a generator of your own.")
def test_sizes_and_seeds(student):
    """Handles one row and one sample, and takes its randomness from `rng`."""
    assert_indices(student.bootstrap_samples(1, 3, np.random.default_rng(2)), (3, 1))
    first, again, other = (
        student.bootstrap_samples(30, 1, np.random.default_rng(seed)) for seed in (5, 5, 6)
    )
    assert_indices(first, (1, 30))
    assert np.array_equal(first, again), "The same seed gave different samples."
    assert not np.array_equal(first, other), "Two seeds gave the same samples."


@check("bagging")
@pytest.mark.parametrize(("criterion", "n_trees"), [("gini", 2), ("entropy", 5), ("variance", 1)])
def test_bagged_trees(student, criterion, n_trees):
    """`bag_trees` grows each tree on its own sample, repeats included."""
    rng = np.random.default_rng(n_trees)
    X, y = table(rng, 26, 3, criterion)
    samples = rng.integers(26, size=(n_trees, 26))
    trees = assert_unchanged(student.bag_trees, X, y, samples, criterion, 3)
    assert len(trees) == n_trees, "There should be one tree for each sample."
    for tree, rows in zip(trees, samples, strict=True):
        assert_greedy(tree, X[rows], y[rows], criterion, 3)


@check("bagging")
@pytest.mark.parametrize(("n_trees", "n"), [(5, 8), (1, 4), (2, 1)])
def test_averages(student, reference, n_trees, n):
    """`predict_average` gives each row the mean of the trees' predictions."""
    rng = np.random.default_rng(n)
    trees, X = [arbitrary_tree(rng, 3, 2) for _ in range(n_trees)], whole_numbers(rng, n, 3)
    found = assert_unchanged(student.predict_average, trees, X)
    assert_close(found, reference.predict_average(trees, X))


def assert_out_of_bag(student, reference, rng, samples):
    n_trees, n = samples.shape
    trees = [arbitrary_tree(rng, 3, 2) for _ in range(n_trees)]
    arguments = trees, samples, whole_numbers(rng, n, 3), rng.normal(size=n)
    found = assert_unchanged(student.out_of_bag_error, *arguments)
    assert_close(found, reference.out_of_bag_error(*arguments))


@check("out_of_bag", weight=2)
@settings(max_examples=5)
@given(SEEDS)
def test_many_bags(student, reference, seed):
    """Is right when every row is out of bag for some trees."""
    rng = np.random.default_rng(seed)
    samples = np.array([rng.choice(np.delete(np.arange(7), b % 7), 7) for b in range(9)])
    assert_out_of_bag(student, reference, rng, samples)


@check("out_of_bag")
@pytest.mark.parametrize("n_trees", [1, 2, 4])
def test_few_bags(student, reference, n_trees):
    """Is right when some rows are in every sample."""
    rng = np.random.default_rng(n_trees)
    samples = rng.integers(15, size=(n_trees, 15))
    samples[:, 6] = 2
    assert_out_of_bag(student, reference, rng, samples)


@check("correlated_average", weight=2)
@pytest.mark.parametrize("case", [(2.5, 0.3, 7), (0.4, 0.9, 1), (3.0, -0.1, 5), (1.5, 0.2, 10**6)])
def test_formula(student, reference, case):
    """`ensemble_variance` is right for small and large ensembles."""
    assert_close(student.ensemble_variance(*case), reference.ensemble_variance(*case))


@check("correlated_average", weight=3)
@pytest.mark.parametrize("shape", [(6, 4, 3), (2, 5, 7), (5, 2, 1)])
def test_estimates(student, reference, shape):
    """`variance_and_correlation` follows the definitions, for members that differ."""
    rng = np.random.default_rng(shape)
    predictions = rng.normal(rng.normal(size=shape[1:]), rng.uniform(1, 3, shape[1:]), size=shape)
    found = assert_unchanged(student.variance_and_correlation, predictions)
    assert_close(found, reference.variance_and_correlation(predictions))


@check("correlated_average")
def test_simulated_members(student, rng):
    """The two functions together predict the variance of a larger simulated ensemble."""
    shared, own = rng.normal(size=(500, 1, 20)), rng.normal(size=(500, 12, 20))
    members = np.arange(20) + shared + 1.5 * own
    estimates = student.variance_and_correlation(members[:, :4])
    # The ratio's standard deviation is about 1.2%, so this allows eight of them.
    measured = members.mean(axis=1).var(axis=0, ddof=1).mean()
    assert_close(student.ensemble_variance(*estimates, 12), measured, rtol=0.1, name="the variance")


@check("random_forest", weight=2)
@pytest.mark.parametrize(
    ("criterion", "offered", "depth"), [("entropy", 4, 4), ("gini", 1, 20), ("variance", 3, 3)]
)
def test_random_trees(student, rng, criterion, offered, depth):
    """Each node of a random tree is the best split of some `max_features` features."""
    X, y = telling_table(criterion)
    tree = assert_unchanged(student.grow_random_tree, X, y, criterion, depth, offered, rng)
    assert_greedy(tree, X, y, criterion, depth, offered=offered)


@check("random_forest", hint="Draw without replacement. A node that draws badly becomes a leaf.")
def test_feature_draws(student, rng):
    """Draws `max_features` different features uniformly, and only once for each node."""
    # Column 2 beats column 0, and the others are constant. There are six pairs to draw.
    X = np.array([[0.0, 4, 0, 7], [0, 4, 0, 7], [0, 4, 1, 7], [1, 4, 1, 7], [1, 4, 1, 7]])
    y = np.array([0.0, 0, 1, 1, 1])
    for columns, chances in (
        ([0, 1, 2, 3], {2: 3 / 6, 0: 2 / 6, -1: 1 / 6}),
        ([1, 2, 0], {1: 2 / 3, 2: 1 / 3}),
    ):
        arguments = X[:, columns], y, "variance", 1, 2, rng
        trees = run_inside(repeatedly, student.grow_random_tree, 200, *arguments)
        roots = np.array([(features(tree) or [-1])[0] for tree in trees])
        assert_distribution(roots, size=200, probabilities=chances)


@check("random_forest", weight=3, hint="Each node makes its own draw, inside the recursion.")
def test_draws_at_each_node(student, rng):
    """Draws features afresh at each node, not once for a tree or for a level."""
    X = np.arange(4.0)[:, None] * np.array([1, 2, 3])
    arguments = X, np.array([0.0, 1, 5, 6]), "variance", 2, 1, rng
    trees = run_inside(repeatedly, student.grow_random_tree, 150, *arguments)
    assert all(len(leaves(tree)) == 4 for tree in trees), "Every tree here should have four leaves."
    distinct = np.array([len(set(features(tree))) for tree in trees])
    assert_distribution(distinct, size=150, probabilities={1: 1 / 9, 2: 6 / 9, 3: 2 / 9})


@check("random_forest", weight=2)
@pytest.mark.parametrize(("criterion", "size", "offered"), [("variance", 3, 2), ("entropy", 15, 4)])
def test_forest_members(student, rng, criterion, size, offered):
    """`random_forest` grows each tree on the bootstrap sample that it returns for it."""
    X, y = telling_table(criterion)
    trees, samples = assert_unchanged(student.random_forest, X, y, criterion, size, 3, offered, rng)
    assert_indices(samples, (size, 33))
    assert len(trees) == size, "There should be `n_trees` trees."
    assert len(np.unique(samples, axis=0)) == size, "Each tree should have a sample of its own."
    for tree, rows in zip(trees, samples, strict=True):
        assert len(set(rows)) < 33, "A bootstrap sample is drawn with replacement."
        assert_greedy(tree, X[rows], y[rows], criterion, 3, offered=offered)


@check("random_forest", hint="Hand `max_features` and the same `rng` to every tree.")
def test_forest_draws(student, rng):
    """The trees of a forest draw different features, and all draws come from `rng`."""
    X, y = table(np.random.default_rng(12), 14, 3, "variance")
    y += 100 * X[:, 0]  # so that a split which saw this feature would take it
    forest = student.random_forest(X, y, "variance", 50, 1, 1, rng)
    used = {feature for tree in forest[0] for feature in features(tree)}
    assert used == {0, 1, 2}, "Offered one feature at a time, 50 trees should use all of three."
    again = student.random_forest(X, y, "variance", 50, 1, 1, rng)
    assert_close(again, forest, name="a second forest from the same seed")


def waves(rng, n):
    X = rng.uniform(-1, 1, size=(n, 3))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + np.abs(X[:, 2])


@check("random_forest")
def test_forest_learns(student, reference, rng):
    """A small forest predicts targets that it has not seen."""
    train = run_inside(
        trainer, student.random_forest, lambda forest, X: reference.predict_average(forest[0], X)
    )
    X, y = waves(rng, 90)
    assert_learns(train, X, y, "variance", 8, 5, 2, rng, held_out=waves(rng, 400), at_most=0.25)


def assert_round(student, reference, weights, y, predictions):
    found = assert_unchanged(student.adaboost_round, weights, y, predictions)
    assert_close(found, reference.adaboost_round(weights, y, predictions), atol=1e-8)


@check("adaboost", weight=2)
@settings(max_examples=10)
@given(SEEDS)
def test_good_learners(student, reference, seed):
    """Finds the vote and the new weights for learners that beat chance."""
    rng = np.random.default_rng(seed)
    weights, y = rng.uniform(1, 3, size=13), rng.choice([-1.0, 1], size=13)
    predictions = y * rng.permutation([-1] * 3 + [1] * 10)
    assert_round(student, reference, weights / weights.sum(), y, predictions)


@check("adaboost")
@pytest.mark.parametrize("error", [0.5, 0.85, 0.001])
def test_other_learners(student, reference, error):
    """Handles learners that are as good as chance, worse than chance and nearly perfect."""
    weights = np.array([1 - error, error])
    assert_round(student, reference, weights, np.array([-1.0, 1]), np.array([-1.0, -1]))


def assert_loss(student, reference, y, scores, loss):
    for name in ("row_losses", "negative_gradient"):
        found = assert_unchanged(getattr(student, name), y, scores, loss)
        assert_close(found, getattr(reference, name)(y, scores, loss))


def assert_slopes(student, y, scores, loss):
    assert_gradient(
        lambda scores: student.row_losses(y, scores, loss),
        lambda upstream, scores: -upstream * student.negative_gradient(y, scores, loss),
        scores,
    )


@check("losses", weight=2)
@pytest.mark.parametrize("n", [6, 1])
def test_squared_loss(student, reference, n):
    """Gives the squared loss and its negative gradient."""
    y, scores = 3 * np.random.default_rng(n).normal(size=(2, n))
    assert_loss(student, reference, y, scores, "squared")
    assert_slopes(student, y, scores, "squared")


@check("losses", weight=3)
@pytest.mark.parametrize("n", [7, 1])
def test_logistic_loss(student, reference, n):
    """Gives the logistic loss and its negative gradient."""
    y, scores = np.arange(n) % 2.0, 2 * np.random.default_rng(n).normal(size=n)
    assert_loss(student, reference, y, scores, "logistic")
    assert_slopes(student, y, scores, "logistic")


@check("losses")
def test_extreme_scores(student, reference):
    """Stays accurate for very large logistic scores of either sign."""
    y, scores = np.array([0.0, 0, 1, 1, 0, 1]), np.array([-900.0, 850, -1000, 990, 40, -45])
    assert_loss(student, reference, y, scores, "logistic")


def assert_boosted(student, reference, X, y, loss, n_trees, rate, depth):
    """Each tree is right for the scores that the student's own earlier trees give."""
    model = assert_unchanged(student.fit_boosted, X, y, loss, n_trees, rate, depth)
    assert_model(model, n_trees, rate)
    start = reference.fit_boosted(X, y, loss, 0, rate, depth)["start"]
    assert_close(model["start"], start, atol=1e-8, name="the starting score")
    scores = np.full(len(y), start)
    for tree in model["trees"]:
        targets = reference.negative_gradient(y, scores, loss)
        assert_greedy(tree, X, targets, "variance", depth, rounded=True)
        scores = scores + rate * reference.predict_tree(tree, X)


@check("boosting", weight=2)
@pytest.mark.parametrize("options", [(4, 0.3, 2), (3, 1.0, 1), (0, 0.1, 2)])
def test_squared_boosting(student, reference, options):
    """With the squared loss, starts at the mean and fits each tree to the negative gradients."""
    X, y = table(np.random.default_rng(21), 23, 3, "variance")
    assert_boosted(student, reference, X, y, "squared", *options)


@check("boosting", weight=2)
@pytest.mark.parametrize("options", [(4, 0.7, 2), (2, 1.5, 3)])
def test_logistic_boosting(student, reference, options):
    """With the logistic loss, starts at the log-odds and fits trees to the negative gradients."""
    X, y = table(np.random.default_rng(22), 27, 4, "gini")
    assert_boosted(student, reference, X, y, "logistic", *options)


@check("boosting")
@pytest.mark.parametrize(("n_trees", "n"), [(4, 9), (2, 1), (0, 5)])
def test_boosted_scores(student, reference, n_trees, n):
    """`predict_boosted` gives the scores of models with several trees, and with none."""
    rng = np.random.default_rng(n)
    trees, X = [arbitrary_tree(rng, 3, 2) for _ in range(n_trees)], whole_numbers(rng, n, 3)
    model = {"start": -0.7, "rate": 0.3, "trees": trees}
    found = assert_unchanged(student.predict_boosted, model, X)
    assert_close(found, reference.predict_boosted(model, X))


def interacting(X):
    return X[:, 0] * X[:, 2] + np.sin(X[:, -1])


def shuffling_problem(n, d, repeats):
    rng = np.random.default_rng(n)
    X, orders = rng.normal(size=(n, d)), np.array([rng.permutation(n) for _ in range(repeats)])
    return X, interacting(X) + rng.normal(size=n), orders


@check("importance", weight=2)
@pytest.mark.parametrize("sizes", [(12, 5, 3), (9, 4, 1)])
def test_importances(student, reference, sizes):
    """Measures the rise in error for used and unused features, and leaves its arguments alone."""
    problem = shuffling_problem(*sizes)
    found = assert_unchanged(student.permutation_importance, interacting, *problem)
    assert_close(found, reference.permutation_importance(interacting, *problem))


@check("importance")
def test_harmful_feature(student, reference):
    """Gives a negative importance to a lone feature that the model uses backwards."""
    X, _, orders = shuffling_problem(10, 3, 2)
    arguments = lambda X: -X[:, 0], X[:, :1], X[:, 0], orders
    assert_close(
        student.permutation_importance(*arguments), reference.permutation_importance(*arguments)
    )
