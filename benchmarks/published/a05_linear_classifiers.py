"""05: the perceptron's mistake bound, its failure on XOR, and accuracy under imbalance."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from solutions import linear_classifiers as linear
from solutions import metrics
from solutions.activations import sigmoid

from . import Figure

CORNERS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])


def separable_runs(gap: float) -> np.ndarray:
    """For ten problems: the margin, the last epoch's mistakes, all mistakes, and their bound."""
    rng, w, runs = np.random.default_rng(2), np.array([0.6, 0.8]), []
    for _ in range(10):
        X, y = linear.make_separable(100, gap, rng)
        mistakes, bound = linear.perceptron(X, y, 5000)[2], linear.mistake_bound(X, y, w, -0.25)
        runs.append((linear.margin(X, y, w, -0.25), mistakes[-1], sum(mistakes), bound))
    return np.array(runs)


def unlearnt_boolean_functions() -> list[tuple[int, ...]]:
    """The truth tables on which the perceptron still errs after 200 epochs."""
    tables = product([0, 1], repeat=4)
    return [y for y in tables if linear.perceptron(CORNERS, np.array(y), 200)[2][-1]]


def rare_fault_counts() -> list[np.ndarray]:
    """Confusion matrices with 2% positives: never flag, flag above 1/2, and flag by cost."""
    rng = np.random.default_rng(5)
    train, tune, (X, y) = (
        linear.make_clouds([[0, 0], [1.2, 1]], [49 * k, k], rng) for k in (40, 60, 200)
    )
    w, b = linear.logistic_regression(*train, 1.0)
    chosen = metrics.best_threshold(tune[1], sigmoid(tune[0] @ w + b), 1, 30)
    return [
        metrics.confusion_matrix(y, (sigmoid(X @ w + b) >= threshold).astype(int), 2)
        for threshold in (np.inf, 0.5, chosen)
    ]


def figures() -> Iterator[Figure]:
    _, _, mistakes, bounds = np.vstack([separable_runs(gap) for gap in (0.6, 0.1, 0.03)]).T
    yield Figure(
        "The perceptron's mistakes on separable data (Why Machines Learn)",
        "at most (radius/margin)²",
        f"at most {np.max(mistakes / bounds):.2f} of that, on 30 problems",
    )
    tables = " and ".join("".join(map(str, table)) for table in unlearnt_boolean_functions())
    yield Figure(
        "The perceptron never converges on XOR (Why Machines Learn)",
        "qualitative",
        f"of 16 truth tables, fails on {tables}",
    )
    never, _, tuned = rare_fault_counts()
    yield Figure(
        "A constant classifier scores well under imbalance (Hjorth-Jensen)",
        "qualitative",
        f"accuracy {never.trace() / never.sum():.2f}, against {tuned.trace() / tuned.sum():.2f} "
        f"for a model that finds {tuned[1, 1] / tuned[1].sum():.0%} of faults",
    )
