"""Right answers written another way. `grader audit` requires each to pass."""

import numpy as np

from grader.variants import alternative
from solutions.pendulum import companion, cosine_features, lag_matrix, physics_operator


@alternative("linear_solution")
def by_a_complex_amplitude(state, omega, times):
    z = (state[0] - 1j * state[1] / omega) * np.exp(1j * omega * times)
    return np.array([z.real, -omega * z.imag]).T


@alternative("simulate")
def by_leapfrog(state, omega, h, n):
    substeps = int(h / 4e-4) + 1
    (angle, velocity), dt, rows = state, h / substeps, [state]
    for _ in range(n - 1):
        for _ in range(substeps):
            angle += dt / 2 * velocity
            velocity -= dt * omega**2 * np.sin(angle)
            angle += dt / 2 * velocity
        rows.append([angle, velocity])
    return np.array(rows)


@alternative("phase_neighbours")
def round_the_circle(t, y, t_new, k, period):
    closeness = np.cos(2 * np.pi * (t_new[:, None] - t) / period)
    return np.array([y[np.argsort(row)[-k:]].mean() for row in closeness])


@alternative("cosine_forecast")
def by_normal_equations(t, y, t_new, period, n_cosines):
    X = cosine_features(t, period, n_cosines)
    return cosine_features(t_new, period, n_cosines) @ np.linalg.inv(X.T @ X) @ X.T @ y


@alternative("lag_matrix")
def rolled_and_trimmed(series, k):
    return [np.column_stack([np.roll(series, lag) for lag in range(1, k + 1)])[k:], series[k:]]


@alternative("fit_ar")
def by_centring(series, k):
    X, y = lag_matrix(series, k)
    coefficients = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]
    return y.mean() - X.mean(axis=0) @ coefficients, coefficients


@alternative("rollout")
def by_the_recurrence(intercept, coefficients, history, steps):
    values = list(history)
    for _ in range(steps):
        values.append(intercept + sum(a * values[-1 - j] for j, a in enumerate(coefficients)))
    return np.array(values[len(history) :])


@alternative("rollout")
def by_matrix_powers(intercept, coefficients, history, steps):
    k = len(coefficients)
    affine = np.eye(k + 1)
    affine[:k, :k], affine[0, k] = companion(coefficients), intercept
    start = np.append(history[-k:][::-1], 1)
    return np.array([np.linalg.matrix_power(affine, j + 1)[0] @ start for j in range(steps)])


@alternative("kalman_update")
def joseph_form(mean, cov, reading, H, R):
    gain = cov @ H.T @ np.linalg.inv(H @ cov @ H.T + R)
    kept = np.eye(len(mean)) - gain @ H
    return kept @ mean + gain @ reading, kept @ cov @ kept.T + gain @ R @ gain.T


@alternative("kalman_update")
def information_form(mean, cov, reading, H, R):
    precision, weighted = np.linalg.inv(cov), H.T @ np.linalg.inv(R)
    posterior = np.linalg.inv(precision + weighted @ H)
    return posterior @ (precision @ mean + weighted @ reading), posterior


@alternative("physics_fit")
def by_setting_the_gradient_to_zero(readings, h, omega, penalty):
    D = physics_operator(len(readings), h, omega)
    curvature = np.diag(np.isfinite(readings)) + penalty * D.T @ D
    return np.linalg.inv(curvature) @ np.nan_to_num(readings)
