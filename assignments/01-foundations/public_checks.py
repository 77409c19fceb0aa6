"""These travel in the handout, so students can read them. Worked examples come first."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.checks import assert_close, assert_gradient, assert_unchanged, check, partial_credit


@st.composite
def vector_pairs(draw):
    """Two non-zero vectors with the same number of entries."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    u, v = rng.normal(0, 2, (2, draw(st.integers(3, 7)))).round(2)
    u[0], v[0] = u[0] or 1, v[0] or 1
    return u, v


@st.composite
def datasets(draw, largest=8):
    """Noisy points near a line, with distinct inputs in no order."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    x = rng.choice(np.arange(-15, 30), draw(st.integers(3, largest)), replace=False) / 10
    slope = rng.choice([-1, 1]) * rng.uniform(1, 3)
    return x, (rng.normal() + slope * x + rng.normal(0, 0.4, x.size)).round(3)


@st.composite
def lines(draw):
    return np.random.default_rng(draw(st.integers(0, 2**32))).uniform(-3, 3, 2).round(2)


def three_points():
    return np.array([0.0, 1, 3]), np.array([2.0, 1, 6])


def assert_pair(actual, expected):
    """A line or a gradient is right in an array, a list or a tuple."""
    assert_close(actual, np.array(expected, dtype=float), like_types=False)


def assert_least_absolute_loss(line, best, x, y):
    """Judge a line by its loss, since several lines can share the least."""
    assert np.shape(line) == (2,), "Return one line: an array [intercept, slope] of shape (2,)."
    loss, least = (np.abs(np.polyval(ab[::-1], x) - y).sum() for ab in (line, best))
    rounding = 1e-9 * (1 + np.abs(y).sum())
    assert loss <= 1.01 * least + rounding, (
        f"Your line's absolute loss is {loss:.6g}, but the least possible is {least:.6g}."
    )
    if loss > (1 + 1e-6) * least + rounding:
        partial_credit(0.5, "Your line's loss is within 1% of the least, but is not the least.")


def assert_point(point):
    form = "`flattening_point` should be a pair of finite numbers, (input, output)."
    assert np.shape(point) == (2,) and np.asarray(point).dtype.kind in "iuf", form
    assert np.isfinite(point).all(), form
    assert 0 <= point[0] <= 1, "The point's input must lie between 0 and 1."


@check("dot")
def test_dot_example(student):
    """The dot product of [1, 2, 3] and [4, -5, 6] is 12."""
    assert_close(student.dot(np.array([1.0, 2, 3]), np.array([4.0, -5, 6])), 12.0)


@check("dot")
@settings(max_examples=5)
@given(vector_pairs())
def test_dot_random(student, reference, pair):
    """Is right for other vectors, and leaves them unchanged."""
    assert_close(assert_unchanged(student.dot, *pair), reference.dot(*pair))


@check("project")
def test_project_example(student):
    """The projection of [5, 5] onto [3, 1] is [6, 2], and onto [-2, 0] is [5, 0]."""
    u = np.array([5.0, 5])
    assert_close(student.project(u, np.array([3.0, 1])), np.array([6.0, 2]))
    assert_close(student.project(u, np.array([-2.0, 0])), np.array([5.0, 0]))


@check("project")
@settings(max_examples=5)
@given(vector_pairs())
def test_project_random(student, reference, pair):
    """Is right for other vectors, and leaves them unchanged."""
    assert_close(assert_unchanged(student.project, *pair), reference.project(*pair))


@check("project", hint="`v` is never zero, so the denominator needs no small constant added.")
def test_project_short(student):
    """Projects onto a very short vector."""
    assert_close(student.project(np.array([5.0, 2]), np.array([0, 1e-8])), np.array([0.0, 2]))


@check("angle")
@pytest.mark.parametrize(("v", "quarters"), [([3, 3], 1), ([0, 5], 2), ([-2, -2], 3)])
def test_angle_example(student, v, quarters):
    """Measures a quarter, a half and three quarters of pi."""
    found = student.angle(np.array([2.0, 0]), np.array(v, dtype=float))
    assert_close(found, quarters * np.pi / 4, atol=1e-6)


@check("angle")
@settings(max_examples=5)
@given(vector_pairs())
def test_angle_random(student, reference, pair):
    """Is right in more dimensions, and leaves the vectors unchanged."""
    assert_close(assert_unchanged(student.angle, *pair), reference.angle(*pair), atol=1e-6)


@check("angle", hint="Neither vector is zero, so the denominator needs no small constant added.")
def test_angle_short(student):
    """Measures the angle between very short vectors."""
    assert_close(student.angle(np.array([1e-8, 0]), np.array([1e-8, 1e-8])), np.pi / 4, atol=1e-6)


@check("angle", hint="Rounding can push the cosine just outside [-1, 1]. Look up `np.clip`.")
@pytest.mark.parametrize("factor", [3, -3, 0.1, -7])
@pytest.mark.parametrize("u", [[0.1, 0.7], [1.0, 1.0, 1.0], [0.1, 0.5, 0.9]])
def test_angle_parallel(student, u, factor):
    """Gives 0 or pi for parallel vectors."""
    u = np.array(u)
    assert_close(student.angle(u, factor * u), 0.0 if factor > 0 else np.pi, atol=1e-6)


@check("predict")
def test_predict_example(student):
    """The line with intercept 1 and slope 2 gives 1, 3, 7 at the inputs 0, 1, 3."""
    found = assert_unchanged(student.predict, np.array([1.0, 2]), np.array([0.0, 1, 3]))
    assert_close(found, np.array([1.0, 3, 7]))


@check("squared_loss")
def test_loss_example(student):
    """Residuals of -1, 2 and 1 give a loss of 6."""
    assert_close(student.squared_loss(np.array([1.0, 2]), *three_points()), 6.0)


@check("squared_loss")
@settings(max_examples=5)
@given(lines(), datasets())
def test_loss_random(student, reference, line, data):
    """Is right for other lines and data, and leaves them unchanged."""
    found = assert_unchanged(student.squared_loss, line, *data)
    assert_close(found, reference.squared_loss(line, *data))


@check("loss_gradient")
def test_gradient_example(student):
    """Residuals of -1, 2 and 1 at the inputs 0, 1 and 3 give the gradient [4, 10]."""
    assert_pair(
        assert_unchanged(student.loss_gradient, np.array([1.0, 2]), *three_points()), [4, 10]
    )


@check("loss_gradient")
@settings(max_examples=3)
@given(lines(), datasets())
def test_gradient_of_own_loss(student, reference, line, data):
    """Agrees with finite differences of your `squared_loss`."""
    loss = student.squared_loss(line, *data)
    assert_close(loss, reference.squared_loss(line, *data), name="your `squared_loss`")
    assert_gradient(
        lambda at: student.squared_loss(at, *data),
        lambda upstream, at: upstream * np.asarray(student.loss_gradient(at, *data)),
        line,
    )


@check("fit_line")
def test_fit_example(student):
    """The best line for (0, 2), (1, 1) and (3, 6) has intercept 1 and slope 1.5."""
    assert_pair(student.fit_line(*three_points()), [1, 1.5])


@check("fit_line")
@settings(max_examples=5)
@given(datasets())
def test_fit_random(student, reference, data):
    """Is right for other data, and leaves them unchanged."""
    assert_pair(assert_unchanged(student.fit_line, *data), reference.fit_line(*data))


@check("descend")
def test_descend_example(student):
    """One step of size 0.01 from [1, 2], where the gradient is [4, 10], ends at [0.96, 1.9]."""
    path = student.descend(np.array([1.0, 2]), *three_points(), 0.01, 1)
    assert_close(path, np.array([[1, 2], [0.96, 1.9]]))


@check("descend")
@pytest.mark.parametrize("steps", [4, 0])
def test_descend_steps(student, reference, steps):
    """Takes several steps or none, and leaves `start` unchanged."""
    problem = np.array([-1.0, 0.5]), *three_points(), 0.02, steps
    assert_close(assert_unchanged(student.descend, *problem), reference.descend(*problem))


@check("fit_inverted")
def test_inverted_example(student):
    """Where the best fit is x = -1/6 + y/2, the line is y = 1/3 + 2x."""
    assert_pair(student.fit_inverted(*three_points()), [1 / 3, 2])


@check("fit_inverted")
@settings(max_examples=5)
@given(datasets())
def test_inverted_random(student, reference, data):
    """Is right for other data, and leaves them unchanged."""
    assert_pair(assert_unchanged(student.fit_inverted, *data), reference.fit_inverted(*data))


@check("fit_absolute")
def test_absolute_example(student):
    """Follows four points on the line y = 1 + 2x, and ignores an outlier."""
    x, y = np.array([0.0, 1, 2, 3, 4]), np.array([1.0, 3, 5, 17, 9])
    assert_least_absolute_loss(student.fit_absolute(x, y), [1, 2], x, y)


@check("fit_absolute", hint="No line y = a + bx joins two points with the same input. Skip them.")
def test_absolute_repeat(student):
    """Copes with a repeated input."""
    x, y = np.array([1.0, 1, 1, 3]), np.array([0.0, 2, 7, 4])
    assert_least_absolute_loss(student.fit_absolute(x, y), [1, 1], x, y)


@check("fit_absolute")
@settings(max_examples=8)
@given(datasets())
def test_absolute_random(student, reference, data):
    """Reaches the least loss on other data, and leaves them unchanged."""
    line = assert_unchanged(student.fit_absolute, *data)
    assert_least_absolute_loss(line, reference.fit_absolute(*data), *data)


@check("flattening_point")
def test_point_form(student):
    """Is a pair of numbers, with an input between 0 and 1."""
    assert_point(student.flattening_point)
