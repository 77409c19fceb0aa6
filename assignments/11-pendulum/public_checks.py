"""These travel in the handout, so students can read them."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_unchanged, check


def assert_agrees(student, reference, name, *arguments, **tolerances):
    """The function of this name agrees with the reference, and leaves its arguments alone."""
    result = assert_unchanged(getattr(student, name), *arguments)
    assert_close(result, getattr(reference, name)(*arguments), **tolerances)


def wave(n, seed):
    """A noisy oscillation about a level that is not zero."""
    rng = np.random.default_rng(seed)
    return (1.5 + 2 * np.cos(rng.uniform(0.5, 1) * np.arange(n)) + rng.normal(0, 0.3, n)).round(2)


@check("linear_solution")
def test_quarter_periods(student):
    """Gives the state at the start, and after a quarter and a half of a period."""
    states = student.linear_solution(np.array([1.0, 6]), 2.0, np.array([0, np.pi / 4, np.pi / 2]))
    assert_close(states, np.array([[1.0, 6], [3, -2], [-1, -6]]))


@check("rk4_step")
def test_growth(student):
    """Takes one step of length 1 for s' = s, which should nearly multiply s by e."""
    state = assert_unchanged(student.rk4_step, lambda s: 1 * s, np.array([24.0, -48]), 1.0)
    assert_close(state, np.array([65.0, -130]))


@check("rk4_step")
def test_nonlinear_step(student, reference):
    """Takes one step of a nonlinear system."""
    arguments = lambda s: np.cos(3 * s[::-1]), np.array([0.5, -1, 2]), 0.4
    assert_agrees(student, reference, "rk4_step", *arguments)


@check("simulate")
@pytest.mark.parametrize(("state", "h", "n"), [([2.0, 0.5], 0.005, 4), ([1.5, -1.0], 0.375, 5)])
def test_short_swings(student, reference, state, h, n):
    """Follows a large swing to within 1e-4, with rows close together or far apart."""
    assert_agrees(student, reference, "simulate", np.array(state), 3.0, h, n, rtol=0, atol=1e-4)


@check("neighbours")
def test_nearest_times(student):
    """time_neighbours averages the two readings nearest in time."""
    t, y = np.array([3.0, 0, 1, 6]), np.array([10.0, 2, 4, 30])
    forecast = assert_unchanged(student.time_neighbours, t, y, np.array([0.4, 2.2, 50]), 2)
    assert_close(forecast, np.array([3.0, 7, 20]))


@check("neighbours")
def test_nearest_phases(student):
    """phase_neighbours finds readings from other cycles, with a period of 10."""
    t, y = np.array([3.0, 7, 14, 26]), np.array([1.0, 20, 5, 40])
    forecast = assert_unchanged(student.phase_neighbours, t, y, np.array([43.2, 6.4]), 2, 10.0)
    assert_close(forecast, np.array([3.0, 30]))


@check("cosines")
def test_two_cosines(student):
    """cosine_features gives a constant and two harmonics, with a period of 6."""
    features = student.cosine_features(np.array([0.0, 1, 1.5, 3]), 6.0, 2)
    assert_close(features, np.array([[1, 1, 1], [1, 0.5, -0.5], [1, 0, -1], [1, -1, 1]]))


@check("cosines")
def test_cosine_fit(student, reference):
    """cosine_forecast fits seven readings and predicts at new times."""
    arguments = np.arange(7) / 2, wave(7, 0), np.array([0.25, 5, 9.5, 12]), 4.5, 2
    assert_agrees(student, reference, "cosine_forecast", *arguments)


@check("autoregression")
def test_two_lags(student):
    """lag_matrix pairs each value with the two before it, latest first."""
    pair = assert_unchanged(student.lag_matrix, np.array([10.0, 11, 12, 13, 14]), 2)
    assert_close(pair, (np.array([[11.0, 10], [12, 11], [13, 12]]), np.array([12.0, 13, 14])))


@check("autoregression")
def test_exact_recurrence(student):
    """fit_ar recovers x[t] = 1 + x[t-1] - 2 x[t-2] from a series that obeys it."""
    fitted = student.fit_ar(np.array([1.0, 3, 2, -3, -6, 1, 14, 13]), 2)
    assert_close(fitted, (1.0, np.array([1.0, -2])))


