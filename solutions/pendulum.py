"""Forecasting a pendulum: from physics alone, from data alone, and from both together."""

from collections.abc import Callable

import numpy as np

from solutions.least_squares import least_squares
from solutions.neighbours import knn_regress


def linear_solution(state: np.ndarray, omega: float, times: np.ndarray) -> np.ndarray:
    """The small-angle states (angle, velocity) at `times`, as rows, given `state` at time 0."""
    angle, velocity = state
    cos, sin = np.cos(omega * times), np.sin(omega * times)
    return np.column_stack(
        [angle * cos + velocity / omega * sin, velocity * cos - angle * omega * sin]
    )


def rk4_step(f: Callable[[np.ndarray], np.ndarray], state: np.ndarray, h: float) -> np.ndarray:
    """A new array: the state after one classical Runge-Kutta step of length h for s' = f(s)."""
    k1 = f(state)
    k2 = f(state + h / 2 * k1)
    k3 = f(state + h / 2 * k2)
    k4 = f(state + h * k3)
    return state + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def simulate(state: np.ndarray, omega: float, h: float, n: int) -> np.ndarray:
    """The (n, 2) states of the full pendulum at times 0, h, ..., (n - 1) h, to within 1e-4."""

    def slope(s: np.ndarray) -> np.ndarray:
        return np.array([s[1], -(omega**2) * np.sin(s[0])])

    # The readings may be far apart, so the integrator takes its own, shorter steps.
    substeps = int(np.ceil(h / 0.01))
    states = [state]
    for _ in range(n - 1):
        for _ in range(substeps):
            state = rk4_step(slope, state, h / substeps)
        states.append(state)
    return np.array(states)


def exact_period(amplitude: float, omega: float) -> float:
    """The period of a pendulum released from rest, by the arithmetic-geometric mean."""
    a, b = 1.0, np.cos(amplitude / 2)
    for _ in range(8):
        a, b = (a + b) / 2, np.sqrt(a * b)
    return float(2 * np.pi / (omega * a))


def time_neighbours(t: np.ndarray, y: np.ndarray, t_new: np.ndarray, k: int) -> np.ndarray:
    """For each time in `t_new`, the mean of the k readings `y` whose times `t` are nearest."""
    return knn_regress(np.abs(t_new[:, None] - t), y, k)


def phase_neighbours(
    t: np.ndarray, y: np.ndarray, t_new: np.ndarray, k: int, period: float
) -> np.ndarray:
    """For each time in `t_new`, the mean of the k readings that are nearest in phase."""
    return time_neighbours(t % period, y, t_new % period, k)


def cosine_features(t: np.ndarray, period: float, n_cosines: int) -> np.ndarray:
    """The (len(t), n_cosines + 1) design matrix: a constant, then each harmonic in turn."""
    return np.cos(2 * np.pi / period * np.outer(t, np.arange(n_cosines + 1)))


def cosine_forecast(
    t: np.ndarray, y: np.ndarray, t_new: np.ndarray, period: float, n_cosines: int
) -> np.ndarray:
    """The values at `t_new` of the cosine series fitted to (t, y) by least squares."""
    weights = least_squares(cosine_features(t, period, n_cosines), y)
    return cosine_features(t_new, period, n_cosines) @ weights


def small_network(t: np.ndarray, y: np.ndarray, t_new: np.ndarray) -> np.ndarray:
    """Predictions from 12 tanh units spread over the training times, with a fitted output layer."""
    centres = np.linspace(t.min() - 0.2, t.max() + 0.2, 12)
    hidden, hidden_new = (np.tanh(1.5 * (times[:, None] - centres)) for times in (t, t_new))
    return hidden_new @ np.linalg.lstsq(hidden, y, rcond=3e-3)[0]  # the cutoff keeps weights small


def lag_matrix(series: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The (n - k, k) matrix of past values, latest first, and the (n - k,) values that follow."""
    times = np.arange(k, len(series))
    return series[times[:, None] - np.arange(1, k + 1)], series[times]


def fit_ar(series: np.ndarray, k: int) -> tuple[float, np.ndarray]:
    """The least-squares intercept and the k coefficients of an AR(k) model, lag 1 first."""
    lags, targets = lag_matrix(series, k)
    weights = least_squares(np.column_stack([np.ones(len(lags)), lags]), targets)
    return float(weights[0]), weights[1:]


def companion(coefficients: np.ndarray) -> np.ndarray:
    """The (k, k) matrix that advances the last k values, latest first, by one step."""
    matrix = np.eye(len(coefficients), k=-1)
    matrix[0] = coefficients
    return matrix


def rollout(
    intercept: float, coefficients: np.ndarray, history: np.ndarray, steps: int
) -> np.ndarray:
    """The `steps` values that an AR model predicts after `history`, which runs oldest first."""
    matrix, state = companion(coefficients), history[::-1][: len(coefficients)]
    forecasts = []
    for _ in range(steps):
        state = matrix @ state
        state[0] += intercept
        forecasts.append(state[0])
    return np.array(forecasts)


def backtest(series: np.ndarray, n_train: int, k: int) -> tuple[np.ndarray, float]:
    """The AR(k) forecast of all but the first `n_train` values, and its root mean squared error."""
    past, future = series[:n_train], series[n_train:]
    forecast = rollout(*fit_ar(past, k), past, len(future))
    return forecast, float(np.sqrt(np.mean((forecast - future) ** 2)))


def median_radius(recordings: np.ndarray, k: int) -> float:
    """The median spectral radius of the AR(k) models fitted to each row of `recordings`."""
    matrices = np.array([companion(fit_ar(series, k)[1]) for series in recordings])
    return float(np.median(np.abs(np.linalg.eigvals(matrices)).max(axis=1)))


def kalman_update(
    mean: np.ndarray, cov: np.ndarray, reading: np.ndarray, H: np.ndarray, R: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean (d,) and covariance (d, d) of the state, once `reading` (p,) is known."""
    # Both covariances are symmetric, so this solves for the transpose of the gain.
    gain = np.linalg.solve(H @ cov @ H.T + R, H @ cov).T
    return mean + gain @ (reading - H @ mean), cov - gain @ H @ cov


def kalman_filter(
    mean: np.ndarray,
    cov: np.ndarray,
    readings: np.ndarray,
    A: np.ndarray,
    Q: np.ndarray,
    H: np.ndarray,
    R: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The means (n, d) and covariances (n, d, d) of each state, given the readings up to its own.

    `mean` and `cov` describe state 0 before any reading. A row of NaN is a missing reading.
    """
    means, covs = [], []
    for reading in readings:
        if not np.isnan(reading[0]):
            mean, cov = kalman_update(mean, cov, reading, H, R)
        means.append(mean)
        covs.append(cov)
        mean, cov = A @ mean, A @ cov @ A.T + Q
    return np.array(means), np.array(covs)


def physics_operator(n: int, h: float, omega: float) -> np.ndarray:
    """The (n - 2, n) matrix that maps n angles, h apart, to the residuals at interior times."""
    identity = np.eye(n)
    return np.diff(identity, 2, axis=0) / h**2 + omega**2 * identity[1:-1]


def physics_fit(readings: np.ndarray, h: float, omega: float, penalty: float) -> np.ndarray:
    """The n angles that best balance the `readings` (NaN where missing) against the physics."""
    n, seen = len(readings), ~np.isnan(readings)
    # Stacking the two terms avoids the normal equations, which square the condition number.
    design = np.vstack([np.eye(n)[seen], np.sqrt(penalty) * physics_operator(n, h, omega)])
    return least_squares(design, np.concatenate([readings[seen], np.zeros(n - 2)]))
