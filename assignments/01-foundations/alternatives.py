"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np

from grader.variants import alternative
from solutions.foundations import fit_line, loss_gradient


@alternative("dot")
def dot_with_a_loop(u, v):
    total = 0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


@alternative("project")
def project_onto_unit_vector(u, v):
    unit = v / np.linalg.norm(v)
    return np.dot(u, unit) * unit


@alternative("angle")
def angle_without_arccos(u, v):
    u, v = u / np.linalg.norm(u), v / np.linalg.norm(v)
    return 2 * np.arctan2(np.linalg.norm(u - v), np.linalg.norm(u + v))


@alternative("angle")
def angle_by_norms(u, v):
    return np.arccos(max(-1, min(1, u @ v / np.linalg.norm(u) / np.linalg.norm(v))))


@alternative("predict")
def predict_with_a_matrix(line, x):
    return np.column_stack([np.ones(len(x)), x]) @ line


@alternative("squared_loss")
def loss_with_a_loop(line, x, y):
    return sum((yi - line[0] - line[1] * xi) ** 2 for xi, yi in zip(x, y, strict=True))


@alternative("loss_gradient")
def gradient_as_a_tuple(line, x, y):
    by_intercept = by_slope = 0
    for xi, yi in zip(x, y, strict=True):
        by_intercept -= 2 * (yi - line[0] - line[1] * xi)
        by_slope -= 2 * (yi - line[0] - line[1] * xi) * xi
    return by_intercept, by_slope


@alternative("fit_line")
def fit_by_two_equations(x, y):
    return np.linalg.solve([[len(x), x.sum()], [x.sum(), x @ x]], [y.sum(), x @ y])


@alternative("descend")
def descend_with_scalars(start, x, y, step_size, steps):
    a, b = start
    path = [(a, b)]
    for _ in range(steps):
        da, db = loss_gradient(np.array([a, b]), x, y)
        a, b = a - step_size * da, b - step_size * db
        path.append((a, b))
    return np.array(path)


@alternative("fit_inverted")
def inverted_by_its_own_formula(x, y):
    covariance = np.cov(x, y)
    slope = covariance[1, 1] / covariance[0, 1]
    return np.array([np.mean(y) - slope * np.mean(x), slope])


@alternative("fit_absolute")
def last_of_the_tied_lines(x, y):
    best, least = None, np.inf
    for i in range(len(x)):
        for j in range(i):
            if x[i] != x[j]:
                line = fit_line(x[[i, j]], y[[i, j]])
                loss = np.abs(line[0] + line[1] * x - y).sum()
                if loss <= least:
                    best, least = line, loss
    return best


@alternative("fit_absolute")
def middle_of_the_tied_lines(x, y):
    """Where lines tie, this one need not pass through any data point."""
    slopes = np.array([(y[i] - y[j]) / (x[i] - x[j]) for i, j in np.argwhere(x[:, None] > x)])
    heights = y - slopes[:, None] * x
    losses = np.abs(heights - np.median(heights, axis=1, keepdims=True)).sum(axis=1)
    slope = slopes[losses <= losses.min() + 1e-12].mean()
    return np.array([np.median(y - slope * x), slope])
