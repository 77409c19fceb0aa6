"""Naive Bayes. Labels run from 0 to K - 1, and every class occurs in the training data."""

import numpy as np

from solutions.activations import sigmoid


def fit_multinomial(
    counts: np.ndarray, y: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """The log prior, shape (K,), and the smoothed log word probabilities, shape (K, V)."""
    sizes = np.bincount(y)
    smoothed = np.array([counts[y == k].sum(axis=0) for k in range(len(sizes))]) + alpha
    return np.log(sizes / len(y)), np.log(smoothed / smoothed.sum(axis=1, keepdims=True))


def multinomial_scores(
    counts: np.ndarray, log_prior: np.ndarray, log_theta: np.ndarray
) -> np.ndarray:
    """The log score of each class for each document, shape (n, K)."""
    return counts @ log_theta.T + log_prior


def spam_probability(scores: np.ndarray) -> np.ndarray:
    """The posterior probability of class 1, shape (n,), from log scores of shape (n, 2)."""
    return sigmoid(scores[:, 1] - scores[:, 0])  # only the difference, the log-odds, matters


def fit_gaussian(
    X: np.ndarray, y: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log prior, shape (K,), then the means and the smoothed variances, each (K, d)."""
    sizes = np.bincount(y)
    groups = [X[y == k] for k in range(len(sizes))]
    means = np.array([group.mean(axis=0) for group in groups])
    variances = np.array([group.var(axis=0) for group in groups])
    return np.log(sizes / len(y)), means, variances + epsilon


def gaussian_scores(
    X: np.ndarray, log_prior: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """The log score of each class for each row of `X`, shape (n, K)."""
    squares = (X[:, None] - means) ** 2 / variances  # (n, K, d)
    # Each density's factor of 1 / sqrt(2 pi) is the same for all classes, so it is left out.
    return log_prior - np.sum(squares + np.log(variances), axis=2) / 2
