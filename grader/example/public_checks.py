"""These travel in the handout, so students can read them."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grader.checks import assert_close, check


@st.composite
def signals(draw):
    """Readings, the truth, and an odd window that fits."""
    window = draw(st.sampled_from([3, 1, 5, 7]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    truth = rng.normal(size=window + draw(st.integers(0, 6))).round(1)
    return truth + rng.normal(size=truth.size).round(1), truth, window


@check("moving_average")
def test_small_example(student):
    """Averages pairs of four readings."""
    assert_close(student.moving_average(np.array([1.0, 3, 5, 11]), 2), np.array([2.0, 4, 8]))


@check("smoothing_error")
@given(signals())
def test_random_errors(student, reference, signal):
    """Agrees with the reference on short signals."""
    assert_close(student.smoothing_error(*signal), reference.smoothing_error(*signal))
