"""Distances, k nearest neighbours, and what becomes of distance in high dimension."""

import numpy as np


def noisy_moons(n: int, flip: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Points on two interlocking arcs, and 0/1 labels, each wrong with probability `flip`."""
    arc = rng.integers(2, size=n)
    angle = np.pi * (rng.random(n) + arc)
    X = np.column_stack([np.cos(angle) + arc, np.sin(angle) + 0.4 * arc])
    return X + rng.normal(0, 0.12, X.shape), arc ^ (rng.random(n) < flip)


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Squared Euclidean distances from the m rows of A to the n rows of B: (m, n), all >= 0."""
    expanded = np.sum(A**2, axis=1)[:, None] - 2 * A @ B.T + np.sum(B**2, axis=1)
    return np.maximum(expanded, 0.0)  # round-off can take a true zero just below it


def euclidean_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Euclidean distances from the m rows of A to the n rows of B, with shape (m, n)."""
    return np.sqrt(squared_distances(A, B))


def manhattan_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Manhattan distances from the m rows of A to the n rows of B, with shape (m, n)."""
    return np.abs(A[:, None] - B).sum(axis=2)


def _nearest(D: np.ndarray, k: int) -> np.ndarray:
    """The columns of the k smallest entries in each row."""
    return np.argsort(D, axis=1)[:, :k]


def knn_classify(D: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """The commonest label among each query's k nearest training points, with shape (m,).

    D[i, j] is the distance from query i to training point j. Ties may go either way.
    """
    votes = labels[_nearest(D, k)]
    return np.array([np.bincount(row).argmax() for row in votes])


def knn_regress(D: np.ndarray, targets: np.ndarray, k: int) -> np.ndarray:
    """The mean target of each query's k nearest training points, with shape (m,).

    D[i, j] is the distance from query i to training point j. Ties may go either way.
    """
    return targets[_nearest(D, k)].mean(axis=1)


def distance_ratios(n: int, d: int, trials: int, rng: np.random.Generator) -> np.ndarray:
    """Nearest over farthest Euclidean distance in independent trials, with shape (trials,).

    Each trial has its own query and its own n points, all uniform in the cube [0, 1]^d.
    """
    ratios = np.empty(trials)
    for trial in range(trials):  # one at a time, so that memory does not grow with `trials`
        query, points = rng.random(d), rng.random((n, d))
        distances = np.linalg.norm(points - query, axis=1)
        ratios[trial] = distances.min() / distances.max()
    return ratios
