"""Linear regression through the singular value decomposition, with ridge and lasso penalties."""

import numpy as np


def noisy_curve(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """`n` random points of [0, 1], and sin(2πx) at each plus noise of standard deviation 0.25."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=n)
    return x, np.sin(2 * np.pi * x) + rng.normal(0, 0.25, n)


def conditioned_design(n: int, p: int, condition: float, rng: np.random.Generator) -> np.ndarray:
    """A random (n, p) matrix, n >= p, whose singular values fall from 1 to 1 / `condition`."""
    left = np.linalg.qr(rng.normal(size=(n, p)))[0]
    right = np.linalg.qr(rng.normal(size=(p, p)))[0]
    return left @ np.diag(np.geomspace(1, 1 / condition, p)) @ right.T


def polynomial_design(x: np.ndarray, degree: int) -> np.ndarray:
    """The (n, degree + 1) matrix whose column j holds the j-th powers of the n numbers in `x`."""
    return x[:, None] ** np.arange(degree + 1)


def standardise(X: np.ndarray, X_train: np.ndarray) -> np.ndarray:
    """A new array: `X`, shifted and scaled by the statistics of the columns of `X_train`.

    `X` is (m, p) and `X_train` is (n, p). A column that is constant in `X_train` is only shifted.
    """
    # Compare the entries themselves: the computed deviation of [0.1, 0.1, 0.1] is 1e-17, not 0.
    is_constant = np.ptp(X_train, axis=0) == 0
    scale = np.where(is_constant, 1.0, X_train.std(axis=0))
    return (X - X_train.mean(axis=0)) / scale


def numerical_rank(X: np.ndarray) -> int:
    """How many singular values of `X` exceed 1e-12 times the largest."""
    s = np.linalg.svd(X, compute_uv=False)
    return int(np.count_nonzero(s > 1e-12 * s[0]))


def condition_number(X: np.ndarray) -> float:
    """The condition number of an (n, p) matrix; infinity if its numerical rank is below p."""
    if numerical_rank(X) < X.shape[1]:
        return np.inf
    s = np.linalg.svd(X, compute_uv=False)
    return float(s.max() / s.min())


def null_space(X: np.ndarray) -> np.ndarray:
    """A (p, p - rank) matrix whose columns are an orthonormal basis of the null space of `X`."""
    # The full decomposition: for a wide matrix, the thin one leaves out p - n of the vectors.
    _, _, Vt = np.linalg.svd(X)
    return Vt[numerical_rank(X) :].T


def _compact_svd(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, s and V with X = U diag(s) Vᵀ, without the singular values that count as zero."""
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    keep = s > 1e-12 * s[0]
    return U[:, keep], s[keep], Vt[keep].T


def least_squares(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The shortest of the weight vectors w that minimise ‖y - Xw‖².

    `X` is (n, p), of any rank, and `y` is (n,). The result is (p,). No intercept is added.
    """
    U, s, V = _compact_svd(X)
    return (V / s) @ (U.T @ y)


def noise_variance(X: np.ndarray, y: np.ndarray) -> float:
    """The unbiased estimate of the noise variance. `X` is (n, p) with rank p, and n > p."""
    n, p = X.shape
    residual = y - X @ least_squares(X, y)
    return float(residual @ residual / (n - p))


def coefficient_covariance(X: np.ndarray, variance: float) -> np.ndarray:
    """The (p, p) covariance of the least-squares weights, if the noise has this `variance`.

    `X` is (n, p) with rank p, and may be badly conditioned.
    """
    _, s, V = _compact_svd(X)
    return variance * (V / s**2) @ V.T


def ridge(X: np.ndarray, y: np.ndarray, penalty: float) -> tuple[np.ndarray, float]:
    """The weights w and the intercept b that minimise ½‖y - Xw - b‖² + ½ penalty ‖w‖².

    `X` is (n, p), `y` is (n,) and w is (p,). With a `penalty` of 0, w is the shortest minimiser.
    """
    x_mean, y_mean = X.mean(axis=0), y.mean()
    U, s, V = _compact_svd(X - x_mean)
    w = V @ (s / (s**2 + penalty) * (U.T @ (y - y_mean)))
    return w, float(y_mean - x_mean @ w)


def choose_penalty(
    X_train: np.ndarray,
    y_train: np.ndarray,
    X_valid: np.ndarray,
    y_valid: np.ndarray,
    penalties: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The best of the ridge `penalties`, and an array of the validation error of each.

    The error is the mean squared error. Of equally good penalties, the earliest wins.
    """
    fits = [ridge(X_train, y_train, penalty) for penalty in penalties]
    errors = np.array([np.mean((y_valid - X_valid @ w - b) ** 2) for w, b in fits])
    return float(penalties[errors.argmin()]), errors


def soft_threshold(z: np.ndarray | float, threshold: float) -> np.ndarray | float:
    """`z`, a number or an array, with each entry moved `threshold` towards 0 but not past it."""
    return np.sign(z) * np.maximum(np.abs(z) - threshold, 0.0)


def lasso(
    X: np.ndarray, y: np.ndarray, penalty: float, max_sweeps: int = 1000
) -> tuple[np.ndarray, float]:
    """Weights w and an intercept b that minimise ½‖y - Xw - b‖² + penalty ‖w‖₁.

    `X` is (n, p), `y` is (n,), w is (p,) and `penalty` is positive. Coordinate descent starts at
    w = 0. It ends after `max_sweeps` sweeps, or once a sweep moves no weight by more than 1e-10.
    """
    x_mean, y_mean = X.mean(axis=0), y.mean()
    centred, residual = X - x_mean, y - y_mean
    squared_norms = np.sum(centred**2, axis=0)
    w = np.zeros(X.shape[1])
    for _ in range(max_sweeps):
        before = w.copy()
        for j in np.flatnonzero(squared_norms):  # a constant column keeps its weight of 0
            column = centred[:, j]
            residual += column * w[j]  # what the other columns leave unexplained
            w[j] = soft_threshold(column @ residual, penalty) / squared_norms[j]
            residual -= column * w[j]
        if np.abs(w - before).max() <= 1e-10:
            break
    return w, float(y_mean - x_mean @ w)
