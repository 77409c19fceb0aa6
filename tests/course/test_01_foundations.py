"""The reference for 01-foundations against independent oracles, and the handout's claims."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, spatial, stats

from benchmarks.published import a01_foundations as published
from solutions import foundations

START = np.array([-0.3, 2.3])


@pytest.fixture(params=range(8))
def dataset(request):
    rng = np.random.default_rng(request.param)
    x = rng.normal(1, 2, 5 + 4 * request.param).round(1)  # rounding makes inputs repeat
    return x, 2 - 0.7 * x + rng.standard_t(2, x.size)


def make_design_matrix(x):
    return np.vander(x, 2, increasing=True)


def test_dot_project_and_angle_match_scipy(dataset):
    u, v = dataset
    assert_allclose(foundations.dot(u, v), np.inner(u, v))
    assert_allclose(
        foundations.project(u, v), v[:, None] @ linalg.lstsq(v[:, None], u)[0], atol=1e-12
    )
    assert_allclose(np.cos(foundations.angle(u, v)), 1 - spatial.distance.cosine(u, v))


def test_angle_is_defined_for_parallel_vectors():
    for u in np.random.default_rng(0).normal(size=(200, 4)):
        assert_allclose(
            [foundations.angle(u, 3 * u), foundations.angle(u, -3 * u)], [0, np.pi], atol=1e-7
        )


def test_model_loss_and_gradient(dataset):
    x, y = dataset

    def compute_loss(line):
        return spatial.distance.sqeuclidean(make_design_matrix(x) @ line, y)

    assert_allclose(foundations.predict(START, x), make_design_matrix(x) @ START)
    assert_allclose(foundations.squared_loss(START, x, y), compute_loss(START))
    assert_allclose(
        foundations.loss_gradient(START, x, y),
        optimize.approx_fprime(START, compute_loss),
        rtol=1e-5,
    )


def test_fit_line_matches_linregress(dataset):
    fit = stats.linregress(*dataset)
    assert_allclose(foundations.fit_line(*dataset), [fit.intercept, fit.slope])


def test_descent_follows_the_exact_iterates(dataset):
    x, y = dataset
    X = make_design_matrix(x)
    optimum, contraction = linalg.lstsq(X, y)[0], np.eye(2) - 0.002 * 2 * X.T @ X
    exact = [
        optimum + np.linalg.matrix_power(contraction, t) @ (START - optimum) for t in range(21)
    ]
    assert_allclose(foundations.descend(START, x, y, 0.002, 20), exact)


def test_inverted_fit_undoes_the_regression_of_x_on_y(dataset):
    x, y = dataset
    fit = stats.linregress(y, x)
    assert_allclose(
        foundations.predict(foundations.fit_inverted(x, y), fit.intercept + fit.slope * y), y
    )


def test_inverted_fit_is_steeper_and_crosses_at_the_mean(dataset):
    x, y = dataset
    direct_fit, inverted = foundations.fit_line(x, y), foundations.fit_inverted(x, y)
    assert inverted[1] / direct_fit[1] > 1
    assert_allclose(
        [foundations.predict(line, x.mean()) for line in (direct_fit, inverted)], y.mean()
    )


def test_fit_absolute_reaches_the_linear_programme(dataset):
    x, y = dataset
    n = x.size
    min_loss = optimize.linprog(
        np.r_[0, 0, np.ones(2 * n)],
        A_eq=np.hstack([make_design_matrix(x), np.eye(n), -np.eye(n)]),
        b_eq=y,
        bounds=[(None, None)] * 2 + [(0, None)] * (2 * n),
    ).fun
    assert_allclose(
        np.abs(make_design_matrix(x) @ foundations.fit_absolute(x, y) - y).sum(), min_loss
    )


def test_descend_reaches_the_closed_form_in_250_steps():
    assert published.descent_gap() < 1e-7
    assert_allclose(foundations.fit_line(*foundations.make_data()), [0.5, 1.1], atol=0.05)


def test_steps_above_0_0658_are_unstable():
    x, y = foundations.make_data()
    hessian = 2 * make_design_matrix(x).T @ make_design_matrix(x)
    assert 2 / linalg.eigvalsh(hessian)[-1] == pytest.approx(0.0658, abs=5e-5)
    below, above = (foundations.descend(START, x, y, size, 2000)[-1] for size in (0.0655, 0.0661))
    assert_allclose(below, foundations.fit_line(x, y), atol=1e-6)
    assert foundations.squared_loss(above, x, y) > 1e6


def test_central_outlier_moves_only_the_least_squares_intercept():
    squared, absolute = published.outlier_shifts()
    assert_allclose(squared, [(5 - foundations.make_data()[1].mean()) / 13, 0], atol=1e-12)
    assert_allclose(absolute, 0, atol=0.02)


def test_flattening_point_gives_a_zero_slope():
    x, y = np.column_stack([foundations.make_data(), foundations.flattening_point])
    assert abs(stats.linregress(x, y).slope) < 0.01


def test_video_size_answer():
    assert np.broadcast_to(0, (5 * 30, 1080, 1920, 3)).size == 933_120_000
