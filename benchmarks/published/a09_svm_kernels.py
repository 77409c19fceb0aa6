"""09: the widest margin, kernels on rings, and three methods that differ only in their loss."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge
from sklearn.svm import SVC

from solutions import kernels, svm

from . import Figure

LIBRARY_MODELS = {  # each with a penalty of 0.02 on the mean loss of 60 rows
    "squared": Ridge(alpha=60 * 0.02),
    "logistic": LogisticRegression(C=1 / (2 * 60 * 0.02), tol=1e-10),
    "hinge": SVC(C=1 / (2 * 60 * 0.02), kernel="linear", tol=1e-9),
}


def margins() -> tuple[float, np.ndarray]:
    """The SVM's margin, and the weights, bias and margin of a perceptron in ten visiting orders."""
    X, y = svm.two_clouds(40, 6.0, 1)
    runs = []
    for order in range(10):
        model = Perceptron(random_state=order, tol=None, max_iter=200).fit(X, y)
        distance = np.min(y * model.decision_function(X)) / np.linalg.norm(model.coef_)
        runs.append([*model.coef_[0], *model.intercept_, distance])
    return svm.svm_margin(svm.smo(X @ X.T, y, 1000.0), X @ X.T, y), np.array(runs)


def ring_accuracy(kernel: Callable[..., np.ndarray], *settings: float) -> float:
    (X, y), (new, truth) = svm.two_rings(60, 0), svm.two_rings(1000, 1)
    K = kernel(X, X, *settings)
    alpha = svm.smo(K, y, 5.0)
    b = svm.svm_bias(alpha, K, y, 5.0)
    scores = svm.decision_function(alpha, b, kernel(new, X, *settings), y)
    return float(np.mean(scores * truth > 0))


def gap_to_library(loss: str) -> float:
    """How far the minimiser of one penalised risk is from the method that has this loss."""
    X, y = svm.two_clouds(60, 3.0, 3)
    best = svm.random_search(lambda p: svm.penalised_risk(p[:2], p[2], X, y, 0.02, loss), 3)
    model = LIBRARY_MODELS[loss].fit(X, y)
    return float(np.abs(best - np.append(model.coef_, model.intercept_)).max())


def figures() -> Iterator[Figure]:
    width, runs = margins()
    yield Figure(
        "The SVM's margin is at least the perceptron's (Why Machines Learn)",
        "qualitative",
        f"{width:.2f}, against {runs[:, -1].min():.2f} to {runs[:, -1].max():.2f} in ten orders",
    )
    line = ring_accuracy(kernels.polynomial_kernel, 1, 0.0)
    yield Figure(
        "A kernel separates rings (Why Machines Learn)",
        "qualitative",
        f"accuracy {ring_accuracy(kernels.rbf_kernel, 1.0):.2f} with RBF, {line:.2f} with a line",
    )
    gap = max(map(gap_to_library, LIBRARY_MODELS))
    yield Figure(
        "Ridge, logistic regression and the SVM differ only in loss (Hjorth-Jensen)",
        "qualitative",
        f"one risk gives scikit-learn's three fits within {gap:.0e}",
    )
