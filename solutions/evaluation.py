"""Estimating how well a learner will do on new data: splits, resampling and leak-free pipelines."""

from collections.abc import Callable

import numpy as np

from solutions.least_squares import standardise

Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
Splits = list[tuple[np.ndarray, np.ndarray]]


def linear_learner(X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    """Fit a linear model with an intercept by least squares, and predict."""
    centre, level = X_train.mean(axis=0), y_train.mean()
    return level + (X_test - centre) @ np.linalg.lstsq(X_train - centre, y_train - level, None)[0]


def polynomial_learner(degree: int) -> Learner:
    """A learner that fits a polynomial in the first column."""

    def learner(X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray) -> np.ndarray:
        return np.polynomial.Legendre.fit(X_train[:, 0], y_train, degree)(X_test[:, 0])

    return learner


def noisy_targets(x: np.ndarray, noise_sd: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth curve on [-1, 1], plus Gaussian noise."""
    return np.sin(3 * x) + x**2 + rng.normal(0, noise_sd, x.shape)


def kfold_splits(n: int, k: int, rng: np.random.Generator) -> Splits:
    """k pairs (train, test), whose test sets divide n rows at random and as evenly as possible."""
    fold = rng.permutation(n) % k
    return [(np.flatnonzero(fold != j), np.flatnonzero(fold == j)) for j in range(k)]


def cross_validate(learner: Learner, X: np.ndarray, y: np.ndarray, splits: Splits) -> np.ndarray:
    """The mean squared test error of each split, with shape (len(splits),)."""
    misses = [learner(X[train], y[train], X[test]) - y[test] for train, test in splits]
    return np.array([np.mean(miss**2) for miss in misses])


def group_splits(groups: np.ndarray, k: int) -> Splits:
    """k pairs (train, test) that test every row once and never divide a group."""
    fold = np.unique(groups, return_inverse=True)[1] % k
    return [(np.flatnonzero(fold != j), np.flatnonzero(fold == j)) for j in range(k)]


def temporal_splits(times: np.ndarray, k: int, test_size: int, gap: float) -> Splits:
    """k pairs (train, test), earliest first, each training only on the test block's past."""
    blocks = np.argsort(times)[-k * test_size :].reshape(k, test_size)
    return [(np.flatnonzero(times < times[test].min() - gap), test) for test in blocks]


def bootstrap_interval(
    data: np.ndarray,
    statistic: Callable[[np.ndarray], float],
    level: float,
    n_resamples: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """A two-sided bootstrap confidence interval (low, high) for a statistic of the rows of data."""
    n = len(data)
    values = [statistic(data[rng.integers(n, size=n)]) for _ in range(n_resamples)]
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def compare_runs(errors: np.ndarray, baseline: np.ndarray) -> tuple[float, float, float]:
    """The mean improvement on the baseline, its standard error, and the share of runs won."""
    gains = baseline - errors
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    won = np.mean(gains > 0) + np.mean(gains == 0) / 2
    return float(gains.mean()), float(standard_error), float(won)


def bias_variance(
    predictions: np.ndarray, truth: np.ndarray, noise_sd: float
) -> tuple[float, float, float]:
    """Squared bias, variance and noise, from predictions (runs, points) and truth (points,)."""
    squared_bias = np.mean((predictions.mean(axis=0) - truth) ** 2)
    return float(squared_bias), float(predictions.var(axis=0).mean()), noise_sd**2


def nested_cross_validate(
    learners: list[Learner],
    X: np.ndarray,
    y: np.ndarray,
    splits: Splits,
    inner_splits: Callable[[int], Splits],
) -> tuple[np.ndarray, np.ndarray]:
    """For each outer split, the test error of the learner chosen inside it, and that choice."""
    errors: list[float] = []
    chosen: list[int] = []
    for train, test in splits:
        inner = inner_splits(len(train))
        scores = [cross_validate(each, X[train], y[train], inner).mean() for each in learners]
        best = int(np.argmin(scores))
        chosen.append(best)
        errors.extend(cross_validate(learners[best], X, y, [(train, test)]))
    return np.array(errors), np.array(chosen)


def leaky_scaled_errors(
    learner: Learner, X: np.ndarray, y: np.ndarray, splits: Splits
) -> np.ndarray:
    """Pipeline 1, which leaks."""
    return cross_validate(learner, (X - X.mean(axis=0)) / X.std(axis=0), y, splits)


def scaled_errors(learner: Learner, X: np.ndarray, y: np.ndarray, splits: Splits) -> np.ndarray:
    """The test error of each split for the learner on standardised columns, without a leak."""

    def pipeline(X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray) -> np.ndarray:
        return learner(standardise(X_train, X_train), y_train, standardise(X_test, X_train))

    return cross_validate(pipeline, X, y, splits)


def strongest_columns(X: np.ndarray, y: np.ndarray, n_keep: int) -> np.ndarray:
    """The indices of the n_keep columns most correlated with y, positively or negatively."""
    strength = np.abs((y - y.mean()) @ X) / np.maximum(X.std(axis=0), 1e-12)
    return np.argsort(-strength)[:n_keep]


def leaky_selected_errors(
    learner: Learner, X: np.ndarray, y: np.ndarray, splits: Splits, n_keep: int
) -> np.ndarray:
    """Pipeline 2, which leaks."""
    return cross_validate(learner, X[:, strongest_columns(X, y, n_keep)], y, splits)


def selected_errors(
    learner: Learner, X: np.ndarray, y: np.ndarray, splits: Splits, n_keep: int
) -> np.ndarray:
    """The test error of each split for the learner on the n_keep best columns, without a leak."""

    def pipeline(X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray) -> np.ndarray:
        keep = strongest_columns(X_train, y_train, n_keep)
        return learner(X_train[:, keep], y_train, X_test[:, keep])

    return cross_validate(pipeline, X, y, splits)


def leaky_merged_errors(
    learner: Learner, X: np.ndarray, y: np.ndarray, k: int, rng: np.random.Generator
) -> np.ndarray:
    """Pipeline 3, which leaks."""
    return cross_validate(learner, X, y, kfold_splits(len(X), k, rng))


def merged_errors(
    learner: Learner, X: np.ndarray, y: np.ndarray, k: int, rng: np.random.Generator
) -> np.ndarray:
    """The k test errors of the learner on a table in which records repeat, without a leak."""
    first = np.unique(X, axis=0, return_index=True)[1]
    return cross_validate(learner, X[first], y[first], kfold_splits(len(first), k, rng))


def leaky_forecast_errors(
    learner: Learner,
    X: np.ndarray,
    y: np.ndarray,
    times: np.ndarray,
    delay: float,
    k: int,
    test_size: int,
) -> np.ndarray:
    """Pipeline 4, which leaks."""
    shuffled_times = np.random.default_rng(0).permutation(times)
    return cross_validate(learner, X, y, temporal_splits(shuffled_times, k, test_size, 0))


def forecast_errors(
    learner: Learner,
    X: np.ndarray,
    y: np.ndarray,
    times: np.ndarray,
    delay: float,
    k: int,
    test_size: int,
) -> np.ndarray:
    """The errors on the last k blocks in time, when targets arrive `delay` late, without a leak."""
    return cross_validate(learner, X, y, temporal_splits(times, k, test_size, gap=delay))


def off_sample_accuracies(learner: Learner, X: np.ndarray, train: np.ndarray) -> np.ndarray:
    """The accuracy outside `train` for each of the 2**len(X) ways to label X with 0 and 1."""
    rows = np.arange(len(X))
    test = np.setdiff1d(rows, train)
    targets = (np.arange(2 ** len(X))[:, None] >> rows) & 1
    return np.array([np.mean(learner(X[train], y[train], X[test]) == y[test]) for y in targets])
