"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np

from grader.variants import alternative
from solutions.ensembles import negative_gradient
from solutions.trees import best_split, entropy, gini, grow_random_tree, predict_tree


@alternative("predict_tree")
def row_by_row(tree, X):
    values = []
    for x in X:
        node = tree
        while "value" not in node:
            node = node["left" if x[node["feature"]] <= node["threshold"] else "right"]
        values.append(node["value"])
    return np.array(values)


@alternative("gini")
def chance_of_disagreeing(counts):
    p = counts / counts.sum(axis=-1)[..., None]
    return (p * (1 - p)).sum(axis=-1)


alternative("entropy", "np.where(shares > 0, shares, 1)", "shares + 1e-12")

# Any threshold within the gap.
alternative("best_split", "(low + high) / 2", "low")
alternative("best_split", "(low + high) / 2", "0.01 * low + 0.99 * high")


def exhaustive_search(X, y, criterion, min_leaf):
    """Of equally good splits it takes the last, where the reference takes the first."""

    def impurity(targets):
        if criterion == "variance":
            return targets.var()
        counts = np.bincount(targets.astype(int), minlength=2)
        return gini(counts) if criterion == "gini" else entropy(counts)

    best = None
    for j in range(X.shape[1]):
        for t in np.unique(X[:, j]):
            a, b = y[X[:, j] <= t], y[X[:, j] > t]
            if min(len(a), len(b)) >= min_leaf:
                gain = impurity(y) - (len(a) * impurity(a) + len(b) * impurity(b)) / len(y)
                if best is None or gain >= best[2] - 1e-12:
                    best = [np.int64(j), t, gain]
    return best


@alternative("best_split")
def by_exhaustive_search(X, y, criterion, min_leaf=1):
    return exhaustive_search(X, y, criterion, min_leaf)


def other_tree(X, y, criterion, max_depth, min_leaf):
    """Breaks ties the other way, and puts each threshold at the bottom of its gap."""
    found = exhaustive_search(X, y, criterion, min_leaf) if max_depth and len(set(y)) > 1 else None
    if found is None:
        return {"value": y.mean()}
    node = {"threshold": found[1], "feature": found[0]}
    for side, rows in (("right", X[:, found[0]] > found[1]), ("left", X[:, found[0]] <= found[1])):
        node[side] = other_tree(X[rows], y[rows], criterion, max_depth - 1, min_leaf)
    return node


@alternative("grow_tree")
def with_other_ties(X, y, criterion, max_depth, min_leaf=1):
    return other_tree(X, y, criterion, max_depth, min_leaf)


@alternative("bootstrap_samples")
def one_sample_at_a_time(n, n_samples, rng):
    return np.array([np.sort((n * rng.random(n)).astype(np.int32)) for _ in range(n_samples)])


@alternative("bag_trees")
def bagged_with_other_ties(X, y, samples, criterion, max_depth):
    return [other_tree(X[rows], y[rows], criterion, max_depth, 1) for rows in samples]


@alternative("out_of_bag_error")
def one_row_at_a_time(trees, samples, X, y):
    errors = []
    for i in range(len(y)):
        guesses = [predict_tree(t, X[[i]])[0] for b, t in enumerate(trees) if i not in samples[b]]
        if guesses:
            errors.append((np.mean(guesses) - y[i]) ** 2)
    return sum(errors) / len(errors)


@alternative("variance_and_correlation")
def with_np_cov(predictions):
    C = np.mean([np.cov(at_point) for at_point in predictions.T], axis=0)
    variance = np.trace(C) / len(C)
    return variance, C[np.triu_indices(len(C), 1)].mean() / variance


@alternative("grow_random_tree")
def by_blanking_columns(X, y, criterion, max_depth, max_features, rng):
    visible = np.argsort(rng.random(X.shape[1])) < max_features
    found = best_split(X * visible, y, criterion)
    if found is None or max_depth == 0 or np.all(y == y[0]):
        return {"value": y.mean()}
    node = {"feature": found[0], "threshold": found[1]}
    for side, rows in (("right", X[:, found[0]] > found[1]), ("left", X[:, found[0]] <= found[1])):
        node[side] = by_blanking_columns(
            X[rows], y[rows], criterion, max_depth - 1, max_features, rng
        )
    return node


@alternative("random_forest")
def a_generator_for_each_tree(X, y, criterion, n_trees, max_depth, max_features, rng):
    trees, samples = [], []
    for seed in rng.integers(2**32, size=n_trees):
        own = np.random.default_rng(seed)
        rows = own.choice(len(y), len(y))
        trees.append(grow_random_tree(X[rows], y[rows], criterion, max_depth, max_features, own))
        samples.append(rows)
    return trees, np.array(samples)


@alternative("adaboost_round")
def half_the_weight_each(weights, y, predictions):
    error = weights @ (1 - y * predictions) / 2
    return np.arctanh(1 - 2 * error), weights / np.where(y == predictions, 1 - error, error) / 2


alternative(
    "row_losses", "np.logaddexp(0, scores) - y * scores", "np.logaddexp(0, (1 - 2 * y) * scores)"
)
alternative("negative_gradient", "sigmoid(scores)", "(1 + np.tanh(scores / 2)) / 2")


@alternative("fit_boosted")
def boosted_with_other_ties(X, y, loss, n_trees, rate, max_depth):
    start = y.mean() if loss == "squared" else np.log(y.sum()) - np.log((1 - y).sum())
    trees = []
    while len(trees) < n_trees:
        scores = start + rate * sum((predict_tree(t, X) for t in trees), np.zeros(len(y)))
        trees.append(other_tree(X, negative_gradient(y, scores, loss), "variance", max_depth, 1))
    return {"trees": trees, "rate": rate, "start": start}


@alternative("permutation_importance")
def all_orders_in_one_call(predict, X, y, orders):
    rises = []
    for j in range(X.shape[1]):
        stacked = np.tile(X, (len(orders), 1))
        stacked[:, j] = X[orders.ravel(), j]
        after = predict(stacked).reshape(orders.shape)
        rises.append(np.mean((after - y) ** 2 - (predict(X) - y) ** 2))
    return np.array(rises)
