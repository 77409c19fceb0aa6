"""Right answers written another way. Each must pass every check."""

from collections import Counter

import numpy as np

from grader.variants import alternative
from solutions.clustering import inertia, kmeans_plus_plus, lloyd_step
from solutions.neighbours import euclidean_distances, squared_distances


@alternative("squared_distances")
def by_broadcasting(A, B):
    return ((A[:, None, :] - B[None, :, :]) ** 2).sum(axis=-1)


alternative("squared_distances", "np.maximum(expanded, 0.0)", "np.abs(expanded)")


@alternative("euclidean_distances")
def by_norms(A, B):
    return np.array([[np.linalg.norm(a - b) for b in B] for a in A])


@alternative("knn_classify")
def last_tied_neighbour_nearest_tied_vote(D, labels, k):
    result = np.zeros(len(D))
    for at, row in enumerate(D):
        near = sorted(range(len(row)), key=lambda j: (row[j], -j))[:k]
        result[at] = Counter(labels[near]).most_common(1)[0][0]
    return result


@alternative("knn_classify")
def largest_tied_label(D, labels, k):
    votes = labels[np.argpartition(D, k - 1, axis=1)[:, :k]]
    classes = np.unique(labels)[::-1]
    return classes[(votes[:, :, None] == classes).sum(axis=1).argmax(axis=1)]


@alternative("knn_regress")
def last_tied_neighbour(D, targets, k):
    return targets[::-1][np.argsort(D[:, ::-1], axis=1, kind="stable")[:, :k]].sum(axis=1) / k


@alternative("distance_ratios")
def all_trials_at_once(n, d, trials, rng):
    offsets = rng.uniform(size=(trials, n, d)) - rng.uniform(size=(trials, 1, d))
    squared = (offsets**2).sum(axis=2)
    return np.sqrt(squared.min(axis=1) / squared.max(axis=1))


@alternative("lloyd_step")
def last_tied_centre(X, centres):
    labels = len(centres) - 1 - euclidean_distances(X, centres[::-1]).argmin(axis=1)
    moved = [X[labels == j].mean(axis=0) if j in labels else c for j, c in enumerate(centres)]
    return [np.array(moved), labels]


@alternative("kmeans_plus_plus")
def by_inverse_cdf_in_reverse_order(X, k, rng):
    centres = X[rng.integers(len(X))][None]
    for _ in range(k - 1):
        totals = np.cumsum(squared_distances(X, centres).min(axis=1))
        centres = np.vstack([X[np.searchsorted(totals, rng.random() * totals[-1])], centres])
    return centres


@alternative("kmeans")
def until_labels_settle_then_permuted(X, k, restarts, rng, max_steps=300):
    best = None
    for child in rng.spawn(restarts):
        centres, labels = kmeans_plus_plus(X, k, child)[::-1], None
        while True:
            centres, latest = lloyd_step(X, centres)
            if labels is not None and (latest == labels).all():
                break
            labels = latest
        if best is None or inertia(X, centres) <= inertia(X, best[0]):
            best = centres, labels
    return best


alternative("kmeans", "np.array_equal", "np.allclose")


@alternative("covariance")
def by_outer_products(X):
    return sum(np.outer(row, row) for row in X - X.mean(axis=0)) / (X.shape[0] - 1)


@alternative("pca")
def by_svd(X, k):
    _, s, Vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return Vt[:k], s[:k] ** 2 / (len(X) - 1)


alternative("pca", "vectors[:, largest].T", "-vectors[:, largest].T")


@alternative("pca")
def in_rotated_coordinates(X, k):
    """Lands on another basis wherever eigenvalues are equal."""
    Q = np.linalg.qr(np.random.default_rng(5).normal(size=(X.shape[1],) * 2))[0]
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(X @ Q, rowvar=False)))
    return (Q @ vectors).T[::-1][:k], values[::-1][:k]


@alternative("best_rank_k")
def by_projection(A, k):
    V = np.linalg.eigh(A.T @ A)[1][:, ::-1][:, :k]
    return A @ V @ V.T
