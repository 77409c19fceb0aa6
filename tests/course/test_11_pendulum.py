import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, linalg, signal, sparse, special
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.published import a11_pendulum as published
from benchmarks.published.a11_pendulum import CLOCK, OMEGA, RECORDINGS, SEEN, START, TRUTH, rms
from solutions import pendulum as pn

PERIOD = 4 * special.ellipk(np.sin(2.09 / 2) ** 2) / OMEGA


def solve_reference(force, state, omega, times):
    def compute_derivative(_, s):
        return [s[1], -(omega**2) * force(s[0])]

    span = 0, times[-1]
    return integrate.solve_ivp(
        compute_derivative, span, state, "DOP853", times, rtol=1e-11, atol=1e-12
    ).y.T


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_linear_solution_solves_the_linear_equation():
    state = np.array([0.3, -1.1])
    expected = solve_reference(lambda angle: angle, state, 2.2, CLOCK)
    assert_allclose(pn.linear_solution(state, 2.2, CLOCK), expected, atol=1e-8)


def test_rk4_is_the_quartic_taylor_polynomial_of_a_linear_system(rng):
    M, state = rng.normal(size=(3, 3)), rng.normal(size=3)
    taylor = sum(np.linalg.matrix_power(0.4 * M, j) / special.factorial(j) for j in range(5))
    assert_allclose(pn.rk4_step(lambda s: M @ s, state, 0.4), taylor @ state)


@pytest.mark.parametrize(
    ("state", "omega", "h", "n"),
    [
        (START, OMEGA, 0.2, 51),
        ([2.3, 0.4], 2.8, 0.2, 21),
        ([-0.9, 2.0], 3.5, 0.437, 8),
        ([0.5, 6.0], 2.0, 0.25, 9),
    ],
)
def test_simulator_error_is_a_tenth_of_the_check_tolerance(state, omega, h, n):
    expected = solve_reference(np.sin, state, omega, h * np.arange(n))
    assert_allclose(pn.simulate(np.array(state), omega, h, n), expected, rtol=0, atol=1e-5)


def test_period_is_the_elliptic_integral_and_maps_7_to_1_5():
    assert_allclose(pn.exact_period(2.09, OMEGA), PERIOD)
    assert_allclose(pn.simulate(START, OMEGA, PERIOD, 2)[1], START, atol=1e-5)
    assert_allclose([PERIOD, 7 % PERIOD], [2.75, 1.5], atol=1e-3)


def test_neighbours_match_sklearn(rng):
    t, y, t_new = rng.uniform(0, 5, 20), rng.normal(size=20), rng.uniform(0, 10, 13)
    model = KNeighborsRegressor(3)
    expected = model.fit(t[:, None], y).predict(t_new[:, None])
    assert_allclose(pn.time_neighbours(t, y, t_new, 3), expected)
    expected = model.fit(np.fmod(t, 1.7)[:, None], y).predict(np.fmod(t_new, 1.7)[:, None])
    assert_allclose(pn.phase_neighbours(t, y, t_new, 3, 1.7), expected)


def test_cosine_series_is_a_chebyshev_series_in_the_first_harmonic():
    chebyshev, x = np.polynomial.chebyshev, np.cos(2 * np.pi * CLOCK / PERIOD)
    assert_allclose(pn.cosine_features(CLOCK, PERIOD, 5), chebyshev.chebvander(x, 5), atol=1e-12)
    expected = chebyshev.chebval(x, chebyshev.chebfit(x[:26], RECORDINGS[0], 5))
    assert_allclose(pn.cosine_forecast(SEEN, RECORDINGS[0], CLOCK, PERIOD, 5), expected)


def test_autoregression_matches_a_toeplitz_regression():
    series = RECORDINGS[0]
    lags = linalg.toeplitz(series[2:-1], series[2::-1])
    np.testing.assert_equal(pn.lag_matrix(series, 3), (lags, series[3:]))
    model = LinearRegression().fit(lags, series[3:])
    assert_allclose(np.hstack(pn.fit_ar(series, 3)), [model.intercept_, *model.coef_])


