"""Principal component analysis and low-rank approximation."""

import numpy as np


def covariance(X: np.ndarray) -> np.ndarray:
    """The (d, d) sample covariance of the n rows of X, with divisor n - 1."""
    centred = X - X.mean(axis=0)
    return centred.T @ centred / (len(X) - 1)


def pca(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The first k principal components of X and their variances, largest variance first.

    Returns (components, variances), with shapes (k, d) and (k,). The rows of `components` are
    orthonormal.
    """
    values, vectors = np.linalg.eigh(covariance(X))
    largest = np.argsort(-values)[:k]
    return vectors[:, largest].T, values[largest]


def project(X: np.ndarray, mean: np.ndarray, components: np.ndarray) -> np.ndarray:
    """The (n, k) scores of the rows of X, measured from the given `mean`."""
    return (X - mean) @ components.T


def reconstruct(scores: np.ndarray, mean: np.ndarray, components: np.ndarray) -> np.ndarray:
    """The (n, d) points, in the original coordinates, that the rows of `scores` stand for."""
    return mean + scores @ components


def best_rank_k(A: np.ndarray, k: int) -> np.ndarray:
    """A matrix of A's shape and rank at most k that is nearest to A in the Frobenius norm."""
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    return (U[:, :k] * s[:k]) @ Vt[:k]
