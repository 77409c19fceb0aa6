"""k-means: Lloyd's algorithm, started by k-means++."""

import numpy as np

from solutions.neighbours import squared_distances


def nine_blobs(rng: np.random.Generator) -> np.ndarray:
    """270 points in the plane, in nine round groups on a grid."""
    grid = np.array([(across, up) for across in range(3) for up in range(3)])
    return np.repeat(grid, 30, axis=0) + rng.normal(0, 0.09, (270, 2))


def inertia(X: np.ndarray, centres: np.ndarray) -> float:
    """The sum, over the rows of X, of the squared distance to the nearest centre."""
    return float(squared_distances(X, centres).min(axis=1).sum())


def lloyd_step(X: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One step of Lloyd's algorithm: (new centres, labels), with shapes (k, d) and (n,).

    The labels are the assignments to the old centres. A centre with no points stays where it is.
    """
    labels = squared_distances(X, centres).argmin(axis=1)
    moved = centres.copy()
    for cluster in np.unique(labels):  # only the clusters that have points
        moved[cluster] = X[labels == cluster].mean(axis=0)
    return moved, labels


def kmeans_plus_plus(X: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """k rows of X drawn by the k-means++ rule, with shape (k, d)."""
    chosen = [rng.choice(len(X))]
    while len(chosen) < k:
        weights = squared_distances(X, X[chosen]).min(axis=1)
        chosen.append(rng.choice(len(X), p=weights / weights.sum()))
    return X[chosen]


def kmeans(
    X: np.ndarray, k: int, restarts: int, rng: np.random.Generator, max_steps: int = 300
) -> tuple[np.ndarray, np.ndarray]:
    """(centres, labels) of the best of `restarts` runs, each from its own k-means++ start.

    A run ends at a fixed point. `max_steps` is only a guard against a loop that never ends.
    """
    runs = []
    for _ in range(restarts):
        centres = kmeans_plus_plus(X, k, rng)
        for _ in range(max_steps):
            previous = centres
            centres, labels = lloyd_step(X, previous)
            if np.array_equal(centres, previous):
                break
        runs.append((centres, labels))
    return min(runs, key=lambda run: inertia(X, run[0]))
