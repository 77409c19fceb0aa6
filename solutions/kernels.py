"""Kernels, an explicit feature map, and kernel ridge regression."""

import numpy as np

from solutions.neighbours import squared_distances


def polynomial_kernel(A: np.ndarray, B: np.ndarray, degree: int, offset: float) -> np.ndarray:
    """The (m, n) matrix of the polynomial kernel between the m rows of A and the n rows of B."""
    return (A @ B.T + offset) ** degree


def rbf_kernel(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    """The (m, n) matrix of the RBF kernel between the m rows of A and the n rows of B."""
    return np.exp(-gamma * squared_distances(A, B))


def quadratic_features(X: np.ndarray, offset: float) -> np.ndarray:
    """A row of features for each row of X, whose dot products are the kernel of degree 2."""
    # A product of two different coordinates occurs twice in (x . z)^2, but has one column here.
    first, second = np.triu_indices(X.shape[1], k=1)
    cross = np.sqrt(2) * X[:, first] * X[:, second]
    return np.column_stack([X**2, cross, np.sqrt(2 * offset) * X, np.full(len(X), offset)])


def kernel_ridge(K: np.ndarray, y: np.ndarray, K_new: np.ndarray, penalty: float) -> np.ndarray:
    """The (m,) predictions of kernel ridge regression, with no intercept, at m new points.

    K is the (n, n) Gram matrix of the training points. K_new is (m, n): new against training.
    """
    return K_new @ np.linalg.solve(K + penalty * np.eye(len(y)), y)
