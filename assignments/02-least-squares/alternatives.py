"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np
import scipy.linalg

from grader.variants import alternative
from solutions.least_squares import least_squares, numerical_rank, ridge, soft_threshold


@alternative("polynomial_design")
def by_repeated_products(x, degree):
    columns = [np.ones(len(x))]
    for _ in range(degree):
        columns.append(columns[-1] * x)
    return np.column_stack(columns)


alternative("standardise", "np.ptp(X_train, axis=0) == 0", "np.isclose(X_train.std(axis=0), 0)")


@alternative("standardise")
def column_by_column(X, X_train):
    result = np.empty_like(X)
    for j, column in enumerate(X_train.T):
        spread = 1 if len(set(column)) == 1 else np.std(column)
        result[:, j] = (X[:, j] - np.mean(column)) / spread
    return result


@alternative("numerical_rank")
def rank_by_pivoted_qr(X):
    diagonal = np.abs(np.diag(scipy.linalg.qr(X, mode="r", pivoting=True)[0]))
    return np.sum(diagonal > 1e-12 * diagonal[0])


@alternative("null_space")
def another_basis(X):
    Q, _, _ = scipy.linalg.qr(X.T, pivoting=True)
    return -Q[:, numerical_rank(X) :][:, ::-1]


@alternative("least_squares")
def by_two_qr_factorisations(X, y):
    rank = numerical_rank(X)
    if rank == 0:
        return np.zeros(X.shape[1])
    row_space = scipy.linalg.qr(X.T, pivoting=True)[0][:, :rank]
    Q, R = np.linalg.qr(X @ row_space)
    return row_space @ np.linalg.solve(R, Q.T @ y)


@alternative("least_squares")
def by_an_explicit_pseudoinverse(X, y):
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    inverses = [1 / value if value > 1e-12 * s[0] else 0 for value in s]
    return Vt.T @ np.diag(inverses) @ U.T @ y


@alternative("coefficient_covariance")
def covariance_by_qr(X, variance):
    inverse = np.linalg.inv(np.linalg.qr(X, mode="r"))
    return variance * inverse @ inverse.T


@alternative("ridge")
def by_stacked_least_squares(X, y, penalty):
    p = X.shape[1]
    stacked = np.vstack([X - X.mean(axis=0), np.sqrt(penalty) * np.eye(p)])
    w = least_squares(stacked, np.concatenate([y - y.mean(), np.zeros(p)]))
    return [w, np.mean(y - X @ w)]


@alternative("choose_penalty")
def with_a_running_best(X_train, y_train, X_valid, y_valid, penalties):
    best, errors = None, []
    for penalty in penalties:
        w, b = ridge(X_train, y_train, penalty)
        error = np.linalg.norm(X_valid @ w + b - y_valid) ** 2 / len(y_valid)
        if not errors or error < min(errors):
            best = penalty
        errors.append(error)
    return best, np.array(errors)


@alternative("soft_threshold")
def by_cases(z, threshold):
    return np.where(z > threshold, z - threshold, np.where(z < -threshold, z + threshold, 0))


@alternative("soft_threshold")
def by_clipping(z, threshold):
    return z - np.clip(z, -threshold, threshold)


# With repeated columns, these orders end at other minimisers than the reference's.
alternative("lasso", "np.flatnonzero(squared_norms)", "np.flatnonzero(squared_norms)[::-1]")
alternative(
    "lasso",
    "np.flatnonzero(squared_norms)",
    "np.random.permutation(np.flatnonzero(squared_norms))",
)


@alternative("lasso")
def from_inner_products(X, y, penalty, max_sweeps=1000):
    centred = X - X.mean(axis=0)
    gram, products, w = centred.T @ centred, centred.T @ y, np.zeros(X.shape[1])
    for _ in range(max_sweeps):
        for j in range(len(w)):
            if gram[j, j] > 1e-12:
                w[j] = 0
                w[j] = soft_threshold(products[j] - gram[j] @ w, penalty) / gram[j, j]
    return w, np.mean(y - X @ w)
