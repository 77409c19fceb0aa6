"""Decision trees, held as nested dicts.

A leaf is `{"value": v}`. A split is `{"feature": j, "threshold": t, "left": ..., "right": ...}`,
and sends a row to the left when `x[j] <= t`.
"""

from collections.abc import Callable

import numpy as np

Split = tuple[int, float, float]  # feature, threshold, gain


def make_disc(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Points in a square, labelled 1 inside a disc and 0 outside; about 10% are mislabelled."""
    X = rng.uniform(-1, 1, size=(n, 2))
    inside = np.hypot(X[:, 0], X[:, 1]) < 0.8
    return X, (inside ^ (rng.random(n) < 0.1)).astype(float)


def predict_tree(tree: dict, X: np.ndarray) -> np.ndarray:
    """The value of the leaf that each row of `X` reaches, as a float array of shape (n,)."""
    if "value" in tree:
        return np.full(len(X), float(tree["value"]))
    left = X[:, tree["feature"]] <= tree["threshold"]
    values = np.empty(len(X))
    values[left] = predict_tree(tree["left"], X[left])
    values[~left] = predict_tree(tree["right"], X[~left])
    return values


def gini(counts: np.ndarray) -> np.ndarray:
    """The Gini impurity of class counts. The last axis runs over the classes and is removed."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return 1 - np.sum(shares**2, axis=-1)


def entropy(counts: np.ndarray) -> np.ndarray:
    """The entropy of class counts, in bits. The last axis runs over the classes and is removed."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    logs = np.log2(np.where(shares > 0, shares, 1))  # so that an empty class adds nothing
    return -np.sum(shares * logs, axis=-1)


def _gains(targets: np.ndarray, criterion: str) -> np.ndarray:
    """Entry (i, j) is the gain of cutting column j of `targets` just after row i."""
    n = len(targets)
    n_left = np.arange(1, n)[:, None]
    n_right = n - n_left
    if criterion == "variance":
        # The gain is the variance between the two sides, which needs only one running sum.
        excess = np.cumsum(targets - targets.mean(), axis=0)[:-1]
        return excess**2 / (n_left * n_right)
    impurity = {"gini": gini, "entropy": entropy}[criterion]
    counts = np.cumsum(np.stack([1 - targets, targets], axis=-1), axis=0)
    left, whole = counts[:-1], counts[-1]
    return impurity(whole) - (n_left * impurity(left) + n_right * impurity(whole - left)) / n


def best_split(
    X: np.ndarray, y: np.ndarray, criterion: str, min_leaf: int = 1
) -> tuple[int, float, float] | None:
    """The allowed split of greatest gain, as (feature, threshold, gain); None if none is allowed.

    `criterion` is "gini" or "entropy" for labels of 0 and 1, or "variance" for any targets.
    A split is allowed if each side gets at least `min_leaf` rows.
    """
    order = np.argsort(X, axis=0)
    values = np.take_along_axis(X, order, axis=0)
    n_left = np.arange(1, len(y))[:, None]
    # No threshold can separate equal values.
    allowed = (values[:-1] < values[1:]) & (np.minimum(n_left, len(y) - n_left) >= min_leaf)
    if not allowed.any():
        return None
    gains = np.where(allowed, _gains(y[order], criterion), -np.inf)
    row, feature = np.unravel_index(gains.argmax(), gains.shape)
    low, high = values[row, feature], values[row + 1, feature]
    middle = (low + high) / 2  # can round up to `high` if the two are neighbouring floats
    return int(feature), float(middle if middle < high else low), float(gains[row, feature])


def _grow(
    X: np.ndarray,
    y: np.ndarray,
    max_depth: int,
    find_split: Callable[[np.ndarray, np.ndarray], Split | None],
) -> dict:
    """The recursion that every kind of tree shares. `find_split` is called afresh at each node."""
    split = find_split(X, y) if max_depth > 0 and y.min() < y.max() else None
    if split is None:
        return {"value": float(y.mean())}
    feature, threshold, _ = split
    left = X[:, feature] <= threshold
    return {
        "feature": feature,
        "threshold": threshold,
        "left": _grow(X[left], y[left], max_depth - 1, find_split),
        "right": _grow(X[~left], y[~left], max_depth - 1, find_split),
    }


def grow_tree(
    X: np.ndarray, y: np.ndarray, criterion: str, max_depth: int, min_leaf: int = 1
) -> dict:
    """A greedily grown tree with at most `max_depth` splits on any path from its root."""
    return _grow(X, y, max_depth, lambda X, y: best_split(X, y, criterion, min_leaf))


def grow_random_tree(
    X: np.ndarray,
    y: np.ndarray,
    criterion: str,
    max_depth: int,
    max_features: int,
    rng: np.random.Generator,
) -> dict:
    """A tree in which each split is the best among `max_features` features drawn for that node."""

    def find_split(X: np.ndarray, y: np.ndarray) -> Split | None:
        features = rng.choice(X.shape[1], max_features, replace=False)
        split = best_split(X[:, features], y, criterion)
        if split is None:
            return None
        column, threshold, gain = split
        return int(features[column]), threshold, gain

    return _grow(X, y, max_depth, find_split)
