"""Gradient descent, its rate on a quadratic, and its descendants from LMS to AdamW."""

import math
from collections.abc import Callable, Iterable

import numpy as np


def bowl(curvatures: list[float], seed: int = 0) -> np.ndarray:
    """A symmetric matrix with these eigenvalues and random eigenvectors."""
    size = len(curvatures)
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(size, size)))[0]
    return rotation @ np.diag(curvatures) @ rotation.T


def gradient_descent(
    gradient: Callable[[np.ndarray], np.ndarray], start: np.ndarray, step: float, n_steps: int
) -> np.ndarray:
    """The path of gradient descent, of shape (n_steps + 1, d). Row 0 is `start`."""
    path = [start]
    for _ in range(n_steps):
        path.append(path[-1] - step * gradient(path[-1]))
    return np.array(path)


def step_limit(hessian: np.ndarray) -> float:
    """The step size below which descent converges from every start, and above which it does not.

    `hessian` is symmetric and positive definite.
    """
    return float(2 / np.linalg.eigvalsh(hessian).max())


def best_step(hessian: np.ndarray) -> float:
    """The step size with the smallest rate, for a symmetric positive definite `hessian`."""
    curvatures = np.linalg.eigvalsh(hessian)
    # The flattest and the steepest direction then shrink equally fast, with opposite signs.
    return float(2 / (curvatures.min() + curvatures.max()))


def steps_needed(hessian: np.ndarray, step: float, reduction: float) -> float:
    """The fewest steps that take every start to within `reduction` times its first distance.

    0 < reduction < 1. The result is a whole number, or infinity if no number of steps will do.
    """
    rate = np.abs(1 - step * np.linalg.eigvalsh(hessian)).max()
    if rate >= 1:
        return math.inf
    if rate <= reduction:  # includes a rate of 0, which has no logarithm
        return 1
    return math.ceil(math.log(reduction) / math.log(rate))


def momentum(
    gradient: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    step: float,
    n_steps: int,
    beta: float,
) -> np.ndarray:
    """The path of descent with momentum, of shape (n_steps + 1, d). Row 0 is `start`, at rest."""
    path, velocity = [start], np.zeros_like(start)
    for _ in range(n_steps):
        velocity = beta * velocity + gradient(path[-1])
        path.append(path[-1] - step * velocity)
    return np.array(path)


def minibatches(n: int, batch_size: int, rng: np.random.Generator) -> Iterable[np.ndarray]:
    """One epoch: the indices 0 to n - 1, shuffled by `rng`, in integer arrays of `batch_size`.

    The last batch is shorter if `batch_size` does not divide n. Yield them, or return a list.
    """
    order = rng.permutation(n)
    for first in range(0, n, batch_size):
        yield order[first : first + batch_size]


def lms_filter(
    signal: np.ndarray, desired: np.ndarray, taps: int, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """The final weights (taps,) and the errors (n,) of one pass of LMS over two signals (n,).

    Weight k multiplies the sample from k steps ago. Each error is taken before its update.
    """
    weights, recent = np.zeros(taps), np.zeros(taps)
    errors = []
    for sample, target in zip(signal, desired, strict=True):
        recent = np.append(sample, recent[:-1])  # newest first
        error = target - weights @ recent
        weights += step * error * recent
        errors.append(error)
    return weights, np.array(errors)


def adaline(X: np.ndarray, y: np.ndarray, step: float, epochs: int) -> tuple[np.ndarray, float]:
    """The weights (p,) and the bias after `epochs` passes over the rows of `X` (n, p), in order.

    The labels `y` (n,) are -1 or +1. The weights and the bias start at zero.
    """
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(epochs):
        for row, label in zip(X, y, strict=True):
            error = label - (row @ w + b)
            w += step * error * row
            b += step * error
    return w, float(b)


def adam_direction(
    g: np.ndarray,
    m: np.ndarray,
    v: np.ndarray,
    t: int,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Adam's direction at step t = 1, 2, ..., and the new running averages: (u, m, v).

    `g` is the gradient, and `m` and `v` are the averages so far. All the arrays have one shape.
    """
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g**2
    m_hat = m / (1 - beta1**t)
    v_hat = v / (1 - beta2**t)
    return m_hat / (np.sqrt(v_hat) + epsilon), m, v


def adamw(
    gradient: Callable[[np.ndarray], np.ndarray],
    start: np.ndarray,
    step: float,
    n_steps: int,
    decay: float = 0.0,
) -> np.ndarray:
    """The path of AdamW, of shape (n_steps + 1, d). Row 0 is `start`. With no decay it is Adam."""
    path = [start]
    m, v = np.zeros_like(start), np.zeros_like(start)
    for t in range(1, n_steps + 1):
        direction, m, v = adam_direction(gradient(path[-1]), m, v, t)
        path.append((1 - step * decay) * path[-1] - step * direction)
    return np.array(path)
