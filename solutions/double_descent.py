"""Least squares on random ReLU features, whose test error peaks and then falls again."""

import numpy as np

from solutions.least_squares import least_squares

Data = tuple[np.ndarray, np.ndarray]


def noisy_plane(n: int, d: int, noise: float, rng: np.random.Generator) -> Data:
    """`(X, y)`: n normal points in d dimensions, and a linear target of variance 1 plus noise."""
    X = rng.normal(size=(n, d))
    return X, X.sum(axis=1) / d**0.5 + rng.normal(0, noise, n)


def fit_features(X: np.ndarray, y: np.ndarray, W: np.ndarray) -> np.ndarray:
    """The shortest `(p,)` vector v among those that minimise ‖relu(XW) v - y‖².

    `X` is `(n, d)`, `y` is `(n,)` and `W` is `(d, p)`.
    """
    return least_squares(np.maximum(X @ W, 0), y)


def error_curve(train: Data, test: Data, W: np.ndarray, widths: list[int]) -> np.ndarray:
    """One row for each width p: the mean squared errors on `train` and on `test`.

    Each row is for a fit to `train` with the first p columns of `W`.
    """
    rows = []
    for p in widths:
        v = fit_features(*train, W[:, :p])
        rows.append([np.mean((np.maximum(X @ W[:, :p], 0) @ v - y) ** 2) for X, y in (train, test)])
    return np.array(rows)


def median_curve(
    train: Data, test: Data, widths: list[int], trials: int, rng: np.random.Generator
) -> np.ndarray:
    """The median of `trials` error curves, each with its own standard normal `W`."""
    # The errors near the peak are so heavy-tailed that a mean would never settle.
    draws = rng.normal(size=(trials, train[0].shape[1], max(widths)))
    return np.median([error_curve(train, test, W, widths) for W in draws], axis=0)
