"""Only the judge sees these. They carry the points."""

import numpy as np
import pytest

from grader.checks import assert_close, assert_unchanged, check

from .public_checks import assert_agrees, assert_blind_to_the_future, state_space, wave


@check("linear_solution")
@pytest.mark.parametrize(
    ("state", "omega", "n"), [([0.3, -1.2], 3.1, 9), ([0.0, 0.7], 0.6, 5), ([-0.4, 0.0], 1.7, 1)]
)
def test_linear_states(student, reference, state, omega, n):
    """Gives the angle and the velocity from any starting state."""
    times = np.random.default_rng(n).uniform(0, 9, n)
    assert_agrees(student, reference, "linear_solution", np.array(state), omega, times)


@check("rk4_step")
@pytest.mark.parametrize(("size", "h"), [(4, 0.3), (1, 0.7), (2, 0.05)])
def test_other_systems(student, reference, size, h):
    """Takes one step of nonlinear systems of several sizes."""
    rng = np.random.default_rng(size)
    mixing, state = rng.normal(size=(size, size)), rng.normal(size=size)
    assert_agrees(student, reference, "rk4_step", lambda s: np.sin(mixing @ s) - s**2, state, h)


def assert_accurate(student, reference, state, omega, h, n):
    # A little over the promised 1e-4, since the reference has an error of its own.
    assert_agrees(student, reference, "simulate", np.array(state), omega, h, n, rtol=0, atol=1.1e-4)


@check("simulate", weight=2, hint="Divide each interval between rows into equal, short steps.")
@pytest.mark.parametrize(
    ("state", "omega", "h", "n"), [([2.3, 0.4], 2.8, 0.2, 21), ([-0.9, 2.0], 3.5, 0.437, 8)]
)
def test_long_swings(student, reference, state, omega, h, n):
    """Stays within 1e-4 of the exact motion for several seconds."""
    assert_accurate(student, reference, state, omega, h, n)


@check("simulate", hint="Try a pendulum that goes over the top, a very short h, and n = 1.")
@pytest.mark.parametrize(
    ("state", "h", "n"), [([0.5, 6.0], 0.25, 9), ([1.0, -2.0], 0.004, 7), ([0.7, 0.1], 0.1, 1)]
)
def test_unusual_runs(student, reference, state, h, n):
    """Handles full turns, very close rows and a single row."""
    assert_accurate(student, reference, state, 2.0, h, n)


@check("neighbours")
@pytest.mark.parametrize(("n", "m", "k"), [(15, 9, 3), (8, 11, 1), (5, 2, 5), (7, 1, 4)])
def test_time_neighbours(student, reference, n, m, k):
    """time_neighbours predicts inside and outside the range of unordered times."""
    rng = np.random.default_rng(n)
    arguments = rng.uniform(0, 5, n), wave(n, n), rng.uniform(-2, 8, m), k
    assert_agrees(student, reference, "time_neighbours", *arguments)


@check("neighbours", hint="Reduce the readings' times and the new times alike to phases.")
@pytest.mark.parametrize(("n", "k", "period"), [(24, 3, 2.75), (13, 1, 0.8), (31, 5, 4.1)])
def test_phase_neighbours(student, reference, n, k, period):
    """phase_neighbours predicts many periods ahead."""
    rng = np.random.default_rng(n)
    # The readings cover the cycle evenly and the new phases are central, so no neighbour wraps.
    phases = (rng.permutation(n) + rng.uniform(size=n)) / n
    t = period * (phases + rng.integers(0, 3, n))
    t_new = period * (rng.uniform(0.25, 0.75, 7) + rng.integers(0, 9, 7))
    assert_agrees(student, reference, "phase_neighbours", t, wave(n, n), t_new, k, period)


@check("cosines")
@pytest.mark.parametrize(("n", "period", "n_cosines"), [(9, 2.75, 4), (1, 0.9, 6), (5, 3.3, 0)])
def test_cosine_features(student, reference, n, period, n_cosines):
    """cosine_features gives a constant and then each harmonic."""
    t = np.random.default_rng(n).uniform(0, 8, n)
    assert_agrees(student, reference, "cosine_features", t, period, n_cosines)


@check("cosines", weight=2)
@pytest.mark.parametrize(("n", "m", "n_cosines"), [(26, 7, 4), (40, 1, 10), (6, 3, 0)])
def test_cosine_forecast(student, reference, n, m, n_cosines):
    """cosine_forecast gives the least-squares series at new times."""
    rng = np.random.default_rng(n)
    arguments = rng.uniform(0, 5, n), wave(n, n), rng.uniform(4, 12, m), 2.3, n_cosines
    assert_agrees(student, reference, "cosine_forecast", *arguments)


@check("autoregression", hint="There are n - k rows, each with the latest value first.")
@pytest.mark.parametrize(("n", "k"), [(14, 3), (7, 1), (6, 5)])
def test_lag_matrix(student, reference, n, k):
    """lag_matrix gives every complete row, and no others."""
    assert_agrees(student, reference, "lag_matrix", wave(n, n), k)


