"""Right answers written another way. Each must pass every check."""

import numpy as np

from grader.variants import alternative
from solutions.svm import smo_step


@alternative("rbf_kernel")
def by_broadcasting(A, B, gamma):
    return np.exp(-gamma * np.linalg.norm(A[:, None] - B[None], axis=2) ** 2)


@alternative("quadratic_features")
def all_ordered_products(X, offset):
    padded = np.column_stack([np.full(len(X), np.sqrt(offset)), X])
    return np.array([np.outer(row, row).ravel() for row in padded])


alternative("quadratic_features", "[X**2, cross,", "[-cross, np.zeros(len(X)), X**2,")


@alternative("kernel_ridge")
def by_eigenvectors(K, y, K_new, penalty):
    values, vectors = np.linalg.eigh(K)
    return K_new @ vectors @ (vectors.T @ y / (values + penalty))


alternative("hinge_subgradient", "< 1", "<= 1")


@alternative("hinge_subgradient")
def half_slope_at_the_kink(w, b, X, y, C):
    slopes = -C * y * np.heaviside(1 - y * (X @ w + b), 0.5)
    return [w + X.T @ slopes, slopes.sum()]


@alternative("smo_step")
def by_limits_on_one_multiplier(alpha, K, y, C, i, j):
    errors, new = K @ (alpha * y) - y, alpha.copy()
    if y[i] == y[j]:
        low, high = max(0, alpha[i] + alpha[j] - C), min(C, alpha[i] + alpha[j])
    else:
        low, high = max(0, alpha[j] - alpha[i]), min(C, C + alpha[j] - alpha[i])
    slope, eta = y[j] * (errors[i] - errors[j]), K[i, i] + K[j, j] - 2 * K[i, j]
    if eta > 1e-10:
        new[j] = np.clip(alpha[j] + slope / eta, low, high)
    else:
        new[j] = high if slope > 0 else low
    new[i] += y[i] * y[j] * (alpha[j] - new[j])
    return new


@alternative("smo")
def random_pairs(K, y, C, tol=1e-4, max_steps=20_000):
    alpha, rng = np.zeros(len(y)), np.random.default_rng()
    for step in range(max_steps):
        if step % 20 == 0:
            r, above, below = y - K @ (alpha * y), alpha > 1e-8, alpha < C - 1e-8
            if max(r[np.where(y > 0, below, above)]) - min(r[np.where(y > 0, above, below)]) <= tol:
                break
        i, j = rng.permutation(len(y))[:2]
        alpha = smo_step(alpha, K, y, C, i, j)
    return alpha


# The last of the tied pairs, which shares the weight of repeated points differently.
alternative("smo", "int(lower.argmax())", "len(y) - 1 - int(lower[::-1].argmax())")


@alternative("svm_bias")
def mean_over_free_vectors(alpha, K, y, C):
    r, above, below = y - K @ (alpha * y), alpha > 1e-8, alpha < C - 1e-8
    if np.any(above & below):
        return r[above & below].mean()
    return r[np.where(y > 0, above, below)].min()


alternative("svm_bias", "(lower.max() + upper.min()) / 2", "lower.max()")
alternative("margin_loss", "np.logaddexp(0, -z)", "np.maximum(-z, 0) + np.log(1 + np.exp(-abs(z)))")
