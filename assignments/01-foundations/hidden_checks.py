"""Only the judge sees these. They carry the points: most for ordinary cases, some for edges."""

import numpy as np
import pytest
from hypothesis import given, settings

from grader.checks import assert_close, assert_gradient, assert_unchanged, check

from .public_checks import (
    assert_least_absolute_loss,
    assert_pair,
    assert_point,
    datasets,
    lines,
    vector_pairs,
)


def floats(*rows):
    return tuple(np.array(row, dtype=float) for row in rows)


AWKWARD_DATA = {
    "two points": floats([3, -1], [0.5, 6.5]),
    "repeated inputs": floats([2, 2, -1, 4, -1, 2, 4], [3, 5.5, -2, 6, 0.5, 3, 9]),
    "an exact line": floats([5, 1, -2, 0.5], [-7, 1, 7, 2]),
    "large units": floats([120, 45, 310, 88, 205], [2100, 950, 4800, 1300, 3900]),
    "small units": floats([0.004, 0.001, 0.003, 0.007, 0.002], [0.9, 0.2, 0.4, 1.1, 0.5]),
}
CONSTANT_OUTPUTS = floats([0.5, 2, -3], [4, 4, 4])
ONE_POINT = floats([-2.5], [4])
CONSTANT_INPUTS = floats([1.5, 1.5, 1.5], [4, -1, 0.5])


@check("dot", weight=3)
@given(vector_pairs())
def test_dot(student, reference, pair):
    """Is right for random vectors."""
    assert_close(student.dot(*pair), reference.dot(*pair))


@check("dot")
@pytest.mark.parametrize("pair", [floats([-3], [2.5]), floats([2, -1, 4], [3, 2, -1])])
def test_dot_edges(student, reference, pair):
    """Handles one entry and perpendicular vectors, and leaves them unchanged."""
    assert_close(assert_unchanged(student.dot, *pair), reference.dot(*pair))


@check("project", weight=2)
@given(vector_pairs())
def test_project(student, reference, pair):
    """Is right for random vectors."""
    assert_close(student.project(*pair), reference.project(*pair))


@check("project")
@pytest.mark.parametrize(
    "pair",
    [
        floats([4], [-0.5]),
        floats([0, 0, 0], [1, -2, 2]),
        floats([2, -1, 4], [3, 2, -1]),
        floats([1, -3, 2], [2e-9, 1e-9, -3e-9]),
    ],
)
def test_project_edges(student, reference, pair):
    """Handles zero, perpendicular and very short vectors, and leaves them unchanged."""
    assert_close(assert_unchanged(student.project, *pair), reference.project(*pair))


@check("angle", weight=4)
@given(vector_pairs())
def test_angle(student, reference, pair):
    """Is right for random vectors."""
    assert_close(student.angle(*pair), reference.angle(*pair), atol=1e-6)


@check("angle")
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_angle_lengths(student, reference, scale):
    """Does not depend on the vectors' lengths, and leaves them unchanged."""
    u, v = floats([1, -3, 2], [2, 1, -3])
    found = assert_unchanged(student.angle, scale * u, scale * v)
    assert_close(found, reference.angle(u, v), atol=1e-6)


@check("angle", hint="Rounding can push the cosine just outside [-1, 1].")
@pytest.mark.parametrize(("factor", "expected"), [(1.7, 0.0), (-0.3, np.pi)])
def test_angle_parallel(student, factor, expected):
    """Gives 0 or pi for parallel vectors."""
    # Which vectors round the wrong way depends on the order of the arithmetic, so try many.
    for u in [np.array([2.0]), *np.random.default_rng(1).normal(size=(30, 5))]:
        assert_close(student.angle(u, factor * u), expected, atol=1e-6)


@check("predict", weight=3)
@given(lines(), datasets())
def test_predict(student, reference, line, data):
    """Is right for random lines and inputs."""
    x, _ = data
    assert_close(student.predict(line, x), reference.predict(line, x))


@check("predict")
@pytest.mark.parametrize("problem", [floats([2, -3], [1.5]), floats([4, 0], [1, -2, 6])])
def test_predict_edges(student, reference, problem):
    """Handles a single input and a flat line, and leaves its arguments unchanged."""
    assert_close(assert_unchanged(student.predict, *problem), reference.predict(*problem))


@check("squared_loss", weight=2)
@given(lines(), datasets(largest=30))
def test_loss(student, reference, line, data):
    """Is right for random lines and data."""
    assert_close(student.squared_loss(line, *data), reference.squared_loss(line, *data))


@check("squared_loss")
@pytest.mark.parametrize("data", [ONE_POINT, CONSTANT_INPUTS, AWKWARD_DATA["an exact line"]])
def test_loss_edges(student, reference, data):
    """Handles one point, equal inputs and a perfect fit, and leaves its arguments unchanged."""
    line = np.array([3.0, -2])
    found = assert_unchanged(student.squared_loss, line, *data)
    assert_close(found, reference.squared_loss(line, *data), atol=1e-9)


@check("loss_gradient", weight=2)
@given(lines(), datasets(largest=30))
def test_gradient(student, reference, line, data):
    """Is right for random lines and data."""
    assert_pair(student.loss_gradient(line, *data), reference.loss_gradient(line, *data))


