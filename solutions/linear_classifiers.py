"""Classifiers with flat boundaries: the perceptron, logistic regression and softmax regression.

Rows of `X` are examples. Labels are the integers 0, 1, ..., and 1 is the positive class of two.
"""

import numpy as np

from solutions.activations import sigmoid


def make_separable(n: int, gap: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Labelled points of the plane, each at least `gap` from the line 0.6 x0 + 0.8 x1 = 0.25."""
    y = rng.permutation(n) % 2
    across = 0.25 + np.where(y == 1, 1, -1) * rng.uniform(gap, 1, n)
    along = rng.uniform(-1, 1, n)
    return np.outer(across, [0.6, 0.8]) + np.outer(along, [-0.8, 0.6]), y


def make_clouds(
    centres: list[list[float]], sizes: list[int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled points and labels: class k is `sizes[k]` points of unit noise about `centres[k]`."""
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(np.array(centres)[y]), y


def perceptron(
    X: np.ndarray, y: np.ndarray, max_epochs: int
) -> tuple[np.ndarray, float, list[int]]:
    """Run the perceptron on labels 0 and 1, until an epoch is clean or `max_epochs` have run.

    Returns the weights, the bias, and the number of mistakes in each epoch that was run.
    """
    signs = np.where(y == 1, 1.0, -1.0)
    w, b = np.zeros(X.shape[1]), 0.0
    mistakes = []
    for _ in range(max_epochs):
        count = 0
        for x, sign in zip(X, signs, strict=True):
            if sign * (x @ w + b) <= 0:  # zero is a mistake too, or nothing would ever move
                w += sign * x
                b += sign
                count += 1
        mistakes.append(count)
        if count == 0:
            break
    return w, float(b), mistakes


def margin(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float) -> float:
    """The smallest signed distance of a point from the boundary; negative on the wrong side."""
    signed_scores = (2 * y - 1) * (X @ w + b)
    return float(signed_scores.min() / np.linalg.norm(w))


def mistake_bound(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float) -> float:
    """The bound on the perceptron's mistakes that `w` and `b` prove; infinity if there is none."""
    lifted = np.column_stack([X, np.ones(len(X))])
    gamma = margin(lifted, y, np.append(w, b), 0.0)
    radius = np.linalg.norm(lifted, axis=1).max()
    return float((radius / gamma) ** 2) if gamma > 0 else np.inf


def newton_step(
    X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, penalty: float
) -> tuple[np.ndarray, float]:
    """The weights and bias after one Newton step on the penalised, summed logistic loss."""
    lifted = np.column_stack([X, np.ones(len(X))])
    theta = np.append(w, b)
    penalties = np.append(np.full(len(w), penalty), 0.0)  # the bias goes free
    p = sigmoid(lifted @ theta)
    gradient = lifted.T @ (p - y) + penalties * theta
    hessian = (lifted.T * (p * (1 - p))) @ lifted + np.diag(penalties)
    theta = theta - np.linalg.solve(hessian, gradient)
    return theta[:-1], float(theta[-1])


def logistic_regression(
    X: np.ndarray, y: np.ndarray, penalty: float, steps: int = 15
) -> tuple[np.ndarray, float]:
    """The weights and bias after `steps` Newton steps from zero, for labels 0 and 1."""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        w, b = newton_step(X, y, w, b, penalty)
    return w, b


def softmax(logits: np.ndarray) -> np.ndarray:
    """Each row of `logits` as class probabilities, however large its entries are."""
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))  # the largest becomes 1
    return weights / weights.sum(axis=1, keepdims=True)


def cross_entropy(logits: np.ndarray, y: np.ndarray) -> float:
    """The mean negative log-probability of the labels `y`, however large the logits are."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    # Stay with logarithms: the label's probability itself may round to zero.
    log_totals = np.log(np.exp(shifted).sum(axis=1))
    return float(np.mean(log_totals - shifted[np.arange(len(y)), y]))


def cross_entropy_gradient(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The gradient of `cross_entropy` with respect to `logits`, in the shape of `logits`."""
    errors = softmax(logits)
    errors[np.arange(len(y)), y] -= 1
    return errors / len(y)


def softmax_gradients(
    X: np.ndarray, y: np.ndarray, W: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of the linear model's mean cross-entropy with respect to `W` and to `b`."""
    upstream = cross_entropy_gradient(X @ W + b, y)
    return X.T @ upstream, upstream.sum(axis=0)


def softmax_regression(
    X: np.ndarray, y: np.ndarray, n_classes: int, steps: int, rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """`W`, with a column for each class, and `b`, after `steps` of gradient descent from zero."""
    W, b = np.zeros((X.shape[1], n_classes)), np.zeros(n_classes)
    for _ in range(steps):
        dW, db = softmax_gradients(X, y, W, b)
        W, b = W - rate * dW, b - rate * db
    return W, b
