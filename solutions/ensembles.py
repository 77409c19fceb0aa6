"""Bagging, random forests, boosting and permutation importance."""

from collections.abc import Callable

import numpy as np

from solutions.activations import sigmoid
from solutions.trees import grow_random_tree, grow_tree, predict_tree


def make_table(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A regression table with interactions. Columns 4 and 5 play no part in the target."""
    X = rng.uniform(-1, 1, size=(n, 6))
    signal = X[:, 0] * (1 + 2 * X[:, 3]) + 2 * (X[:, 1] > 0) * (X[:, 2] > 0)
    return X, signal + rng.normal(0, 0.3, size=n)


def bootstrap_samples(n: int, n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """Row indices for `n_samples` bootstrap samples of `n` rows: integers, (n_samples, n)."""
    return rng.integers(n, size=(n_samples, n))


def bag_trees(
    X: np.ndarray, y: np.ndarray, samples: np.ndarray, criterion: str, max_depth: int
) -> list[dict]:
    """One tree for each row of `samples`, in the same order."""
    return [grow_tree(X[rows], y[rows], criterion, max_depth) for rows in samples]


def predict_average(trees: list[dict], X: np.ndarray) -> np.ndarray:
    """The trees' mean prediction for each row of `X`, with shape (n,)."""
    return np.mean([predict_tree(tree, X) for tree in trees], axis=0)


def out_of_bag_error(trees: list[dict], samples: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    """The mean squared error of the out-of-bag predictions, over the rows that have one."""
    predictions = np.array([predict_tree(tree, X) for tree in trees])
    unseen = np.array([np.bincount(rows, minlength=len(y)) == 0 for rows in samples])
    scored = unseen.any(axis=0)
    averages = np.average(predictions[:, scored], axis=0, weights=unseen[:, scored])
    return float(np.mean((averages - y[scored]) ** 2))


def ensemble_variance(variance: float, correlation: float, n_members: int) -> float:
    """The variance of the mean of `n_members` predictions with this variance and correlation."""
    return correlation * variance + (1 - correlation) * variance / n_members


def variance_and_correlation(predictions: np.ndarray) -> tuple[float, float]:
    """Estimates of a member's variance and of the correlation between two members.

    `predictions` has shape (training sets, members, test points).
    """
    n_sets, n_members, n_points = predictions.shape
    centred = predictions - predictions.mean(axis=0)
    covariance = np.einsum("rap,rbp->ab", centred, centred) / ((n_sets - 1) * n_points)
    diagonal = np.eye(n_members, dtype=bool)
    variance = covariance[diagonal].mean()
    return float(variance), float(covariance[~diagonal].mean() / variance)


def random_forest(
    X: np.ndarray,
    y: np.ndarray,
    criterion: str,
    n_trees: int,
    max_depth: int,
    max_features: int,
    rng: np.random.Generator,
) -> tuple[list[dict], np.ndarray]:
    """A list of random trees, and the (n_trees, n) bootstrap samples that they were grown on."""
    samples = bootstrap_samples(len(y), n_trees, rng)
    trees = [
        grow_random_tree(X[rows], y[rows], criterion, max_depth, max_features, rng)
        for rows in samples
    ]
    return trees, samples


def adaboost_round(
    weights: np.ndarray, y: np.ndarray, predictions: np.ndarray
) -> tuple[float, np.ndarray]:
    """The learner's vote, and the next round's weights. Labels and predictions are -1 or +1."""
    error = weights[predictions != y].sum()
    alpha = 0.5 * np.log((1 - error) / error)
    updated = weights * np.exp(-alpha * y * predictions)
    return float(alpha), updated / updated.sum()


def row_losses(y: np.ndarray, scores: np.ndarray, loss: str) -> np.ndarray:
    """The "squared" or "logistic" loss of each row, with shape (n,)."""
    if loss == "squared":
        return (y - scores) ** 2 / 2
    return np.logaddexp(0, scores) - y * scores


def negative_gradient(y: np.ndarray, scores: np.ndarray, loss: str) -> np.ndarray:
    """Minus the derivative of each row's loss with respect to its score, with shape (n,)."""
    return y - (scores if loss == "squared" else sigmoid(scores))


def fit_boosted(
    X: np.ndarray, y: np.ndarray, loss: str, n_trees: int, rate: float, max_depth: int
) -> dict:
    """A gradient-boosted model: {"start": a number, "rate": rate, "trees": a list of trees}."""
    mean = y.mean()
    start = float(mean if loss == "squared" else np.log(mean / (1 - mean)))
    scores = np.full(len(y), start)
    trees = []
    for _ in range(n_trees):
        tree = grow_tree(X, negative_gradient(y, scores, loss), "variance", max_depth)
        scores += rate * predict_tree(tree, X)
        trees.append(tree)
    return {"start": start, "rate": rate, "trees": trees}


def predict_boosted(model: dict, X: np.ndarray) -> np.ndarray:
    """The model's score for each row of `X`, with shape (n,)."""
    steps = sum((predict_tree(tree, X) for tree in model["trees"]), np.zeros(len(X)))
    return model["start"] + model["rate"] * steps


def permutation_importance(
    predict: Callable[[np.ndarray], np.ndarray], X: np.ndarray, y: np.ndarray, orders: np.ndarray
) -> np.ndarray:
    """For each feature, the mean rise in mean squared error when it is shuffled; shape (d,).

    Each row of `orders` is one permutation of the row indices.
    """

    def error(table: np.ndarray) -> float:
        return float(np.mean((predict(table) - y) ** 2))

    def shuffled(feature: int, order: np.ndarray) -> np.ndarray:
        table = X.copy()
        table[:, feature] = X[order, feature]
        return table

    errors = [[error(shuffled(j, order)) for order in orders] for j in range(X.shape[1])]
    return np.mean(errors, axis=1) - error(X)
