"""Vectors, and four ways to fit a straight line.

A line is an array `[intercept, slope]`. Data are two arrays `x` and `y`, both of shape (n,).
"""

import numpy as np


def make_data() -> tuple[np.ndarray, np.ndarray]:
    """Twelve noisy measurements of the line y = 0.5 + 1.1 x, the same at every call."""
    x = np.linspace(0.05, 0.95, 12)
    noise = np.random.default_rng(1).normal(0, 0.08, x.size)
    return x, 0.5 + 1.1 * x + noise


def dot(u: np.ndarray, v: np.ndarray) -> float:
    """The dot product of two vectors of shape (d,)."""
    return float(np.sum(u * v))


def project(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The projection of `u` onto the non-zero vector `v`, with shape (d,)."""
    return dot(u, v) / dot(v, v) * v


def angle(u: np.ndarray, v: np.ndarray) -> float:
    """The angle between two non-zero vectors, in radians from 0 to pi."""
    cosine = dot(u, v) / np.sqrt(dot(u, u) * dot(v, v))
    # Rounding can push the cosine of parallel vectors just outside [-1, 1].
    return float(np.arccos(np.clip(cosine, -1, 1)))


def predict(line: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The height of `line` = [intercept, slope] at each input, with shape (n,)."""
    intercept, slope = line
    return intercept + slope * x


def squared_loss(line: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    """The sum of the squared residuals of `line` on the data."""
    residuals = predict(line, x) - y
    return float(np.sum(residuals**2))


def loss_gradient(line: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The derivatives of `squared_loss` by the intercept and by the slope, with shape (2,)."""
    residuals = predict(line, x) - y
    return 2 * np.array([residuals.sum(), residuals @ x])


def fit_line(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The [intercept, slope] with the least squared loss. The inputs are not all equal."""
    dx, dy = x - x.mean(), y - y.mean()
    slope = (dx @ dy) / (dx @ dx)
    return np.array([y.mean() - slope * x.mean(), slope])


def descend(
    start: np.ndarray, x: np.ndarray, y: np.ndarray, step_size: float, steps: int
) -> np.ndarray:
    """The lines that gradient descent visits, with shape (steps + 1, 2). Row 0 is `start`."""
    path = np.empty((steps + 1, 2))
    path[0] = start
    for t in range(steps):
        path[t + 1] = path[t] - step_size * loss_gradient(path[t], x, y)
    return path


def fit_inverted(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The least-squares fit of x from y, rewritten as the [intercept, slope] of y against x."""
    offset, rate = fit_line(y, x)
    # Solve x = offset + rate * y for y.
    return np.array([-offset / rate, 1 / rate])


def fit_absolute(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """An [intercept, slope] with the least absolute loss. The inputs are not all equal."""
    # Some best line passes through two of the points, so try each pair with different inputs.
    i, j = np.nonzero(x[:, None] < x)
    slopes = (y[j] - y[i]) / (x[j] - x[i])
    intercepts = y[i] - slopes * x[i]
    residuals = intercepts[:, None] + slopes[:, None] * x - y  # a row for each candidate
    best = np.abs(residuals).sum(axis=1).argmin()
    return np.array([intercepts[best], slopes[best]])


flattening_point = (0.9, -1.79)
