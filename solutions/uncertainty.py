"""Error bars from ensembles, from Bayes' rule and from conformal prediction; a test for drift."""

import math
from collections.abc import Callable

import numpy as np


def draw_curve(n: int, shift: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`n` inputs from [shift - 2, shift + 2], with shape `(n, 1)`, and their noisy targets."""
    X = rng.uniform(shift - 2, shift + 2, (n, 1))
    return X, np.sin(2 * X[:, 0]) + rng.normal(0, 0.3, n)


def quintic(X_train: np.ndarray, y_train: np.ndarray, X_query: np.ndarray) -> np.ndarray:
    """A learner: fit a polynomial of degree 5 by least squares, and predict at `X_query`."""
    return np.polyval(np.polyfit(X_train[:, 0], y_train, 5), X_query[:, 0])


def combine(means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An ensemble's mean and variance, each `(n,)`, from those of its k members, each `(k, n)`."""
    return means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)


def posterior(
    X: np.ndarray, y: np.ndarray, prior_variance: float, noise_variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean `(d,)` and covariance `(d, d)` of the weights of a linear model."""
    precision = X.T @ X / noise_variance + np.eye(X.shape[1]) / prior_variance
    return np.linalg.solve(precision, X.T @ y / noise_variance), np.linalg.inv(precision)


def predictive(
    X_new: np.ndarray, mean: np.ndarray, covariance: np.ndarray, noise_variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance, each `(m,)`, of a new target at each of the m rows of `X_new`."""
    # The diagonal of X S Xᵀ, without forming that m by m matrix.
    from_weights = np.sum(X_new @ covariance * X_new, axis=1)
    return X_new @ mean, from_weights + noise_variance


def conformal_radius(errors: np.ndarray, alpha: float) -> float:
    """The radius that a new error exceeds with probability at most `alpha`. It may be infinite."""
    rank = math.ceil((len(errors) + 1) * (1 - alpha))
    return float(np.sort(errors)[rank - 1]) if rank <= len(errors) else math.inf


def split_conformal(
    learner: Callable,
    X: np.ndarray,
    y: np.ndarray,
    X_new: np.ndarray,
    n_calibration: int,
    alpha: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends, each `(m,)`, of an interval for each of the m rows of `X_new`."""
    held, train = np.split(rng.permutation(len(X)), [n_calibration])
    predictions = learner(X[train], y[train], np.vstack([X[held], X_new]))  # one fit serves both
    on_held, centres = np.split(predictions, [n_calibration])
    radius = conformal_radius(np.abs(y[held] - on_held), alpha)
    return centres - radius, centres + radius


def coverage_trials(
    draw: Callable,
    learner: Callable,
    shift: float,
    rng: np.random.Generator,
    *,
    n: int,
    n_calibration: int,
    n_test: int,
    alpha: float,
    trials: int,
) -> np.ndarray:
    """For each independent trial, the fraction of shifted test targets inside their intervals."""
    fractions = []
    for _ in range(trials):
        X, y = draw(n, 0.0, rng)
        X_test, y_test = draw(n_test, shift, rng)
        lower, upper = split_conformal(learner, X, y, X_test, n_calibration, alpha, rng)
        fractions.append(np.mean((lower <= y_test) & (y_test <= upper)))
    return np.array(fractions)


def ks_statistic(a: np.ndarray, b: np.ndarray) -> float:
    """The largest distance between the empirical distribution functions of two vectors."""
    points = np.concatenate([a, b])
    in_a, in_b = (np.searchsorted(np.sort(sample), points, side="right") for sample in (a, b))
    # Integers until the last step, so that equal distances are equal floats and count as ties.
    return float(np.abs(in_a * len(b) - in_b * len(a)).max() / (len(a) * len(b)))


def permutation_test(
    statistic: Callable, a: np.ndarray, b: np.ndarray, shuffles: int, rng: np.random.Generator
) -> float:
    """The p-value of `statistic(a, b)`, if the vectors `a` and `b` share one distribution."""
    observed, pooled = statistic(a, b), np.concatenate([a, b])
    dealt = (np.split(rng.permutation(pooled), [len(a)]) for _ in range(shuffles))
    as_large = sum(statistic(*pair) >= observed for pair in dealt)
    return float((1 + as_large) / (1 + shuffles))