@check("autoregression")
@pytest.mark.parametrize(("n", "k"), [(26, 2), (40, 5), (11, 1)])
def test_fit_ar(student, reference, n, k):
    """fit_ar gives the least-squares intercept and coefficients."""
    assert_agrees(student, reference, "fit_ar", wave(n, n), k)


@check("rollout")
@pytest.mark.parametrize("k", [4, 2, 1])
def test_companions(student, reference, k):
    """companion gives the matrix for any number of lags."""
    assert_agrees(student, reference, "companion", np.random.default_rng(k).normal(size=k))


@check("rollout", weight=3, hint="The first coefficient multiplies the last value of `history`.")
@pytest.mark.parametrize(("k", "n", "steps"), [(3, 8, 12), (4, 4, 2), (1, 5, 6), (2, 7, 1)])
def test_rollouts(student, reference, k, n, steps):
    """rollout feeds its predictions back, with the intercept at every step."""
    coefficients = np.random.default_rng(k).normal(0, 0.5, k)
    assert_agrees(student, reference, "rollout", 0.3 * k - 1, coefficients, wave(n, n), steps)


@check("backtest", hint="Fit to the first n_train values, and roll forward from those alone.")
@pytest.mark.parametrize(("n", "n_train", "k"), [(35, 24, 3), (20, 13, 1), (18, 17, 4)])
def test_backtests(student, reference, n, n_train, k):
    """Forecasts from the past alone, and scores the forecast."""
    assert_agrees(student, reference, "backtest", wave(n, n), n_train, k)
    assert_blind_to_the_future(student, wave(n, n), n_train, k)


@check("median_radius")
@pytest.mark.parametrize(("r", "n", "k"), [(9, 26, 2), (6, 19, 4), (1, 15, 3)])
def test_median_radii(student, reference, r, n, k):
    """Gives the median of the largest modulus, over noisy recordings."""
    recordings = np.array([wave(n, 10 * n + row) for row in range(r)])
    assert_agrees(student, reference, "median_radius", recordings, k)


@check("kalman_update")
@pytest.mark.parametrize(("d", "p"), [(4, 2), (2, 1), (2, 3), (1, 2)])
def test_updates(student, reference, d, p):
    """Gives the new mean and covariance, for states and readings of several sizes."""
    mean, cov, readings, _, _, H, R = state_space(1, d, p, 10 * d + p)
    assert_agrees(student, reference, "kalman_update", mean, cov, readings[0], H, R)


@check("kalman_filter", weight=2, hint="Update, store the belief, and only then predict.")
@pytest.mark.parametrize(("n", "d", "p"), [(12, 3, 2), (30, 2, 1), (1, 4, 3)])
def test_complete_readings(student, reference, n, d, p):
    """Gives the belief after each reading."""
    assert_agrees(student, reference, "kalman_filter", *state_space(n, d, p, n + 50))


@check("kalman_filter", hint="At a missing reading, skip the update but not the prediction.")
@pytest.mark.parametrize(("p", "missing"), [(2, [3, 4, 7, 8]), (1, [0, 5]), (2, list(range(9)))])
def test_missing_readings(student, reference, p, missing):
    """Carries the belief through missing readings, at the start, in the middle and at the end."""
    mean, cov, readings, *model = state_space(9, 3, p, len(missing))
    readings[missing] = np.nan
    assert_agrees(student, reference, "kalman_filter", mean, cov, readings, *model)


@check("physics_penalty", weight=2)
@pytest.mark.parametrize(("n", "h", "omega"), [(9, 0.2, 2.3), (3, 1.5, 0.7), (6, 0.05, 3.1)])
def test_operators(student, reference, n, h, omega):
    """physics_operator gives the residual at every interior time."""
    assert_agrees(student, reference, "physics_operator", n, h, omega)


def assert_best_angles(student, reference, *arguments):
    # Loose enough for the normal equations.
    angles = assert_unchanged(student.physics_fit, *arguments)
    assert_close(angles, reference.physics_fit(*arguments), atol=1e-6)


@check("physics_penalty", weight=2, hint="Scaling a row by c scales its squared error by c².")
@pytest.mark.parametrize(("n", "h", "penalty"), [(17, 0.2, 0.003), (10, 0.6, 5.0), (3, 0.4, 0.1)])
def test_all_seen(student, reference, n, h, penalty):
    """physics_fit minimises the objective when every time has a reading."""
    assert_best_angles(student, reference, wave(n, n), h, 2.4, penalty)


@check("physics_penalty", hint="A missing reading adds nothing to the first sum. It is not a zero.")
@pytest.mark.parametrize("missing", [list(range(12, 20)), [0, 1, 6, 7, 8, 15]])
def test_gaps(student, reference, missing):
    """physics_fit fills gaps and forecasts."""
    readings = wave(20, len(missing))
    readings[missing] = np.nan
    assert_best_angles(student, reference, readings, 0.25, 1.9, 0.04)