def test_rollout_and_backtest_match_a_linear_filter():
    series = RECORDINGS[0] + 2
    intercept, coefficients = pn.fit_ar(series[:19], 3)
    denominator = np.r_[1, -coefficients]
    assert_allclose(pn.companion(coefficients), linalg.companion(denominator))
    memory = signal.lfiltic([1], denominator, series[18::-1])
    expected, _ = signal.lfilter([1], denominator, np.full(7, intercept), zi=memory)
    assert_allclose(pn.rollout(intercept, coefficients, series[:19], 7), expected)
    assert_allclose(np.hstack(pn.backtest(series, 19, 3)), [*expected, rms(expected - series[19:])])


def test_radius_is_the_decay_rate_of_a_damped_cosine():
    steps = np.arange(30)
    damped = np.array([[0.7], [1.05], [0.9]]) ** steps * np.cos(0.6 * steps + 1) + 4
    assert_allclose(pn.median_radius(damped, 2), 0.9)


def test_kalman_filter_conditions_the_joint_gaussian(rng):
    n, d, p = 6, 3, 2
    cov, Q, R = (np.cov(rng.normal(size=(size, 8))) for size in (d, d, p))
    mean, A, H, readings = (rng.normal(size=s) for s in (d, (d, d), (p, d), (n, p)))
    A, readings[[0, 3]] = A / 2, np.nan
    # All the states are one linear map of the first state and the process noises.
    mixing = np.linalg.inv(np.eye(n * d) - np.kron(np.eye(n, k=-1), A))
    prior = mixing[:, :d] @ mean
    joint = mixing @ linalg.block_diag(cov, *[Q] * (n - 1)) @ mixing.T
    means, covs = pn.kalman_filter(mean, cov, readings, A, Q, H, R)
    for t in range(n):
        observed_steps = [i for i in (1, 2, 4, 5) if i <= t]
        observation_matrix, current_slice = (
            np.kron(np.eye(n)[observed_steps], H),
            slice(t * d, (t + 1) * d),
        )
        noise = np.kron(np.eye(len(observed_steps)), R)
        weights = (
            joint
            @ observation_matrix.T
            @ np.linalg.inv(observation_matrix @ joint @ observation_matrix.T + noise)
        )
        assert_allclose(
            means[t],
            (prior + weights @ (readings[observed_steps].ravel() - observation_matrix @ prior))[
                current_slice
            ],
        )
        assert_allclose(
            covs[t], (joint - weights @ observation_matrix @ joint)[current_slice, current_slice]
        )


def test_physics_fit_matches_stacked_least_squares():
    operator = sparse.diags([25.0, 4 - 50.0, 25.0], [0, 1, 2], shape=(49, 51)).toarray()
    assert_allclose(pn.physics_operator(51, 0.2, 2.0), operator)
    stacked = np.vstack([np.eye(26, 51), 0.1 * operator])
    expected = linalg.lstsq(stacked, np.r_[RECORDINGS[0], np.zeros(49)])[0]
    readings = np.r_[RECORDINGS[0], np.full(25, np.nan)]
    assert_allclose(pn.physics_fit(readings, 0.2, 2.0, 0.01), expected)


@pytest.mark.parametrize("method", [published.two_neighbours, pn.small_network])
def test_regressors_on_time_interpolate_but_do_not_extrapolate(method):
    interpolation_error, extrapolation_error = published.inside_and_ahead(method)
    assert interpolation_error < 0.12
    assert extrapolation_error > 1.4


def test_phase_lets_neighbours_extrapolate():
    forecasts = [pn.phase_neighbours(SEEN, y, CLOCK[26:], 2, PERIOD) for y in RECORDINGS]
    assert np.median(rms(forecasts - TRUTH[26:])) < 0.25


def test_cosine_series_overfits_with_ten_terms_but_not_four():
    (four_error, four_extrapolation_error), (ten_error, ten_extrapolation_error) = map(
        published.cosine_errors, (4, 10)
    )
    assert (ten_error < four_error).all()
    assert four_extrapolation_error < 0.05
    assert ten_extrapolation_error > 1.3 * four_extrapolation_error


def test_noise_makes_ar2_too_damped_however_long_the_recording(rng):
    clean, noisy = published.ar2_radii()
    assert_allclose(clean, 1.002, atol=5e-4)
    assert_allclose(noisy, 0.977, atol=0.006)
    long = pn.simulate(START, OMEGA, 0.2, 500)[:, 0] + rng.normal(0, 0.1, (20, 500))
    assert pn.median_radius(long, 2) < 0.985
