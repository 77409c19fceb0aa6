"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np

from grader.variants import alternative
from solutions.activations import sigmoid
from solutions.linear_classifiers import newton_step, softmax

alternative("perceptron", "zip(X, signs, strict=True)", "zip(X[::-1], signs[::-1], strict=True)")


@alternative("perceptron")
def reshuffled_each_epoch(X, y, max_epochs):
    rng = np.random.default_rng()
    signed = np.hstack([np.ones((len(X), 1)), X]) * (2 * y - 1)[:, None]
    theta, history = np.zeros(signed.shape[1]), []
    while len(history) < max_epochs and 0 not in history:
        history.append(0)
        for row in rng.permutation(signed):
            if row @ theta <= 0:
                theta += row
                history[-1] += 1
    return theta[1:], theta[0], np.array(history)


@alternative("mistake_bound")
def without_lifting(X, y, w, b):
    worst = min((1 if label else -1) * (x @ w + b) for x, label in zip(X, y, strict=True))
    if worst <= 0:
        return float("inf")
    return (1 + max(x @ x for x in X)) * (w @ w + b * b) / worst**2


@alternative("sigmoid")
def through_logaddexp(z):
    return np.exp(-np.logaddexp(0, -z))


@alternative("sigmoid")
def clipped(z):
    return 1 / (1 + np.exp(-np.clip(z, -500, 500)))


@alternative("newton_step")
def reweighted_least_squares(X, y, w, b, penalty):
    design, z = np.hstack([np.ones((len(X), 1)), X]), X @ w + b
    p = sigmoid(z)
    weights, ridge = np.diag(p * (1 - p)), np.diag([0] + [penalty] * len(w))
    theta = np.linalg.inv(design.T @ weights @ design + ridge) @ design.T @ (weights @ z + y - p)
    return theta[1:], theta[0]


@alternative("logistic_regression")
def stopping_when_settled(X, y, penalty, steps=15):
    theta = np.zeros(X.shape[1] + 1)
    for _ in range(steps):
        old, theta = theta, np.append(*newton_step(X, y, theta[:-1], theta[-1], penalty))
        if np.abs(theta - old).max() <= 1e-8:
            break
    return theta[:-1], theta[-1]


@alternative("softmax")
def in_logarithms(logits):
    return np.exp(logits - np.logaddexp.reduce(logits, axis=1)[:, None])


@alternative("cross_entropy")
def row_by_row(logits, y):
    return np.mean([np.logaddexp.reduce(row) - row[k] for row, k in zip(logits, y, strict=True)])


@alternative("cross_entropy_gradient")
def one_hot(logits, y):
    return (softmax(logits) - np.eye(logits.shape[1])[y]) / len(logits)


alternative("softmax_regression", "return W, b", "return W - W[:, -1:], b - b[-1]")


@alternative("confusion_matrix")
def product_of_one_hots(y, predicted, n_classes):
    return np.eye(n_classes)[y].T @ np.eye(n_classes)[predicted]


@alternative("roc_auc")
def by_trapezia(y, scores):
    flags = scores >= np.append(np.inf, np.unique(scores)[::-1])[:, None]
    recall, false_alarms = flags[:, y == 1].mean(axis=1), flags[:, y == 0].mean(axis=1)
    return np.diff(false_alarms) @ (recall[1:] + recall[:-1]) / 2


@alternative("best_threshold")
def highest_midpoint(y, scores, fp_cost, fn_cost):
    levels = np.unique(scores)
    cuts = [-np.inf, *(levels[1:] + levels[:-1]) / 2, levels[-1] + 1]
    costs = np.where(y == 1, fn_cost, fp_cost)
    return min(cuts[::-1], key=lambda cut: costs[(scores >= cut) != y].sum())
