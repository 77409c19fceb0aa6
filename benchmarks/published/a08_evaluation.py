"""08: the U of test error, a leak that finds signal in noise, and no free lunch."""

from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from solutions import evaluation as ev

from . import Figure


def errors_by_degree() -> list[float]:
    """The expected test error of polynomials of degree 0, 3 and 12."""
    rng, x, grid = np.random.default_rng(0), np.linspace(-1, 1, 20), np.linspace(-1, 1, 101)
    samples = [ev.noisy_targets(x, 0.4, rng) for _ in range(100)]
    totals = []
    for degree in (0, 3, 12):
        fits = [ev.polynomial_learner(degree)(x[:, None], y, grid[:, None]) for y in samples]
        totals.append(sum(ev.bias_variance(np.array(fits), ev.noisy_targets(grid, 0, rng), 0.4)))
    return totals


def errors_on_noise() -> tuple[float, float]:
    """The error rate on random labels, choosing 10 of 2,000 features before or after the split."""

    def classifier(A: np.ndarray, b: np.ndarray, B: np.ndarray) -> np.ndarray:
        return 1.0 * (ev.linear_learner(A, b, B) > 0.5)

    rng, leaky, repaired = np.random.default_rng(0), [], []
    for _ in range(30):
        X, y = rng.normal(size=(50, 2000)), 1.0 * rng.integers(2, size=50)
        arguments = classifier, X, y, ev.kfold_splits(50, 5, rng), 10
        leaky.append(ev.leaky_selected_errors(*arguments).mean())
        repaired.append(ev.selected_errors(*arguments).mean())
    return float(np.mean(leaky)), float(np.mean(repaired))


def accuracies_on_every_target() -> np.ndarray:
    """Of three neighbours, on the unseen half of a cube, for all 256 Boolean targets."""
    corners, train = np.array(list(np.ndindex(2, 2, 2)), float), np.array([0, 3, 5, 6])
    model = KNeighborsClassifier(3)
    return ev.off_sample_accuracies(lambda A, b, B: model.fit(A, b).predict(B), corners, train)


def figures() -> Iterator[Figure]:
    sources = "Hjorth-Jensen, Why Machines Learn"
    low, middle, high = errors_by_degree()
    yield Figure(
        f"Test error is U-shaped in the degree ({sources})",
        "qualitative",
        f"{low:.2f}, {middle:.2f} and {high:.2f} at degrees 0, 3 and 12",
    )
    leaky, repaired = errors_on_noise()
    yield Figure(
        "Leaky feature selection beats chance on pure noise (Hjorth-Jensen)",
        "qualitative",
        f"accuracy {1 - leaky:.2f}, and {1 - repaired:.2f} without the leak",
    )
    yield Figure(
        "Off-sample accuracy, averaged over all targets (Hjorth-Jensen)",
        "1/2",
        f"{accuracies_on_every_target().mean()} over 256 targets",
    )
