"""07: neighbours and label noise, distances in high dimension, and the error of PCA."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import load_digits

from solutions import neighbours, pca

from . import Figure


def noisy_label_errors(k: int) -> list[float]:
    """The error of k neighbours on training data with 20% wrong labels, and on clean test data."""
    rng = np.random.default_rng(1)
    train, test = neighbours.noisy_moons(300, 0.2, rng), neighbours.noisy_moons(1000, 0.0, rng)
    return [
        np.mean(
            neighbours.knn_classify(neighbours.euclidean_distances(X, train[0]), train[1], k) != y
        )
        for X, y in (train, test)
    ]


def median_ratios() -> list[float]:
    """The nearest distance over the farthest, in 2, 10, 50 and 1,000 dimensions."""
    rng = np.random.default_rng(7)
    return [np.median(neighbours.distance_ratios(200, d, 40, rng)) for d in (2, 10, 50, 1000)]


def compress_digits(k: int) -> tuple[np.ndarray, float, np.ndarray]:
    """The digits rebuilt from k components, their squared error, and all 64 eigenvalues."""
    X = load_digits().data
    mean, (components, variances) = X.mean(axis=0), pca.pca(X, 64)
    rebuilt = pca.reconstruct(pca.project(X, mean, components[:k]), mean, components[:k])
    return rebuilt, np.sum((X - rebuilt) ** 2) / (len(X) - 1), variances


def figures() -> Iterator[Figure]:
    (train, test), (smooth_train, smooth_test) = noisy_label_errors(1), noisy_label_errors(21)
    yield Figure(
        "One neighbour memorises label noise, and more smooth it (Why Machines Learn)",
        "qualitative",
        f"training and test error {train:.2f} and {test:.2f}; "
        f"with 21, {smooth_train:.2f} and {smooth_test:.2f}",
    )
    low, *_, high = median_ratios()
    yield Figure(
        "Distances lose contrast in high dimension (Why Machines Learn)",
        "qualitative",
        f"nearest over farthest {low:.2f} in 2 dimensions, {high:.2f} in 1,000",
    )
    _, error, variances = compress_digits(16)
    yield Figure(
        "PCA's error on the digits, with 16 components (Hjorth-Jensen)",
        "the sum of the discarded eigenvalues",
        f"{error:.4f} against {variances[16:].sum():.4f}",
    )
