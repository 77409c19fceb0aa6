"""02: four identities of least squares, ridge and the lasso."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from solutions import least_squares as ls

from . import Figure


def condition_numbers() -> tuple[float, float]:
    """Those of a matrix X and of XᵀX."""
    X = ls.conditioned_design(50, 6, 1e4, np.random.default_rng(0))
    return ls.condition_number(X), ls.condition_number(X.T @ X)


def repeated_fits() -> tuple[np.ndarray, float]:
    """Over 4,000 fits: the covariance, and the mean noise estimate, each over its true value."""
    X = ls.polynomial_design(np.linspace(0, 1, 15), 2)
    targets = X @ [1.0, 2.0, -1.0] + np.random.default_rng(0).normal(0, 0.3, (4000, 15))
    fits = np.array([ls.least_squares(X, y) for y in targets])
    noise = float(np.mean([ls.noise_variance(X, y) for y in targets]))
    return np.cov(fits.T) / ls.coefficient_covariance(X, 0.09), noise / 0.09


def ridge_shrinkage() -> tuple[np.ndarray, np.ndarray]:
    """The factor by which ridge scales each singular direction, and s² / (s² + λ)."""
    rng = np.random.default_rng(0)
    X, y = ls.conditioned_design(40, 9, 1e3, rng), rng.normal(size=40)
    _, s, Vt = scipy.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    unpenalised = scipy.linalg.lstsq(X - X.mean(axis=0), y)[0]
    return Vt @ ls.ridge(X, y, 1e-3)[0] / (Vt @ unpenalised), s**2 / (s**2 + 1e-3)


def sparse_problem_weights() -> tuple[np.ndarray, np.ndarray]:
    """The lasso's weights and ridge's, where only the first 3 of 12 columns matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 12))
    y = X[:, :3] @ [3.0, -2.0, 1.0] + rng.normal(size=60)
    return ls.lasso(X, y, 25.0)[0], ls.ridge(X, y, 25.0)[0]


def figures() -> Iterator[Figure]:
    plain, normal = condition_numbers()
    yield Figure(
        "Condition number of XᵀX (Hjorth-Jensen)",
        "the square of X's",
        f"{normal:.3e} from {plain:.3e}",
    )
    yield Figure(
        "Covariance of the weights, over 4,000 fits (Hjorth-Jensen)",
        "σ²(XᵀX)⁻¹",
        f"every entry within {np.abs(repeated_fits()[0] - 1).max():.1%}",
    )
    found, formula = ridge_shrinkage()
    yield Figure(
        "Ridge's factor on each singular direction (Hjorth-Jensen)",
        "s²/(s² + λ)",
        f"within {np.abs(found - formula).max():.0e}",
    )
    lasso, ridge = (np.sum(weights == 0) for weights in sparse_problem_weights())
    yield Figure(
        "The lasso gives exact zeros (Hjorth-Jensen)",
        "qualitative",
        f"{lasso} zeros for 9 idle columns; ridge has {ridge}",
    )