@check("rollout")
def test_companion(student):
    """companion gives the matrix for three lags."""
    matrix = student.companion(np.array([0.5, -2, 3]))
    assert_close(matrix, np.array([[0.5, -2, 3], [1, 0, 0], [0, 1, 0]]))


@check("rollout")
def test_four_steps(student):
    """rollout continues 5, 1, 3 by the rule x[t] = 1 + x[t-1] - 2 x[t-2]."""
    forecast = assert_unchanged(student.rollout, 1.0, np.array([1.0, -2]), np.array([5.0, 1, 3]), 4)
    assert_close(forecast, np.array([2.0, -3, -6, 1]))


def assert_blind_to_the_future(student, series, n_train, k):
    altered = series + 3.0 * (np.arange(len(series)) >= n_train)
    first, second = (student.backtest(values, n_train, k)[0] for values in (series, altered))
    assert np.shape(first) == (len(series) - n_train,), "Forecast each value after `n_train`."
    assert np.allclose(first, second), "Changing the later values changed their forecast: a leak."


@check("backtest")
def test_no_peeking(student):
    """The later values have no influence on their own forecast."""
    assert_blind_to_the_future(student, wave(12, 1), 8, 2)


@check("backtest")
def test_backtest_values(student, reference):
    """Gives the forecast and its root mean squared error."""
    assert_agrees(student, reference, "backtest", wave(13, 2), 9, 2)


@check("median_radius")
def test_geometric_series(student):
    """Finds the median radius of three series that are multiplied by 0.5, -0.9 and 2 each step."""
    recordings = np.array([[0.5], [-0.9], [2.0]]) ** np.arange(5)
    assert_close(student.median_radius(recordings, 1), 0.9)


@check("median_radius")
def test_oscillations(student, reference):
    """Handles complex eigenvalues."""
    assert_agrees(student, reference, "median_radius", np.array([wave(9, 3), wave(9, 4)]), 3)


def covariance(size, rng):
    root = rng.normal(size=(size, size)).round(1)
    return root @ root.T + 0.5 * np.eye(size)


def state_space(n, d, p, seed):
    """The arguments of kalman_filter, for n readings of p numbers and a state of d."""
    rng = np.random.default_rng(seed)
    mean, readings, A, H = (rng.normal(size=s).round(1) for s in (d, (n, p), (d, d), (p, d)))
    return mean, covariance(d, rng), readings, A / d, covariance(d, rng), H, covariance(p, rng)


@check("kalman_update")
def test_one_number(student):
    """A belief with mean 0 and variance 3 meets a reading of 8 with variance 1."""
    belief = np.zeros(1), np.array([[3.0]])
    result = student.kalman_update(*belief, np.array([8.0]), np.eye(1), np.eye(1))
    assert_close(result, (np.array([6.0]), np.array([[0.75]])))


@check("kalman_update")
def test_vector_update(student, reference):
    """Updates a state of three numbers with a reading of two."""
    mean, cov, readings, _, _, H, R = state_space(1, 3, 2, 0)
    assert_agrees(student, reference, "kalman_update", mean, cov, readings[0], H, R)


@check("kalman_filter")
@pytest.mark.parametrize("missing", [[], [1, 3]])
def test_four_readings(student, reference, missing):
    """Filters four readings, with and without missing ones."""
    mean, cov, readings, *model = state_space(4, 2, 1, 1)
    readings[missing] = np.nan
    assert_agrees(student, reference, "kalman_filter", mean, cov, readings, *model)


@check("physics_penalty")
def test_small_operator(student):
    """physics_operator gives the two residuals of four angles."""
    operator = student.physics_operator(4, 0.5, 3.0)
    assert_close(operator, np.array([[4.0, 1, 4, 0], [0, 4, 1, 4]]))


@check("physics_penalty")
@pytest.mark.parametrize("missing", [[], [2, 5]])
def test_six_angles(student, reference, missing):
    """physics_fit balances six readings against the physics, with and without missing ones."""
    readings = wave(6, 5)
    readings[missing] = np.nan
    assert_agrees(student, reference, "physics_fit", readings, 0.5, 1.5, 0.2)
