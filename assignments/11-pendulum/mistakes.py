"""Wrong answers that we expect. A student whose output matches one gets its hint."""

import numpy as np

from grader.variants import mistake
from solutions.pendulum import fit_ar, kalman_update, lag_matrix

mistake(
    "linear_solution",
    "angle * omega * sin",
    "angle * sin",
    hint="By the chain rule, the derivative of cos ωt is -ω sin ωt.",
)
mistake(
    "rk4_step",
    "h / 2 * k2",
    "h / 2 * k1",
    hint="Each slope is found from the one before it: the third uses k2.",
)
mistake(
    "simulate",
    "np.sin(s[0])",
    "s[0]",
    hint="That is the small-angle pendulum. The full equation has sin θ.",
)
mistake(
    "simulate",
    "int(np.ceil(h / 0.01))",
    "1",
    hint="One Runge-Kutta step for each row is too coarse. Take several short steps between rows.",
)
mistake(
    "time_neighbours",
    "np.abs(t_new[:, None] - t)",
    "t_new[:, None] - t",
    hint="A difference of times can be negative. The distance is its absolute value.",
)
mistake(
    "phase_neighbours",
    "time_neighbours(t % period,",
    "time_neighbours(t,",
    hint="The readings' times need reducing to phases too, or only the first cycle is used.",
)
mistake(
    "cosine_features",
    "2 * np.pi / period",
    "1 / period",
    hint="A cosine repeats every 2π, so the first harmonic is cos(2πt / P).",
)


@mistake("lag_matrix", hint="The first k rows wrap round to the end of the series. Drop them.")
def wrapped_rows_kept(series, k):
    return np.column_stack([np.roll(series, lag) for lag in range(1, k + 1)]), series


mistake(
    "lag_matrix",
    "np.arange(1, k + 1)",
    "np.arange(k, 0, -1)",
    hint="Your rows run oldest first. Column 0 should hold the latest value, lag 1.",
)
mistake(
    "lag_matrix",
    "np.arange(1, k + 1)",
    "np.arange(k)",
    hint="Each row holds its own target. The lags run from 1 to k, not from 0.",
)
mistake(
    "companion",
    "k=-1",
    "k=1",
    hint="Each old value moves down one place, so the ones lie just below the diagonal.",
)
mistake(
    "rollout",
    "history[::-1][: len(coefficients)]",
    "history[-len(coefficients) :]",
    hint="`history` runs oldest first, but the first coefficient multiplies the latest value.",
)
mistake(
    "rollout",
    "state[0] += intercept",
    "pass",
    hint="The intercept is lost. It belongs in every new value, before that value is fed back.",
)
mistake(
    "rollout",
    "state[0] += intercept",
    "state += intercept",
    hint="Add the intercept to the new value alone. The older values only move down.",
)


@mistake(
    "backtest",
    hint="Each step is being given the true previous values, which lie in the future. "
    "Feed the model its own predictions.",
)
def true_values_fed_back(series, n_train, k):
    intercept, coefficients = fit_ar(series[:n_train], k)
    lags, future = lag_matrix(series[n_train - k :], k)
    forecast = intercept + lags @ coefficients
    return forecast, np.sqrt(np.mean((forecast - future) ** 2))


mistake(
    "backtest",
    "fit_ar(past, k)",
    "fit_ar(series, k)",
    hint="The model is fitted to the whole series, future included. Fit it to the first n_train.",
)
mistake(
    "median_radius",
    "np.linalg.eigvals(matrices)",
    "np.linalg.eigvals(matrices).real",
    hint="An oscillation has complex eigenvalues. Take their modulus, not their real part.",
)
mistake(
    "median_radius",
    "np.median",
    "np.mean",
    hint="That is the mean of the radii. The median is less swayed by one wild fit.",
)
mistake(
    "kalman_update",
    " + R,",
    ",",
    hint="Without R in the gain, the filter trusts each reading completely.",
)


@mistake("kalman_filter", hint="`mean` and `cov` already describe state 0. Begin with an update.")
def predicts_first(mean, cov, readings, A, Q, H, R):
    means, covs = [], []
    for reading in readings:
        mean, cov = A @ mean, A @ cov @ A.T + Q
        if not np.isnan(reading).any():
            mean, cov = kalman_update(mean, cov, reading, H, R)
        means.append(mean)
        covs.append(cov)
    return np.array(means), np.array(covs)


mistake(
    "kalman_filter",
    " + Q",
    "",
    hint="Each prediction adds Q to the covariance. Without it the filter grows overconfident.",
)
mistake(
    "kalman_filter",
    "not np.isnan(reading[0])",
    "True",
    hint="One NaN spoils every later mean. Detect it with np.isnan, and skip that update.",
)
mistake(
    "physics_operator",
    " / h**2",
    "",
    hint="A second difference estimates the second derivative only once it is divided by h².",
)
mistake(
    "physics_fit",
    "np.sqrt(penalty)",
    "penalty",
    hint="Least squares squares each row, so scaling the physics rows by λ weights them by λ².",
)
mistake(
    "physics_fit",
    "n, seen = len(readings), ~np.isnan(readings)",
    "n, seen, readings = len(readings), slice(None), np.nan_to_num(readings)",
    hint="A missing reading is being treated as a reading of 0. Leave it out of the first sum.",
)