@check("loss_gradient")
@settings(max_examples=5)
@given(lines(), datasets(largest=30))
def test_gradient_by_differences(student, reference, line, data):
    """Agrees with finite differences of the squared loss."""
    # Our loss, not theirs: a wrong loss is marked once, and cannot excuse a matching gradient.
    assert_gradient(
        lambda at: reference.squared_loss(at, *data),
        lambda upstream, at: upstream * np.asarray(student.loss_gradient(at, *data)),
        line,
    )


@check("loss_gradient")
@pytest.mark.parametrize("data", [ONE_POINT, CONSTANT_INPUTS, AWKWARD_DATA["two points"]])
def test_gradient_edges(student, reference, data):
    """Handles one point, two points and equal inputs, and leaves its arguments unchanged."""
    line = np.array([3.0, -2])
    found = assert_unchanged(student.loss_gradient, line, *data)
    assert_pair(found, reference.loss_gradient(line, *data))


@check("fit_line", weight=3)
@given(datasets(largest=30))
def test_fit(student, reference, data):
    """Finds the least-squares line of random data."""
    assert_pair(student.fit_line(*data), reference.fit_line(*data))


@check("fit_line")
@pytest.mark.parametrize("data", [*AWKWARD_DATA.values(), CONSTANT_OUTPUTS])
def test_fit_edges(student, reference, data):
    """Handles two points, repeats, exact fits and any units, and leaves the data unchanged."""
    assert_pair(assert_unchanged(student.fit_line, *data), reference.fit_line(*data))


@check("descend", weight=3)
@pytest.mark.parametrize(("step_size", "steps"), [(0.01, 3), (0.003, 25)])
@settings(max_examples=5)
@given(start=lines(), data=datasets())
def test_descend(student, reference, start, data, step_size, steps):
    """Follows the right path on random problems."""
    problem = start, *data, step_size, steps
    assert_close(student.descend(*problem), reference.descend(*problem))


@check("descend")
@pytest.mark.parametrize(("step_size", "steps"), [(0.01, 0), (0.015, 400), (0.05, 6)])
def test_descend_step_count(student, reference, step_size, steps):
    """Takes exactly the steps asked for: none, beyond convergence, or while the loss rises."""
    problem = np.array([0.5, -1]), *AWKWARD_DATA["repeated inputs"], step_size, steps
    assert_close(student.descend(*problem), reference.descend(*problem))


@check("descend")
def test_descend_unchanged(student, reference):
    """Follows the right path without changing `start` or the data."""
    problem = np.array([2.0, 1]), *AWKWARD_DATA["an exact line"], 0.01, 5
    assert_close(assert_unchanged(student.descend, *problem), reference.descend(*problem))


@check("fit_inverted", weight=3)
@given(datasets(largest=30))
def test_inverted(student, reference, data):
    """Finds the inverted line of random data."""
    assert_pair(student.fit_inverted(*data), reference.fit_inverted(*data))


@check("fit_inverted")
@pytest.mark.parametrize("data", list(AWKWARD_DATA.values()))
def test_inverted_edges(student, reference, data):
    """Handles two points, repeats, exact fits and any units, and leaves the data unchanged."""
    assert_pair(assert_unchanged(student.fit_inverted, *data), reference.fit_inverted(*data))


@check("fit_absolute", weight=2)
@settings(max_examples=12)
@given(datasets(largest=20))
def test_absolute(student, reference, data):
    """Reaches the least absolute loss on random data."""
    assert_least_absolute_loss(student.fit_absolute(*data), reference.fit_absolute(*data), *data)


@check("fit_absolute", weight=2)
@pytest.mark.parametrize("n", [9, 16, 40])
def test_absolute_outliers(student, reference, n):
    """Reaches the least absolute loss when there are outliers."""
    rng = np.random.default_rng(n)
    x = rng.uniform(-2, 5, n)
    y = 3 - 0.8 * x + rng.normal(0, 0.5, n)
    y[::4] += rng.uniform(3, 10, y[::4].size)
    assert_least_absolute_loss(student.fit_absolute(x, y), reference.fit_absolute(x, y), x, y)


@check("fit_absolute")
@pytest.mark.parametrize(
    "data", [*AWKWARD_DATA.values(), CONSTANT_OUTPUTS, floats([0, 0, 2, 2], [1, 3, 2, 6])]
)
def test_absolute_edges(student, reference, data):
    """Handles two points, repeats, exact fits and tied lines, and leaves the data unchanged."""
    line = assert_unchanged(student.fit_absolute, *data)
    assert_least_absolute_loss(line, reference.fit_absolute(*data), *data)


@check("flattening_point", hint="The further its input is from the mean, the more a point tilts.")
def test_point_flattens(student, reference):
    """Brings the least-squares slope to within 0.01 of zero."""
    point = student.flattening_point
    assert_point(point)
    x, y = reference.make_data()
    _, slope = reference.fit_line(np.append(x, point[0]), np.append(y, point[1]))
    assert abs(slope) <= 0.01 + 1e-12, f"With your point the slope is {slope:.4f}."
